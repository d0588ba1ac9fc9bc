//! The settings of the nightly report.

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
