//! The HTTP server: keys, limits, jobs, error bodies, health, metrics and the API description.
//!
//! It serves the [`Endpoint`]s that it is given, and knows nothing of retrieval, models or any service.

mod endpoint;
mod handlers;
mod jobs;
mod metrics;
mod openapi;
mod problem;
mod rate;
mod room;
mod route;
mod server;
mod settings;
pub mod site;
mod state;
mod workers;

pub use endpoint::{Description, Endpoint, Nothing, parse_query};
pub use jobs::JobView;
pub use openapi::description;
pub use problem::Problem;
pub use route::{Method, Repeat, Route};
pub use server::serve;
pub use settings::ServerSettings;
pub use state::Application;
