//! Roles and names in snapshots, against Chromium's own accessibility tree, on pages written by others.
//!
//! Each side's controls are a bag of (role, name) pairs. A pair that one side lacks is a difference, so a wrong name
//! counts twice. White space and icon-font glyphs are normalised, long names are compared by their start, and Chromium's
//! private roles are read as the ARIA roles that they stand for. Controls that a page hides from sight but not from
//! screen readers are left out of snapshots on purpose: they are counted apart, and a second figure includes them.

use std::collections::BTreeMap;

use chaperone_tests::{Gateway, Session, Site, app::App, chromium::Chromium};
use serde_json::{Value, json};

const CONTROL_ROLES: &str = "button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio \
    searchbox slider spinbutton switch tab textbox treeitem";
const COMPARED_CHARACTERS: usize = 150;

#[tokio::test]
async fn pythons_docs_agree() {
    let site = Site::http("site.test").await;
    site.folder("/", "/usr/share/doc/python3/html");
    let pages = "index search library/index library/functions library/stdtypes library/re tutorial/classes \
        reference/datamodel glossary py-modindex";
    let urls = pages.split_whitespace().map(|page| site.url(&format!("/{page}.html")));
    Pair::start(json!({})).await.compare("Python's docs", urls).await;
}

#[tokio::test]
async fn the_shop_agrees() {
    let shop = App::start("oscar").await;
    let mut pair = Pair::start(shop.policy(json!(["fill_secrets"]))).await;
    let login = [("#id_username", "admin@example.com"), ("#id_password", "lab-pass-123")];
    pair.sign_in(&shop.url("/dashboard/login/"), login).await;
    let pages = "/catalogue/ /catalogue/blue-kettle_1/ /search/?q=kettle /basket/ /accounts/profile/edit/ \
        /accounts/addresses/add/ /dashboard/ /dashboard/catalogue/ /dashboard/orders/ /dashboard/users/";
    pair.compare("The shop", pages.split_whitespace().map(|page| shop.url(page))).await;
}

#[tokio::test]
async fn the_wordpress_admin_agrees() {
    let blog = App::start("wordpress").await;
    let mut pair = Pair::start(blog.policy(json!(["fill_secrets"]))).await;
    pair.sign_in(&blog.url("/wp-login.php"), [("#user_login", "admin"), ("#user_pass", "lab-pass-123")]).await;
    let pages = "index.php edit.php edit.php?post_type=page edit-comments.php edit-tags.php?taxonomy=category users.php \
        profile.php options-writing.php options-reading.php options-discussion.php options-permalink.php export.php";
    let urls = pages.split_whitespace().map(|page| blog.url(&format!("/wp-admin/{page}")));
    pair.compare("The WordPress admin", urls).await;
}

/// A role and a name.
type Control = (String, String);

/// The gateway, and a bare Chromium on the same page.
struct Pair {
    agent: Session,
    chromium: Chromium,
    _gateway: Gateway,
}

#[derive(Default)]
struct Tally {
    agreed: usize,
    out_of_sight: usize,
    differences: Vec<String>,
}

impl Pair {
    async fn start(policy: Value) -> Self {
        let (gateway, mut chromium) = (Gateway::start(policy).await, Chromium::start().await);
        let screen = json!({ "width": 1280, "height": 720, "deviceScaleFactor": 1, "mobile": false });
        chromium.call("Emulation.setDeviceMetricsOverride", screen).await;
        Self { agent: gateway.session().await, chromium, _gateway: gateway }
    }

    async fn sign_in(&mut self, url: &str, fields: [(&str, &str); 2]) {
        self.open(url).await;
        for (selector, value) in fields {
            self.agent.ok(&format!("fill {selector} {value}")).await;
            self.chromium.eval(&format!("document.querySelector({selector:?}).value = {value:?}")).await;
        }
        self.agent.expect("press Enter", 0, "Now on").await;
        let form = format!("document.querySelector({:?}).form", fields[0].0);
        let post =
            format!("fetch({form}.action, {{ method: 'POST', body: new FormData({form}) }}).then(it => it.redirected)");
        assert_eq!(self.chromium.eval(&post).await, true, "Chromium signs in");
    }

