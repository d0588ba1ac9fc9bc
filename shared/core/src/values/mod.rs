//! Typed values, read from text and compared in code: models are poor at arithmetic and blind to one changed digit.

mod calendar;
mod number;
mod quantity;
mod units;

pub use calendar::{Date, Time};
pub use quantity::{Bound, Quantity};
pub use units::Dimension;

use crate::text::tokens::{Kind, Token};

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Quantity(Quantity),
    Date(Date),
    Time(Time),
    /// A value that must match exactly, such as a link or an account number, in its normalised spelling.
    Exact(ExactKind, String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExactKind {
    Link,
    Email,
    Account,
    Phone,
    Version,
}

/// How a claimed value relates to a known one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// The claimed value is the same as the known one, or follows from it.
    Agrees,
    /// Both can be true, but the known one does not prove it.
    Compatible,
    /// Both can be true, yet in an otherwise equal sentence it is an edit: "over 40" for "over 50".
    Shifted,
    Conflicts,
    /// The two values are not of the same kind.
    Unrelated,
}

impl Value {
    pub fn against(&self, known: &Self) -> Relation {
        match (self, known) {
            (Self::Quantity(claimed), Self::Quantity(known)) => claimed.against(known),
            (Self::Date(claimed), Self::Date(known)) => claimed.against(known),
            (Self::Time(claimed), Self::Time(known)) => claimed.against(known),
            (Self::Exact(kind, claimed), Self::Exact(known_kind, known)) if kind == known_kind => {
                exact(*kind, claimed, known)
            }
            (Self::Date(date), Self::Quantity(count)) | (Self::Quantity(count), Self::Date(date))
                if count.dimension == Dimension::Count && date.day.is_some() =>
            {
                date.against_serial(count.low).unwrap_or(Relation::Unrelated)
            }
            // "1500" alone is parsed as a year and "1,500" as a count, so years are compared with counts of 100 or
            // more.
            (Self::Date(_), Self::Quantity(count)) | (Self::Quantity(count), Self::Date(_))
                if count.figure() < 100.0 =>
            {
                Relation::Unrelated
            }
            (Self::Date(date), Self::Quantity(count)) => {
                date.bare_year().map(Quantity::count).map_or(Relation::Unrelated, |year| loosely(year.against(count)))
            }
            (Self::Quantity(count), Self::Date(date)) => {
                date.bare_year().map(Quantity::count).map_or(Relation::Unrelated, |year| loosely(count.against(&year)))
            }
            _ => Relation::Unrelated,
        }
    }

    /// Returns a normalised spelling of the value for the index to match on.
    pub fn key(&self) -> String {
        match self {
            Self::Quantity(quantity) => format!("{:.6e}", quantity.low),
            Self::Date(date) => date.key(),
            Self::Time(time) => format!("@{}", time.minute % 720),
            Self::Exact(_, text) => text.clone(),
        }
    }
}

fn loosely(relation: Relation) -> Relation {
    if relation == Relation::Conflicts { Relation::Shifted } else { relation }
}

fn exact(kind: ExactKind, claimed: &str, known: &str) -> Relation {
    let host = |link| str::split(link, '/').next();
    match kind {
        _ if claimed == known => Relation::Agrees,
        // The same number may be written with or without its country code.
        ExactKind::Phone if claimed.ends_with(known) || known.ends_with(claimed) => Relation::Agrees,
        ExactKind::Link if host(claimed) == host(known) => Relation::Shifted,
        _ => Relation::Conflicts,
    }
}

/// A link without the parts that do not change where it leads.
pub fn normal_link(link: &str) -> String {
    let link = link.to_lowercase();
    let link = link.split_once("://").map_or(link.as_str(), |(_, rest)| rest);
    link.trim_start_matches("www.").trim_end_matches('/').to_owned()
}

/// The value that starts at a token, and how many tokens it takes.
pub(crate) fn read(tokens: &[Token<'_>], at: usize) -> Option<(Value, usize)> {
    let rest = tokens.get(at..)?;
    let token = rest.first()?;
    let only = |keep: fn(&char) -> bool| token.lower.chars().filter(keep).collect::<String>();
    let exact = |kind, text| Some((Value::Exact(kind, text), 1));
    match token.kind {
        Kind::Link => exact(ExactKind::Link, normal_link(token.text)),
        Kind::Email => exact(ExactKind::Email, token.lower.clone()),
        Kind::Account => exact(ExactKind::Account, only(char::is_ascii_alphanumeric)),
        Kind::Phone => exact(ExactKind::Phone, only(char::is_ascii_digit)),
        Kind::Number if token.text.len() > 9 && token.text.bytes().all(|byte| byte.is_ascii_digit()) => {
            exact(ExactKind::Account, token.lower.clone())
        }
        _ => calendar::read(rest, at == 0)
            .or_else(|| quantity::read(rest, at.checked_sub(1).and_then(|before| tokens.get(before))))
            .or_else(|| {
                (token.kind == Kind::Dotted).then(|| (Value::Exact(ExactKind::Version, token.lower.clone()), 1))
            }),
    }
}

/// Returns the lower-case text of a token, or an empty string past the last token.
fn word<'a>(tokens: &'a [Token<'_>], at: usize) -> &'a str {
    tokens.get(at).map_or("", |token| &token.lower)
}

/// Returns the length in tokens of the longest of the `|`-separated phrases that `tokens` starts with.
fn phrase(tokens: &[Token<'_>], phrases: &str) -> Option<usize> {
    let first = word(tokens, 0);
    let fits = |phrase: &&str| {
        phrase.starts_with(first) && phrase.split(' ').enumerate().all(|(at, part)| word(tokens, at) == part)
    };
    phrases.split('|').filter(fits).map(|phrase| phrase.split(' ').count()).max()
}
