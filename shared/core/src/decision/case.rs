//! What is decided: an action on one version, with the signals that were measured for it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Signals;
use crate::{
    document::{Origin, State, Version},
    ids::{DocumentId, VersionId},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Import,
    Verify,
    Ingest,
    /// The checks of an ingest that published first.
    Recheck,
    Drift,
    /// A version that was already allowed appeared in the adopted collection.
    Arrive,
    /// A live version vanished from that collection, or from a mirrored folder.
    Depart,
    /// A held version no longer waits for review, because its mirrored file has gone or changed back.
    Retire,
    Approve,
    Reject,
    Block,
    Rollback,
    Restore,
    /// A rejection or a block was taken back, so that the version waits for review again.
    Requeue,
    Delete,
    Erase,
}

/// Everything that `decide` is given, apart from the policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub action: Action,
    pub document_id: DocumentId,
    pub version_id: VersionId,
    pub content_hash: String,
    pub origin: Origin,
    pub received_at: Timestamp,
    pub was_live: bool,
    pub signals: Signals,
}

impl Case {
    pub fn about(version: &Version, action: Action, signals: Signals) -> Self {
        Self {
            action,
            document_id: version.document_id.clone(),
            version_id: version.id.clone(),
            content_hash: version.content_hash.clone(),
            origin: version.origin.clone(),
            received_at: version.received_at,
            was_live: version.state == State::Live,
            signals,
        }
    }
}
