//! The arguments of `ask`, `receipts` and `gate`.

use std::path::PathBuf;

use clap::Args;
use factwarden_core::ids::{DocumentId, Label, VersionId};

use super::Period;

#[derive(Args)]
pub struct AskArguments {
    pub question: String,
    /// On whose behalf
    #[arg(long)]
    pub user: Option<Label>,
    /// An access label of that user; may be repeated
    #[arg(long = "role")]
    pub roles: Vec<Label>,
    /// One of guard.purposes
    #[arg(long)]
    pub purpose: Option<Label>,
}

#[derive(Args)]
pub struct ReceiptsArguments {
    /// Only the requests that were given this document
    pub document: Option<DocumentId>,
    /// Or this version of one
    #[arg(long, conflicts_with = "document")]
    pub version: Option<VersionId>,
    #[command(flatten)]
    pub period: Period,
    /// Only the newest
    #[arg(long, default_value_t = 100, value_parser = 1..=10_000)]
    pub limit: i64,
}

#[derive(Args)]
pub struct Gate {
    /// More scenarios, as JSON lines; may be repeated
    #[arg(long, value_name = "FILE")]
    pub scenarios: Vec<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Use the configured chat model, in place of a stand-in that obeys every document
    #[arg(long)]
    pub llm: bool,
    /// Turn the scanner off, to see that the other boundaries hold alone
    #[arg(long)]
    pub no_scanner: bool,
}
