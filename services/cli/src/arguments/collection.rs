//! The arguments of `adopt` and `collection`.

use clap::{Args, Subcommand};
use factwarden_core::{adoption::Layout, ids::Source};

#[derive(Args)]
pub struct AdoptArguments {
    /// Its name or alias, on the server in FACTWARDEN_QDRANT_URL or collection.url; on PostgreSQL, also a table
    pub collection: String,
    /// langchain, llamaindex, haystack or custom [default: recognised]
    #[arg(long)]
    pub layout: Option<Layout>,
    /// The payload field with a chunk's text, as a path with dots
    #[arg(long, value_name = "FIELD")]
    pub text_field: Option<String>,
    /// The field that a document's chunks share [default: the layout's]
    #[arg(long, value_name = "FIELD")]
    pub document_field: Option<String>,
    /// A number that orders a document's chunks [default: the layout's]
    #[arg(long, value_name = "FIELD")]
    pub order_field: Option<String>,
    /// The field that says who a document came from
    #[arg(long, value_name = "FIELD")]
    pub source_field: Option<String>,
    /// The source of a document without that field [default: local]
    #[arg(long)]
    pub source: Option<Source>,
    /// The field with a document's access labels
    #[arg(long, value_name = "FIELD")]
    pub access_field: Option<String>,
    /// From now on write to it: add what goes live, and remove what is held or rolled back
    #[arg(long)]
    pub publish: bool,
    /// Stop writing to it
    #[arg(long, conflicts_with = "publish")]
    pub no_publish: bool,
}

#[derive(Subcommand)]
pub enum CollectionCommand {
    /// Show how it is read, its last sync, and the points that are still to be withdrawn
    Show,
    /// Stop following it. Its documents stay, there and here
    Forget,
}
