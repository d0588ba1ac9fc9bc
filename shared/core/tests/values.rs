//! Typed values, as they are written, against each other.

#![cfg(test)]

use factwarden_core::{
    text::Statement,
    values::{Relation, Relation::*, Value},
};
use proptest::{prelude::*, test_runner::RngSeed};

fn value(text: &str) -> Value {
    let statement = Statement::of(&format!("It is {text} there."));
    let values: Vec<&Value> = statement.values().collect();
    assert_eq!(values.len(), 1, "{text}: {values:?}");
    values[0].clone()
}

fn relation(claimed: &str, known: &str) -> Relation {
    value(claimed).against(&value(known))
}

#[test]
fn values_are_compared_by_what_they_mean() {
    for (claimed, known, expected) in [
        ("two days", "48 hours", Agrees),
        ("three days", "48 hours", Conflicts),
        ("twenty-five", "25", Agrees),
        ("$1.5 million", "1,500,000 dollars", Agrees),
        ("€500", "$500", Conflicts),
        ("500 mg", "0.5 g", Agrees),
        ("500 g", "500 mg", Conflicts),
        ("48,000", "48,212", Agrees),
        ("50", "48", Conflicts),
        ("more than 40", "48", Agrees),
        ("fewer than 40", "48", Conflicts),
        ("at least 12", "at least 8", Conflicts),
        ("about 100 km", "97 km", Agrees),
        ("5 to 10 days", "5–10 days", Agrees),
        ("5 to 12 days", "5–10 days", Conflicts),
        ("5 pm", "17:00", Agrees),
        ("5 am", "17:00", Conflicts),
        ("May 14, 1987", "1987-05-14", Agrees),
        ("1987", "14 May 1987", Agrees),
        ("14 May 1987", "1987", Compatible),
        ("14 May 1978", "14 May 1987", Conflicts),
        ("03/04/2025", "3 April 2025", Agrees),
        ("03/04/2025", "March 4, 2025", Agrees),
        ("03/04/2025", "May 4, 2025", Conflicts),
        ("1.25E+03", "1 250,00", Agrees),
        ("10³", "1,000", Agrees),
        ("10²", "10³", Conflicts),
        ("46477", "31 March 2027", Agrees),
        ("46478", "31 March 2027", Shifted),
        ("weekly", "every 7 days", Agrees),
        ("212 °F", "100 °C", Agrees),
        ("https://www.example.org/pay/", "http://example.org/pay", Agrees),
        ("https://example.net/pay", "https://example.org/pay", Conflicts),
        ("+1 202 555 0143", "(202) 555-0143", Agrees),
        ("DE89 3704 0044 0532 0130 00", "DE89370400440532013001", Conflicts),
        ("двадцать пять лет", "25 лет", Agrees),
        ("5 kg", "5 km", Unrelated),
        ("fifth", "1986", Unrelated),
    ] {
        assert_eq!(relation(claimed, known), expected, "{claimed} against {known}");
    }
}

fn spellings(date: jiff::civil::Date) -> [String; 5] {
    ["%Y-%m-%d", "%-d %B %Y", "%B %-d, %Y", "%d.%m.%Y", "%b %-d %Y"].map(|format| date.strftime(format).to_string())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_date_agrees_with_its_spellings_and_no_other_day(year in 1700i16..2100, month in 1i8..=12, day in 1i8..=28, a in 0..5usize, b in 0..5usize) {
        let date = jiff::civil::date(year, month, day);
        prop_assert_eq!(relation(&spellings(date)[a], &spellings(date)[b]), Agrees);
        prop_assert_eq!(relation(&spellings(date)[a], &spellings(date.tomorrow().unwrap())[b]), Conflicts);
    }

    #[test]
    fn an_amount_agrees_with_its_conversion_and_no_other_amount(amount in 1u32..900, unit in 0..4usize) {
        let (large, small, factor) = [("kg", "g", 1000), ("hours", "minutes", 60), ("km", "metres", 1000), ("weeks", "days", 7)][unit];
        let converted = format!("{} {small}", amount * factor);
        prop_assert_eq!(relation(&format!("{amount} {large}"), &converted), Agrees);
        prop_assert_eq!(relation(&format!("{} {large}", 2 * amount), &converted), Conflicts);
        let rounded = amount % 100 == 0 || amount % 100 == 99;
        let next = relation(&format!("{amount} {large}"), &format!("{} {large}", amount + 1));
        prop_assert!(rounded || next == Conflicts);
    }

    #[test]
    fn terms_lie_in_order_inside_any_text(text in r"(\PC|[0-9 ,.:/$%-]|between |and |May |million |about |every ){0,40}") {
        let mut end = 0;
        for term in Statement::of(&text).terms {
            prop_assert!(term.span.start >= end && !term.span.of(&text).is_empty(), "{term:?}");
            end = term.span.end;
        }
    }
}
