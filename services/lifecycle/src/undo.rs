//! Undoes a rollback, a rejection, a block or a deletion, for every document that the one ruling withdrew.

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    decision::{Action, Decision, Signals},
    document::{State, Version},
    ids::DecisionId,
};
use factwarden_store::{Change, Entry};

use crate::{
    queue::{self, Waiting},
    review::{in_turn, publish, ruling_on},
    withdraw::{self, ruling},
};

fn withdrawn(context: &RequestContext<'_>, id: &DecisionId) -> Result<Vec<Waiting>> {
    let first = queue::subject(context, id)?;
    if !first.is_withdrawn() {
        let Version { document_id, state, .. } = &first.version;
        return Err(Code::Conflict
            .error(format!("{document_id} is {state}; only a rollback, rejection, block or deletion can be undone")));
    }
    let others = queue::withdrawn_with(context, &first)?;
    Ok([first].into_iter().chain(others).collect())
}

/// Publishes the withdrawn versions. One that a later version had already replaced becomes superseded again.
pub fn restore(context: &RequestContext<'_>, id: &DecisionId, reason: &str) -> Result<Vec<Decision>> {
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    in_turn(context, withdrawn(context, id)?, |Waiting { record: withdrawal, version }| {
        let was_refused = matches!(version.state, State::Rejected | State::Blocked);
        if withdrawal.case.was_live || version.published.is_none() || was_refused {
            return publish(context, &writer, &withdrawal, version, None, reason);
        }
        let record = ruling(context, &version, Action::Restore, Signals::default(), reason)?;
        let entries = vec![Entry::new(record, vec![Version { state: State::Superseded, ..version }])];
        writer.commit_one(Change { entries, ..Change::default() })
    })
}

/// Puts rejected or blocked versions back in the review queue, with the findings that they had.
pub fn requeue(context: &RequestContext<'_>, id: &DecisionId, reason: &str) -> Result<Vec<Decision>> {
    let writer = context.corpus.ledger.writer(&context.corpus.tenant)?;
    let mut change = Change::default();
    for Waiting { record: refusal, version } in withdrawn(context, id)? {
        if !matches!(version.state, State::Rejected | State::Blocked) {
            let Version { document_id, state, .. } = version;
            let state = state.in_words();
            return Err(Code::Conflict
                .error(format!("{document_id} is {state}; only a rejected or blocked document returns to the queue")));
        }
        let record = ruling_on(context, &version, Action::Requeue, refusal, reason)?;
        let held = Version { state: State::Held, queued: true, blocked_until: None, ..version };
        change.entries.push(Entry::new(record, vec![held]));
    }
    withdraw::commit(context, &writer, change)
}
