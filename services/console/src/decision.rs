//! One decision: its findings, its whole document, and what an analyst can do about it.

use askama::Template;
use factwarden_api::{self as api, ById, Nothing, Operation};
use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::Decision,
    document::{State, Version},
    ids::DecisionId,
    policy::Policy,
};
use factwarden_http::site::Page;
use factwarden_lifecycle::{conflicts::findings::pairs, withdraw::live_copies};

use crate::{
    filters,
    findings::{self, Shown},
    page::{Frame, page},
    page_context::PageContext,
    queue::Place,
    texts::{self, Piece},
};

struct Button {
    action: &'static str,
    label: String,
    class: &'static str,
    /// The letter of its keyboard shortcut, if it has one.
    key: &'static str,
}

#[derive(Template)]
#[template(path = "decision.html")]
struct DecisionPage {
    frame: Frame,
    decision: Decision,
    findings: Vec<Shown>,
    version: Version,
    /// The version's latest decision, if that is not this one.
    later: Option<DecisionId>,
    /// The other live documents with the same text, which a rollback withdraws too.
    copies: Vec<Version>,
    buttons: Vec<Button>,
    /// Whether it waits for an analyst with other labels or sources.
    is_for_others: bool,
    place: Option<Place>,
    /// The document with its findings marked, unless it was erased.
    text: Option<Vec<Piece>>,
    difference: Option<Difference>,
    policy: Policy,
}

struct Difference {
    heading: &'static str,
    pieces: Vec<Piece>,
}

fn buttons(version: &Version, stands: bool, copies: usize) -> Vec<Button> {
    let waits = stands && (version.queued || version.state == State::Blocked);
    let is_out = |states: &[State]| stands && !waits && states.contains(&version.state);
    let roll_back = if copies > 0 { format!("Roll back all {}", copies + 1) } else { "Roll back".to_owned() };
    let offered = [
        (waits, "approve", "Approve", "primary", "a"),
        (waits, "reject", "Reject", "danger", "r"),
        (waits, "block", "Block", "", "b"),
        (version.state == State::Live, "rollback", &roll_back, "danger", ""),
        (is_out(&[State::Rejected]), "undo", "Undo: back to the queue", "primary", ""),
        (is_out(&[State::Rejected]), "publish", "Publish it", "danger", ""),
        (is_out(&[State::RolledBack, State::Deleted]), "undo", "Undo: publish it again", "", ""),
    ];
    let offered = offered.into_iter().filter(|(applies, ..)| *applies);
    offered.map(|(_, action, label, class, key)| Button { action, label: label.to_owned(), class, key }).collect()
}

/// Compares the version with the live one or, if it is live itself or none is, with the one that it replaced.
fn difference(context: &RequestContext<'_>, version: &Version) -> Result<Option<Difference>> {
    let live = context.corpus.ledger.live(&context.corpus.tenant, &version.document_id)?;
    let earlier = version.replaces.as_ref().map(|id| context.corpus.version(id)).transpose()?;
    let Some(other) = live.filter(|live| live.id != version.id).or(earlier) else { return Ok(None) };
    let heading = match other.state {
        State::Live => "Its difference from the live version",
        _ => "Its difference from the version before",
    };
    let both = texts::as_sent(context, &other)?.zip(texts::as_sent(context, version)?);
    Ok(both.map(|(old, new)| Difference { heading, pieces: texts::difference(&old, &new) }))
}

pub fn show(page_context: &PageContext<'_>, id: DecisionId) -> Result<Page> {
    let context = &page_context.request;
    let decision = api::ShowDecision::call(context, ById { id: id.clone() }, Nothing {})?;
    let (version, record) =
        (context.corpus.version(&decision.version_id)?, context.corpus.ledger.record(&context.corpus.tenant, &id)?);
    let (stands, may_rule) = (version.decision_id == id && !version.erased, context.may_rule_on(&record)?);
    let copies = if version.state == State::Live { live_copies(context, &version)? } else { Vec::new() };
    let mut findings = findings::of(context, &decision)?;
    if stands && may_rule {
        let of_each = pairs(&context.corpus, &*context.readable(&record)?)?;
        findings.iter_mut().zip(of_each).for_each(|(shown, pairs)| shown.pairs = pairs);
    }
    let text = texts::read(context, &version)?.map(|parsed| {
        let quotes = findings.iter().filter_map(|shown| shown.finding.span.zip(shown.finding.quote.as_ref()));
        let spans = quotes.filter_map(|(span, quote)| texts::locate(&parsed.text, span, quote)).collect();
        texts::within_limit(texts::marked(&parsed.text, spans))
    });
    page(&DecisionPage {
        frame: page_context.frame("decisions", &decision.document_id),
        later: Some(version.decision_id.clone()).filter(|later| *later != id),
        buttons: if may_rule { buttons(&version, stands, copies.len()) } else { Vec::new() },
        is_for_others: stands && version.queued && !may_rule,
        place: if stands && version.queued { Place::of(page_context, &id)? } else { None },
        difference: difference(context, &version)?,
        policy: context.policy.for_source(&decision.source),
        copies,
        text,
        findings,
        decision,
        version,
    })
}

pub fn state(state: &State) -> String {
    state.in_words()
}
