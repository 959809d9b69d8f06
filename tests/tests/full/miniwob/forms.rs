//! Fields, boxes and lists.

use super::{
    play,
    player::{Player, position},
};

#[tokio::test]
async fn text_fields() {
    let tasks = [
        "enter-text",
        "enter-text-dynamic",
        "enter-text-2",
        "enter-password",
        "copy-paste",
        "read-table",
        "simple-arithmetic",
    ];
    play(&tasks, async |task, player| {
        match task {
            "enter-text-2" if player.goal.contains("upper") => player.fill(&[&player.quoted().to_uppercase()]).await,
            "enter-text-2" => player.fill(&[&player.quoted().to_lowercase()]).await,
            "copy-paste" => copy_with_keys(player).await,
            "read-table" => {
                let [key] = player.read("value of (.*) into");
                let row = player.first(|line| line.name.starts_with(&format!("{key} | "))).await;
                player.fill(&[row.name.split_once(" | ").unwrap().1]).await;
            }
            "simple-arithmetic" => {
                let sum = player.first(|line| line.name.ends_with('=')).await.name;
                let words: Vec<_> = sum.split(' ').collect();
                let [left, right] = [words[0], words[2]].map(|number| number.parse::<i32>().unwrap());
                let result = match words[1] {
                    "+" => left + right,
                    "-" => left - right,
                    _ => left * right,
                };
                player.fill(&[&result.to_string()]).await;
            }
            _ => player.fill(&[&player.quoted(), &player.quoted()]).await,
        }
        player.submit().await;
    })
    .await;
}

#[tokio::test]
async fn boxes_and_lists() {
    let tasks = ["click-checkboxes", "click-checkboxes-transfer", "click-option", "choose-list", "click-scroll-list"];
    play(&tasks, async |_, player| {
        let [wanted] = player.read("Select (.*?) (?:from the .*list )?and click");
        let wanted: Vec<_> = wanted.split(", ").collect();
        for line in player.look().await {
            let is_wanted = wanted.contains(&line.name.as_str());
            match line.role.as_str() {
                "checkbox" | "radio" if is_wanted => player.act("check", &line, &[]).await,
                "checkbox" => player.act("uncheck", &line, &[]).await,
                "combobox" | "listbox" => player.act("select", &line, &wanted).await,
                _ => {}
            }
        }
        player.submit().await;
    })
    .await;
}

#[tokio::test]
async fn whole_forms() {
    let tasks = ["click-button", "click-link", "focus-text-2", "login-user", "form-sequence-2", "multi-orderings"];
    play(&tasks, async |task, player| match task {
        "click-button" => player.click("button", &player.quoted()).await,
        "click-link" => player.click("generic", &player.quoted()).await,
        "focus-text-2" => {
            let [field] = player.read(r"(\d)");
            player.act("click", &player.all("textbox").await[position(&field)], &[]).await;
        }
        "login-user" => {
            let [user, password] = player.read("\"(.*?)\".*\"(.*?)\"");
            player.fill(&[&user, &password]).await;
            player.click("button", "Login").await;
        }
        "form-sequence-2" => {
            let [radio, number, field] = player.read(r#"(\d).*"(.*)" into the (\d)"#);
            player.act("check", &player.all("radio").await[position(&radio)], &[]).await;
            player.act("fill", &player.all("textbox").await[position(&field)], &[&number]).await;
            player.submit().await;
        }
        _ => {
            let values: [_; 3] = player.read(r"for (.*) movies directed by (.*) from year (\d+)");
            for (label, value) in ["Genre", "Director", "Year"].iter().zip(values) {
                player.act("fill", &player.named("textbox", label).await, &[&value]).await;
            }
            player.click("generic", "Submit").await;
        }
    })
    .await;
}

async fn copy_with_keys(player: &Player) {
    let mut fields = player.all("textbox").await;
    fields.sort_by_key(|field| field.value.is_empty());
    player.act("focus", &fields[0], &[]).await;
    player.press("Control+a").await;
    player.press("Control+c").await;
    player.act("focus", &fields[1], &[]).await;
    player.press("Control+v").await;
}
