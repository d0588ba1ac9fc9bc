//! Who is asking, and what their key lets them do.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};
use utoipa::ToSchema;

use crate::{
    Code, Result,
    document::Origin,
    ids::{Label, Source, Tenant},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, EnumIter, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Role {
    Pipeline,
    Reader,
    Analyst,
    Admin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
pub enum Permission {
    #[strum(to_string = "follow its own jobs")]
    Follow,
    #[strum(to_string = "search")]
    Search,
    #[strum(to_string = "send documents")]
    Submit,
    #[strum(to_string = "read a decision")]
    ReadDecision,
    #[strum(to_string = "review, roll back or replay")]
    Review,
    #[strum(to_string = "administer the knowledge base")]
    Administer,
}

impl Role {
    pub fn may(self, permission: Permission) -> bool {
        match permission {
            Permission::Follow => true,
            Permission::Search => self != Self::Pipeline,
            Permission::Submit => matches!(self, Self::Pipeline | Self::Admin),
            Permission::ReadDecision => self != Self::Reader,
            Permission::Review => matches!(self, Self::Analyst | Self::Admin),
            Permission::Administer => self == Self::Admin,
        }
    }
}

/// Whether a reader who holds `labels` may read a text with the labels `access`. `None` stands for all labels.
pub fn is_readable(access: &[Label], labels: Option<&[Label]>) -> bool {
    access.is_empty() || labels.is_none_or(|labels| access.iter().any(|label| labels.contains(label)))
}

#[derive(Debug, Clone, PartialEq)]
pub struct Caller {
    /// Recorded as the actor of each decision.
    pub name: String,
    pub tenant: Tenant,
    pub role: Role,
    /// The sources that the caller may send documents for. An empty list allows any source.
    pub sources: Vec<Source>,
    /// The access labels that the caller holds. An admin is treated as holding all of them.
    pub labels: Vec<Label>,
}

impl Caller {
    pub fn admin(name: impl Into<String>, tenant: Tenant) -> Self {
        Self { name: name.into(), tenant, role: Role::Admin, sources: Vec::new(), labels: Vec::new() }
    }

    pub fn require(&self, permission: Permission) -> Result<()> {
        if self.role.may(permission) {
            return Ok(());
        }
        Err(Code::Forbidden
            .error(format!("the key {:?} has the role {}, which may not {permission}", self.name, self.role)))
    }

    pub fn may_read(&self, access: &[Label]) -> bool {
        is_readable(access, self.search_labels())
    }

    /// Whether the key's sources and labels let it rule on a version of this origin.
    pub fn may_act_on(&self, origin: &Origin) -> bool {
        self.speaks_for(&origin.source) && self.may_read(&origin.access)
    }

    /// Returns the labels that limit the caller's searches, or `None` for an admin, who may search everything.
    pub fn search_labels(&self) -> Option<&[Label]> {
        (self.role != Role::Admin).then_some(&self.labels)
    }

    pub fn speaks_for(&self, source: &Source) -> bool {
        self.sources.is_empty() || self.sources.contains(source)
    }

    /// Returns the requested source if the key allows it. If none was requested, the key's first source is used.
    pub fn source(&self, asked: Option<Source>) -> Result<Source> {
        match asked {
            Some(source) if self.speaks_for(&source) => Ok(source),
            Some(source) => {
                Err(Code::Forbidden.error(format!("the key {:?} may not speak for the source {source}", self.name)))
            }
            None => Ok(self.sources.first().cloned().unwrap_or_default()),
        }
    }

    /// Fails unless the caller holds every access label that it wants to put on a document.
    pub fn require_labels(&self, access: &[Label]) -> Result<()> {
        match access.iter().find(|label| self.role != Role::Admin && !self.labels.contains(label)) {
            Some(label) => {
                Err(Code::Forbidden.error(format!("the key {:?} does not hold the access label {label}", self.name)))
            }
            None => Ok(()),
        }
    }
}
