//! Works out what a request may read: the access labels that its key, its user and its purpose all allow.

use factwarden_core::{
    caller::{Caller, Role},
    guard::{GuardPolicy, Objection, Route, Rule},
    ids::{Label, Tenant},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A key with this label may ask for any user.
const ANY_USER: &str = "user:*";
const MAX_ROLES: usize = 1000;

/// On whose behalf the application asks. It is the application's word, bounded by its key.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Asker {
    /// If it is given, it must be the key's.
    pub tenant: Option<Tenant>,
    /// Also reads what has the label `user:NAME`.
    pub user: Option<Label>,
    /// Access labels. Without any, only what has no label is read.
    #[serde(default)]
    pub roles: Vec<Label>,
    pub purpose: Option<Label>,
}

pub struct Access(Vec<Label>);

impl Access {
    pub fn labels(&self) -> &[Label] {
        &self.0
    }

    /// Returns whether the request holds one of the needed labels, or none is needed.
    pub fn covers(&self, needed: &[Label]) -> bool {
        needed.is_empty() || needed.iter().any(|label| self.0.contains(label))
    }
}

/// Returns whether the label is in a list from the settings, where `user:*` matches any user's own label.
pub(crate) fn is_among(label: &Label, listed: &[Label]) -> bool {
    listed.iter().any(|it| it == label || it.as_str() == ANY_USER && label.as_str().starts_with("user:"))
}

impl Asker {
    /// Returns the labels that the request may read, or an objection if its access cannot be established.
    pub(crate) fn access(&self, caller: &Caller, policy: &GuardPolicy) -> Result<Access, Objection> {
        let refuse = |why: String| Err(Rule::Access.to(Route::Deny, why));
        let holds = |label: &str| caller.role == Role::Admin || caller.labels.iter().any(|held| held.as_str() == label);
        if self.tenant.as_ref().is_some_and(|tenant| *tenant != caller.tenant) {
            return refuse("the key is not that tenant's".to_owned());
        }
        if policy.require_user && self.user.is_none() {
            return refuse("the request names no user (guard.require_user)".to_owned());
        }
        if self.roles.len() > MAX_ROLES {
            return refuse(format!("a request may have {MAX_ROLES} roles"));
        }
        if let Some(role) = self.roles.iter().find(|role| !holds(role.as_str()) || role.as_str().starts_with("user:")) {
            return refuse(format!("the key {:?} may not ask in the role {role}", caller.name));
        }
        let own = self.user.iter().filter_map(|user| format!("user:{user}").parse::<Label>().ok());
        let mut labels: Vec<Label> = own.filter(|own| holds(own.as_str()) || holds(ANY_USER)).collect();
        labels.extend(self.roles.iter().cloned());
        if !policy.purposes.is_empty() {
            let named = self.purpose.as_ref().map(Label::as_str);
            let Some(purpose) = policy.purposes.iter().find(|purpose| Some(purpose.name.as_str()) == named) else {
                return refuse("the request names none of guard.purposes".to_owned());
            };
            labels.retain(|label| is_among(label, &purpose.labels));
        }
        Ok(Access(labels))
    }
}
