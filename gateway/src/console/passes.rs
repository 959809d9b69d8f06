//! One-time links, and the browsers that they have signed in. Only digests are stored.

use std::time::{Duration, SystemTime};

use chaperone_audit::{AuditError, Outcome, timestamp};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{
    gateway::{Gateway, record_own},
    http::ApiError,
    random_hex,
};

/// What a signed-in browser holds. Cookies ignore ports, so another server on the same host may come to see `cookie`.
/// That is why a change also needs `key`, which is sent once and then kept in the origin's own storage.
pub struct Pass {
    pub cookie: String,
    pub key: String,
}

pub const PASS_LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const LINK_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// The secret is in the fragment, which reaches no server, log or link preview.
pub async fn sign_in_link(gateway: &Gateway) -> Result<String, ApiError> {
    let secret = random_hex(24);
    Passes::of(gateway).await?.insert("link", &secret, None, LINK_LIFETIME).await?;
    Ok(format!("{}/console/sign-in#{secret}", gateway.public_url()))
}

/// The passes that were given out under the owner's current token.
pub struct Passes<'a> {
    gateway: &'a Gateway,
    owner_hash: Option<String>,
}

impl<'a> Passes<'a> {
    pub async fn of(gateway: &'a Gateway) -> sqlx::Result<Self> {
        Ok(Self { gateway, owner_hash: gateway.credentials.owner_hash().await? })
    }

    /// Uses a link up. Of several racing calls, one gets the pass.
    pub async fn redeem(&self, secret: &str) -> Result<Option<Pass>, AuditError> {
        if !self.remove("link", secret).await? {
            return Ok(None);
        }
        record_own(&self.gateway.audit, Outcome::Done, json!({ "action": "a browser signed in to the console" }));
        self.gateway.audit.flush().await?;
        let pass = Pass { cookie: random_hex(24), key: random_hex(24) };
        self.insert("cookie", &pass.cookie, Some(&pass.key), PASS_LIFETIME).await?;
        Ok(Some(pass))
    }

    /// None if the cookie is not signed in; otherwise, whether `key` belongs to it.
    pub async fn check(&self, cookie: &str, key: &str) -> sqlx::Result<Option<bool>> {
        let select = sqlx::query_scalar("SELECT key_digest FROM console_passes WHERE digest = $1 AND expires_at > $2");
        let select = select.bind(self.digest("cookie", cookie)).bind(timestamp(SystemTime::now()));
        let stored: Option<String> = select.fetch_optional(&self.gateway.database.pool).await?;
        Ok(stored.map(|stored| stored == self.digest("key", key)))
    }

    pub async fn revoke(&self, cookie: &str) -> sqlx::Result<()> {
        self.remove("cookie", cookie).await.map(drop)
    }

    async fn insert(&self, role: &str, secret: &str, key: Option<&str>, lifetime: Duration) -> sqlx::Result<()> {
        let (pool, now) = (&self.gateway.database.pool, SystemTime::now());
        sqlx::query("DELETE FROM console_passes WHERE expires_at <= $1").bind(timestamp(now)).execute(pool).await?;
        let insert = sqlx::query("INSERT INTO console_passes VALUES ($1, $2, $3)").bind(self.digest(role, secret));
        insert
            .bind(key.map(|key| self.digest("key", key)))
            .bind(timestamp(now + lifetime))
            .execute(pool)
            .await
            .map(drop)
    }

    async fn remove(&self, role: &str, secret: &str) -> sqlx::Result<bool> {
        let delete = sqlx::query("DELETE FROM console_passes WHERE digest = $1 AND expires_at > $2");
        let delete = delete.bind(self.digest(role, secret)).bind(timestamp(SystemTime::now()));
        Ok(delete.execute(&self.gateway.database.pool).await?.rows_affected() > 0)
    }

    fn digest(&self, role: &str, secret: &str) -> String {
        hex::encode(Sha256::digest(json!([self.owner_hash, role, secret]).to_string()))
    }
}
