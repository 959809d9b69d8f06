//! The work that is timed, and how each piece proves that it was done.

use crate::pages::{FIELDS, Pages};

/// Commands that are timed together, after some that are not.
pub struct Work {
    pub name: String,
    pub before: Vec<Vec<String>>,
    pub timed: Vec<Vec<String>>,
    /// A command to run afterwards, or else the last timed one, and what it must say.
    pub proof: (Option<Vec<String>>, &'static str),
    pub rounds: usize,
    /// Between the commands before and the timed ones, in milliseconds.
    pub pause: u64,
}

pub fn works(pages: &Pages) -> Vec<Work> {
    let open = format!("open {}", pages.form);
    let [json, stdtypes] = ["library/json", "library/stdtypes"].map(|name| format!("open {}", pages.python(name)));
    let table = format!("open {}", pages.table(1000));
    let fills = FIELDS.map(|name| format!("fill #{name} Text"));
    let flow: Vec<&str> = [&open, "snapshot -i"]
        .into_iter()
        .chain(fills.iter().map(String::as_str))
        // Not every tool waits for the page that a click leads to.
        .chain(["click #go", "wait --text Received", "snapshot"])
        .collect();
    let whole = "snapshot --all";
    let mut all = vec![
        work("New session, open, snapshot", &["close"], &[&open, "snapshot"], None, "Contact", 7).after(1000),
        work("Whole snapshot of `json`, at once", &[&json], &[whole], None, "JSONDecodeError", 7).after(0),
        work("Whole snapshot of `stdtypes`, at once", &[&stdtypes], &[whole], None, "NotImplemented", 3).after(0),
        work("Whole snapshot of a 1,000-row table, at once", &[&table], &[whole], None, "Item 999", 3).after(0),
        work("Whole snapshot of `json`, after 1 s", &[&json], &[whole], None, "JSONDecodeError", 5).after(1000),
        work("Whole snapshot of `stdtypes`, after 1 s", &[&stdtypes], &[whole], None, "NotImplemented", 3).after(1000),
        work("Whole snapshot of a 1,000-row table, after 1 s", &[&table], &[whole], None, "Item 999", 3).after(1000),
        work("Second whole snapshot of `json`", &[&json, whole], &[whole], None, "JSONDecodeError", 5),
        work("Second whole snapshot of `stdtypes`", &[&stdtypes, whole], &[whole], None, "NotImplemented", 3),
        work("Open, snapshot, five fills, click, wait, snapshot", &[], &flow, None, "Received", 7),
        work("`open` of `json`", &[&open], &[&json], None, "json", 5),
        work("`screenshot` of `stdtypes`", &[&stdtypes], &["screenshot"], None, "png", 5),
        work("`back`", &[&open, &table], &["back"], Some("snapshot"), "Contact", 3),
    ];
    let actions = [
        ("fill #name Filled", "Filled"),
        ("type #name Typed", "Typed"),
        ("click #more", "Clicks: 1"),
        ("dblclick #more", "Clicks: "),
        ("check #gift", "checked"),
        ("select #size M", "\"M\" [selected"),
        ("press Tab", "Focused name"),
        ("focus #city", "Focused city"),
        ("hover #more", "Hovered"),
        ("scroll down 100", "Scrolled"),
        ("scrollintoview #end", "Scrolled"),
        ("find text More click", "Clicks: 1"),
        ("reload", "Came by reload"),
    ];
    let readings = [
        ("snapshot -i", "Your city"),
        ("get text h1", "Contact"),
        ("get html h1", "Contact"),
        ("get value #size", "S"),
        ("get attr #city name", "city"),
        ("get count input", "6"),
        ("get title", "Form"),
        ("get url", "/form"),
        ("is visible h1", "true"),
        ("wait --text Contact", ""),
        ("screenshot", "png"),
        ("pdf page.pdf", "page.pdf"),
        ("console", "Ready"),
        ("tab", "/form"),
        ("tab new", ""),
    ];
    let single = |(command, says), proof| work(&format!("`{command}`"), &[&open], &[command], proof, says, 7);
    all.extend(actions.map(|action| single(action, Some("snapshot"))));
    all.extend(readings.map(|reading| single(reading, None)));
    for (crowd, address) in pages.crowded_forms() {
        let open = format!("open {address}");
        let among = |command, proof, says| {
            work(&format!("`{command}`, above {crowd}"), &[&open], &[command], proof, says, 5).after(500)
        };
        all.extend([
            among("fill #name Filled", Some("snapshot"), "Filled"),
            among("click #more", Some("snapshot"), "Clicks: 1"),
            among("get text h1", None, "Contact"),
        ]);
    }
    all
}

fn work(name: &str, before: &[&str], timed: &[&str], proof: Option<&str>, says: &'static str, rounds: usize) -> Work {
    let words = |line: &str| line.split(' ').map(str::to_owned).collect();
    let lines = |lines: &[&str]| lines.iter().map(|line| words(line)).collect();
    Work {
        name: name.into(),
        before: lines(before),
        timed: lines(timed),
        proof: (proof.map(words), says),
        rounds,
        pause: 100,
    }
}

impl Work {
    fn after(self, pause: u64) -> Self {
        Self { pause, ..self }
    }
}
