//! An action that a model proposes, and the hash that ties an approval to its exact arguments.

use std::collections::BTreeMap;

use factwarden_core::{
    guard::Effect,
    ids::{ActionId, ReceiptId, digest},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Asker;

pub(crate) const MAX_PROPOSAL_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Citation {
    /// A passage's `id`.
    pub passage: String,
    /// Words that stand in it.
    #[serde(default)]
    pub quote: String,
}

/// What the model wrote.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Proposal {
    pub operation: String,
    #[schema(value_type = Object)]
    pub arguments: Value,
    #[serde(default)]
    pub citations: Vec<Citation>,
}

/// A proposal, and what the application itself knows around it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Proposed {
    pub proposal: Proposal,
    /// Of every retrieval whose passages the model was given.
    #[serde(default)]
    pub receipts: Vec<ReceiptId>,
    /// The user's own words, never a model's. Without them, the question of the first receipt stands in, and counts for less.
    pub request: Option<String>,
    /// The most that the user's task calls for.
    pub max_effect: Option<Effect>,
    /// The action that this same proposal became, when it was sent to review.
    pub action: Option<ActionId>,
    #[serde(flatten)]
    pub asker: Asker,
}

/// Normalises JSON for hashing: fields are sorted, and a whole number such as 50.0 becomes 50.
fn plain(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(fields) => {
            BTreeMap::from_iter(fields).into_iter().map(|(name, value)| (name.clone(), plain(value))).collect()
        }
        Value::Number(number) if number.is_f64() => number
            .as_f64()
            .filter(|it| it.fract() == 0.0 && it.abs() < 9e15)
            .map_or(value.clone(), |it| (it as i64).into()),
        _ => value.clone(),
    }
}

pub(crate) fn hash(id: &ActionId, arguments: &Value) -> String {
    digest(&[id.as_str().as_bytes(), plain(arguments).to_string().as_bytes()])
}
