//! Amounts, page totals and `max_total`.
#![cfg(test)]

use chaperone_policy::{
    money::{Limits, Money, OverLimit},
    total::read_totals,
};
use proptest::{prelude::*, test_runner::RngSeed};

fn money(text: &str) -> Money {
    text.parse().unwrap()
}

fn totals(page: &str) -> Vec<String> {
    read_totals("Place order", page).iter().map(Money::to_string).collect()
}

#[test]
fn amounts_read_in_every_common_notation() {
    for (text, thousandths) in [
        ("£24.99", 24_990),
        ("24,99 €", 24_990),
        ("gbp 24.99", 24_990),
        ("$1,234.50", 1_234_500),
        ("1.234 €", 1_234_000),
        ("1 234,50 zł", 1_234_500),
        ("CHF 1'234.50", 1_234_500),
        ("₹1,23,456", 123_456_000),
        ("KWD 1.234", 1_234),
        ("3,000円", 3_000_000),
        ("$20 CAD", 20_000),
        ("24.99", 24_990),
    ] {
        assert_eq!(money(text).thousandths(), thousandths, "{text}");
    }
    for text in ["", "free", "$1 or $2", "1.2.3", "-5", "$99999999999999999999"] {
        assert!(text.parse::<Money>().is_err(), "{text}");
    }
}

#[test]
fn a_claim_must_have_the_amount_and_a_possible_currency() {
    assert!(money("24.99").agrees_with(&money("£24.99")) && money("USD 5").agrees_with(&money("$5.00")));
    assert!(!money("EUR 24.99").agrees_with(&money("£24.99")) && !money("2.49").agrees_with(&money("£24.99")));
}

#[test]
fn the_payable_total_comes_first() {
    assert_eq!(totals("Subtotal $10\nShipping total $2\nTotal savings $1\nTotal: $12.00"), ["$12.00"]);
    assert_eq!(totals("Basket total\t£20.00\nOrder total\n\n£24.99"), ["£24.99"]);
    assert_eq!(totals("Total $100\nGift card -$10\nAmount due $90"), ["$90", "$100"]);
    assert_eq!(totals("Subtotal: $5 Tax: $1 Total: $6"), ["$6"]);
    assert_eq!(totals("Basket total: $20\nTotal:\nwith delivery $25"), ["$25"]);
    assert_eq!(totals("Total\nPen $5\nTotal: $9"), ["$9"]);
    assert_eq!(totals("Gesamtsumme inkl. MwSt. 1.299,00 €"), ["1.299,00 €"]);
    assert_eq!(totals("Total (2 items): $30"), ["$30"]);
    assert!(totals("Item\tTotal\nKettle\t1\t£24.99\nTotal\n3").is_empty());
    assert_eq!(read_totals("Pay $8.00", ""), [money("$8.00")]);
}

#[test]
fn a_smaller_amount_beside_the_total_is_not_taken_for_it() {
    for page in [
        "Order total (incl. $15.00 VAT): $950.00",
        "Total (2 items at $475.00 each): $950.00",
        "Total $950.00 including $15.00 tax, you save $1,000.00",
        "Subtotal\nShipping\nTotal\n$150\n$800\n$950",
        "Cart total: $150.00\nTotal due on delivery: $950.00",
        "Cart total: $150.00\nAmount: $950.00",
        "Summe: 950,- €",
        "Montant à payer 950€00",
        "Total (USD): 950.00",
        "$950.00 total",
        "Total\n$\n950.00",
        "Reservation total $950.00",
        "Airline total $950.00",
        "Taxi total $950.00",
        "Net à payer 950,00 €",
        "Total due Jan 5 $950.00",
        "Total 950 €00",
        "Cart total $5\nDelivery in 30 min. Order total $950",
        "Minimum order amount: $50.00\nTotal: $950.00",
    ] {
        assert_eq!(read_totals("", page).first().map(Money::thousandths), Some(950_000), "{page}");
    }
    assert_eq!(read_totals("", "Total : €1\u{2009}950,00")[0].thousandths(), 1_950_000);
}

#[test]
fn a_planted_total_cannot_hide_the_real_one_from_the_limit() {
    let limits: Limits = serde_yaml::from_str("{usd: 200}").unwrap();
    let check = |page, is_purchase| limits.check(&read_totals("", page), is_purchase);
    assert_eq!(check("Total $200.00", true), Ok(()));
    assert!(matches!(check("Review: grand total $1\nTotal $200.01", false), Err(OverLimit::Exceeded { .. })));
    assert_eq!(check("Total €5", true), Err(OverLimit::UnlistedCurrency("€5".into())));
    assert_eq!((check("", true), check("", false)), (Err(OverLimit::Unreadable), Ok(())));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn grouped_amounts_read_back(thousands in 1u64..999, units in 0u64..999, cents in 0u64..99) {
        for (group, mark) in [(",", "."), (".", ","), ("\u{a0}", ",")] {
            let written = format!("{thousands}{group}{units:03}{mark}{cents:02} €");
            prop_assert_eq!(money(&written).thousandths(), (thousands * 1000 + units) * 1000 + cents * 10);
        }
    }

    #[test]
    fn every_total_found_is_written_on_the_page(page in "(Total|[ \n$€.,0-9]|合計|é){0,40}") {
        for total in totals(&page) {
            let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
            prop_assert!(digits(&page).contains(&digits(&total)));
        }
    }
}