    async fn open(&mut self, url: &str) {
        let agent = async {
            let reply = self.agent.ok(&format!("open {url}")).await;
            assert!(!reply.contains("(HTTP "), "{reply}");
            self.agent.ok("wait --load networkidle").await;
        };
        tokio::join!(agent, self.chromium.open(url));
    }

    async fn compare(&mut self, title: &str, urls: impl Iterator<Item = String>) {
        let mut tally = Tally::default();
        for url in urls {
            self.open(&url).await;
            self.compare_page(&url, &mut tally).await;
        }
        let Tally { agreed, out_of_sight, differences } = tally;
        let share = |missed: usize| 100.0 * agreed as f64 / (agreed + missed) as f64;
        println!("{}", differences.join("\n"));
        println!(
            "{title}: {agreed} agree and {} differ, {:.2}%; with the {out_of_sight} that are out of sight, {:.2}%",
            differences.len(),
            share(differences.len()),
            share(differences.len() + out_of_sight)
        );
        assert!(agreed > 200 && share(differences.len()) >= 99.0);
    }

    async fn compare_page(&mut self, url: &str, tally: &mut Tally) {
        let mut both: BTreeMap<Control, (usize, Vec<Value>)> = BTreeMap::new();
        let snapshot: Value = serde_json::from_str(&self.agent.ok("snapshot -i --all --json").await).unwrap();
        for item in snapshot["items"].as_array().unwrap() {
            control(&item["role"], &item["name"]).into_iter().for_each(|it| both.entry(it).or_default().0 += 1);
        }
        let tree = self.chromium.call("Accessibility.getFullAXTree", json!({})).await;
        for node in tree["nodes"].as_array().unwrap().iter().filter(|node| node["ignored"] == false) {
            if let Some(control) = control(&node["role"]["value"], &node["name"]["value"]) {
                both.entry(control).or_default().1.push(node["backendDOMNodeId"].clone());
            }
        }
        for ((role, name), (ours, theirs)) in both {
            tally.agreed += ours.min(theirs.len());
            let mut missed = theirs.len().saturating_sub(ours);
            for node in &theirs {
                if missed > 0 && self.is_out_of_sight(node).await {
                    missed -= 1;
                    tally.out_of_sight += 1;
                }
            }
            for (side, count) in [("Chromium", missed), ("the snapshot", ours.saturating_sub(theirs.len()))] {
                tally.differences.extend(vec![format!("only in {side}: {role} {name:?} at {url}"); count]);
            }
        }
    }

    async fn is_out_of_sight(&mut self, node: &Value) -> bool {
        let node = self.chromium.call("DOM.resolveNode", json!({ "backendNodeId": node })).await;
        let function = include_str!("../../pages/out-of-sight.js").replace("export ", "");
        let call = json!({ "objectId": node["object"]["objectId"], "functionDeclaration": function });
        self.chromium.call("Runtime.callFunctionOn", call).await["result"]["value"] == true
    }
}

fn control(role: &Value, name: &Value) -> Option<Control> {
    let role = match role.as_str()? {
        "DisclosureTriangle" | "ColorWell" => "button",
        "Date" | "DateTime" | "InputTime" => "textbox",
        "doc-backlink" | "doc-biblioref" | "doc-glossref" | "doc-noteref" => "link",
        role => role,
    };
    let is_blank = |c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{e000}'..='\u{f8ff}');
    let words: Vec<_> = name.as_str().unwrap_or_default().split(is_blank).filter(|word| !word.is_empty()).collect();
    let name = words.join(" ").chars().take(COMPARED_CHARACTERS).collect();
    CONTROL_ROLES.split_whitespace().any(|it| it == role).then(|| (role.to_owned(), name))
}
