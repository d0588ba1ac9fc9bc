//! Handles an action after its check: an analyst's ruling, the single use of an approval, and the reported effect.

use factwarden_core::{
    Code, Result,
    caller::{Caller, Permission},
    guard::{Action, ActionState, Details, Receipt, Route, Rule, Ruling},
    ids::{ActionId, VersionId},
};
use factwarden_retrieval::Corpus;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::proposal::{MAX_PROPOSAL_BYTES, Proposal, hash};

/// An approval expires if it is not used within this time.
const GOOD_FOR: SignedDuration = SignedDuration::from_hours(24);
const MAX_LISTED: u64 = 1000;

/// An action's arguments may quote its evidence, so only its proposer or a reviewer who may read that evidence sees it.
fn may_see(corpus: &Corpus<'_>, caller: &Caller, action: &Action) -> Result<bool> {
    let Corpus { ledger, tenant, .. } = corpus;
    let readable = ledger.versions_by_id(tenant, &action.versions)?.iter().all(|it| caller.may_read(&it.origin.access));
    Ok(action.actor == caller.name || caller.role.may(Permission::Review) && readable)
}

pub fn show(corpus: &Corpus<'_>, caller: &Caller, id: &ActionId) -> Result<Action> {
    match corpus.ledger.action(&corpus.tenant, id)? {
        Some(action) if may_see(corpus, caller, &action)? => Ok(action),
        _ => Err(Code::NotFound.error(format!("there is no action {id} that this key may see"))),
    }
}

/// Lists actions, newest first. The details and objections are omitted from those that the key may not see.
pub fn list(corpus: &Corpus<'_>, caller: &Caller, state: Option<ActionState>) -> Result<Vec<Action>> {
    let shown = |action: Action| {
        Ok(if may_see(corpus, caller, &action)? {
            action
        } else {
            Action { details: None, objections: Vec::new(), ..action }
        })
    };
    corpus.ledger.actions(&corpus.tenant, state, MAX_LISTED)?.into_iter().map(shown).collect()
}

/// Approves or refuses a waiting action, or closes an incident.
pub fn rule(corpus: &Corpus<'_>, caller: &Caller, id: &ActionId, to: ActionState, reason: &str) -> Result<Action> {
    let (reason, mut action) = (factwarden_core::decision::reason(reason)?, show(corpus, caller, id)?);
    let from = std::mem::replace(&mut action.state, to);
    match (from, to) {
        (_, ActionState::Approved) if action.actor == caller.name => {
            return Err(Code::Forbidden
                .error("the key that proposed an action cannot approve it; sign in with an analyst's own"));
        }
        (ActionState::Waiting, ActionState::Approved) if action.details.is_some() => {}
        (ActionState::Waiting | ActionState::Approved, ActionState::Refused)
        | (ActionState::Incident, ActionState::Closed) => {}
        _ => {
            return Err(
                Code::Conflict.error(format!("action {id} is {from}, or its text was erased, so it cannot be {to}"))
            );
        }
    }
    action.rulings.push(Ruling { actor: caller.name.clone(), reason, at: Timestamp::now() });
    corpus.ledger.move_action(from, &action).map(|()| action)
}

/// Uses up an approval. It clears only the objections that the approver saw, only for the same arguments, and only
/// once. It never overrides a denial.
pub(crate) fn redeem(
    corpus: &Corpus<'_>,
    id: &ActionId,
    proposal: &Proposal,
    given: &[VersionId],
    receipt: &mut Receipt,
) -> Result<()> {
    let same = |it: &Action| {
        (&it.actor, &it.user, &it.operation, it.versions.as_slice())
            == (&receipt.actor, &receipt.user, &proposal.operation, given)
            && it.arguments_hash == hash(id, &proposal.arguments)
    };
    let deny = |why: &str| Rule::Approval.to(Route::Deny, why);
    let Some(action) = corpus.ledger.action(&corpus.tenant, id)?.filter(same) else {
        receipt.objections.push(deny("that action is not of this user, operation, evidence and exact arguments"));
        return Ok(());
    };
    receipt.action = Some(id.clone());
    let objection = match action.state {
        ActionState::Waiting => Rule::Approval.to(Route::Review, "it still waits for a person"),
        ActionState::Refused => deny("a person refused it"),
        ActionState::Approved if action.rulings.iter().all(|it| it.at + GOOD_FOR < receipt.at) => {
            deny("its approval is over a day old")
        }
        ActionState::Approved if receipt.objections.iter().any(|it| !action.objections.contains(it)) => {
            deny("something has changed since it was approved; propose it anew")
        }
        ActionState::Approved => {
            match corpus.ledger.move_action(action.state, &Action { state: ActionState::Allowed, ..action }) {
                Err(error) if error.code == Code::Conflict => deny("it was already used"),
                moved => return moved.map(|()| receipt.objections.clear()),
            }
        }
        _ => deny("it was already used"),
    };
    receipt.objections.push(objection);
    Ok(())
}

/// Records the effect that the application observed. Anything other than exactly what was allowed is an incident.
pub fn report(corpus: &Corpus<'_>, caller: &Caller, id: &ActionId, observed: Value) -> Result<Action> {
    let mut action = show(corpus, caller, id)?;
    if action.actor != caller.name {
        return Err(Code::Forbidden.error("only the key that proposed an action reports its effect"));
    }
    if observed.to_string().len() > MAX_PROPOSAL_BYTES {
        return Err(Code::TooLarge.error("an effect may have 1 MiB"));
    }
    let (from, matches) = (action.state, hash(id, &observed) == action.arguments_hash);
    match from {
        // A later report must not overwrite what an incident recorded.
        ActionState::Incident => return Ok(action),
        ActionState::Allowed | ActionState::Confirmed if matches => action.state = ActionState::Confirmed,
        _ => {
            action.state = ActionState::Incident;
            let why = if matches {
                format!("it was carried out while it was {from}")
            } else {
                "its effect is not what was allowed".to_owned()
            };
            action.objections.push(Rule::Effect.to(Route::Review, why));
            tracing::error!(action = %id, operation = action.operation, "an incident");
        }
    }
    action.details = action.details.map(|details| Details { observed: Some(observed), ..details });
    corpus.ledger.move_action(from, &action).map(|()| action)
}
