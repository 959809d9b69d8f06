//! Menus, tabs, folding sections and icons.

use super::{play, player::Player};

#[tokio::test]
async fn menus_and_tabs() {
    let tasks = ["click-menu", "click-tab", "click-tab-2", "click-collapsible", "form-sequence-3"];
    play(&tasks, async |task, player| match task {
        "click-menu" => {
            let [path] = player.read("Select (.*)");
            let steps: Vec<_> = path.split('>').collect();
            let (last, parents) = steps.split_last().unwrap();
            for parent in parents {
                player.act("hover", &player.named("menuitem", parent).await, &[]).await;
            }
            player.click("menuitem", last).await;
        }
        "click-tab" => {
            let [tab] = player.read(r"(Tab #\d)");
            player.click("tab", &tab).await;
        }
        "click-tab-2" => search_tabs(player).await,
        "click-collapsible" => {
            player.act("click", &player.all("tab").await[0], &[]).await;
            player.submit().await;
        }
        _ => {
            let [option] = player.read("Choose (.*) from");
            player.act("click", &player.all("generic").await[0], &[]).await;
            player.click("generic", &option).await;
            player.click("button", &player.quoted()).await;
        }
    })
    .await;
}

#[tokio::test]
async fn icons_in_rows() {
    play(&["email-inbox-delete", "email-inbox-important"], async |task, player| {
        let [sender] = player.read("email by (.*) and click");
        let icon = if task.ends_with("delete") { "hint=trash" } else { "hint=star" };
        let lines = player.look().await;
        let mut from_row = lines.iter().skip_while(|line| !line.name.starts_with(&format!("{sender} ")));
        player.act("click", from_row.find(|line| line.is(icon)).unwrap(), &[]).await;
    })
    .await;
}

async fn search_tabs(player: &Player) {
    for tab in player.all("tab").await {
        player.act("click", &tab, &[]).await;
        if let Some(link) = player.all("generic").await.iter().find(|link| link.name == player.quoted()) {
            return player.act("click", link, &[]).await;
        }
    }
}
