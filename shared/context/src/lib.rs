//! The application's context: what a process opens once, and what one request works with.
//!
//! It only holds the parts together, and has no logic of any service.

mod activity;
mod collections;
mod engine;
mod request;

pub use activity::Activity;
pub use collections::{CollectionSettings, Collections};
pub use engine::{Engine, EngineSettings};
pub use request::RequestContext;
