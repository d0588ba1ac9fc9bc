//! The checks of a candidate, or of several that are committed together.
//!
//! They run without the writer's lock, and are then brought up to date with what changed meanwhile.

use factwarden_context::RequestContext;
use factwarden_core::{Result, decision::Signals, document::Document, golden::Golden, work};
use factwarden_drift::{Impact, golden_set};
use factwarden_retrieval::Corpus;
use factwarden_store::{Head, Lock, LockGuard, Writer};
use factwarden_verify::{Candidate, mark_overridden};

/// A tenant's documents over this size are checked one at a time.
const LARGE_BYTES: usize = 64 << 10;
/// Candidates with more passages in all catch up without the lock first, up to [`ROUNDS`] times.
const FEW_PASSAGES: usize = 50;
const ROUNDS: usize = 3;

/// Waits until the document may be checked, if it is large. It may be as long as the result is kept.
pub fn wait_for_room<'a>(corpus: &Corpus<'a>, document: &Document) -> Result<Option<LockGuard<'a>>> {
    (document.content.len() > LARGE_BYTES).then(|| corpus.ledger.lock(&corpus.tenant, Lock::LargeDocument)).transpose()
}

/// What the checks found for one candidate.
#[derive(Default)]
pub struct Checked {
    pub before_replay: Signals,
    pub signals: Signals,
    pub impact: Impact,
}

pub struct Checks<'a> {
    context: &'a RequestContext<'a>,
    candidates: &'a [Candidate],
    /// The state of the ledger that the checks have seen.
    seen: Head,
    /// One for each candidate.
    pub results: Vec<Checked>,
    /// The golden set that was replayed. If it could not be read, it is empty and every candidate has that error.
    pub golden: Vec<Golden>,
}

impl<'a> Checks<'a> {
    /// Pass the `writer` if its lock is held already.
    pub fn run(
        context: &'a RequestContext<'a>,
        candidates: &'a [Candidate],
        writer: Option<&Writer<'_>>,
    ) -> Result<Self> {
        let seen = context.corpus.ledger.head(&context.corpus.tenant)?;
        let mut checks = Self { context, candidates, seen, results: Vec::new(), golden: Vec::new() };
        checks.examine();
        checks.replay(writer).map(|()| checks)
    }

    fn examine(&mut self) {
        let show = |done: usize| {
            if self.candidates.iter().any(|candidate| candidate.batch.is_some()) {
                (self.context.corpus.progress)("Checking files", done as u64, self.candidates.len() as u64);
            }
        };
        let examine = |(done, candidate): (usize, &Candidate)| {
            show(done);
            Checked { before_replay: candidate.examine(self.context), ..Checked::default() }
        };
        self.results = self.candidates.iter().enumerate().map(examine).collect();
        show(self.candidates.len());
    }

    fn replay(&mut self, writer: Option<&Writer<'_>>) -> Result<()> {
        let RequestContext { corpus, policy, .. } = self.context;
        let set = writer.map_or_else(|| golden_set::read(corpus), |writer| golden_set::current(corpus, writer));
        for (candidate, checked) in self.candidates.iter().zip(&mut self.results) {
            checked.signals = checked.before_replay.clone();
            checked.impact = Impact::unpublished(corpus, policy, &set, candidate, &mut checked.signals);
        }
        self.golden = set.unwrap_or_default();
        // A check that was stopped reports an error, which must not be taken for a result.
        work::proceed()
    }

    fn catch_up(&mut self, writer: Option<&Writer<'_>>) -> Result<()> {
        let Corpus { ledger, tenant, .. } = &self.context.corpus;
        let head = ledger.head(tenant)?;
        if head.reindex_marks != self.seen.reindex_marks {
            self.examine();
        } else if (head.revision, head.golden_writes) != (self.seen.revision, self.seen.golden_writes) {
            let changed = ledger.changed_since(tenant, self.seen.revision)?;
            let examined = self.candidates.iter().zip(self.results.iter_mut().map(|it| &mut it.before_replay));
            Candidate::examine_again(self.context, examined.collect(), &changed);
        } else {
            return Ok(());
        }
        self.seen = head;
        self.replay(writer)
    }

    /// Takes the writer's lock, and leaves the checks true of what is live under it.
    pub fn finish<'w>(&mut self, corpus: &Corpus<'w>) -> Result<Writer<'w>> {
        if self.candidates.iter().map(|it| it.document.parsed.passages.len()).sum::<usize>() > FEW_PASSAGES {
            (0..ROUNDS).try_for_each(|_| self.catch_up(None))?;
        }
        let writer = corpus.ledger.writer(&corpus.tenant)?;
        self.catch_up(Some(&writer))?;
        // An analyst may have taken back a ruling that excused some evidence, which changes no revision.
        for (candidate, checked) in self.candidates.iter().zip(&mut self.results) {
            let policy = self.context.policy.for_source(&candidate.version().origin.source);
            for claims in [&mut checked.signals.claims, &mut checked.before_replay.claims] {
                if claims.iter().flat_map(|claim| &claim.evidence).any(|piece| piece.overridden) {
                    mark_overridden(corpus, &policy, claims)?;
                }
            }
        }
        Ok(writer)
    }
}
