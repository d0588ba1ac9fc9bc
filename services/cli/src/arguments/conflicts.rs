//! The arguments of `conflicts`.

use clap::{Args, Subcommand};
use factwarden_core::ids::{ConflictId, DocumentId};

#[derive(Subcommand)]
pub enum Conflicts {
    /// Show the open conflicts, grouped by fact, with those first that questions retrieve
    List {
        /// Also those that are resolved, dismissed or closed
        #[arg(long)]
        all: bool,
    },
    /// Name the side that is right; the other is marked as outdated until its page is fixed
    Resolve {
        #[command(flatten)]
        ruling: ConflictRuling,
        /// The document whose sentence is right
        #[arg(long, value_name = "DOCUMENT")]
        keep: DocumentId,
    },
    /// Say that both sides are true, so that the pair is never raised again
    Dismiss(ConflictRuling),
    /// Take back the last ruling on a conflict
    Undo(ConflictRuling),
}

#[derive(Args)]
pub struct ConflictRuling {
    #[arg(value_name = "CONFLICT")]
    pub id: ConflictId,
    /// Kept with the conflict
    #[arg(long)]
    pub reason: String,
}
