//! Dates and times of day, as precise as they were written.

use super::{Relation, Value, number, phrase, word};
use crate::text::tokens::{Kind, Token};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Date {
    pub year: Option<i32>,
    pub month: Option<u8>,
    pub day: Option<u8>,
    /// Day and month may be the other way round, as in 03/04/2025.
    swappable: bool,
    /// The year opens a decade: "the 1990s".
    decade: bool,
    /// This is -1 for "before" the date, 1 for "after" it, and 0 for the date itself.
    side: i8,
}

impl Date {
    /// Parses a four-digit number that is more likely a year than a count.
    pub(super) fn year(token: &Token<'_>) -> Option<Self> {
        let year = token.text.parse().ok().filter(|year| token.text.len() == 4 && (1000..2200).contains(year))?;
        Some(Self { year: Some(year), ..Self::default() })
    }

    pub(super) fn bare_year(&self) -> Option<f64> {
        self.year.filter(|_| self.month.is_none() && self.side == 0).map(f64::from)
    }

    /// Compares the date with a count that may be a spreadsheet's serial number for a day from 1954 to 2119.
    pub(super) fn against_serial(&self, count: f64) -> Option<Relation> {
        let is_serial = count.fract() == 0.0 && (20_000.0..80_000.0).contains(&count);
        let day = jiff::civil::date(1899, 12, 30)
            .checked_add(jiff::Span::new().days(is_serial.then_some(count)? as i64))
            .ok()?;
        let day = Self {
            year: Some(day.year().into()),
            month: Some(day.month() as u8),
            day: Some(day.day() as u8),
            ..Self::default()
        };
        self.year
            .and(self.day)
            .map(|_| if day.against(self) == Relation::Agrees { Relation::Agrees } else { Relation::Shifted })
    }

    pub(super) fn key(&self) -> String {
        match self.year {
            Some(year) => year.to_string(),
            None => format!("month {}", self.month.unwrap_or_default()),
        }
    }

    fn interpretations(&self) -> impl Iterator<Item = Self> {
        [Some(*self), self.swappable.then_some(Self { month: self.day, day: self.month, ..*self })]
            .into_iter()
            .flatten()
    }

    pub(super) fn against(&self, known: &Self) -> Relation {
        let relations = self
            .interpretations()
            .flat_map(|ours| known.interpretations().map(move |theirs| ours.read_as_written(&theirs)));
        relations.min_by_key(|relation| *relation as u8).unwrap_or(Relation::Unrelated)
    }

