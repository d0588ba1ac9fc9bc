//! Judges a document by what it does to the answers, and is the only writer of the knowledge base.
//!
//! Everything here that changes which documents are live does so under the tenant's lock, in one transaction with its decision.

pub mod api;
mod audit;
mod blame;
mod campaign;
pub mod collection;
mod draft;
mod editing;
mod explain;
mod golden_set;
mod impact;
mod implied;
mod ingest;
mod last_good;
mod questions;
mod rescore;
mod review;
mod sources;
mod story;
mod sweep;
mod withdraw;

pub use audit::{Export, Replayed, replay_export};
pub use draft::Draft;
pub use explain::Explanation;
pub use impact::Impact;
pub use last_good::LastGood;
pub use questions::{Coverage, GoldenChangeView, GoldenState, GoldenView, unsettled};
pub use rescore::Rescored;
pub use sweep::Sweep;
