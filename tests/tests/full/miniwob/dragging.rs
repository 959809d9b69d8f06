//! Boxes and sortable lists that follow the mouse.

use super::{
    play,
    player::{Line, Player, position},
};

#[tokio::test]
async fn dragging() {
    play(&["drag-box", "drag-items", "drag-sort-numbers"], async |task, player| match task {
        "drag-box" => {
            player.drag(&player.named("generic", "s").await, &player.named("generic", "L").await).await;
            player.submit().await;
        }
        "drag-items" => move_item(player).await,
        _ => {
            let mut sorted = items(player).await;
            sorted.sort_by_key(|item| item.name.parse::<i32>().unwrap());
            for (place, item) in sorted.iter().enumerate() {
                let there = &items(player).await[place];
                if there.name != item.name {
                    player.drag(item, there).await;
                }
            }
            player.submit().await;
        }
    })
    .await;
}

async fn move_item(player: &Player) {
    let [name, way, ordinal] = player.read(r"Drag (\S+) (?:to the )?(up|down|top|bottom|(\d))");
    let items = items(player).await;
    let from = items.iter().position(|item| item.name == name).unwrap();
    let to = match way.as_str() {
        "up" => from - 1,
        "down" => from + 1,
        "top" => 0,
        "bottom" => items.len() - 1,
        _ => position(&ordinal),
    };
    player.drag(&items[from], &items[to]).await;
}

async fn items(player: &Player) -> Vec<Line> {
    player.look().await.into_iter().filter(|line| line.is("draggable")).collect()
}