    fn read_as_written(&self, known: &Self) -> Relation {
        let decade = self.decade || known.decade;
        let parts = |date: &Self| {
            [
                date.year.map(|year| if decade { year / 10 } else { year }),
                date.month.map(i32::from),
                date.day.map(i32::from),
            ]
        };
        let pairs = || parts(self).into_iter().zip(parts(known));
        let Some(order) =
            pairs().filter_map(|(ours, theirs)| Some(ours?.cmp(&theirs?))).reduce(std::cmp::Ordering::then)
        else {
            return Relation::Unrelated;
        };
        let finer = pairs().any(|(ours, theirs)| ours.is_some() && theirs.is_none()) || known.decade && !self.decade;
        match (self.side, known.side, order as i8) {
            (ours, theirs, 0) if ours * theirs < 0 => Relation::Conflicts,
            (ours, theirs, 0) if ours != theirs || finer => Relation::Compatible,
            (_, _, 0) => Relation::Agrees,
            (0, 0, _) => Relation::Conflicts,
            (ours, theirs, _) if ours == theirs => Relation::Shifted,
            // The claim "after 2005" agrees with a known date of 2007, but not with 2002.
            (ours, 0, order) if ours == -order => Relation::Agrees,
            (ours, theirs, order) if ours == order || theirs == -order => Relation::Conflicts,
            _ => Relation::Compatible,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Time {
    /// The number of minutes since midnight.
    pub minute: u32,
    /// Whether the time is written like "5:30", which may be morning or evening.
    either_half: bool,
}

impl Time {
    pub(super) fn against(&self, known: &Self) -> Relation {
        let day = if self.either_half || known.either_half { 720 } else { 1440 };
        if self.minute % day == known.minute % day { Relation::Agrees } else { Relation::Conflicts }
    }
}

const MONTHS: [&str; 12] = [
    "january|jan|январь|января|январе",
    "february|feb|февраль|февраля|феврале",
    "march|mar|март|марта|марте",
    "april|apr|апрель|апреля|апреле",
    "may|май|мая|мае",
    "june|jun|июнь|июня|июне",
    "july|jul|июль|июля|июле",
    "august|aug|август|августа|августе",
    "september|sep|sept|сентябрь|сентября|сентябре",
    "october|oct|октябрь|октября|октябре",
    "november|nov|ноябрь|ноября|ноябре",
    "december|dec|декабрь|декабря|декабре",
];

pub(super) fn read(tokens: &[Token<'_>], opens_sentence: bool) -> Option<(Value, usize)> {
    if let Some((time, length)) = time(tokens) {
        return Some((Value::Time(time), length));
    }
    let sides = [(-1, "before|prior to|earlier than"), (1, "after|later than")];
    let (side, at) = sides.iter().find_map(|(side, names)| Some((*side, phrase(tokens, names)?))).unwrap_or((0, 0));
    let rest = &tokens[at..];
    let bare_year = || Some((Date::year(rest.first().filter(|_| side != 0)?)?, 1));
    let (date, length) =
        numeric(rest).or_else(|| spelled(rest, opens_sentence)).or_else(|| marked_year(rest)).or_else(bare_year)?;
    Some((Value::Date(Date { side, ..date }), at + length))
}

fn time(tokens: &[Token<'_>]) -> Option<(Time, usize)> {
    let first = tokens.first()?;
    match first.lower.as_str() {
        "noon" | "midday" => return Some((Time { minute: 720, either_half: false }, 1)),
        "midnight" => return Some((Time { minute: 0, either_half: false }, 1)),
        _ => {}
    }
    let half = match word(tokens, 1) {
        "am" | "a.m" | "a.m." => Some(0),
        "pm" | "p.m" | "p.m." => Some(12),
        _ => None,
    };
    if first.kind != Kind::Clock && (first.kind != Kind::Number || half.is_none()) {
        return None;
    }
    let mut parts = first.text.split([':', '.']).map(str::parse::<u32>);
    let hour = parts.next()?.ok().filter(|hour| *hour <= 24)?;
    let minute = parts.next().unwrap_or(Ok(0)).ok().filter(|minute| *minute < 60)?;
    let either_half = half.is_none() && hour <= 12 && !first.text.starts_with('0');
    let hour = half.map_or(hour, |half| hour % 12 + half);
    Some((Time { minute: hour * 60 + minute, either_half }, 1 + usize::from(half.is_some())))
}

fn numeric(tokens: &[Token<'_>]) -> Option<(Date, usize)> {
    let text = tokens.first().filter(|token| token.kind == Kind::Dotted)?.text;
    let parts: Vec<i32> = text.split(['-', '/', '.']).map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let (year, month, day, swappable) = match *parts.as_slice() {
        [year @ 1000..=2999, month, day] => (year, month, day, false),
        [first, second, year] if (1000..3000).contains(&year) || year < 100 && text.contains('/') => {
            let year = if year < 100 { year + if year < 70 { 2000 } else { 1900 } } else { year };
            if second > 12 {
                (year, first, second, false)
            } else {
                (year, second, first, first <= 12 && !text.contains('.'))
            }
        }
        _ => return None,
    };
    let date = Date { year: Some(year), month: Some(month as u8), day: Some(day as u8), swappable, ..Date::default() };
    ((1..=12).contains(&month) && (1..=31).contains(&day)).then_some((date, 1))
}

fn spelled(tokens: &[Token<'_>], opens_sentence: bool) -> Option<(Date, usize)> {
    let day_at = |at: usize| {
        let day = number::read(tokens.get(at..)?).filter(|day| day.ordinal || tokens[at].kind == Kind::Number)?;
        ((1.0..=31.0).contains(&day.value) && day.value.fract() == 0.0).then_some((day.value as u8, at + day.tokens))
    };
    let skip = |at: usize, marks: &[&str]| at + usize::from(marks.contains(&word(tokens, at)));
    let leading = tokens.first().filter(|first| first.kind == Kind::Number).and_then(|_| day_at(0));
    let month_at = leading.map_or(0, |(_, end)| skip(end, &["of", "-", "."]));
    let name = tokens.get(month_at).filter(|name| name.kind == Kind::Word)?;
    let month = MONTHS.iter().position(|names| names.split('|').any(|known| known == name.lower))? as u8 + 1;
    let short = name.lower.len() <= 4 && !["june", "july", "may"].contains(&name.lower.as_str());
    let after_name = if short { skip(month_at + 1, &["."]) } else { month_at + 1 };
    let trailing = day_at(after_name).filter(|_| leading.is_none());
    let end = trailing.map_or(month_at + 1, |(_, end)| end);
    let year_at = skip(end.max(after_name), &[",", "of", "-"]);
    let year = tokens.get(year_at).and_then(Date::year).and_then(|date| date.year);
    let day = leading.or(trailing).map(|(day, _)| day);
    // "May", "march" and "Jan" are also ordinary words and names.
    let capital = name.text.starts_with(char::is_uppercase);
    let doubtful =
        name.lower.is_ascii() && !capital || day.is_none() && (short || name.lower == "may" && opens_sentence);
    (year.is_some() || !doubtful)
        .then_some((Date { year, month: Some(month), day, ..Date::default() }, year.map_or(end, |_| year_at + 1)))
}

/// Parses a number that the next word marks as a year, as in "44 BC".
fn marked_year(tokens: &[Token<'_>]) -> Option<(Date, usize)> {
    let first = tokens.first().filter(|first| first.kind == Kind::Number)?;
    let year: i32 = first.text.parse().ok().filter(|year| *year < 10_000)?;
    let date = |year, decade| Date { year: Some(year), decade, ..Date::default() };
    match word(tokens, 1) {
        "bc" | "bce" => Some((date(-year, false), 2)),
        "ad" | "ce" => Some((date(year, false), 2)),
        "s" if year >= 1000 && year % 10 == 0 => Some((date(year, true), 2)),
        "год" | "года" | "году" | "годом" | "г" if year >= 1000 => Some((date(year, false), 2)),
        _ => None,
    }
}
