//! The guard's receipts and action records. These types are stored, so a new field needs a default.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString};
use utoipa::ToSchema;

use super::Effect;
use crate::{
    caller::Role,
    decision::Check,
    ids::{ActionId, DocumentId, Label, ReceiptId, VersionId},
    text::Span,
};

macro_rules! words {
    ($($kind:item)*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, ToSchema)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $kind
    )*};
}

words! {
    pub enum Boundary {
        Retrieve,
        Compose,
        Answer,
        Act,
    }

    /// Where a request goes from here. Only an action gets `allow`.
    pub enum Route {
        Answer,
        Clarify,
        NoAnswer,
        Allow,
        Review,
        Deny,
    }

    pub enum Rule {
        Access,
        Agreement,
        Operation,
        Arguments,
        Resource,
        Entitlement,
        DataClass,
        Destination,
        Effect,
        Rate,
        Citation,
        Version,
        Evidence,
        Approval,
    }

    pub enum ActionState {
        /// For a person.
        Waiting,
        /// Once: the application has yet to come back for it.
        Approved,
        Refused,
        /// The application may carry it out, and has not yet said what it read back.
        Allowed,
        Confirmed,
        /// What was read back is not what was allowed.
        Incident,
        /// An incident that a person has dealt with.
        Closed,
    }
}

/// Why a request is not simply answered or allowed. It quotes neither a document nor an argument.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Objection {
    pub rule: Rule,
    pub route: Route,
    pub detail: String,
}

impl Rule {
    pub fn to(self, route: Route, detail: impl Into<String>) -> Objection {
        Objection { rule: self, route, detail: detail.into() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Risk {
    /// `instruction`, `hidden_text`, `trust`, `contradiction`, or `drift` for a document that waits for review.
    pub check: Check,
    pub rule: String,
    /// The passage that it contradicts.
    pub passage: Option<String>,
}

/// Finds a passage again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Locator {
    /// What a citation names.
    pub id: String,
    pub document_id: DocumentId,
    pub version_id: VersionId,
    /// Of each sentence or row in it, as in a finding.
    pub spans: Vec<Span>,
    pub trust: f64,
    pub risks: Vec<Risk>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    pub id: ReceiptId,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub boundary: Boundary,
    /// The key, and its role.
    pub actor: String,
    pub role: Role,
    pub user: Option<Label>,
    pub roles: Vec<Label>,
    pub purpose: Option<Label>,
    pub revision: u64,
    /// With what looks like a password, a key or a card number blanked out.
    pub query: String,
    pub passages: Vec<Locator>,
    /// For their low trust.
    pub left_out: Vec<Locator>,
    pub objections: Vec<Objection>,
    pub route: Route,
    /// That a model proposed, and the action that it became unless it was denied.
    pub operation: Option<String>,
    pub action: Option<ActionId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Ruling {
    pub actor: String,
    pub reason: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

/// What may repeat a document's text, and so goes when that is erased.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Details {
    pub request: String,
    pub arguments: Value,
    pub quotes: Vec<String>,
    /// What the application read back.
    pub observed: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = GuardedAction)]
pub struct Action {
    pub id: ActionId,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub state: ActionState,
    pub actor: String,
    pub user: Option<Label>,
    pub operation: String,
    pub effect: Effect,
    /// Of the arguments, with the id as salt.
    pub arguments_hash: String,
    /// What the model had been given.
    pub versions: Vec<VersionId>,
    pub objections: Vec<Objection>,
    pub rulings: Vec<Ruling>,
    /// Null once erased.
    pub details: Option<Details>,
}
