//! Carries out the button that an analyst pressed on a decision, or on the queue.

use factwarden_api::{self as api, ByConflict, ById, Nothing, Operation, Reason, Restoring};
use factwarden_core::{
    Code, Result,
    decision::{Decision, reason},
    document::{State, Version},
    ids::DecisionId,
};
use factwarden_http::site::Page;
use jiff::{SignedDuration, Timestamp};

use crate::{
    notes::Message,
    page::{link, redirect},
    page_context::PageContext,
    queue::Place,
};

fn rule(page_context: &PageContext<'_>, id: DecisionId) -> Result<Vec<Decision>> {
    let (context, reason) = (&page_context.request, page_context.fields.text("reason").to_owned());
    let version =
        || context.corpus.version(&api::ShowDecision::call(context, ById { id: id.clone() }, Nothing {})?.version_id);
    match page_context.fields.text("action") {
        "approve" => api::Approve::call(context, ById { id }, Reason { reason }),
        "reject" => api::Reject::call(context, ById { id }, Reason { reason }),
        "publish" => api::Restore::call(context, ById { id }, Restoring { reason, to_queue: false }),
        "undo" => {
            let to_queue = matches!(version()?.state, State::Rejected | State::Blocked);
            api::Restore::call(context, ById { id }, Restoring { reason, to_queue })
        }
        "block" => {
            let days: u8 = page_context.fields.parsed("days")?.unwrap_or(1);
            let until = Timestamp::now() + SignedDuration::from_hours(24 * i64::from(days));
            api::Block::call(context, ById { id }, api::Blocking { until, reason })
        }
        "rollback" => {
            let Version { state, document_id, .. } = version()?;
            if state != State::Live {
                return Err(Code::Conflict.error(format!("this version of {document_id} is no longer live")));
            }
            let (document, (batch, source, since)) = (Some(document_id), Default::default());
            let request = api::RollbackRequest { document, batch, source, since, reason, dry_run: false, copies: true };
            api::Rollback::call(context, Nothing {}, request)
        }
        _ => Err(Code::InvalidRequest.error("choose an action")),
    }
}

fn page_of(decision: &Decision) -> String {
    link(&format!("decisions/{}", decision.id), &[])
}

/// Says what became of each document, with a link to the ruling.
fn outcome(ruled: Result<Vec<Decision>>) -> Message {
    let told = |decision: &Decision| {
        let stale: String = decision.stale.iter().map(|it| format!(" {it} still gives the old fact.")).collect();
        let state = decision.state.map(State::in_words).unwrap_or_default();
        format!("{} is now {state}.{stale}", decision.document_id)
    };
    let link = ruled.iter().flatten().next().map(page_of);
    Message { link, ..Message::of(ruled.map(|decisions| decisions.iter().map(told).collect::<Vec<_>>().join(" "))) }
}

/// Dismisses a finding, or takes that back.
fn rule_on_finding(page_context: &PageContext<'_>, id: DecisionId) -> Result<String> {
    let (context, fields) = (&page_context.request, &page_context.fields);
    let reason = || fields.text("reason").to_owned();
    if let Some(finding) = fields.parsed("finding")? {
        api::DismissFinding::call(context, ById { id }, api::Dismissal { finding, reason: reason() })?;
        return Ok("That pair of sentences no longer counts.".to_owned());
    }
    for id in fields.all("conflict") {
        api::UndoConflictRuling::call(context, ByConflict { id: id.parse()? }, Reason { reason: reason() })?;
    }
    Ok("That pair of sentences counts again.".to_owned())
}

/// After a ruling on a queued document it goes on to the next one. After any other, it shows the new decision.
pub fn act(page_context: &PageContext<'_>, id: DecisionId) -> Result<Page> {
    let here = page_context.query.link(&format!("decisions/{id}"), &[]);
    if matches!(page_context.fields.text("action"), "dismiss" | "reinstate") {
        page_context.session.tell(rule_on_finding(page_context, id));
        return Ok(redirect(&here));
    }
    let place = Place::of(page_context, &id)?;
    let message = outcome(rule(page_context, id));
    let onward = place.filter(|_| message.is_success).map(|place| place.next.or(place.previous).unwrap_or(place.queue));
    let shown = onward.clone().or(message.link.clone()).unwrap_or(here);
    page_context.session.add(Message { link: onward.and(message.link), ..message });
    Ok(redirect(&shown))
}

/// Applies a bulk action. Each selected decision succeeds or fails independently.
pub fn act_on_ticked(page_context: &PageContext<'_>) -> Result<Page> {
    let (fields, session) = (&page_context.fields, &page_context.session);
    match reason(fields.text("reason")) {
        _ if fields.text("id").is_empty() => {
            session.tell(Err(Code::InvalidRequest.error("tick at least one document.")))
        }
        Err(error) => session.tell(Err(error)),
        Ok(_) => fields.all("id").for_each(|id| session.add(outcome(id.parse().and_then(|id| rule(page_context, id))))),
    }
    Ok(redirect(&page_context.query.link("queue", &[])))
}
