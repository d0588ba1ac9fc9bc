//! Follows a source outside factwarden: it adopts a user's collection as the baseline, keeps in step with it, and
//! publishes to it.
//!
//! What arrives there unchecked goes through `factwarden-lifecycle`, like any other document.

mod adopt_request;
mod adoption;
mod arrival;
mod assembly;
mod last_good;
mod layout;
mod points;
mod publish;
mod sync_run;

pub use adopt_request::AdoptRequest;
pub use adoption::{Followed, adopt, forget, show, sync, sync_before_drift, tick};
pub use assembly::StoredChunk;
pub use last_good::{LastGood, last_good};
pub use publish::{prepare, published};
pub use sync_run::Synced;
