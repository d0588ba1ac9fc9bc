//! A candidate's checks. They run without the writer's lock, and are then brought up to date with what changed meanwhile.

use factwarden_context::RequestContext;
use factwarden_core::{Result, decision::Signals, document::Document, golden::Golden, work};
use factwarden_drift::{Impact, golden_set};
use factwarden_retrieval::Corpus;
use factwarden_store::{Head, Lock, LockGuard, Writer};
use factwarden_verify::{Candidate, mark_overridden};

/// A tenant's documents over this size are checked one at a time.
const LARGE_BYTES: usize = 64 << 10;
/// A document with more passages catches up without the lock first, up to [`ROUNDS`] times.
const FEW_PASSAGES: usize = 50;
const ROUNDS: usize = 3;

/// Waits until the document may be checked, if it is large. It may be as long as the result is kept.
pub fn wait_for_room<'a>(corpus: &Corpus<'a>, document: &Document) -> Result<Option<LockGuard<'a>>> {
    (document.content.len() > LARGE_BYTES).then(|| corpus.ledger.lock(&corpus.tenant, Lock::LargeDocument)).transpose()
}

pub struct Checks<'a> {
    context: &'a RequestContext<'a>,
    candidate: &'a Candidate,
    /// The state of the ledger that the checks have seen.
    seen: Head,
    before_replay: Signals,
    pub signals: Signals,
    pub impact: Impact,
}

impl<'a> Checks<'a> {
    pub fn run(context: &'a RequestContext<'a>, candidate: &'a Candidate) -> Result<Self> {
        let seen = context.corpus.ledger.head(&context.corpus.tenant)?;
        let (before_replay, (signals, impact)) = (candidate.examine(context), Default::default());
        let mut checks = Self { context, candidate, seen, before_replay, signals, impact };
        checks.replay(&golden_set::read(&context.corpus)).map(|()| checks)
    }

    fn replay(&mut self, set: &Result<Vec<Golden>>) -> Result<()> {
        let RequestContext { corpus, policy, .. } = self.context;
        self.signals = self.before_replay.clone();
        self.impact = Impact::unpublished(corpus, policy, set, self.candidate, &mut self.signals);
        // A check that was stopped reports an error, which must not be taken for a result.
        work::proceed()
    }

    fn catch_up(&mut self, golden_set: impl FnOnce() -> Result<Vec<Golden>>) -> Result<()> {
        let Corpus { ledger, tenant, .. } = &self.context.corpus;
        let head = ledger.head(tenant)?;
        if head.reindex_marks != self.seen.reindex_marks {
            self.before_replay = self.candidate.examine(self.context);
        } else if (head.revision, head.golden_writes) != (self.seen.revision, self.seen.golden_writes) {
            let changed = ledger.changed_since(tenant, self.seen.revision)?;
            self.candidate.examine_again(self.context, &changed, &mut self.before_replay);
        } else {
            return Ok(());
        }
        self.seen = head;
        self.replay(&golden_set())
    }

    /// Takes the writer's lock, and leaves the checks true of what is live under it.
    pub fn finish(&mut self) -> Result<Writer<'a>> {
        let corpus = &self.context.corpus;
        if self.candidate.document.parsed.passages.len() > FEW_PASSAGES {
            (0..ROUNDS).try_for_each(|_| self.catch_up(|| golden_set::read(corpus)))?;
        }
        let writer = corpus.ledger.writer(&corpus.tenant)?;
        self.catch_up(|| golden_set::current(corpus, &writer))?;
        // An analyst may have taken back a ruling that excused some evidence, which changes no revision.
        let (policy, claims) =
            (self.context.policy.for_source(&self.candidate.version().origin.source), &mut self.signals.claims);
        if claims.iter().flat_map(|claim| &claim.evidence).any(|piece| piece.overridden) {
            mark_overridden(corpus, &policy, claims)?;
        }
        Ok(writer)
    }
}
