//! Times and periods, as people type them.

use clap::Args;
use jiff::{Span, Timestamp, civil, tz::TimeZone};

#[derive(Args)]
pub struct Period {
    /// A date or time in UTC, or how long ago, such as 3d or 2h
    #[arg(long, value_parser = past, value_name = "TIME")]
    pub since: Option<Timestamp>,
    /// Likewise. A date includes its whole day
    #[arg(long, value_parser = end_of_past, value_name = "TIME")]
    pub until: Option<Timestamp>,
}

/// Parses a date, a time or a duration. `shift` decides whether a duration counts back or forward from now.
fn moment(text: &str, shift: fn(Span) -> Span) -> Result<Timestamp, String> {
    let civil = || text.parse::<civil::DateTime>()?.to_zoned_datetime(TimeZone::UTC).map(|at| at.timestamp());
    let relative = || {
        Timestamp::now()
            .to_zoned_datetime(TimeZone::UTC)
            .checked_add(shift(text.parse::<Span>()?.abs()))
            .map(|at| at.timestamp())
    };
    text.parse()
        .or_else(|_| civil())
        .or_else(|_| relative())
        .map_err(|_| "write 2026-03-31, 2026-03-31T14:00, or a length of time such as 3d or 2h".to_owned())
}

pub fn past(text: &str) -> Result<Timestamp, String> {
    moment(text, Span::negate)
}

pub fn future(text: &str) -> Result<Timestamp, String> {
    moment(text, Span::abs)
}

fn end_of_past(text: &str) -> Result<Timestamp, String> {
    let next_day =
        text.parse::<civil::Date>().and_then(civil::Date::tomorrow).ok().filter(|_| text.len() <= "2026-03-31".len());
    past(&next_day.map_or_else(|| text.to_owned(), |day| day.to_string()))
}
