//! Controls that are not where their own box is.

use super::Visit;

#[tokio::test]
async fn a_label_stands_in_for_an_input_that_cannot_be_clicked() {
    let page = Visit::to(
        "<input type=radio id=yearly style='position:absolute;clip:rect(0,0,0,0)'><label for=yearly style=margin:50px>Yearly</label>
         <input type=checkbox id=gift style=opacity:0;pointer-events:none><label for=gift>Gift</label>
         <input type=checkbox id=row style=pointer-events:none><label for=row style='position:absolute;clip:rect(0,0,0,0)'>Row</label>",
    )
    .await;
    for (line, input) in [("radio \"Yearly\"", "#yearly"), ("checkbox \"Gift\"", "#gift")] {
        page.act("check", line, "").await;
        page.prints(&format!("is checked {input}"), "true").await;
    }
    page.says("snapshot", "checkbox \"Row\"").await;
}

#[tokio::test]
async fn a_link_with_no_box_is_clicked_on_its_content() {
    let page = Visit::to(
        "<div style=height:99px><a href=#floated><b style=float:left>Floated</b></a> beside</div>
         <div style=height:3000px><a href=#placed><b style=position:absolute>Placed</b></a></div>
         <a href=#contents style=display:contents><div>Contents</div></a>
         <div hidden><a id=unseen href=#unseen style=display:contents>Unseen</a></div>",
    )
    .await;
    for name in ["Floated", "Placed", "Contents"] {
        page.act("click", name, "").await;
        page.says("get url", &format!("#{}", name.to_lowercase())).await;
    }
    page.prints("is visible #unseen", "false").await;
}

#[tokio::test]
async fn a_control_is_brought_out_from_under_a_frozen_column() {
    let page = Visit::to(
        "<div style=width:600px;overflow:auto><table style=width:3000px><td style='position:sticky;left:0;width:400px;background:tan'>Frozen
         <td style=width:1000px><td><button onclick='this.remove()'>Drop</button></table></div>",
    )
    .await;
    page.ok("click button").await;
    page.prints("get count button", "0").await;
}

#[tokio::test]
async fn a_popover_is_reported_when_it_opens() {
    let page =
        Visit::to("<button popovertarget=menu>More</button><div popover id=menu><a href=/help>Help</a></div>").await;
    page.says("click button", "- link \"Help\"").await;
}
