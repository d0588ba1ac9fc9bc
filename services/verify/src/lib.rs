//! Judges a document by what it claims: its sentences against the live passages that share their entities or meaning.
//!
//! It finds the evidence, and `factwarden-detect` compares each claim with it. This crate only measures, and never
//! writes to the ledger.

mod audit;
mod backing;
mod calibrate;
mod candidate;
mod detector;
mod evidence_search;
mod examine;
mod expected;
mod llm_judge;
mod scan;
mod window_conflicts;

pub use audit::{Conflict, audit};
pub use backing::Backing;
pub use calibrate::{Calibration, calibrate};
pub use candidate::Candidate;
pub use detector::conflict_with;
pub use examine::{Subject, examine, override_key};
pub use expected::{Departure, Expectation};
pub use scan::{hubs, risks};
pub use window_conflicts::WindowWords;
