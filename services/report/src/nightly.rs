//! The night's work: run `drift`, then mail the report. After downtime, the missed nights become one.

use croner::Cron;
use factwarden_answer::Knowledge;
use factwarden_core::{Code, Result, error::Context};
use factwarden_drift::api;
use factwarden_http::{Nothing, Operation};
use factwarden_store::Channel;
use jiff::{Timestamp, tz::TimeZone};

use crate::{Mailer, courier::Courier, digest};

#[derive(Debug, Clone, Default)]
pub struct ReportSettings {
    /// A cron pattern, or `off`.
    pub schedule: Option<String>,
    pub time_zone: Option<String>,
    pub smtp_url: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub public_url: Option<String>,
}

pub struct Nightly {
    schedule: Cron,
    zone: TimeZone,
    mailer: Option<Mailer>,
    public_url: Option<String>,
}

impl Nightly {
    /// None if it is turned off.
    pub fn new(settings: &ReportSettings) -> Result<Option<Self>> {
        digest::console(settings.public_url.as_deref())?;
        let (mailer, pattern) = (Mailer::new(settings)?, settings.schedule.as_deref().unwrap_or("0 2 * * *"));
        if pattern.eq_ignore_ascii_case("off") {
            return Ok(None);
        }
        let nightly = Self {
            schedule: pattern.parse().context(
                Code::InvalidSetting,
                "report_schedule must be a cron pattern such as \"0 2 * * *\", or \"off\"",
            )?,
            zone: settings
                .time_zone
                .as_deref()
                .map_or(Ok(TimeZone::UTC), TimeZone::get)
                .context(Code::InvalidSetting, "report_time_zone")?,
            mailer,
            public_url: settings.public_url.clone(),
        };
        nightly.last_due(Timestamp::now()).map(|_| Some(nightly))
    }

    fn last_due(&self, now: Timestamp) -> Result<Timestamp> {
        let due = self.schedule.find_previous_occurrence(&now.to_zoned_datetime(self.zone.clone()), true);
        due.map(|due| due.timestamp()).context(Code::InvalidSetting, "report_schedule never comes round")
    }

    /// Does what is due at `now`, if anything.
    pub fn tick(&self, knowledge: &Knowledge<'_>, now: Timestamp) -> Result<()> {
        let (due, started) = (self.last_due(now)?.as_second(), Timestamp::now());
        let Some(mut courier) = Courier::claim(knowledge, Channel::Mail, due.unsigned_abs(), now)? else {
            return Ok(());
        };
        let last = knowledge.ledger.runs(&knowledge.tenant, 1)?.pop();
        if last.is_none_or(|run| run.at.as_second() < due)
            && let Err(error) = api::Drift::call(knowledge, api::DryRun { dry_run: false }, Nothing {})
        {
            tracing::warn!(error = ?error.message, "the scheduled drift run failed");
        }
        let now = now + Timestamp::now().duration_since(started);
        if !courier.renew(now)? {
            return Ok(());
        }
        let first = Timestamp::from_second(courier.state.done.cast_signed()).unwrap_or_default();
        let send = |mailer: &Mailer| {
            mailer.send(&digest::report(knowledge, self.public_url.as_deref(), courier.state.sent_at.unwrap_or(first))?)
        };
        let sent = self.mailer.as_ref().map_or(Ok(()), send);
        courier.settle(due.unsigned_abs(), sent, now)
    }
}
