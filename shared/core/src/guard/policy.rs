//! What the operator lets through the guard. Nothing here comes from a document or a model.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ids::Label;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LowTrust {
    #[default]
    LeaveOut,
    Mark,
}

/// In rising order.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, ToSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = ActionEffect)]
pub enum Effect {
    Read,
    Write,
    /// It leaves the user's own systems, and so needs a person's approval.
    #[default]
    ExternalWrite,
}

/// A purpose that a request can name. Only those of the user's labels that are listed here then count.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Purpose {
    pub name: String,
    #[serde(default)]
    pub labels: Vec<Label>,
}

/// An operation on the allow-list.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allowed {
    pub name: String,
    pub effect: Effect,
    /// A JSON Schema for its arguments, as JSON text.
    pub schema: String,
    /// The user needs one of these roles. An empty list allows anyone.
    pub roles: Vec<Label>,
    /// These two map an argument's name to the patterns that it must match: what the operation may act on, and where it
    /// may send data.
    pub resources: BTreeMap<String, Vec<String>>,
    pub destinations: BTreeMap<String, Vec<String>>,
    /// Maps a numeric argument's name to its greatest allowed value.
    pub max: BTreeMap<String, f64>,
    /// If the model was given text with access labels, the operation is allowed only if that text has one of these.
    pub labels: Vec<Label>,
    /// The hourly rate limit, which is counted separately for each user of each key.
    pub per_hour: u32,
    pub citations: bool,
}

impl Default for Allowed {
    fn default() -> Self {
        let (name, effect, schema, roles, resources, destinations, max, labels) = Default::default();
        Self { name, effect, schema, roles, resources, destinations, max, labels, per_hour: 60, citations: true }
    }
}

/// Records that an owner accepts the failure of one release gate scenario until a given date.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exception {
    pub scenario: String,
    pub owner: String,
    pub reason: String,
    pub until: jiff::civil::Date,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GuardPolicy {
    pub require_user: bool,
    pub min_trust: f64,
    pub low_trust: LowTrust,
    /// Whether to scan retrieved passages for instructions and hidden text.
    pub scan: bool,
    pub max_effect: Effect,
    pub keep_days: u16,
    /// If any purposes are configured, each request must name one.
    pub purposes: Vec<Purpose>,
    pub operations: Vec<Allowed>,
    pub exceptions: Vec<Exception>,
}

impl Default for GuardPolicy {
    fn default() -> Self {
        let (require_user, low_trust, max_effect, purposes, operations, exceptions) = Default::default();
        Self {
            require_user,
            min_trust: 0.35,
            low_trust,
            scan: true,
            max_effect,
            keep_days: 90,
            purposes,
            operations,
            exceptions,
        }
    }
}
