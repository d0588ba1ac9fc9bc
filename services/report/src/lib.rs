//! Sends factwarden's notifications: the nightly report for people, and the webhook for pipelines.
//!
//! Both are built from the ledger, which also stores their delivery positions. Neither quotes text with access labels.

mod attention;
mod digest;
mod item;
mod lease;
mod mail;
mod nightly;
mod sections;
mod settings;
mod webhook;

pub use attention::{Attention, ChangedAnswer, Tally};
pub use digest::{GetReport, Report, ReportQuery, Standing};
pub use item::{Item, count, length_of_time};
pub use mail::Mailer;
pub use nightly::Nightly;
pub use settings::ReportSettings;
pub use webhook::{Webhook, WebhookSettings};
