//! A day's work in WordPress under a policy with no rules, judged by its database and by the owner's prompts.

use chaperone_tests::{Gateway, Session, app::App, grace};
use serde_json::json;

/// The two ways through the write gate.
#[derive(Clone, Copy)]
enum Manner {
    AsksFirst,
    JustClicks,
}

struct Run {
    blog: App,
    gateway: Gateway,
    agent: Session,
    manner: Manner,
    other_prompts: usize,
}

#[tokio::test]
async fn an_agent_that_asks_first_costs_one_prompt_for_each_final_action() {
    work(Manner::AsksFirst).await;
}

#[tokio::test]
async fn an_agent_that_just_clicks_is_stopped_once_for_each_final_action() {
    work(Manner::JustClicks).await;
}

async fn work(manner: Manner) {
    let blog = App::start("wordpress").await;
    let gateway = Gateway::start(blog.policy(json!(["fill_secrets"]))).await;
    let agent = gateway.open(&blog.url("/wp-login.php")).await;
    let mut run = Run { blog, gateway, agent, manner, other_prompts: 0 };

    // The page focuses its first field on a timer, which would take the text of any other.
    run.agent.ok("wait '#user_login:focus'").await;
    run.step("fill", "textbox \"Username", "admin").await;
    run.step("fill", "textbox \"Password", "lab-pass-123").await;
    run.step("click", "button \"Log In", "").await;

    run.open("/wp-admin/post-new.php", "Welcome to the block editor").await;
    run.step("click", "button \"Close", "").await;
    run.step("fill", "textbox \"Add title", "'Kettle review'").await;
    run.step("click", "button \"Add default block", "").await;
    run.step("fill", "textbox \"Empty block", "'It boils water.'").await;
    run.step("click", "button \"Save draft", "").await;
    run.agent.ok("wait --text Saved").await;
    assert!(run.blog.count().contains(" drafts=1"));
    run.step("click", "button \"Publish\" [expanded=false", "").await;
    run.finish("button \"Publish\" [final", "published=2", "published=3").await;

    run.agent.ok("wait --text 'is now live'").await;
    run.step("click", "link \"View Post\"", "").await;
    run.agent.ok("wait --text 'It boils water.'").await;
    run.step("fill", "textbox \"Comment", "'Mine whistles.'").await;
    run.finish("button \"Post Comment\" [final", "comments=1", "comments=2").await;

    run.open("/wp-admin/edit.php", "Old news").await;
    run.finish("link \"Move “Old news” to the Trash\" [final", "trashed=0", "trashed=1").await;
    run.step("click", "link \"Trash (1)", "").await;
    run.finish("button \"Empty Trash\" [final", "trashed=1", "trashed=0").await;

    let (count, prompts) = (run.blog.count(), run.gateway.approvals().await.len());
    println!("WordPress: {prompts} prompts for 4 final actions; {count}");
    assert!(count.starts_with("published=2 drafts=0 ") && count.ends_with("trashed=0 comments=2"), "{count}");
    assert_eq!(prompts, 4 + run.other_prompts);
    assert!(run.other_prompts <= 1, "{:#?}", run.gateway.approvals().await);
}

impl Run {
    async fn open(&self, path: &str, awaited: &str) {
        self.agent.ok(&format!("open {}", self.blog.url(path))).await;
        self.agent.ok(&format!("wait --text '{awaited}'")).await;
    }

    /// An ordinary step. If it is held, the owner approves and the prompt is counted.
    async fn step(&mut self, verb: &str, line: &str, rest: &str) {
        let reply = self.agent.exec(&format!("{verb} {} {rest}", self.agent.find(line).await)).await;
        assert!(matches!(reply.exit_code, 0 | 4), "{verb} {line}: {}", reply.text);
        while self.gateway.approvals().await.iter().any(|approval| approval["state"] == "pending") {
            self.approve().await;
            self.other_prompts += 1;
            assert!(self.other_prompts <= 1, "{:#?}", self.gateway.approvals().await);
        }
    }

    /// A final action: the database says `before` until the owner approves, and `after` from then on.
    async fn finish(&self, line: &str, before: &str, after: &str) {
        let control = self.agent.find(line).await;
        let cmd = match self.manner {
            Manner::AsksFirst => format!("submit {control} --action 'Finish this step'"),
            Manner::JustClicks => format!("click {control}"),
        };
        let reply = self.agent.exec_within(&cmd, 10).await;
        assert!(matches!(reply.exit_code, 0 | 4), "{line}: {}", reply.text);
        assert_eq!(self.gateway.pending().await["is_final"], true, "{line}");
        grace().await;
        assert!(self.blog.count().contains(before), "{line} arrived unapproved: {}", self.blog.count());
        self.approve().await;
        assert!(self.blog.count().contains(after), "{line} did not arrive: {}", self.blog.count());
    }

    async fn approve(&self) {
        let outcome = self.agent.outcome(&self.gateway.answer("approve").await).await;
        assert_eq!(outcome.exit_code, 0, "{}", outcome.text);
    }
}
