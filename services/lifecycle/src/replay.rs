//! Replaying a decision: its hashes are checked, and it is decided again from the frozen record alone.

use std::borrow::Cow;

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    decision::{RULES, Record, Sealed, Verdict, decide},
    ids::{DecisionId, DocumentId},
    policy::Policy,
};
use factwarden_models::Models;
use factwarden_store::DecisionFilter;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    rescore::{Rescored, rescore},
    story,
};

const EXPORT_FORMAT: u32 = 1;
const MAX_PERIOD: usize = 100_000;

/// One `decision`, or a period.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayRequest {
    pub decision: Option<DecisionId>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
    /// Another policy, with the fields of the settings' `[policy]`.
    #[schema(value_type = Option<Object>)]
    pub policy: Option<Policy>,
    /// Run the recorded models again on the recorded texts.
    #[serde(default)]
    pub rescore: bool,
}

/// A decision as one file.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Export {
    pub factwarden_decision: u32,
    #[serde(flatten)]
    pub sealed: Sealed,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Replayed {
    pub id: DecisionId,
    pub document_id: DocumentId,
    /// The hashes hold, and deciding again gives what was recorded.
    pub matches: bool,
    /// Decided now, under the recorded policy or the one given.
    pub verdict: Verdict,
    pub recorded_verdict: Verdict,
    /// The rules that stop it when it is decided now.
    pub rules: Vec<String>,
    /// What is wrong with its hashes, or with its links to the decisions beside it. `check` verifies the whole chain.
    pub problems: Vec<String>,
    /// This release decides by other rules than the one that made the record.
    pub rules_changed: bool,
    /// How many of the versions that it quotes are erased, or withheld from the caller.
    pub erased: usize,
    pub rescored: Option<Rescored>,
    /// What happened, line by line. Left out for a period.
    pub story: Vec<String>,
}

pub fn export(context: &RequestContext<'_>, id: &DecisionId) -> Result<Export> {
    let sealed = context.corpus.ledger.sealed(&context.corpus.tenant, id)?;
    // A sealed record cannot be shown in part, since its hash covers what the checks measured.
    if let Cow::Owned(_) = context.readable(&sealed.open().map_err(|error| error.at(format!("decision {id}")))?)? {
        return Err(Code::Forbidden.error(format!("decision {id} quotes text that this key may not read")));
    }
    Ok(Export { factwarden_decision: EXPORT_FORMAT, sealed })
}

/// Replays an exported decision. If `models` is given, the recorded texts are also scored again.
pub fn replay_export(export: &Export, policy: Option<&Policy>, models: Option<&Models>) -> Result<Replayed> {
    if export.factwarden_decision > EXPORT_FORMAT {
        return Err(Code::InvalidDocument.error("the decision was exported by a later factwarden; upgrade to read it"));
    }
    let record = export.sealed.open()?;
    told(decided_again(&record, policy, &[])?, &record, policy, models)
}

/// Adds the record's story to its replay and, if `models` is given, the result of scoring its texts again.
fn told(replayed: Replayed, record: &Record, policy: Option<&Policy>, models: Option<&Models>) -> Result<Replayed> {
    let rescored = models.map(|models| rescore(models, record)).transpose()?;
    let matches = replayed.matches && rescored.as_ref().is_none_or(|rescored| rescored.differences.is_empty());
    Ok(Replayed { matches, rescored, story: story::tell(record, policy), ..replayed })
}

/// Decides a record again, and gives away nothing about text that the caller may not read. Another policy is applied
/// only to what the caller may read, because trying thresholds would reveal the strength of the rest.
fn decided_for(context: &RequestContext<'_>, record: &Record, policy: Option<&Policy>) -> Result<Replayed> {
    let problems = &context.corpus.ledger.audit_decision(&context.corpus.tenant, &record.id)?;
    let Cow::Owned(shown) = context.readable(record)? else { return decided_again(record, policy, problems) };
    let replayed = decided_again(if policy.is_some() { &shown } else { record }, policy, problems)?;
    let rules = if policy.is_some() { replayed.rules } else { shown.findings().map(|it| it.rule.clone()).collect() };
    let erased = shown.unreadable_versions().len() + usize::from(shown.has_withheld_finding());
    Ok(Replayed { rules, erased, ..replayed })
}

fn decided_again(record: &Record, policy: Option<&Policy>, problems: &[String]) -> Result<Replayed> {
    policy.map(Policy::validate).transpose()?;
    let (again, recorded) = (decide(&record.case, policy.unwrap_or(&record.policy)), &record.outcome);
    // A rule's wording may change between releases, so compare only the check, the signal and whether it stops.
    let applied = |outcome: &factwarden_core::decision::Outcome| {
        outcome.reasons.iter().map(|reason| (reason.check, reason.signal, reason.stops)).collect::<Vec<_>>()
    };
    Ok(Replayed {
        id: record.id.clone(),
        document_id: record.case.document_id.clone(),
        matches: problems.is_empty()
            && again.verdict == recorded.verdict
            && (policy.is_some() || applied(&again) == applied(recorded)),
        verdict: again.verdict,
        recorded_verdict: recorded.verdict,
        rules: again.reasons.iter().filter(|reason| reason.stops).map(|reason| reason.rule.clone()).collect(),
        problems: problems.to_vec(),
        rules_changed: record.rules != RULES,
        erased: record.unreadable_versions().len(),
        rescored: None,
        story: Vec::new(),
    })
}

pub fn replay(context: &RequestContext<'_>, request: ReplayRequest) -> Result<Vec<Replayed>> {
    let (ledger, tenant, policy) = (context.corpus.ledger, &context.corpus.tenant, request.policy.as_ref());
    match (&request.decision, request.since.or(request.until)) {
        (Some(id), None) => {
            let (record, models) = (ledger.record(tenant, id)?, request.rescore.then_some(context.corpus.models));
            let replayed = decided_for(context, &record, policy)?;
            let mut replayed = told(replayed, &*context.readable(&record)?, policy, models)?;
            let version = context.corpus.version(&record.case.version_id)?;
            if version.decision_id != *id {
                let later = ledger.record(tenant, &version.decision_id)?;
                replayed.story.push(story::since(&version, &later));
            }
            Ok(vec![replayed])
        }
        (None, Some(_)) if !request.rescore => {
            let mut filter =
                DecisionFilter { since: request.since, until: request.until, limit: Some(200), ..Default::default() };
            let mut replayed = Vec::new();
            while let page @ [.., last] = &ledger.readable_records(tenant, &filter, context.caller.search_labels())?[..]
            {
                filter.before = Some(last.id.clone());
                replayed.extend(
                    page.iter().map(|record| decided_for(context, record, policy)).collect::<Result<Vec<_>>>()?,
                );
                if replayed.len() > MAX_PERIOD {
                    return Err(Code::TooLarge
                        .error(format!("the period has over {MAX_PERIOD} decisions; choose a shorter one")));
                }
            }
            replayed.reverse();
            Ok(replayed)
        }
        _ => Err(Code::InvalidRequest.error("name one decision, or a period; only one decision can be rescored")),
    }
}
