//! Looks for conflicts among the live documents, one document at a time, and remembers which it has done.
//!
//! A sentence is compared only with sentences that are not waiting for their own turn, so each pair is judged once.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    conflict::StoredConflict,
    document::Version,
    ids::{DocumentId, VersionId, digest},
};
use factwarden_retrieval::{Corpus, Hit, sentence};
use factwarden_verify::{Subject, examine};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::conflicts::{self, Conflict};

/// A step takes on no further document after this time.
const STEP: Duration = Duration::from_secs(3);
/// Other work gets a chance to go first after this many sentences.
const SENTENCES_AT_ONCE: usize = 32;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AuditStep {
    pub audited: Vec<DocumentId>,
    /// How many documents still wait.
    pub remaining: usize,
    /// The open conflicts that involve the audited documents.
    pub conflicts: Vec<Conflict>,
}

/// Identifies what an audit's findings depend on. When it changes, everything is audited again.
fn stamp(context: &RequestContext<'_>) -> String {
    let (models, policy) = (context.engine.versions(), context.policy);
    let thresholds: Vec<_> = policy.thresholds.iter().map(|it| (it.source.as_str(), it.min_strength)).collect();
    let used = (models.embedder, models.extractor, models.ranker, models.judge, policy.min_strength, thresholds);
    digest(&[serde_json::json!(used).to_string().as_bytes()])
}

/// Audits the next few documents whose id starts with `prefix`. `give_way` may block while other work goes first.
pub fn step(context: &RequestContext<'_>, prefix: &str, give_way: &dyn Fn()) -> Result<AuditStep> {
    let (Corpus { ledger, tenant, .. }, stamp) = (&context.corpus, stamp(context));
    let mut versions = ledger.unaudited(tenant, &stamp)?;
    versions.retain(|version| version.document_id.as_str().starts_with(prefix));
    let mut waiting = Waiting::new(&context.corpus, &versions, &stamp)?;
    let (mut step, started) = (AuditStep { remaining: versions.len(), ..AuditStep::default() }, Instant::now());
    for version in versions.into_iter().take_while(|_| started.elapsed() < STEP) {
        let (id, document) = (version.id.clone(), version.document_id.clone());
        ledger.record_audit(tenant, &id, &stamp, conflicts_of(context, version, &waiting, give_way)?)?;
        waiting.versions.remove(&id);
        step.remaining -= 1;
        step.audited.push(document);
    }
    step.conflicts = conflicts::open(context, &ledger.conflicts_in(tenant, step.audited.iter().collect())?)?;
    Ok(step)
}

/// The versions that are still to be audited.
struct Waiting<'a> {
    corpus: &'a Corpus<'a>,
    versions: HashMap<VersionId, Turn>,
}

struct Turn {
    /// The version that it replaced, if that was audited.
    audited_predecessor: Option<VersionId>,
    /// That version's sentences, each in its context. They are read when first needed.
    done: OnceCell<HashSet<String>>,
}

fn input(passage: &Hit) -> String {
    sentence(passage).map(|it| it.input().text).unwrap_or_default()
}

impl<'a> Waiting<'a> {
    fn new(corpus: &'a Corpus<'a>, versions: &[Version], stamp: &String) -> Result<Self> {
        let earlier: Vec<VersionId> = versions.iter().filter_map(|version| version.replaces.clone()).collect();
        let audited = corpus.ledger.audited(&earlier, stamp)?;
        let turn = |it: &Version| Turn {
            audited_predecessor: it.replaces.clone().filter(|id| audited.contains(id)),
            done: OnceCell::new(),
        };
        Ok(Self { corpus, versions: versions.iter().map(|version| (version.id.clone(), turn(version))).collect() })
    }

    /// A sentence does not wait if the audited predecessor of its version had it. If that cannot be read, all of them wait.
    fn contains(&self, passage: &Hit) -> bool {
        self.versions.get(&passage.version().id).is_some_and(|turn| {
            let done = turn.done.get_or_init(|| {
                let read = |id| self.corpus.version(id).and_then(|version| self.corpus.document(version)).ok();
                turn.audited_predecessor
                    .as_ref()
                    .and_then(read)
                    .iter()
                    .flat_map(|it| it.passages())
                    .map(|it| input(&it))
                    .collect()
            });
            !done.contains(&input(passage))
        })
    }
}

fn conflicts_of(
    context: &RequestContext<'_>,
    version: Version,
    waiting: &Waiting<'_>,
    give_way: &dyn Fn(),
) -> Result<Vec<StoredConflict>> {
    let min_strength = context.policy.for_source(&version.origin.source).min_strength;
    let (document, is_ignored) = (context.corpus.document(version)?, |passage: &Hit| waiting.contains(passage));
    let positions: Vec<usize> = document.passages().filter(is_ignored).map(|passage| passage.at()).collect();
    let mut found = Vec::new();
    for positions in positions.chunks(SENTENCES_AT_ONCE) {
        give_way();
        let subject = Subject { only: Some(positions), is_ignored: &is_ignored, ..Subject::whole(&document) };
        for claim in examine(context, &subject)?.claims {
            let conflict = |piece| StoredConflict::of_claim(&claim, piece, min_strength, Timestamp::now());
            found.extend(claim.evidence.iter().filter_map(conflict));
        }
    }
    Ok(found)
}
