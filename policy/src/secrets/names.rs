//! Secrets known by the name of their field or URL parameter.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{pattern, words};

/// Matches the name or label of a field for a password, one-time code or key, given as lower-case words with a space
/// before and after each. The page script uses it too, so it keeps to syntax that JavaScript shares.
pub const PASSWORD_FIELD: &str = "password|passwd|passphrase|passcode| (pass|pwd|pass[12]|pin|otp|totp|mfa|2fa|ssn) $\
    | (pwd|otp|totp|mfa|2fa) | pin (number|[0-9]) |one time (code|pass)|(verification|authentication|authenticator|sms\
    |recovery|backup|login|digit) code|two factor| (api|secret|private|access) ?(key|token) |client secret| secret $\
    |^ token $|code (that )?we (sent|texted|emailed)|(seed|recovery) phrase|^ tan $|einmalcode|salasana|heslo|şifre\
    |adgangskode|passord|jelszó|mật khẩu|kata sandi|security answer|social security|passwort|kennwort|bestätigungscode|mot de passe|code de vérification|contraseña\
    |código de verifica| senha |palavra passe|wachtwoord|lösenord|hasło|пароль|パスワード|暗証番号|認証コード|密码|密碼|验证码\
    |비밀번호|인증번호|كلمة المرور|पासवर्ड";

/// As [`PASSWORD_FIELD`], for card and bank details.
pub const PAYMENT_FIELD: &str = "card ?(number|num|no) | cc ?(number|num|no|exp|csc)|(credit|debit) ?card $\
    | (cvv|cvc|csc|cvv2|cvc2|iban) |^ cid $|kreditkarte $|numer karty|security code|card (code|verification|expir)| exp(iry|iration)? (month|year) \
    | mm yy|(bank account|routing) number|sort code|kartennummer|prüfnummer|numéro de (la )?carte|cryptogramme\
    |número de (la )?tarjeta|código de seguri|número do cartão|numero (della )?carta|kaartnummer|номер карты\
    |カード番号|セキュリティコード|卡号|卡號|安全码|카드 ?번호";

/// Whether a form field or JSON key with this name holds a secret.
pub fn is_secret_field(name: &str) -> bool {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{PASSWORD_FIELD}|{PAYMENT_FIELD}")));
    FIELD.is_match(&format!(" {} ", words(name).join(" ")))
}

/// As [`is_secret_field`], for what signs someone in. A card, or a token that stands for one, does not.
pub fn is_password_field(name: &str) -> bool {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(PASSWORD_FIELD));
    let name = words(name).join(" ");
    name != "token" && FIELD.is_match(&format!(" {name} "))
}

/// Whether a parameter looks like a credential, by its name or by its value alone.
pub fn is_token(name: &str, value: &str) -> bool {
    (value.len() >= 4 && is_secret_parameter(name, value)) || looks_random(value, 2)
}

/// A stricter [`is_token`], for a value that surely differs each time: `step2-shipping` does not.
pub fn is_one_off(name: &str, value: &str) -> bool {
    is_secret_parameter(name, "") || looks_random(value, 4)
}

/// Whether a form's value is one to hide from its reader. A "Ticket" or a "Session" may be the very thing ordered.
pub(super) fn is_secret_value(name: &str, value: &str) -> bool {
    let is_readable = words(name).iter().any(|word| match word.as_str() {
        "ticket" | "session" => value.contains(' '),
        word => matches!(word, "post" | "postal" | "zip"),
    });
    is_secret_parameter(name, if is_readable { "" } else { value })
}

/// Whether a parameter is a credential by its name.
pub fn is_secret_parameter(name: &str, value: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "token",
        "nonce",
        "secret",
        "signature",
        "csrf",
        "xsrf",
        "jwt",
        "apikey",
        "sessionid",
        "sessid",
        "sesskey",
        "credential",
    ];
    // Also used for country codes and sort keys, so the value must be long enough to be a credential.
    const AMBIGUOUS: [&str; 9] = ["auth", "code", "hash", "hmac", "key", "session", "sid", "sig", "ticket"];
    let name_words = words(name);
    let joined = name_words.concat();
    ENDINGS.iter().any(|ending| joined.ends_with(ending))
        || (value.len() >= 10 && name_words.last().is_some_and(|last| AMBIGUOUS.contains(&last.as_str())))
        || is_secret_field(name)
}

fn looks_random(value: &str, least_switches: usize) -> bool {
    let is_random_run = |run: &str| {
        let switches =
            run.as_bytes().windows(2).filter(|pair| matches!(pair, [a, b] if a.is_ascii_digit() != b.is_ascii_digit()));
        run.len() >= 10 && switches.count() >= least_switches
    };
    value.replace('-', "").split(|c: char| !c.is_ascii_alphanumeric()).any(is_random_run)
}
