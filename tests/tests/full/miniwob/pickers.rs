//! Dates, times, suggestions, sliders and spinners.

use super::{play, player::Player};

const MONTHS: &str = "January February March April May June July August September October November December";

#[tokio::test]
async fn dates_and_times() {
    play(&["enter-date", "enter-time", "choose-date", "choose-date-easy"], async |task, player| {
        if task == "enter-time" {
            let [hour, minute, half] = player.read(r"(\d+):(\d+) (AM|PM)");
            let hour = hour.parse::<u8>().unwrap() % 12 + if half == "PM" { 12 } else { 0 };
            player.fill(&[&format!("{hour:02}:{minute}")]).await;
        } else {
            let [month, day, year] = player.read(r"(\d+)/(\d+)/(\d+)");
            match task {
                "enter-date" => player.fill(&[&format!("{year}-{month}-{day}")]).await,
                _ => pick_from_calendar(player, month.parse().unwrap(), day.trim_start_matches('0')).await,
            }
        }
        player.submit().await;
    })
    .await;
}

#[tokio::test]
async fn autocomplete() {
    play(&["use-autocomplete", "use-autocomplete-nodelay"], async |_, player| {
        let [start, end] = player.read(r#"starts with "(.*?)"(?: and ends with "(.*?)")?"#);
        player.act("type", &player.all("textbox").await[0], &[&start]).await;
        let suggestion = player
            .first(|line| line.is("clickable") && line.name.starts_with(&start) && line.name.ends_with(&end))
            .await;
        player.act("click", &suggestion, &[]).await;
        player.submit().await;
    })
    .await;
}

#[tokio::test]
async fn sliders_and_spinners() {
    play(&["use-slider", "use-spinner"], async |task, player| {
        let [wanted] = player.read(r"Select (-?\d+)");
        let wanted: i32 = wanted.parse().unwrap();
        let lines = player.look().await;
        let (control, now) = match task {
            "use-slider" => {
                (lines.iter().find(|line| line.is("focusable")), lines.iter().find_map(|line| line.name.parse().ok()))
            }
            _ => {
                let spinner = lines.iter().find(|line| line.role == "spinbutton");
                (spinner, spinner.and_then(|line| line.value.parse().ok()))
            }
        };
        player.act("focus", control.unwrap(), &[]).await;
        let now: i32 = now.unwrap();
        for _ in 0..wanted.abs_diff(now) {
            player.press(if wanted > now { "ArrowUp" } else { "ArrowDown" }).await;
        }
        player.submit().await;
    })
    .await;
}

/// The calendar opens on December.
async fn pick_from_calendar(player: &Player, month: usize, day: &str) {
    player.act("click", &player.all("textbox").await[0], &[]).await;
    for _ in month..12 {
        player.act("click", &player.first(|line| line.name == "Prev").await, &[]).await;
    }
    let name = MONTHS.split(' ').nth(month - 1).unwrap();
    player.first(|line| line.name.starts_with(name)).await;
    player.click("link", day).await;
}
