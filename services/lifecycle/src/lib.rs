//! A document's lifecycle: verify, ingest, import, mirror, review, rollback, undo, erasure, conflicts and replay.
//!
//! Each change to the documents is made under the tenant's lock, in one transaction with its decision. This crate knows
//! nothing of where documents come from, or of HTTP.

mod admission;
pub mod audit;
mod campaign;
mod checks;
pub mod conflicts;
pub mod documents;
mod drift_run;
mod flags;
mod import;
mod ingest;
pub mod integrity;
pub mod mirror;
pub mod queue;
pub mod replay;
mod rescore;
pub mod review;
pub mod signature;
pub mod sources;
mod story;
pub mod undo;
mod verify;
pub mod withdraw;

pub use admission::{Admission, admit};
pub use drift_run::{Sweep, run_drift};
pub use flags::Flags;
pub use import::import;
pub use ingest::ingest;
pub use verify::verify;
