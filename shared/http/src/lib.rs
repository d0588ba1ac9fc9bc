//! What every service's HTTP layer shares: keys, limits, error bodies, health, metrics and the API description.
//!
//! A service declares each thing that it does once, as an [`Operation`]. The server, the API description and the command
//! line all work from that, so a route cannot forget its permission.

mod jobs;
mod metrics;
mod openapi;
mod operation;
mod problem;
mod rate;
mod server;
pub mod site;

pub use jobs::ShowJob;
pub use openapi::describe;
pub use operation::{Endpoint, Nothing, Operation, Reason, Repeat, Route};
pub use problem::Problem;
pub use server::{Server, ServerSettings};
