//! The nightly job runs `drift` and then mails the report. After downtime, it runs once for all the missed nights.

use croner::Cron;
use factwarden_api::{self as api, Nothing, Operation};
use factwarden_context::RequestContext;
use factwarden_core::{Code, Result, error::Context};
use factwarden_store::Channel;
use jiff::{Timestamp, tz::TimeZone};

use crate::{Mailer, ReportSettings, digest, lease::DeliveryLease};

pub struct Nightly {
    schedule: Cron,
    zone: TimeZone,
    mailer: Option<Mailer>,
    public_url: Option<String>,
}

impl Nightly {
    /// Returns `None` if the schedule is set to `off`.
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
    pub fn tick(&self, context: &RequestContext<'_>, now: Timestamp) -> Result<()> {
        let (due, started) = (self.last_due(now)?.as_second(), Timestamp::now());
        let Some(mut lease) = DeliveryLease::acquire(&context.corpus, Channel::Mail, due.unsigned_abs(), now)? else {
            return Ok(());
        };
        let last = context.corpus.ledger.runs(&context.corpus.tenant, 1)?.pop();
        if last.is_none_or(|run| run.at.as_second() < due)
            && let Err(error) = api::Drift::call(context, api::DryRun { dry_run: false }, Nothing {})
        {
            tracing::warn!(error = ?error.message, causes = ?error.causes(), "the scheduled drift run failed");
        }
        let now = now + Timestamp::now().duration_since(started);
        if !lease.renew(now)? {
            return Ok(());
        }
        let first = Timestamp::from_second(lease.state.done.cast_signed()).unwrap_or_default();
        let send = |mailer: &Mailer| {
            mailer
                .send(&digest::report(context, self.public_url.as_deref(), lease.state.sent_at.unwrap_or(first))?)
                .map(|refused| refused.iter().for_each(|error| tracing::error!(error)))
        };
        let sent = self.mailer.as_ref().map_or(Ok(()), send);
        lease.settle(due.unsigned_abs(), sent, now)
    }
}
