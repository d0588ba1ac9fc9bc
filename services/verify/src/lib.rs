//! Judges a document by what it claims: its sentences against the live passages that share their entities or meaning.
//!
//! It finds the evidence, and `factwarden-detect` compares each claim with it. This crate records
//! decisions, and never changes which documents are live.

mod admission;
pub mod api;
mod audit;
mod backing;
mod calibrate;
mod candidates;
mod consult;
mod detector;
mod examine;
mod expected;
mod flags;
mod odds;
mod scan;
mod service;
pub mod signature;

pub use admission::{Admission, Candidate, admit, standing};
pub use audit::Conflict;
pub use backing::Backing;
pub use calibrate::Calibration;
pub use detector::conflict_with;
pub use examine::{Subject, examine, override_key};
pub use expected::{Departure, Expectation};
pub use flags::Flags;
pub use odds::Wording;
pub use scan::{hubs, risks};
pub use service::{GoldenReplay, Verify, verify};
