//! A browser's cookies and storage, in Playwright's storage-state format.

use std::time::{SystemTime, UNIX_EPOCH};

use chaperone_policy::{
    Host,
    secrets::{is_secret_parameter, is_token},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StorageState {
    pub cookies: Vec<Cookie>,
    #[serde(default)]
    pub origins: Vec<OriginState>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    pub name: String,
    pub value: String,
    /// With a leading dot if it covers subdomains.
    pub domain: String,
    pub path: String,
    /// Seconds since 1970; -1 for a session cookie.
    #[serde(default)]
    pub expires: f64,
    #[serde(default)]
    pub http_only: bool,
    #[serde(default)]
    pub secure: bool,
    #[serde(default = "lax")]
    pub same_site: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OriginState {
    pub origin: String,
    #[serde(default)]
    pub local_storage: Vec<StoredItem>,
    /// Only the page script reads these.
    #[serde(default, rename = "indexedDB", skip_serializing_if = "Vec::is_empty")]
    pub indexed_db: Vec<Value>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredItem {
    pub name: String,
    pub value: String,
}

impl StorageState {
    /// Drops what belongs to any other site, such as an identity provider that was passed on the way.
    pub fn of_site(mut self, site: &Host) -> Self {
        let is_own = |host: Option<Host>| host.is_some_and(|host| host.site() == *site);
        self.cookies.retain(|cookie| is_own(cookie.host()));
        self.origins.retain(|origin| is_own(origin.origin.parse().ok().and_then(|url| Host::of(&url))));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.cookies.is_empty() && self.origins.iter().all(OriginState::is_empty)
    }

    /// Whether nothing is left that could keep anyone signed in.
    pub fn has_run_out(&self, now: SystemTime) -> bool {
        let now = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        self.cookies.iter().all(|cookie| cookie.expires > 0.0 && cookie.expires < now)
            && self.origins.iter().all(OriginState::is_empty)
    }

    /// The values that could sign someone in, for redaction to learn.
    pub fn secrets(&self) -> Vec<String> {
        let mut secrets = Vec::new();
        for Cookie { name, value, .. } in &self.cookies {
            collect(name, &percent_encoding::percent_decode_str(value).decode_utf8_lossy(), true, &mut secrets);
            secrets.extend(value.contains('%').then(|| value.clone()));
        }
        for origin in &self.origins {
            origin.local_storage.iter().for_each(|item| collect(&item.name, &item.value, true, &mut secrets));
            origin.indexed_db.iter().for_each(|database| collect_json("", database, &mut secrets));
        }
        secrets.sort();
        secrets.dedup();
        secrets
    }
}

impl Cookie {
    pub fn host(&self) -> Option<Host> {
        self.domain.trim_start_matches('.').parse().ok()
    }
}

impl OriginState {
    pub fn is_empty(&self) -> bool {
        self.local_storage.is_empty() && self.indexed_db.is_empty()
    }
}

/// A cookie or a stored value is secret unless it is plainly a setting. Inside JSON, which may be the whole of an
/// application's data, only what is named or shaped like a credential is.
fn collect(name: &str, value: &str, stands_alone: bool, secrets: &mut Vec<String>) {
    if let Ok(json @ (Value::Object(_) | Value::Array(_) | Value::String(_))) = serde_json::from_str(value) {
        return collect_json(name, &json, secrets);
    }
    let is_setting =
        value.len() < 8 || value.contains(' ') || (value.len() < 16 && value.bytes().all(|b| b.is_ascii_alphabetic()));
    let is_shaped = value.len() >= 16 && !value.contains([' ', '/']) && is_token("", value);
    if is_shaped || (stands_alone && !is_setting) || (value.len() >= 8 && is_secret_parameter(name, value)) {
        secrets.push(value.to_owned());
        // A page may show just one part of `user|expiry|token`.
        secrets.extend(value.split(['|', ':', '.', '&', '=']).filter(|part| part.len() >= 16).map(str::to_owned));
    }
}

fn collect_json(name: &str, json: &Value, secrets: &mut Vec<String>) {
    match json {
        Value::String(text) => collect(name, text, false, secrets),
        Value::Array(items) => items.iter().for_each(|item| collect_json(name, item, secrets)),
        Value::Object(map) => {
            // IndexedDB's records and encoded objects keep a value's name beside it.
            let label = ["k", "key"].iter().find_map(|key| map.get(*key)?.as_str());
            let name_of = |key: &'_ str| {
                if matches!(key, "v" | "value") { label.unwrap_or(name).to_owned() } else { key.to_owned() }
            };
            map.iter()
                .filter(|(key, _)| label.is_none() || *key != "key")
                .for_each(|(key, value)| collect_json(&name_of(key), value, secrets));
        }
        _ => {}
    }
}

fn lax() -> String {
    "Lax".into()
}
