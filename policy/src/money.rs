//! Amounts as people write them, and the owner's limits on them.

use std::{fmt, str::FromStr, sync::LazyLock};

use regex::{Captures, Regex};
use serde::de::{self, Deserialize, Deserializer};

use crate::{Invalid, deserialize_from_str, text::pattern};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Money {
    /// In thousandths, the smallest unit of any currency.
    amount: u64,
    /// The ISO codes that the written sign can stand for: `$` is several. Empty for a bare number.
    currencies: Vec<&'static str>,
    written: String,
}

impl Money {
    /// Every amount with a currency in `text`, in order.
    pub fn find_all(text: &str) -> impl Iterator<Item = Money> {
        prices(text).filter_map(|found| {
            let group = |name| found.name(name).map(|group| group.as_str());
            // A code beside a sign, as in `$20 CAD`, is the more exact of the two.
            let sign = [group("code"), group("before"), group("after")].into_iter().flatten().next()?;
            let currencies = currencies_of(sign);
            let amount = read_amount(group("first").or(group("second"))?, &currencies)?;
            Some(Money { amount, currencies, written: found.get(0)?.as_str().trim().to_owned() })
        })
    }

    /// Whether both can be the same sum. A bare number is compared by amount alone.
    pub fn agrees_with(&self, other: &Money) -> bool {
        self.amount == other.amount
            && (self.currencies.is_empty()
                || other.currencies.is_empty()
                || self.currencies.iter().any(|code| other.currencies.contains(code)))
    }

    pub fn thousandths(&self) -> u64 {
        self.amount
    }
}

