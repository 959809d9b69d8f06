//! All that a script may see and do.

use chaperone_tests::{Session, eventually};
use regex::Regex;
use serde_json::Value;

pub struct Player {
    session: Session,
    /// The task's instruction, which is the first text of its page.
    pub goal: String,
}

/// One line of a snapshot.
#[derive(Debug, Clone)]
pub struct Line {
    pub role: String,
    pub name: String,
    pub value: String,
    pub states: Vec<String>,
    target: String,
}

impl Player {
    pub async fn start(session: Session) -> Self {
        let mut player = Self { session, goal: String::new() };
        player.click("generic", "START").await;
        let lines = player.look().await;
        // A dialog comes before the rest of the page.
        let is_goal =
            |line: &&Line| line.role == "text" && (lines[0].role != "dialog" || line.name.contains("dialog box"));
        player.goal = lines.iter().find(is_goal).unwrap().name.clone();
        player
    }

    /// The groups of `pattern` in the goal.
    pub fn read<const N: usize>(&self, pattern: &str) -> [String; N] {
        let found = Regex::new(pattern).unwrap().captures(&self.goal);
        let found = found.unwrap_or_else(|| panic!("{pattern} is not in {:?}", self.goal));
        std::array::from_fn(|group| found.get(group + 1).map_or("", |it| it.as_str()).to_owned())
    }

    pub fn quoted(&self) -> String {
        let [text] = self.read("\"(.*?)\"");
        text
    }

    pub async fn look(&self) -> Vec<Line> {
        let snapshot: Value = serde_json::from_str(&self.session.ok("snapshot --json").await).unwrap();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let line = |item: &Value| Line {
            role: text(&item["role"]),
            name: text(&item["name"]),
            value: text(&item["value"]),
            states: item["states"].as_array().into_iter().flatten().map(text).collect(),
            target: format!("@{}", text(&item["ref"])),
        };
        snapshot["items"].as_array().unwrap().iter().map(line).collect()
    }

    pub async fn all(&self, role: &str) -> Vec<Line> {
        self.look().await.into_iter().filter(|line| line.role == role).collect()
    }

    /// Looks until a line passes `test`.
    pub async fn first(&self, test: impl Fn(&Line) -> bool) -> Line {
        eventually(&format!("a line for: {}", self.goal), async || self.look().await.into_iter().find(&test)).await
    }

    pub async fn named(&self, role: &str, name: &str) -> Line {
        self.first(|line| line.role == role && line.name == name).await
    }

    pub async fn act(&self, verb: &str, line: &Line, values: &[&str]) {
        let values: String = values.iter().map(|value| format!(" '{}'", value.replace('\'', r"'\''"))).collect();
        self.session.ok(&format!("{verb} {}{values}", line.target)).await;
    }

    /// As `act`, where the page may get in the way. Returns whether it worked.
    pub async fn try_fill(&self, line: &Line, value: &str) -> bool {
        self.session.exec(&format!("fill {} '{value}'", line.target)).await.exit_code == 0
    }

    pub async fn drag(&self, from: &Line, to: &Line) {
        self.act("drag", from, &[&to.target]).await;
    }

    pub async fn press(&self, key: &str) {
        self.session.ok(&format!("press {key}")).await;
    }

    pub async fn click(&self, role: &str, name: &str) {
        self.act("click", &self.named(role, name).await, &[]).await;
    }

    /// Fills the text boxes in order.
    pub async fn fill(&self, values: &[&str]) {
        for (field, value) in self.all("textbox").await.iter().zip(values) {
            self.act("fill", field, &[value]).await;
        }
    }

    pub async fn submit(&self) {
        self.click("button", "Submit").await;
    }
}

impl Line {
    pub fn is(&self, state: &str) -> bool {
        self.states.iter().any(|it| it == state)
    }
}

/// "1" or "3", from an ordinal, as a position from 0.
pub fn position(ordinal: &str) -> usize {
    ordinal.parse::<usize>().unwrap() - 1
}
