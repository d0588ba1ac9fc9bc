//! Judges a document by what it claims: its sentences against the live passages that share their entities or meaning.
//!
//! It finds the evidence, and `factwarden-detect` compares each claim with it. This crate only measures, and never
//! writes to the ledger.

mod backing;
mod batch;
mod calibrate;
mod candidate;
mod changes;
mod detector;
mod evidence_search;
mod examine;
mod expected;
mod live_conflict;
mod llm_judge;
mod overrides;
mod recheck;
mod repeats;
mod restated;
mod scan;
mod struck;
mod subject;
mod window_conflicts;

pub use backing::Backing;
pub use batch::{Batch, Update};
pub use calibrate::{Calibration, calibrate};
pub use candidate::Candidate;
pub use detector::conflict_with;
pub use examine::examine;
pub use expected::{Departure, Expectation};
pub use live_conflict::{LiveConflict, found_sentence};
pub use overrides::{mark_overridden, override_key};
pub use restated::Restated;
pub use scan::{hubs, risks};
pub use subject::Subject;
pub use window_conflicts::WindowWords;
