//! Text reads as a person reads it, whatever the markup.

use super::{Visit, assert_holds};

async fn assert_reads(cases: &[(&str, &[&str])]) {
    let page = Visit::to("").await;
    for (html, expected) in cases {
        page.ok(&format!("open {}", page.site.page("/", &format!("<!doctype html>{html}")))).await;
        let snapshot = page.ok("snapshot").await;
        let lines = snapshot.lines().skip(1).map(|line| line.split(" [ref=").next().unwrap());
        assert_eq!(lines.map(|line| line.trim_start_matches("- ")).collect::<Vec<_>>(), *expected, "{html}");
    }
}

#[tokio::test]
async fn words_and_numbers_are_apart_where_they_look_apart() {
    assert_reads(&[
        ("$19<sup>99</sup> and 1<sup>st</sup>", &[r#"text "$19^99 and 1st""#]),
        ("<b style=font-size:40px>$19</b><small>99</small>", &[r#"text "$19 99""#]),
        ("<i style=margin-right:8px>Price</i><i>12</i><i style=padding-left:9px>34</i>", &[r#"text "Price 12 34""#]),
        ("<svg><text><tspan x=0 dy=20>One</tspan><tspan x=0 dy=20>Two</tspan></text></svg>", &[r#"text "One Two""#]),
        ("<b>Un</b>broken 1<b>00</b> <i style=display:inline-block>A</i>t", &[r#"text "Unbroken 100 At""#]),
        ("<del><b>$30</b></del><ins>$20</ins>", &[r#"text "~~$30~~$20""#]),
        ("AB<mark style=padding:4px>12</mark>3 <code style=padding:5px>Map</code>s", &[r#"text "AB123 Maps""#]),
        ("<p style=width:9px>Long<wbr>Name</p>", &[r#"text "LongName""#]),
    ])
    .await;
}

#[tokio::test]
async fn a_cell_keeps_its_row_and_column() {
    assert_reads(&[
        (
            "<table><tr><th>Name<th>Debit<th>Credit<tr><td><td><td>7<tr><td><div>Rent</div><td><p>1<td>",
            &[r#"text "Name | Debit | Credit""#, r#"text "| | 7""#, r#"text "Rent | 1""#],
        ),
        (
            "<div role=row style=display:flex><div role=gridcell>A</div><div role=gridcell>B</div></div>C",
            &[r#"text "A | B""#, r#"text "C""#],
        ),
        (
            "<div style=display:grid><p role=row style=display:contents><span role=cell>A</span><p role=row style=display:contents><span role=cell>B",
            &[r#"text "A""#, r#"text "B""#],
        ),
        ("<table><tr><td><td>Layout<td>", &[r#"text "Layout""#]),
    ])
    .await;
}

#[tokio::test]
async fn a_label_does_not_hide_what_its_control_shows() {
    assert_reads(&[
        (
            "<a href=/shoe aria-label='View product'><p>Shoe $20</p></a>",
            &[r#"link "View product""#, r#"text "Shoe $20""#],
        ),
        ("<button aria-label='Close the list'>Close</button>", &[r#"button "Close the list""#]),
        ("<button aria-label=Menu><i>more_vert</i></button>", &[r#"button "Menu""#]),
    ])
    .await;
}

#[tokio::test]
async fn the_words_of_a_snapshot_can_be_found_and_waited_for() {
    let page = Visit::to(
        "<button>Add<br>to cart</button><a href=#pro><div>Pro</div><div>plan</div></a><p>Proposal
         <button style=text-transform:uppercase>Keep me</button>",
    )
    .await;
    page.says("find text 'Add to cart' hover", "button \"Add to cart\"").await;
    page.says("find text 'Pro plan' hover", "link \"Pro plan\"").await;
    page.fails("find text 'Pro posal' hover", "not_found", "nothing shown").await;
    page.ok("wait --text 'Keep me'").await;
}

#[tokio::test]
async fn text_that_is_not_drawn_until_it_is_near_can_be_read() {
    let section = |number| {
        format!(
            "<section style='content-visibility:auto;contain-intrinsic-size:2000px'><p style=height:2000px>Part {number}
             <i hidden>Unseen</i><i style=visibility:hidden>Unseen</i></p><div hidden=until-found>Unseen <b>Unseen</b></div>
             <details><summary></summary>Unseen<p>Unseen</details></section>"
        )
    };
    let page = Visit::to(&(0..5).map(section).collect::<String>()).await;
    page.ok("wait --text 'Part 4'").await;
    page.prints("get text section:last-of-type", "Part 4").await;
    assert_holds(&page.ok("get text body").await, &["Part 0", "Part 3"], &["Unseen"]);
}
