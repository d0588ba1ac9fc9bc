//! What factwarden tells people and pipelines unasked: the nightly report, and the webhook.
//!
//! Both are made from the ledger, which also remembers how far each has got. Neither quotes text that has access labels.

mod digest;
mod item;
mod lease;
mod mail;
mod nightly;
mod settings;
mod webhook;

pub use digest::{GetReport, Report, ReportQuery, Standing};
pub use item::{Item, count, length_of_time};
pub use mail::Mailer;
pub use nightly::Nightly;
pub use settings::ReportSettings;
pub use webhook::{Webhook, WebhookSettings};
