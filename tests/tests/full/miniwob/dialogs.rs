//! Dialogs that a page draws itself.

use super::{play, player::Player};

#[tokio::test]
async fn dialogs() {
    play(&["click-dialog", "click-dialog-2", "login-user-popup"], async |task, player| {
        if task == "login-user-popup" {
            return sign_in_past_a_popup(player).await;
        }
        let label = player.quoted();
        player.click("button", if label == "x" { "Close" } else { &label }).await;
    })
    .await;
}

/// The pop-up comes as a field takes the focus, so that `fill` must fail and say so.
async fn sign_in_past_a_popup(player: &Player) {
    let values: [_; 2] = player.read("\"(.*?)\".*\"(.*?)\"");
    for (field, value) in player.all("textbox").await.iter().zip(values) {
        if !player.try_fill(field, &value).await {
            player.click("button", "Cancel").await;
            player.act("fill", field, &[&value]).await;
        }
    }
    player.click("button", "OK").await;
}
