//! The spellings in which a page may echo a secret. They are matched without regard to ASCII case.

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode_byte, utf8_percent_encode};

use crate::one_line;

pub(super) fn spellings(secret: &str) -> Vec<String> {
    const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    const COMPONENT: &AsciiSet = &UNRESERVED.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');
    const PATH: &AsciiSet = &UNRESERVED.remove(b'/');
    #[rustfmt::skip]
    const WHOLE_URL: &AsciiSet = &COMPONENT.remove(b';').remove(b'/').remove(b'?').remove(b':').remove(b'@')
        .remove(b'&').remove(b'=').remove(b'+').remove(b'$').remove(b',').remove(b'#');

    // No page echoes this much in another spelling, and all of them together are a hundred times its size.
    if secret.len() > 16 << 10 {
        return vec![secret.to_owned()];
    }
    let mut all = vec![secret.to_owned(), one_line(secret), hex::encode(secret)];
    let percent = [NON_ALPHANUMERIC, UNRESERVED, COMPONENT, PATH, WHOLE_URL]
        .map(|set| utf8_percent_encode(secret, set).to_string());
    let form = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    for encoded in percent.into_iter().chain([form, secret.bytes().map(percent_encode_byte).collect()]) {
        all.extend([encoded.replace("%20", "+"), encoded.replace('%', "%25"), encoded]);
    }
    let html = secret.replace('&', "&amp;");
    let tags = html.replace('<', "&lt;").replace('>', "&gt;");
    all.extend([html.replace('"', "&quot;"), tags.replace('"', "&quot;"), tags]);
    let json = serde_json::Value::from(secret).to_string();
    all.extend(json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map(str::to_owned));
    for base64 in base64_cores(secret) {
        all.extend([
            base64.replace('+', "-").replace('/', "_"),
            base64.replace('+', "%2B").replace('/', "%2F"),
            base64,
        ]);
    }
    all
}

/// Inside a longer base64 text a secret can start at three offsets. These are the characters that depend on it alone.
fn base64_cores(secret: &str) -> Vec<String> {
    let core = |offset: usize| {
        let encoded = STANDARD_NO_PAD.encode([vec![0; offset].as_slice(), secret.as_bytes()].concat());
        encoded.get((offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6).map(str::to_owned)
    };
    (0..3).filter_map(core).filter(|core| core.len() >= 7).chain([STANDARD_NO_PAD.encode(secret)]).collect()
}
