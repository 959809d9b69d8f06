//! Uploads, downloads and pictures, all inside the workspace.

use std::{fs, os::unix::fs::symlink};

use chaperone_tests::{eventually, site::Page};
use serde_json::json;

use super::Visit;

#[tokio::test]
async fn upload_feeds_an_input_or_the_chooser_that_a_button_opens() {
    let page = Visit::to(
        "<input id=one type=file><input id=many type=file multiple hidden><button id=pick onclick='many.click()'>Pick</button>
         <button id=dud>Dud</button><p id=out></p>
         <script>onchange = async ({ target }) => out.textContent = await Promise.all([...target.files].map(it => it.text()))</script>",
    )
    .await;
    fs::write(page.gateway.workspace().join("a.txt"), "alpha").unwrap();
    fs::write(page.gateway.workspace().join("b.txt"), "beta").unwrap();
    page.ok("upload #one /workspace/b.txt").await;
    page.ok("wait --text beta").await;
    page.ok("upload #pick a.txt b.txt").await;
    page.ok("wait --text alpha,beta").await;
    page.expect("upload #one a.txt b.txt", 2, "takes one file").await;
    page.fails("upload #one absent.txt", "file_failed", "absent.txt").await;
    page.fails("upload #dud a.txt", "not_actionable", "no file chooser").await;
}

#[tokio::test]
async fn an_approval_lists_the_files_that_a_request_carries() {
    let page = Visit::to(
        "<form method=post action=/in enctype=multipart/form-data><input type=file name=cv><button>Go</button></form>",
    )
    .await;
    fs::write(page.gateway.workspace().join("cv.txt"), "my life").unwrap();
    page.ok("upload input cv.txt").await;
    page.held("click button").await;
    let approval = page.gateway.answer("approve").await;
    assert!(approval["files"].to_string().contains("cv.txt"), "{approval}");
    assert_eq!(page.outcome(&approval).await.exit_code, 0);
    assert!(page.site.received().iter().any(|it| it.path == "/in" && it.body.contains("my life")));
}

#[tokio::test]
async fn a_download_is_reported_with_its_name_and_size() {
    let page = Visit::to(
        "<a id=served href=/report>Report</a><a id=climbing href=/climb>Climb</a><a id=blank href=/report target=_blank>Tab</a>
         <a id=blob download=made.txt>Made</a><script>blob.href = URL.createObjectURL(new Blob(['abc']))</script>",
    )
    .await;
    let attachment = |name: &str| Page {
        headers: vec![("content-disposition", format!("attachment; filename=\"{name}\""))],
        body: "12345".into(),
        ..Page::default()
    };
    let report = page.site.serve("/report", attachment("report.csv"));
    page.site.serve("/climb", attachment("../../escape.csv"));
    page.says("click #served", "Downloaded downloads/report.csv (5 bytes)").await;
    page.says(&format!("open {report}"), "Downloaded downloads/report-2.csv (5 bytes)").await;
    page.says("click #blank", "Downloaded downloads/report-3.csv (5 bytes)").await;
    page.says("click #blob", "Downloaded downloads/made.txt (3 bytes)").await;
    page.says("click #climbing", "escape.csv (5 bytes)").await;
    let downloads = page.gateway.workspace().join("downloads");
    assert_eq!(fs::read_to_string(downloads.join("made.txt")).unwrap(), "abc");
    assert_eq!(fs::read_dir(downloads).unwrap().count(), 5);
}

#[tokio::test]
async fn no_path_leads_out_of_the_workspace() {
    let page = Visit::under(json!({ "capabilities": ["storage"] }), "<input type=file>").await;
    let outside = page.gateway.path("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("x.png"), "private").unwrap();
    symlink(&outside, page.gateway.workspace().join("folder")).unwrap();
    symlink(outside.join("x.png"), page.gateway.workspace().join("link.png")).unwrap();
    let absolute = outside.join("x.png").display().to_string();
    for path in
        ["../../../outside/x.png", "/workspace/../x.png", &absolute, "folder/x.png", "folder/a/y.png", "link.png"]
    {
        for verb in ["upload input", "screenshot", "pdf", "state save", "state load"] {
            page.expect(&format!("{verb} {path}"), 3, "outside the workspace").await;
        }
    }
    assert_eq!(fs::read_to_string(absolute).unwrap(), "private");
    assert_eq!(fs::read_dir(outside).unwrap().count(), 1);
}

#[tokio::test]
async fn pictures_and_pdfs_are_saved_and_a_tall_page_is_cut() {
    let page = Visit::to(
        "<div id=red style='width:120px;height:80px;background:red'></div><p style='height:20000px'>Tall</p>",
    )
    .await;
    let open = |name: &str| image::open(page.gateway.workspace().join(name)).unwrap().into_rgb8();
    page.says("screenshot #red shots/red.png", "shots/red.png").await;
    let red = open("shots/red.png");
    assert_eq!((red.dimensions(), red.get_pixel(60, 40).0), ((120, 80), [255, 0, 0]));
    page.says("screenshot", "screenshots/").await;
    page.says("screenshot --full tall.png", "is cut at").await;
    // Model APIs refuse a side of more than 8,000 pixels.
    assert!((2000..=8000).contains(&open("tall.png").height()));
    page.says("pdf page.pdf", "page.pdf").await;
    assert!(fs::read(page.gateway.workspace().join("page.pdf")).unwrap().starts_with(b"%PDF"));
}

#[tokio::test]
async fn a_download_that_no_reply_told_of_outlives_the_session() {
    let page = Visit::to(
        "<button onclick='setTimeout(() => { made.click(); setTimeout(fetch, 2000, `/saved`) }, 1000)'>Export</button>
         <a id=made download=late.txt href=data:,abc></a>",
    )
    .await;
    page.ok("click button").await;
    eventually("it is downloaded", async || (page.site.count("/saved") == 1).then_some(())).await;
    page.ok("close").await;
    assert_eq!(fs::read_to_string(page.gateway.workspace().join("downloads/late.txt")).unwrap(), "abc");
}
