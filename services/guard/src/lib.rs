//! Limits what a document that was missed can do: it may supply cited facts, but not change policy, widen access or act.
//!
//! Four boundaries, none of which relies on another: [`retrieve`], [`compose`], [`answer`] and [`act`]. This crate never
//! changes the knowledge base, and carries no action out.

mod access;
pub mod act;
pub mod answer;
pub mod approval;
mod bounds;
pub mod compose;
mod disputes;
mod evidence;
pub mod proposal;
pub mod receipts;
pub mod retrieve;
mod secrets;
mod votes;

pub use access::Asker;
pub use bounds::validate;
pub use votes::Cited;
