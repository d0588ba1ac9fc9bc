//! The ledger (SQLite or PostgreSQL), the index (Qdrant, in process or on a server), and users' own collections.
//!
//! The ledger is the truth, and only a [`Writer`] changes it. The index is derived, holds no text, and can always be
//! thrown away. No SQL or Qdrant type leaves this crate.

mod collection;
mod folder;
mod index;
mod ledger;
mod qdrant;

pub use collection::{Collection, CollectionPoint, CollectionServer, Dense, Postgres, Shape};
use factwarden_core::{Code, Result, error::Context, ids::digest};
pub use folder::{DataFolder, sqlite_url};
pub use index::{Cursor, Index, LocalIndex, Point, Scope, Scored, ServerIndex};
pub use ledger::{
    Change, Channel, Copied, DecisionFilter, Delivery, Entry, Figures, Head, IndexChange, Job, Key, Lease, Ledger,
    Lock, LockGuard, Placement, StoredSession, Vectors, VersionFilter, Writer,
};
pub use qdrant::{Qdrant, QdrantSettings};

/// A point id that depends only on its parts.
pub fn uuid(parts: &[&[u8]]) -> String {
    let number = u128::from_str_radix(&format!("{:.32}", digest(parts)), 16).unwrap_or_default();
    qdrant_edge::external::uuid::Uuid::from_u128(number).to_string()
}

/// Builds the runtime on which synchronous callers wait for the async SQL and Qdrant drivers.
fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .context(Code::Internal, "starting threads")
}
