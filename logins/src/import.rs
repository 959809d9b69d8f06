//! Reads a Playwright storage state or a cookies.txt. An error never quotes the file, which is all secrets.

use serde_json::error::Category;

use crate::{Cookie, StorageState};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImportError {
    #[error("line {line}, column {column}: this is not a Playwright storage state; {why}")]
    NotStorageState { line: usize, column: usize, why: String },
    #[error(
        "line {0}: a cookies.txt line has seven fields with tabs between (domain, TRUE or FALSE, path, TRUE or FALSE, \
         expiry, name, value), and a storage state starts with `{{`"
    )]
    NotCookieLine(usize),
    #[error("{place}: {fault}")]
    BadCookie { place: String, fault: &'static str },
    #[error("the file holds no cookie and no storage")]
    Empty,
}

pub fn import(text: &str) -> Result<StorageState, ImportError> {
    let state = if text.trim_start().starts_with(['{', '[']) { storage_state(text) } else { cookies_txt(text) }?;
    if state.is_empty() { Err(ImportError::Empty) } else { Ok(state) }
}

const HTTP_ONLY: &str = "#HttpOnly_";
const BAD_EXPIRY: &str = "the expiry must be seconds since 1970, in plain digits";
/// The end of the year 9999. Some exporters write the largest integer for "never".
const LATEST_EXPIRY: f64 = 253_402_300_799.0;

fn storage_state(text: &str) -> Result<StorageState, ImportError> {
    let mut state: StorageState = serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        // Only what follows "expected" is sure to be free of the file's own text.
        let why = match (error.classify(), message.rsplit_once(", expected ")) {
            _ if text.trim_start().starts_with('[') => "put the list of cookies in `{\"cookies\": …}`".into(),
            (Category::Data, Some((_, "f64"))) => "a number was expected, without quotes".into(),
            (Category::Data, Some((_, expected))) => format!("{expected} was expected"),
            (Category::Data, None) => message.into(),
            _ => format!("it is not valid JSON ({message})"),
        };
        ImportError::NotStorageState { line: error.line(), column: error.column(), why }
    })?;
    for (cookie, number) in state.cookies.iter_mut().zip(1..) {
        normalise(cookie).map_err(|fault| ImportError::BadCookie { place: format!("cookie {number}"), fault })?;
    }
    Ok(state)
}

fn cookies_txt(text: &str) -> Result<StorageState, ImportError> {
    let is_cookie = |line: &str| !line.trim().is_empty() && (!line.starts_with('#') || line.starts_with(HTTP_ONLY));
    let lines = text.split(if text.contains('\n') { '\n' } else { '\r' }).zip(1..).filter(|(line, _)| is_cookie(line));
    let cookies = lines.map(|(line, number)| cookie(line, number)).collect::<Result<_, _>>()?;
    Ok(StorageState { cookies, origins: Vec::new() })
}

fn cookie(line: &str, number: usize) -> Result<Cookie, ImportError> {
    let bad = |fault| ImportError::BadCookie { place: format!("line {number}"), fault };
    let fields: Vec<_> = line.trim_start_matches(HTTP_ONLY).splitn(7, '\t').map(str::trim).collect();
    // An editor may have trimmed the tab before an empty value.
    let [domain, covers_subdomains, path, secure, expires, name, ref value @ ..] = fields[..] else {
        return Err(ImportError::NotCookieLine(number));
    };
    let flag = |field: &str| {
        field.to_lowercase().parse().map_err(|_| bad("the second and fourth fields must be TRUE or FALSE, unquoted"))
    };
    let domain = domain.trim_start_matches('.');
    let mut cookie = Cookie {
        name: name.into(),
        value: value.concat(),
        domain: if flag(covers_subdomains)? { format!(".{domain}") } else { domain.into() },
        path: path.into(),
        expires: if expires.is_empty() { 0.0 } else { expires.parse().map_err(|_| bad(BAD_EXPIRY))? },
        http_only: line.starts_with(HTTP_ONLY),
        secure: flag(secure)?,
        same_site: "Lax".into(),
    };
    normalise(&mut cookie).map_err(bad)?;
    Ok(cookie)
}

/// Refuses now what Chromium would refuse at the start of every session.
fn normalise(cookie: &mut Cookie) -> Result<(), &'static str> {
    cookie.host().ok_or("the domain is not a host name")?;
    if [&cookie.name, &cookie.value].iter().any(|text| text.contains(|c: char| c.is_control() || c == ';')) {
        return Err("the name or value holds a tab, a semicolon or a control character");
    }
    cookie.domain.make_ascii_lowercase();
    cookie.expires = match cookie.expires {
        number if !number.is_finite() => return Err(BAD_EXPIRY),
        ..=0.0 => -1.0,
        // As seconds, these would be over 30,000 years away.
        milliseconds @ 1e12..1e13 => milliseconds / 1000.0,
        seconds => seconds.min(LATEST_EXPIRY),
    };
    Ok(())
}
