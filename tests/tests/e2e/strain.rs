//! A full disk, stalled DNS, dripping bytes and oversized input: each is refused or outlasted, and nothing slips out.

use chaperone_tests::{
    Gateway, Setup, Site, eventually,
    gateway::{AGENT_TOKEN, OWNER_TOKEN},
    grace,
};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream, UdpSocket},
    time::{Duration, sleep},
};

const ORDER: &str = "<form method=post action=/order><button>Buy</button></form>";

#[tokio::test]
async fn with_a_full_disk_nothing_is_released_and_nothing_runs_off_the_record() {
    let site = Site::http("site.test").await;
    let mut gateway = Setup::USUAL.unstarted(json!({})).await;
    // A small disk for the data folder, mounted where only the gateway sees it.
    let data = gateway.path("data");
    std::fs::create_dir(&data).unwrap();
    let mount = r#"mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@""#;
    gateway.wrapper =
        ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, data.to_str().unwrap()].map(String::from).into();
    gateway.restart().await;
    let (session, other) = (gateway.open(&site.page("/", ORDER)).await, gateway.session().await);
    let approve = format!("/v1/approvals/{}/approve", session.held("click button").await);

    let filler = format!("/proc/{}/root{}/filler", gateway.pid(), data.display());
    std::fs::write(&filler, vec![0; 8 << 20]).unwrap_err();
    let refused =
        async || Some(other.exec("get url").await).filter(|reply| reply.json["error"]["code"] == "storage_failed");
    assert!(eventually("commands stop", refused).await.text.contains("the disk that holds the data folder"));
    assert_eq!(gateway.post(&approve, OWNER_TOKEN, json!({})).await.0, 503);
    grace().await;
    assert_eq!((site.writes().len(), &gateway.get("/health", "").await.1["status"]), (0, &json!("unhealthy")));

    std::fs::remove_file(filler).unwrap();
    eventually("commands run again", async || (other.exec("get url").await.exit_code == 0).then_some(())).await;
    assert_eq!(gateway.post(&approve, OWNER_TOKEN, json!({})).await.0, 200);
    eventually("the order arrives", async || (site.writes().len() == 1).then_some(())).await;
}

#[tokio::test]
async fn stalled_dns_is_named_and_holds_up_nothing_else() {
    let (silent, site) = (UdpSocket::bind("127.0.0.1:0").await.unwrap(), Site::http("known.site.test").await);
    let egress = json!({ "dns_servers": [silent.local_addr().unwrap()], "hosts": { "known.site.test": "127.0.0.1" } });
    let gateway = Setup::USUAL.gateway_with(json!({ "egress": egress })).await;
    let (stalled, url) = (gateway.session().await, site.url("/"));
    tokio::join!(stalled.expect("open http://site.test/", 1, "no DNS server answered"), gateway.open(&url));
    stalled.ok(&format!("open {url}")).await;
}

#[tokio::test]
async fn dripping_bytes_hold_up_nobody() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://site.test:{}/", listener.local_addr().unwrap().port());
    tokio::spawn(async move {
        let (mut browser, _) = listener.accept().await?;
        // An answer that comes before its request is an error, and no drip.
        browser.read_u8().await?;
        for byte in b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nX-Slow: ".iter().chain(&[b'a'; 600]) {
            browser.write_all(&[*byte]).await?;
            sleep(Duration::from_millis(50)).await;
        }
        std::io::Result::Ok(())
    });
    let gateway = Gateway::start(json!({})).await;
    let mut callers = Vec::new();
    for _ in 0..200 {
        callers.push(TcpStream::connect(("127.0.0.1", gateway.port)).await.unwrap());
        callers.last_mut().unwrap().write_all(b"POST /exec HTTP/1.1\r\nHost: 127.0").await.unwrap();
    }
    let session = gateway.session().await;
    let reply = session.exec_within(&format!("open {url}"), 2).await;
    assert_eq!(reply.exit_code, -1, "{}", reply.text);
    session.ok(&format!("open {}", Site::http("site.test").await.url("/"))).await;
}

#[tokio::test]
async fn input_past_a_limit_is_refused_by_name() {
    let site = Site::http("site.test").await;
    let gateway = Gateway::start(json!({})).await;
    let session = gateway
        .open(&site.page("/", "<button onclick='for (let i = 0; i < 40; i++) window.open()'>Open</button>"))
        .await;
    session.expect(&format!("fill a {}", "x".repeat(1 << 20)), 2, "limit of 1 MiB").await;
    assert_eq!(gateway.post("/exec", AGENT_TOKEN, json!({ "cmd": "x".repeat((4 << 20) + 1) })).await.0, 413);
    session.expect("click button", 0, "32 is the limit").await;
    assert_eq!(session.ok("tab").await.lines().count(), 32);
}

#[tokio::test]
async fn a_page_cannot_have_more_than_three_gibibytes() {
    // The buffers are never touched, so they cost nothing should the limit fail.
    let greedy = "<script>const all = []; try { while (all.length < 32) all.push(new ArrayBuffer(2 ** 28)) } finally { document.title = all.length / 4 }</script>";
    let gateway = Gateway::start(json!({})).await;
    let session = gateway.open(&Site::http("site.test").await.page("/", greedy)).await;
    let gibibytes: f64 = session.ok("get title").await.parse().unwrap();
    assert!((1.0..3.0).contains(&gibibytes), "{gibibytes}");
}
