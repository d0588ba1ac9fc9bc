//! Sources and their scores. What analysts decide reaches a score when it is next computed, which `drift` does weekly.

use std::collections::HashMap;

use factwarden_answer::Knowledge;
use factwarden_core::{
    Result,
    ids::Source,
    trust::{Credentials, SourceScore, history},
};
use jiff::{SignedDuration, Timestamp};

/// A little under a week, so that a nightly run falls on the same weekday each time.
const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24 - 6);

/// The score of a new, unsigned document from the source, under today's policy.
fn scored(knowledge: &Knowledge<'_>, source: Source, [live, approved, refused]: [u64; 3], history: f64) -> SourceScore {
    let new = Credentials { history, age_days: Some(0), ..Credentials::default() };
    let (reputation, trust) = (new.reputation(&source, knowledge.policy), new.trust(&source, knowledge.policy));
    SourceScore { source, live, approved, refused, history, reputation, trust, previous: None, computed_at: None }
}

/// Today's counts, with the history that is in force.
pub fn list(knowledge: &Knowledge<'_>) -> Result<Vec<SourceScore>> {
    let stored = knowledge.ledger.source_scores(&knowledge.tenant)?.into_iter();
    let stored: HashMap<Source, SourceScore> = stored.map(|score| (score.source.clone(), score)).collect();
    let score = |(source, counts)| match stored.get(&source) {
        Some(then) => SourceScore {
            previous: then.previous,
            computed_at: then.computed_at,
            ..scored(knowledge, source, counts, then.history)
        },
        None => scored(knowledge, source, counts, 0.0),
    };
    let counts = knowledge.ledger.source_counts(&knowledge.tenant)?.into_iter();
    Ok(counts.filter(|(source, _)| knowledge.caller.speaks_for(source)).map(score).collect())
}

pub fn recompute(knowledge: &Knowledge<'_>) -> Result<Vec<SourceScore>> {
    let computed_at = Some(Timestamp::now());
    let again = |old: SourceScore| {
        let counts = [old.live, old.approved, old.refused];
        let new = scored(knowledge, old.source, counts, history(old.live, old.approved, old.refused));
        let new = SourceScore { previous: Some(old.trust.score), computed_at, ..new };
        knowledge.ledger.record_score(&knowledge.tenant, &new).map(|()| new)
    };
    list(knowledge)?.into_iter().map(again).collect()
}

pub fn recompute_if_due(knowledge: &Knowledge<'_>, now: Timestamp) -> Result<()> {
    let last = knowledge.ledger.source_scores(&knowledge.tenant)?.iter().filter_map(|score| score.computed_at).min();
    if last.is_none_or(|last| now.duration_since(last) >= WEEK) { recompute(knowledge).map(drop) } else { Ok(()) }
}
