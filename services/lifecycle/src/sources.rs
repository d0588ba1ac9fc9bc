//! Computes each source's trust score. A ruling or a rollback counts at once, and `drift` recomputes each score
//! weekly.

use std::collections::{HashMap, HashSet};

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::Decision,
    ids::Source,
    policy::Policy,
    trust::{Credentials, SourceScore, history},
};
use jiff::{SignedDuration, Timestamp};

/// This is a little under a week, so that the nightly run recomputes scores on the same weekday each time.
const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24 - 6);
const DAY: SignedDuration = SignedDuration::from_hours(24);

/// Returns the score that a new, unsigned document from the source would get under the current policy.
fn scored(policy: &Policy, source: Source, [live, approved, refused]: [u64; 3], history: f64) -> SourceScore {
    let new = Credentials { history, age_days: Some(0), ..Credentials::default() };
    let (reputation, trust) = (new.reputation(&source, policy), new.trust(&source, policy));
    SourceScore { source, live, approved, refused, history, reputation, trust, previous: None, computed_at: None }
}

/// Lists the caller's sources with their current counts. The history score stays as it was last computed.
pub fn list(context: &RequestContext<'_>) -> Result<Vec<SourceScore>> {
    let stored = context.corpus.ledger.source_scores(&context.corpus.tenant)?.into_iter();
    let stored: HashMap<Source, SourceScore> = stored.map(|score| (score.source.clone(), score)).collect();
    let score = |(source, counts)| match stored.get(&source) {
        Some(then) => SourceScore {
            previous: then.previous,
            computed_at: then.computed_at,
            ..scored(context.policy, source, counts, then.history)
        },
        None => scored(context.policy, source, counts, 0.0),
    };
    let counts = context.corpus.ledger.source_counts(&context.corpus.tenant)?.into_iter();
    Ok(counts.filter(|(source, _)| context.caller.speaks_for(source)).map(score).collect())
}

pub fn recompute(context: &RequestContext<'_>) -> Result<Vec<SourceScore>> {
    list(context)?.into_iter().map(|old| store_anew(context, old)).collect()
}

/// Recomputes the scores of the sources that these decisions are about.
pub fn count_rulings<'a>(context: &RequestContext<'_>, decisions: impl Iterator<Item = &'a Decision>) -> Result<()> {
    let sources: HashSet<&Source> = decisions.filter(|it| it.state.is_some()).map(|it| &it.source).collect();
    let scores = if sources.is_empty() { Vec::new() } else { list(context)? };
    let mut ruled = scores.into_iter().filter(|score| sources.contains(&score.source));
    ruled.try_for_each(|old| store_anew(context, old).map(drop))
}

fn store_anew(context: &RequestContext<'_>, old: SourceScore) -> Result<SourceScore> {
    let now = Timestamp::now();
    // The report shows how a score has moved, and several changes within a day are one move.
    let is_recent = old.computed_at.is_some_and(|then| now.duration_since(then) < DAY);
    let previous = old.previous.filter(|_| is_recent).or(Some(old.trust.score));
    let counts = [old.live, old.approved, old.refused];
    let new = scored(context.policy, old.source, counts, history(old.live, old.approved, old.refused));
    let new = SourceScore { previous, computed_at: Some(now), ..new };
    context.corpus.ledger.record_score(&context.corpus.tenant, &new).map(|()| new)
}

pub fn recompute_if_due(context: &RequestContext<'_>, now: Timestamp) -> Result<()> {
    let is_due = |score: &SourceScore| score.computed_at.is_none_or(|last| now.duration_since(last) >= WEEK);
    list(context)?.into_iter().filter(is_due).try_for_each(|old| store_anew(context, old).map(drop))
}
