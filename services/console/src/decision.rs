//! One decision: its findings beside their evidence, what an analyst can do about it, and its replay.

use askama::Template;
use factwarden_api::{self as api, ById, Flags, Nothing, Operation, Reason};
use factwarden_core::{
    Code, Result,
    decision::{Decision, Finding, Stance},
    document::{Document, State, Version},
    ids::DecisionId,
    policy::Policy,
};
use factwarden_http::site::Page;
use factwarden_lifecycle::{replay::Replayed, verify};
use jiff::{SignedDuration, Timestamp};

use crate::{
    fields::Fields,
    filters,
    page::{Frame, link, page, redirect},
    page_context::PageContext,
};

/// A text split into three parts around the value to highlight.
pub struct Marked {
    pub before: String,
    pub value: String,
    pub after: String,
}

pub fn marked(text: &str, value: Option<&String>) -> Marked {
    let parts = value
        .into_iter()
        .flat_map(|value| text.match_indices(value.as_str()))
        .filter_map(|(at, value)| Some((text.get(..at)?, value, text.get(at + value.len()..)?)));
    let whole_word = |(before, _, after): &(&str, &str, &str)| {
        !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
    };
    let (before, value, after) = parts.min_by_key(|parts| !whole_word(parts)).unwrap_or((text, "", ""));
    Marked { before: before.to_owned(), value: value.to_owned(), after: after.to_owned() }
}

pub struct Shown {
    pub finding: Finding,
    pub stops: bool,
    pub claim: Option<Marked>,
    /// For each piece of evidence: its document id, whether it contradicts the claim, and its text.
    pub evidence: Vec<(String, bool, Marked)>,
}

fn findings(decision: &Decision) -> Vec<Shown> {
    let all = decision
        .findings
        .iter()
        .map(|finding| (finding, true))
        .chain(decision.notices.iter().map(|notice| (notice, false)));
    let show = |(finding, stops): (&Finding, bool)| {
        let evidence = finding.evidence.iter().map(|piece| {
            (
                piece.document_id.to_string(),
                piece.stance == Stance::Contradicts,
                marked(&piece.text, finding.expected.as_ref()),
            )
        });
        Shown {
            finding: finding.clone(),
            stops,
            claim: finding.claim.as_ref().map(|claim| marked(claim, finding.found.as_ref())),
            evidence: evidence.collect(),
        }
    };
    all.map(show).collect()
}

