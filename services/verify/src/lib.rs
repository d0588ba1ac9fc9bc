//! Judges a document by what it claims: its sentences against the live passages that share their entities or meaning.
//!
//! The cascade runs cheap steps first: alignment, then the reader and the NLI model on what is left. This crate records
//! decisions, and never changes which documents are live.

mod admission;
mod alignment;
pub mod api;
mod audit;
mod calibrate;
mod clauses;
mod consult;
mod definition;
mod examine;
mod flags;
mod near_copy;
mod odds;
mod pair;
mod paraphrase;
mod probe;
mod scan;
mod service;
pub mod signature;

pub use admission::{Admission, Candidate, admit, standing};
pub use audit::Conflict;
pub use calibrate::Calibration;
pub use examine::{Subject, examine, override_key};
pub use flags::Flags;
pub use odds::Wording;
pub use scan::{hubs, risks};
pub use service::{GoldenReplay, Verify, verify};
