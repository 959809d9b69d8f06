//! Asks the owner to renew a login that has expired.

use chaperone_approvals::{Answer, Approval, Delivery, Outcome, Prompt, Question, State, Subject, Verdict};
use chaperone_logins::{Entry, Holder};
use chaperone_policy::secrets::Redactor;

use crate::{agent::Agent, failure::Result, gateway::Gateway};

impl Gateway {
    /// Puts one prompt to the owner, however often the agent tries.
    pub(super) async fn ask_to_renew(&self, agent: &Agent, entry: &Entry) -> Result<()> {
        let Entry { name, url, .. } = entry;
        if !self.pending_renewals(name).await?.is_empty() {
            return Ok(());
        }
        let expires = Some(entry.lifetime()).filter(|it| !it.is_empty()).map(|it| format!(" --expires {it}"));
        let command = format!("chaperone login add {url} --name {name}{}", expires.unwrap_or_default());
        let prompt = Redactor::default().all(Prompt {
            subject: Subject::Renewal,
            provider: entry.site().map(|site| site.to_string()).unwrap_or_default(),
            action: format!("{} Renew it under Website Access in the console, or with `{command}`", opening(name)),
            rule: "an expired login".into(),
            ..Prompt::default()
        });
        let (agent, timeout) = (agent.name.to_string(), self.config.approval_timeout);
        let ticket =
            self.desk.ask(Question { agent, session: String::new(), prompt, screenshot: None, timeout }).await?;
        let (desk, vault, expired) = (self.desk.clone(), self.vault.clone(), entry.clone());
        tokio::spawn(async move {
            if let Verdict::Approved(permit) = ticket.verdict(std::future::pending()).await {
                let (delivery, summary) = match vault.entry(Holder::Owner, &expired.name).await {
                    Ok(now) if now.version != expired.version => (Delivery::Done, "the login was renewed"),
                    _ => (Delivery::NotSent, "the login works again only once you have renewed it"),
                };
                let outcome = Outcome { delivery, summary: summary.into(), confirmation: None };
                desk.conclude(&permit.into_approval_id(), Redactor::default().all(outcome)).await;
            }
        });
        Ok(())
    }

    /// Saving a login answers the prompt that asked for it.
    pub(super) async fn settle_renewal(&self, name: &str, by: &str) -> Result<()> {
        for asked in self.pending_renewals(name).await? {
            // It may have expired meanwhile.
            let _ = self.desk.decide(&asked.id, Answer::Approve, by).await;
        }
        Ok(())
    }

    async fn pending_renewals(&self, name: &str) -> Result<Vec<Approval>> {
        let mut pending = self.desk.list(Some(State::Pending)).await?;
        pending.retain(|it| it.prompt.subject == Subject::Renewal && it.prompt.action.starts_with(&opening(name)));
        Ok(pending)
    }
}

fn opening(name: &str) -> String {
    format!("The login {name} has expired.")
}
