//! The nightly run compares the whole golden set with its baseline. It finds what no single ingest saw: slow drift,
//! and wrong facts in imports and old documents.

use std::collections::BTreeMap;

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    decision::Signals,
    document::Version,
    golden::{Golden, Remark, Run},
    ids::VersionId,
};
use factwarden_retrieval::Corpus;
use factwarden_store::Writer;

use crate::{
    anchors,
    blame::{blame, is_read_the_old_way},
    golden_set,
    impact::{add_sources, signal},
    support,
};

/// What a nightly run found, before any decision is made about it.
pub struct Measurement {
    pub run: Run,
    pub blamed: Vec<BlamedVersion>,
    /// The golden set, with today's answers.
    pub golden: Vec<Golden>,
}

/// A version that is to blame for some drift, with the signals that show it.
pub struct BlamedVersion {
    pub version: Version,
    pub signals: Signals,
}

fn remark(golden: &Golden, remark: impl ToString) -> Remark {
    Remark { question_id: golden.id.clone(), question: golden.question.clone(), remark: remark.to_string() }
}

/// Searches again for the questions that have neither a baseline nor an answer, since their pages may have come later.
fn search_for_unanswered(corpus: &Corpus<'_>, set: &mut [Golden]) -> Result<()> {
    let revision = corpus.ledger.head(&corpus.tenant)?.revision;
    let is_unanswered = |it: &&mut Golden| it.baseline.is_none() && it.support.is_none() && it.answer.is_none();
    for golden in set.iter_mut().filter(is_unanswered) {
        let before = golden.anchors.clone();
        anchors::search(corpus, std::iter::once(&mut *golden))?;
        // No ingest has replayed the pages that this brings in, so none of them is rolled back for it.
        if golden.anchors != before {
            golden.edited_revision = revision;
        }
    }
    Ok(())
}

pub fn measure(context: &RequestContext<'_>, writer: &Writer<'_>) -> Result<Measurement> {
    let mut set = golden_set::current(&context.corpus, writer)?;
    if set.is_empty() {
        return Err(Code::Conflict.error(
            "there are no golden questions, so drift cannot be measured; see `golden import` and `golden draft`",
        ));
    }
    search_for_unanswered(&context.corpus, &mut set)?;
    let measured = golden_set::ask_again(&context.corpus, &mut set.iter_mut().collect::<Vec<_>>())?;
    support::refresh(&context.corpus, &mut set.iter_mut().collect::<Vec<_>>())?;
    let mut run = Run { questions: set.len(), ..Run::default() };
    let mut blamed: BTreeMap<VersionId, BlamedVersion> = BTreeMap::new();
    for (at, (golden, measured)) in set.iter().zip(measured).enumerate() {
        (context.corpus.progress)("Comparing with the baseline", at as u64, set.len() as u64);
        match measured.and_then(|()| blame(context, golden)) {
            Err(error) => run.not_measured.push(remark(golden, error)),
            Ok(None) if is_read_the_old_way(&context.corpus, golden) => {
                let advice =
                    "its baseline was read in a way that is no longer used; `golden accept` takes today's answer";
                run.notices.push(remark(golden, advice));
            }
            Ok(None) => {
                let signal = signal(golden, golden.baseline.clone(), golden.answer.clone(), None, &[]);
                run.notices
                    .extend(signal.manner(0, context.policy).into_iter().map(|reason| remark(golden, reason.rule)));
            }
            Ok(Some(culprits)) => {
                run.drifted += 1;
                if culprits.is_empty() {
                    let is_lost = golden.answer.is_none() || support::is_lost(&context.corpus, golden)?;
                    let how = if is_lost { "is lost" } else { "has changed" };
                    run.unexplained.push(remark(golden, format!("the answer {how}, and leaving documents out does not bring it back; if that is right, `golden accept` it")));
                }
                for culprit in culprits {
                    let signals = &mut blamed
                        .entry(culprit.version.id.clone())
                        .or_insert(BlamedVersion { version: culprit.version, signals: Signals::default() })
                        .signals;
                    signals.answers.push(culprit.signal);
                    let new: Vec<_> =
                        culprit.claims.into_iter().filter(|claim| !signals.claims.contains(claim)).collect();
                    signals.claims.extend(new);
                }
            }
        }
    }
    (context.corpus.progress)("Comparing with the baseline", set.len() as u64, set.len() as u64);
    for one in blamed.values_mut() {
        add_sources(&context.corpus, context.policy, &mut one.signals.answers)?;
    }
    Ok(Measurement { run, blamed: blamed.into_values().collect(), golden: set })
}
