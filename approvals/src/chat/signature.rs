//! Signatures in the Standard Webhooks format, for both directions.

use std::time::SystemTime;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, Mac};
use reqwest::{RequestBuilder, header::HeaderMap};
use secrecy::{ExposeSecret, SecretSlice, SecretString};
use sha2::Sha256;

use super::Refusal;

pub(super) struct Signer(SecretSlice<u8>);

const SHORTEST_KEY: usize = 24;
const TOLERANCE_SECONDS: u64 = 5 * 60;

impl Signer {
    pub fn new(secret: &SecretString) -> Option<Self> {
        let key = BASE64_STANDARD.decode(secret.expose_secret().strip_prefix("whsec_")?).ok()?;
        (key.len() >= SHORTEST_KEY).then(|| Self(key.into()))
    }

    pub fn sign(&self, request: RequestBuilder, id: &str, body: String) -> RequestBuilder {
        let time = now().to_string();
        let signature = BASE64_STANDARD.encode(self.mac(id, &time, body.as_bytes()).finalize().into_bytes());
        let request = request.header("webhook-id", id).header("webhook-timestamp", time);
        request.header("webhook-signature", format!("v1,{signature}")).body(body)
    }

    pub fn verify(&self, headers: &HeaderMap, body: &[u8]) -> Result<(), Refusal> {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).ok_or(Refusal::Forged);
        let time = header("webhook-timestamp")?;
        let mac = self.mac(header("webhook-id")?, time, body);
        // A sender that is changing its secret signs with both.
        let mut signatures = header("webhook-signature")?
            .split(' ')
            .filter_map(|it| BASE64_STANDARD.decode(it.strip_prefix("v1,")?).ok());
        if !signatures.any(|signature| mac.clone().verify_slice(&signature).is_ok()) {
            return Err(Refusal::Forged);
        }
        let is_fresh = time.parse().is_ok_and(|time| now().abs_diff(time) <= TOLERANCE_SECONDS);
        if is_fresh { Ok(()) } else { Err(Refusal::Stale) }
    }

    fn mac(&self, id: &str, time: &str, body: &[u8]) -> Hmac<Sha256> {
        let mac = Hmac::<Sha256>::new_from_slice(self.0.expose_secret()).expect("HMAC takes a key of any length");
        mac.chain_update(format!("{id}.{time}.")).chain_update(body)
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
