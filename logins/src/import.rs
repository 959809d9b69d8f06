//! Reads a Playwright storage state or a cookies.txt. An error never quotes the file, which is all secrets.

use crate::{Cookie, StorageState};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImportError {
    #[error("line {line}, column {column}: this is not a Playwright storage state, which is an object with `cookies`")]
    NotStorageState { line: usize, column: usize },
    #[error(
        "line {0}: a cookies.txt line has seven fields with tabs between: domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name, value"
    )]
    NotCookieLine(usize),
    #[error("the file holds no cookie and no storage")]
    Empty,
}

pub fn import(text: &str) -> Result<StorageState, ImportError> {
    let state = if text.trim_start().starts_with(['{', '[']) {
        serde_json::from_str(text)
            .map_err(|error| ImportError::NotStorageState { line: error.line(), column: error.column() })?
    } else {
        let is_cookie = |line: &str| !line.trim().is_empty() && (!line.starts_with('#') || line.starts_with(HTTP_ONLY));
        let lines =
            text.split(if text.contains('\n') { '\n' } else { '\r' }).enumerate().filter(|(_, line)| is_cookie(line));
        let cookies = lines.map(|(index, line)| cookie(line).ok_or(ImportError::NotCookieLine(index + 1)));
        StorageState { cookies: cookies.collect::<Result<_, _>>()?, origins: Vec::new() }
    };
    if state.is_empty() { Err(ImportError::Empty) } else { Ok(state) }
}

const HTTP_ONLY: &str = "#HttpOnly_";

fn cookie(line: &str) -> Option<Cookie> {
    let mut fields = line.trim_start_matches(HTTP_ONLY).splitn(7, '\t').map(str::trim);
    let flag = |field: &str| field.to_lowercase().parse::<bool>().ok();
    let domain = fields.next()?.trim_start_matches('.').to_lowercase();
    let domain = if flag(fields.next()?)? { format!(".{domain}") } else { domain };
    let (path, secure) = (fields.next()?.to_owned(), flag(fields.next()?)?);
    let expires = match fields.next()? {
        "" | "0" => -1.0,
        seconds => seconds.parse().ok()?,
    };
    let (name, value) = (fields.next()?.to_owned(), fields.next().unwrap_or_default().to_owned());
    let cookie = Cookie {
        name,
        value,
        domain,
        path,
        expires,
        http_only: line.starts_with(HTTP_ONLY),
        secure,
        same_site: "Lax".into(),
    };
    cookie.host().map(|_| cookie)
}
