//! Numbers, in digits or in words.

use std::sync::LazyLock;

use text2num::{Language, text2digits};

use super::{phrase, word};
use crate::text::tokens::{Kind, Token};

#[derive(Debug, Clone, Copy)]
pub struct Number {
    pub value: f64,
    /// The size of its last significant digit: 100 for "48,200", 0.1 for "2.5".
    pub step: f64,
    /// The multiplier that a word such as "million" gave. `value` already includes it.
    pub scale: f64,
    pub ordinal: bool,
    pub tokens: usize,
}

pub fn read(tokens: &[Token<'_>]) -> Option<Number> {
    let first = tokens.first()?;
    let mut number = match first.kind {
        Kind::Number => digits(first.text)?,
        Kind::Word => english(tokens).or_else(|| russian(tokens))?,
        _ => return None,
    };
    let rest = &tokens[number.tokens..];
    let attached = rest.first().is_some_and(|next| next.span.start == first.span.end);
    if let Some(length) = phrase(rest, "st|nd|rd|th|- й|- го|- м|- я|- е|- х|- ом").filter(|_| attached) {
        return Some(Number { ordinal: true, tokens: number.tokens + length, ..number });
    }
    if let Some(scale) = rest.first().and_then(|next| scale(next, attached)) {
        number = Number {
            value: number.value * scale,
            step: number.step * scale,
            scale,
            tokens: number.tokens + 1,
            ..number
        };
    }
    Some(number)
}

fn plain(value: f64, tokens: usize) -> Number {
    let zeros = (1..15).take_while(|power| value != 0.0 && value % 10f64.powi(*power) == 0.0).count();
    Number { value, step: 10f64.powi(zeros as i32), scale: 1.0, ordinal: false, tokens }
}

/// Splits "1.25E+03" or "10³" into its factor and its exponent.
fn power_of_ten(text: &str) -> Option<(&str, i32)> {
    if let Some((mantissa, exponent)) = text.split_once(['e', 'E']) {
        return Some((mantissa, exponent.parse().ok()?));
    }
    let lowered = |raised: char| "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".chars().zip("0123456789-".chars()).find(|(it, _)| *it == raised);
    let exponent: Option<String> = text.strip_prefix("10")?.chars().map(|raised| Some(lowered(raised)?.1)).collect();
    Some(("1", exponent?.parse().ok()?))
}

fn digits(text: &str) -> Option<Number> {
    for (sign, part) in [('½', 0.5), ('¼', 0.25), ('¾', 0.75)] {
        if let Some(whole) = text.strip_suffix(sign) {
            return Some(Number { step: 0.01, ..plain(whole.parse().unwrap_or(0.0) + part, 1) });
        }
    }
    if let Some((mantissa, exponent)) = power_of_ten(text) {
        let (mantissa, factor) = (digits(mantissa)?, 10f64.powi(exponent));
        let value = format!("{}e{exponent}", mantissa.value).parse().ok().filter(|value: &f64| *value < 1e30)?;
        return Some(Number { value, step: mantissa.step * factor, ..mantissa });
    }
    // The last separator is the decimal one, unless it is repeated or is a lone comma before three digits.
    let decimal = text.rfind(['.', ',']).and_then(|at| text.split_at_checked(at)).filter(|(whole, fraction)| {
        let repeated = fraction.chars().next().is_some_and(|separator| whole.contains(separator));
        let thousands = fraction.starts_with(',') && fraction.len() == 4 && !whole.contains('.') && *whole != "0";
        !repeated && !thousands
    });
    let only_digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    let (whole, fraction) = decimal.unwrap_or((text, ""));
    let (whole, fraction) = (only_digits(whole), only_digits(fraction));
    let value: f64 = format!("{whole}.{fraction}0").parse().ok().filter(|value: &f64| *value < 1e30)?;
    let number = plain(value, 1);
    Some(if fraction.is_empty() { number } else { Number { step: 0.1f64.powi(fraction.len() as i32), ..number } })
}

fn scale(token: &Token<'_>, attached: bool) -> Option<f64> {
    let lower = token.lower.as_str();
    match lower {
        "hundred" => Some(1e2),
        "dozen" => Some(12.0),
        "thousand" | "тыс" => Some(1e3),
        "k" if attached => Some(1e3),
        "million" | "mln" | "млн" => Some(1e6),
        "m" if attached && token.text == "M" => Some(1e6),
        "billion" | "bn" | "млрд" => Some(1e9),
        "trillion" | "трлн" => Some(1e12),
        _ => [("тысяч", 1e3), ("миллион", 1e6), ("миллиард", 1e9)]
            .iter()
            .find(|(stem, _)| lower.starts_with(stem))
            .map(|(_, factor)| *factor),
    }
}

/// The longest run of words that spells one number.
fn english(tokens: &[Token<'_>]) -> Option<Number> {
    static ENGLISH: LazyLock<Language> = LazyLock::new(Language::english);
    let mut spelled = String::new();
    let mut found = None;
    for (at, token) in tokens.iter().enumerate().take(12) {
        if at > 0 && token.text == "-" {
            continue;
        }
        // Stop at plurals ("seconds" is not an ordinal), at very short words ("o" is rarely a zero), and at a final
        // "million" or "billion", which the caller multiplies in.
        let last_scale = at > 0 && ["million", "billion"].contains(&token.lower.as_str());
        if token.kind != Kind::Word || token.lower.ends_with('s') || token.lower.len() < 3 || last_scale {
            break;
        }
        spelled = format!("{spelled} {}", token.lower);
        if at > 0 && token.lower == "and" {
            continue;
        }
        let Ok(digits) = text2digits(&spelled, &*ENGLISH) else { break };
        let bare = digits.trim_end_matches(char::is_alphabetic);
        let Ok(value) = bare.parse() else { break };
        found = Some(Number { ordinal: bare != digits, ..plain(value, at + 1) });
    }
    found
}

/// Russian cardinals below a thousand, in their common cases.
const RUSSIAN: [(f64, &str); 25] = [
    (1.0, "один одна одно одного одной"),
    (2.0, "два две двух двум двумя"),
    (3.0, "три трех трем тремя"),
    (4.0, "четыре четырех четырем четырьмя"),
    (5.0, "пять пяти пятью"),
    (6.0, "шесть шести шестью"),
    (7.0, "семь семи"),
    (8.0, "восемь восьми"),
    (9.0, "девять девяти девятью"),
    (10.0, "десять десяти десятью"),
    (11.0, "одиннадцать одиннадцати"),
    (12.0, "двенадцать двенадцати"),
    (13.0, "тринадцать тринадцати"),
    (14.0, "четырнадцать четырнадцати"),
    (15.0, "пятнадцать пятнадцати"),
    (16.0, "шестнадцать шестнадцати"),
    (17.0, "семнадцать семнадцати"),
    (18.0, "восемнадцать восемнадцати"),
    (19.0, "девятнадцать девятнадцати"),
    (20.0, "двадцать двадцати"),
    (30.0, "тридцать тридцати"),
    (40.0, "сорок сорока"),
    (50.0, "пятьдесят пятидесяти"),
    (60.0, "шестьдесят шестидесяти"),
    (100.0, "сто ста"),
];

fn russian(tokens: &[Token<'_>]) -> Option<Number> {
    let value = |at| {
        let word = Some(word(tokens, at)).filter(|word| !word.is_ascii())?;
        RUSSIAN.iter().find(|(_, forms)| forms.split(' ').any(|form| form == word)).map(|(value, _)| *value)
    };
    let mut number = plain(value(0)?, 1);
    while let Some(next) = value(number.tokens).filter(|next| *next < number.step) {
        number = plain(number.value + next, number.tokens + 1);
    }
    Some(number)
}