impl FromStr for Money {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let written = text.trim();
        let bare =
            || Some(Money { amount: read_amount(written, &[])?, currencies: Vec::new(), written: written.into() });
        let upper = written.to_uppercase();
        let priced = Money::find_all(written).next().or_else(|| Money::find_all(&upper).next());
        priced
            .filter(|money| money.written.to_uppercase() == upper)
            .or_else(bare)
            .ok_or_else(|| Invalid(format!("`{text}` is not an amount; write it like `24.99` or `GBP 24.99`")))
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// `max_total`: the most that one approval may cost, by currency.
#[derive(Debug, Clone, PartialEq)]
pub struct Limits(Vec<(Currency, Money)>);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum OverLimit {
    #[error("the total {total} is over `max_total: {{{currency}: {limit}}}`")]
    Exceeded { total: String, currency: &'static str, limit: String },
    #[error("the total {0} is in a currency that `max_total` does not list")]
    UnlistedCurrency(String),
    #[error("this is a purchase, `max_total` is set, and the page shows no total that can be trusted")]
    Unreadable,
}

impl Limits {
    /// Checks every total that a page shows. An ambiguous sign must satisfy each listed currency it can stand for.
    pub fn check(&self, totals: &[Money], is_purchase: bool) -> Result<(), OverLimit> {
        if is_purchase && totals.is_empty() {
            return Err(OverLimit::Unreadable);
        }
        for total in totals {
            let mut limits = self.0.iter().filter(|(currency, _)| total.currencies.contains(&currency.0)).peekable();
            if is_purchase && limits.peek().is_none() {
                return Err(OverLimit::UnlistedCurrency(total.to_string()));
            }
            if let Some((Currency(currency), limit)) = limits.find(|(_, limit)| total.amount > limit.amount) {
                return Err(OverLimit::Exceeded { total: total.to_string(), currency, limit: limit.to_string() });
            }
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Limits {
    fn deserialize<D: Deserializer<'de>>(de: D) -> Result<Self, D::Error> {
        struct Entries;
        impl<'de> de::Visitor<'de> for Entries {
            type Value = Limits;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an amount for each currency, such as {USD: 200}")
            }
            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Limits, A::Error> {
                let mut limits: Vec<(Currency, Money)> = Vec::new();
                while let Some((currency, Limit(limit))) = map.next_entry()? {
                    if limits.iter().any(|(listed, _)| *listed == currency) {
                        return Err(de::Error::custom(format!("duplicate currency `{}`", currency.0)));
                    }
                    limits.push((currency, limit));
                }
                Ok(Limits(limits))
            }
        }
        de.deserialize_map(Entries)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Currency(&'static str);

impl FromStr for Currency {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let known = CODES.split('|').find(|code| code.eq_ignore_ascii_case(text));
        known.map(Currency).ok_or_else(|| Invalid(format!("`{text}` is not a currency code, such as USD or EUR")))
    }
}

/// A limit is a plain decimal, so that `1.500` cannot be taken for fifteen hundred.
struct Limit(Money);

impl FromStr for Limit {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let amount = thousandths(whole, fraction)
            .ok_or_else(|| Invalid(format!("`{text}` is not a plain amount; write it like `1500` or `99.50`")))?;
        Ok(Limit(Money { amount, currencies: Vec::new(), written: text.to_owned() }))
    }
}

deserialize_from_str!(Currency, Limit);

const CODES: &str = "AED|ARS|AUD|BDT|BGN|BHD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JOD|JPY\
    |KES|KRW|KWD|MAD|MXN|MYR|NGN|NOK|NZD|OMR|PEN|PHP|PKR|PLN|QAR|RON|RSD|RUB|SAR|SEK|SGD|THB|TND|TRY|TWD|UAH|USD|VND|ZAR";
const THREE_DECIMALS: [&str; 5] = ["BHD", "JOD", "KWD", "OMR", "TND"];

/// Longer signs come first, so that `US$` is not read as `$`.
#[rustfmt::skip]
const SIGNS: &[(&str, &str)] = &[
    ("US$", "USD"), ("CA$", "CAD"), ("AU$", "AUD"), ("NZ$", "NZD"), ("HK$", "HKD"), ("MX$", "MXN"), ("NT$", "TWD"),
    ("C$", "CAD"), ("A$", "AUD"), ("S$", "SGD"), ("R$", "BRL"), ("$", "USD CAD AUD NZD SGD HKD MXN ARS CLP COP TWD"),
    ("€", "EUR"), ("£", "GBP"), ("¥", "JPY CNY"), ("￥", "JPY CNY"), ("円", "JPY"), ("元", "CNY TWD"), ("₹", "INR"),
    ("₩", "KRW"), ("원", "KRW"), ("₽", "RUB"), ("₺", "TRY"), ("₪", "ILS"), ("₫", "VND"), ("฿", "THB"), ("₱", "PHP"),
    ("₴", "UAH"), ("₦", "NGN"), ("zł", "PLN"), ("Kč", "CZK"), ("kr", "SEK NOK DKK ISK"), ("euros", "EUR"),
    ("Euro", "EUR"),
];

static PRICE: LazyLock<Regex> = LazyLock::new(|| {
    let signs: Vec<_> = SIGNS.iter().map(|(sign, _)| regex::escape(sign)).collect();
    let sign = format!("{CODES}|{}", signs.join("|"));
    let gap = r"[ \u{a0}\u{2009}\u{202f}]";
    let number = format!(r"[0-9]+(?:[.,'’][0-9]+|{gap}[0-9]{{3}}(?-u:\b))*");
    pattern(&format!(
        r"(?P<before>{sign}){gap}?[$€£]?(?P<first>{number})(?:{gap}?(?P<code>{CODES}))?|(?P<second>{number}){gap}?(?P<after>{sign})"
    ))
});

fn prices(text: &str) -> impl Iterator<Item = Captures<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        loop {
            let found = PRICE.captures_at(text, start)?;
            start = found.get_match().end();
            let Some((number, sign)) = found.name("second").zip(found.name("after")) else { return Some(found) };
            let digits_after = text.bytes().skip(sign.end()).take_while(u8::is_ascii_digit).count();
            if digits_after == 0 || number.end() == sign.start() {
                return Some(found);
            }
            // In "Jan 5 $950" the sign belongs to the number that it touches. "950 €99" may be either, so it is both.
            start = sign.start();
            if sign.as_str() == "€" && digits_after == 2 {
                return Some(found);
            }
        }
    })
}

fn currencies_of(sign: &str) -> Vec<&'static str> {
    match SIGNS.iter().find(|(known, _)| *known == sign) {
        Some((_, codes)) => codes.split(' ').collect(),
        None => CODES.split('|').filter(|code| *code == sign).collect(),
    }
}

/// The last separator is a decimal mark unless it sets off a group of three, which only a few currencies have as decimals.
fn read_amount(number: &str, currencies: &[&str]) -> Option<u64> {
    let is_grouping = |c: char| matches!(c, '.' | ',' | '\'' | '’' | ' ' | '\u{a0}' | '\u{2009}' | '\u{202f}');
    let has_three_decimals = currencies.iter().any(|code| THREE_DECIMALS.contains(code));
    let (whole, fraction) = match number.rsplit_once(['.', ',']) {
        Some((whole, last)) if last.len() != 3 || whole == "0" || has_three_decimals => (whole, last),
        _ => (number, ""),
    };
    // Groups have three digits, or two in India; anything else is a date or a version.
    let groups_are_sound = whole.split(is_grouping).skip(1).all(|group| matches!(group.len(), 2 | 3));
    thousandths(&whole.replace(is_grouping, ""), fraction).filter(|_| groups_are_sound)
}

fn thousandths(whole: &str, fraction: &str) -> Option<u64> {
    let is_sound =
        !whole.is_empty() && fraction.len() <= 3 && whole.chars().chain(fraction.chars()).all(|c| c.is_ascii_digit());
    format!("{whole}{fraction:0<3}").parse().ok().filter(|_| is_sound)
}
