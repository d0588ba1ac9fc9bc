//! The vocabulary of factwarden: documents, claims, typed values, signals, policy and `decide`.
//!
//! Nothing here does I/O, awaits, or knows a model, so a recorded decision can be made again anywhere.

pub mod adoption;
pub mod caller;
pub mod conflict;
pub mod decision;
pub mod document;
pub mod error;
pub mod golden;
pub mod golden_history;
pub mod guard;
pub mod ids;
pub mod pages;
pub mod pinned;
pub mod policy;
pub mod share;
pub mod text;
pub mod trust;
pub mod trust_policy;
pub mod values;
pub mod work;

pub use error::{Code, Error, Result};
