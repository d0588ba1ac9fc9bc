//! Declares each thing that a caller can ask for once, as an [`Operation`] with its route and permission.
//!
//! The server, the API description, the console and the command line all work from that declaration, so a route cannot
//! forget its permission. The work itself is done by the services, which know nothing of HTTP.

mod administration;
mod apps;
mod collection;
mod conflicts;
mod decisions;
mod documents;
mod golden;
mod guard;
mod intake;
mod jobs;
mod mirror;
mod operation;
mod requests;
mod review;
mod services;
mod surveys;

pub use administration::*;
pub use collection::*;
pub use conflicts::*;
pub use decisions::*;
pub use documents::*;
pub use factwarden_http::Nothing;
pub use factwarden_lifecycle::{
    Flags,
    replay::ReplayRequest,
    withdraw::{Erasure, RollbackRequest},
};
pub use golden::*;
pub use guard::*;
pub use jobs::ShowJob;
pub use mirror::*;
pub use operation::{Operation, endpoint};
pub use requests::*;
pub use review::*;
pub use services::Services;
pub use surveys::*;
