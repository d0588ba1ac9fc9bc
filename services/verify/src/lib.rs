//! Judges a document by what it claims: its sentences against the live passages that share their entities or meaning.
//!
//! The cascade runs cheap steps first: alignment, then the reader and the NLI model on what is left. This crate records
//! decisions, and never changes which documents are live.

mod admission;
mod alignment;
mod examine;
mod near_copy;
mod pair;
mod paraphrase;
mod probe;
mod scan;
mod service;

pub use admission::{Admission, Candidate, Flags, admit, standing};
pub use examine::{Subject, examine, override_key};
pub use service::{GoldenReplay, Verify, verify};
