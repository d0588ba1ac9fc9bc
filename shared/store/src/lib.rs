//! The ledger (SQLite or PostgreSQL) and the index (Qdrant, in process).
//!
//! The ledger is the truth, and only a [`Writer`] changes it. The index is derived, holds no text, and can always be
//! thrown away. No SQL or Qdrant type leaves this crate.

mod folder;
mod index;
mod ledger;

pub use folder::DataFolder;
pub use index::{Cursor, Index, Point, Scope, Scored};
pub use ledger::{
    Change, Channel, DecisionFilter, Delivery, Entry, Head, IndexChange, Key, Ledger, VersionFilter, Writer,
};