#[derive(Template)]
#[template(path = "decision.html")]
struct DecisionPage {
    frame: Frame,
    decision: Decision,
    findings: Vec<Shown>,
    version: Version,
    /// Each button's action, label and CSS class.
    actions: Vec<(&'static str, &'static str, &'static str)>,
    policy: Policy,
}

pub fn show(page_context: &PageContext<'_>, id: DecisionId) -> Result<Page> {
    let decision = api::ShowDecision::call(&page_context.request, ById { id }, Nothing {})?;
    let (version, caller) = (page_context.request.corpus.version(&decision.version_id)?, &page_context.request.caller);
    let stands = version.decision_id == decision.id && !version.erased;
    let waits = stands && (version.queued || version.state == State::Blocked);
    let withdrawn = stands && !waits && matches!(version.state, State::RolledBack | State::Rejected | State::Deleted);
    let offered = [
        (waits, ("approve", "Approve", "primary")),
        (waits, ("reject", "Reject", "danger")),
        (waits, ("block", "Block", "")),
        (version.state == State::Live, ("rollback", "Roll back", "danger")),
        (withdrawn, ("undo", "Undo", "")),
    ];
    let may_act = caller.speaks_for(&version.origin.source) && caller.may_read(&version.origin.access);
    let actions = offered.into_iter().filter(|(applies, _)| *applies && may_act).map(|(_, action)| action).collect();
    let frame = page_context.frame("decisions", &decision.document_id);
    let policy = page_context.request.policy.for_source(&decision.source);
    page(&DecisionPage { frame, findings: findings(&decision), decision, version, actions, policy })
}

/// Carries out the action of the button that was pressed.
pub fn rule(page_context: &PageContext<'_>, id: DecisionId) -> Result<Vec<Decision>> {
    let (context, reason) = (&page_context.request, page_context.fields.text("reason").to_owned());
    match page_context.fields.text("action") {
        "approve" => api::Approve::call(context, ById { id }, Reason { reason }),
        "reject" => api::Reject::call(context, ById { id }, Reason { reason }),
        "undo" => api::Restore::call(context, ById { id }, Reason { reason }),
        "block" => {
            let days: u8 = page_context.fields.parsed("days")?.unwrap_or(1);
            api::Block::call(
                context,
                ById { id },
                api::Blocking { until: Timestamp::now() + SignedDuration::from_hours(24 * i64::from(days)), reason },
            )
        }
        "rollback" => match context
            .corpus
            .version(&context.corpus.ledger.record(&context.corpus.tenant, &id)?.case.version_id)?
        {
            Version { state: State::Live, document_id, .. } => api::Rollback::call(
                context,
                Nothing {},
                api::RollbackRequest {
                    document: Some(document_id),
                    batch: None,
                    source: None,
                    since: None,
                    reason,
                    dry_run: false,
                },
            ),
            version => Err(Code::Conflict.error(format!("this version of {} is no longer live", version.document_id))),
        },
        _ => Err(Code::InvalidRequest.error("choose an action")),
    }
}

pub fn state(state: &State) -> String {
    state.in_words()
}

pub fn outcome(decisions: &[Decision]) -> String {
    let told = decisions.iter().map(|decision| {
        let stale =
            decision.stale.iter().map(|document| format!(" {document} still gives the old fact.")).collect::<String>();
        format!("{} is now {}.{stale}", decision.document_id, decision.state.as_ref().map(state).unwrap_or_default())
    });
    told.collect::<Vec<_>>().join(" ")
}

pub fn act(page_context: &PageContext<'_>, id: DecisionId) -> Result<Page> {
    if page_context.fields.text("action") == "replay" {
        return replay(page_context, id);
    }
    let done = rule(page_context, id.clone());
    let next = done.as_ref().ok().and_then(|decisions| decisions.first()).map_or(id, |decision| decision.id.clone());
    page_context.session.tell(done.map(|decisions| outcome(&decisions)));
    Ok(redirect(&link(&format!("decisions/{next}"), &[])))
}

#[derive(Template)]
#[template(path = "replay.html")]
struct ReplayPage {
    frame: Frame,
    recorded: Replayed,
    /// A heading, a policy and a result for each of the two replays: as recorded, and under the other policy.
    sides: [(&'static str, Policy, Replayed); 2],
}

fn replay(page_context: &PageContext<'_>, id: DecisionId) -> Result<Page> {
    let (context, fields) = (&page_context.request, &page_context.fields);
    let record = context.corpus.ledger.record(&context.corpus.tenant, &id)?;
    let today = context.policy.for_source(&record.case.origin.source);
    let other = Policy {
        contradiction_ratio: fields.parsed("contradiction_ratio")?.unwrap_or(today.contradiction_ratio),
        min_strength: fields.parsed("min_strength")?.unwrap_or(today.min_strength),
        thresholds: Vec::new(),
        drift_distance: fields.parsed("drift_distance")?.unwrap_or(today.drift_distance),
        on_blame: fields.parsed("on_blame")?.unwrap_or(today.on_blame),
        ..today
    };
    let under = |policy| {
        let request =
            api::ReplayRequest { decision: Some(id.clone()), since: None, until: None, policy, rescore: false };
        api::Replay::call(context, Nothing {}, request)?
            .pop()
            .ok_or_else(|| Code::Internal.error("the replay gave nothing"))
    };
    let (recorded, otherwise) = (under(None)?, under(Some(other.clone()))?);
    // A replay changes nothing, so its reason goes to the log and not to the ledger.
    tracing::info!(decision = %id, by = ?context.caller.name, reason = ?fields.text("reason"), "replayed");
    let sides = [("As recorded", record.policy, recorded.clone()), ("Under another policy", other, otherwise)];
    page(&ReplayPage {
        frame: page_context.frame("decisions", format!("Replay of {}", recorded.document_id)),
        recorded,
        sides,
    })
}

#[derive(Template)]
#[template(path = "try.html")]
struct TryPage<'a> {
    frame: Frame,
    fields: &'a Fields,
    tried: Option<(Decision, Vec<Shown>)>,
}

/// Checks a pasted text as a dry run. Analysts may not submit documents, but this reveals no more than a search does.
pub fn try_document(page_context: &PageContext<'_>, sent: bool) -> Result<Page> {
    let fields = &page_context.fields;
    let judge = || {
        let (id, format) = ("(your text)".parse()?, fields.parsed("format")?.unwrap_or_default());
        let document = Document { title: fields.parsed("title")?, ..Document::new(id, format, fields.text("text")) };
        verify(&page_context.request, document, &Flags { dry_run: true, golden: true, ..Flags::default() })
    };
    let decision =
        sent.then(judge).and_then(|judged| judged.map_err(|error| page_context.session.tell(Err(error))).ok());
    page(&TryPage {
        frame: page_context.frame("try", "Try a document"),
        fields,
        tried: decision.map(|decision| (decision.clone(), findings(&decision))),
    })
}
