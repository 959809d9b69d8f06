//! Website Access: the owner signs in, or takes a session over, and the agent works on without seeing a secret.

mod custody;
mod handoff;
mod keeping;
mod manage;
mod renewal;
mod sign_in;

use chaperone_config::Config;
use chaperone_logins::{KeySource, VaultError};
pub use custody::Custody;
pub use keeping::Kept;
pub use manage::Import;
pub use sign_in::NewSignIn;
use sign_in::SignIn;

use crate::failure::Failure;

pub fn key_source(config: &Config) -> anyhow::Result<KeySource> {
    Ok(match &config.login_key_env {
        Some(variable) => KeySource::Given(variable.read("login_key_env")?),
        None => KeySource::File(config.data_dir.join("logins.key")),
    })
}

impl From<VaultError> for Failure {
    fn from(error: VaultError) -> Self {
        match error {
            VaultError::NotFound(_) => Self::failed("not_found", error),
            VaultError::BadName | VaultError::NothingToKeep(_) => Self::bad_command(error),
            _ => Self::failed("vault_failed", error),
        }
    }
}
