//! Computes each source's trust score. Analysts' decisions affect a score only when it is next recomputed, which
//! `drift` does weekly.

use std::collections::HashMap;

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    ids::Source,
    policy::Policy,
    trust::{Credentials, SourceScore, history},
};
use jiff::{SignedDuration, Timestamp};

/// This is a little under a week, so that the nightly run recomputes scores on the same weekday each time.
const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24 - 6);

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
    let computed_at = Some(Timestamp::now());
    let again = |old: SourceScore| {
        let counts = [old.live, old.approved, old.refused];
        let new = scored(context.policy, old.source, counts, history(old.live, old.approved, old.refused));
        let new = SourceScore { previous: Some(old.trust.score), computed_at, ..new };
        context.corpus.ledger.record_score(&context.corpus.tenant, &new).map(|()| new)
    };
    list(context)?.into_iter().map(again).collect()
}

pub fn recompute_if_due(context: &RequestContext<'_>, now: Timestamp) -> Result<()> {
    let last =
        context.corpus.ledger.source_scores(&context.corpus.tenant)?.iter().filter_map(|score| score.computed_at).min();
    if last.is_none_or(|last| now.duration_since(last) >= WEEK) { recompute(context).map(drop) } else { Ok(()) }
}
