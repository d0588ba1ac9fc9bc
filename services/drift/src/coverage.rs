//! Which live documents the golden set protects.

use std::collections::{HashMap, HashSet};

use factwarden_core::{
    Result,
    caller::Caller,
    document::{State, Version},
    ids::{DocumentId, VersionId},
};
use factwarden_retrieval::Corpus;
use factwarden_store::VersionFilter;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{expected::is_right, readable::read_visible, support};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Coverage {
    pub document_id: DocumentId,
    /// The golden questions that it answers today.
    pub questions: usize,
}

/// The coverage in a few figures, which take no longer for a larger knowledge base.
#[derive(Default)]
pub struct CoverageSummary {
    pub protected: usize,
    pub documents: usize,
    /// The first few documents that answer no question.
    pub unprotected: Vec<DocumentId>,
}

/// Counts the golden questions that each version answers rightly.
fn questions_answered(corpus: &Corpus<'_>) -> Result<HashMap<VersionId, usize>> {
    let mut counts: HashMap<VersionId, usize> = HashMap::new();
    for golden in read_visible(corpus)? {
        let right = golden.answer.as_ref().filter(|answer| is_right(&golden, answer));
        if let Some(answer) = right.or(support::as_baseline(&golden)) {
            *counts.entry(answer.text.version_id.clone()).or_default() += 1;
        }
    }
    Ok(counts)
}

/// Returns the live versions that the caller may read, each with the number of golden questions that it answers
/// rightly. The least protected come first.
pub(crate) fn protection(corpus: &Corpus<'_>, caller: &Caller) -> Result<Vec<(Version, usize)>> {
    let (counts, filter) =
        (questions_answered(corpus)?, VersionFilter { state: Some(State::Live), ..Default::default() });
    let live = corpus.ledger.versions(&corpus.tenant, &filter)?.into_iter();
    let counted = |version: Version| (counts.get(&version.id).copied().unwrap_or_default(), version);
    let mut versions: Vec<_> = live.filter(|version| caller.may_read(&version.origin.access)).map(counted).collect();
    versions.sort_by(|(a_count, a), (b_count, b)| (a_count, &a.document_id).cmp(&(b_count, &b.document_id)));
    Ok(versions.into_iter().map(|(count, version)| (version, count)).collect())
}

pub fn coverage(corpus: &Corpus<'_>, caller: &Caller) -> Result<Vec<Coverage>> {
    let covered = |(version, questions): (Version, usize)| Coverage { document_id: version.document_id, questions };
    Ok(protection(corpus, caller)?.into_iter().map(covered).collect())
}

/// Summarises the coverage of what the corpus's labels give access to, and names up to `named` unprotected documents.
pub fn coverage_summary(corpus: &Corpus<'_>, named: usize) -> Result<CoverageSummary> {
    let (ledger, tenant) = (corpus.ledger, &corpus.tenant);
    let live_among = |ids: Vec<VersionId>| -> Result<HashSet<VersionId>> {
        let versions = ledger.versions_by_id(tenant, &ids)?.into_iter();
        Ok(versions.filter(|version| version.state == State::Live).map(|version| version.id).collect())
    };
    let hidden = live_among(corpus.hidden_versions()?.into_iter().collect())?;
    let protected = &live_among(questions_answered(corpus)?.into_keys().collect())? - &hidden;
    let first =
        ledger.first_live(tenant, if named == 0 { 0 } else { (named + hidden.len() + protected.len()) as u64 })?;
    let unprotected = first.into_iter().filter(|it| !hidden.contains(&it.id) && !protected.contains(&it.id));
    Ok(CoverageSummary {
        protected: protected.len(),
        documents: (ledger.live_count(tenant)? as usize).saturating_sub(hidden.len()).max(protected.len()),
        unprotected: unprotected.map(|version| version.document_id).take(named).collect(),
    })
}
