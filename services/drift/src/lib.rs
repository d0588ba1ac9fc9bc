//! Judges documents by what they do to the answers: the golden set, its replay, blame, and the nightly run.
//!
//! This crate writes only the golden set. It says which documents are to blame, and never changes which are live.

mod anchors;
mod blame;
mod comparing;
mod coverage;
mod draft;
mod editing;
mod expected;
mod explain;
pub mod golden_set;
mod impact;
mod implied;
pub mod nightly;
pub mod questions;
mod readable;
mod renames;
mod restated;
mod support;
mod suspects;

pub use coverage::{Coverage, CoverageSummary, coverage, coverage_summary};
pub use draft::{Draft, draft};
pub use editing::Editor;
pub use explain::{Explanation, explain};
pub use impact::Impact;
pub use questions::{GoldenChangeView, GoldenState, GoldenView, unsettled};
