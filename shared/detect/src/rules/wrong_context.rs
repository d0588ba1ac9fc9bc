//! **A sentence gets neither blame nor credit for the one before it.** The judge reads both, and may find a conflict or
//! support in either.
//!
//! If the earlier sentence takes the same stance to the same evidence, and the claim can stand without it, the claim is
//! read again alone. The earlier sentence is a claim too, so its own stance is still reported.

use factwarden_core::{Result, decision::Method, text::Statement};

use super::skip_reason;
use crate::{Compared, Judge, Judgment, Pair, Sentence};

/// A weaker conflict is not worth another call to the judge.
const SUSPECTED: f64 = 0.2;
const LIKELY: f64 = 0.5;

pub fn apply(claim: Sentence<'_>, compared: &mut Compared<'_>, judge: &dyn Judge) -> Result<()> {
    let context = claim.context().filter(|context| skip_reason(*context).is_none());
    let asked = compared.judge_call.as_ref().filter(|_| compared.method == Method::Inference);
    let Some((context, asked)) = context.zip(asked) else { return Ok(()) };
    let alone = |sentence: Sentence<'_>| -> Result<Judgment> {
        let pair = Pair { evidence: asked.pair.evidence.clone(), claim: sentence.input_without_context().text };
        Ok(judge.judge(&[pair])?.pop().unwrap_or_default())
    };
    if compared.conflict >= SUSPECTED && !claim.leans_on_context() && alone(context)?.conflict >= LIKELY {
        compared.conflict = compared.conflict.min(alone(claim)?.conflict);
    }
    if compared.support >= LIKELY && shares_only_context(claim, context, &asked.pair.evidence) {
        compared.support = compared.support.min(alone(claim)?.support);
    }
    Ok(())
}

/// Whether the evidence has most of the earlier sentence's words, and under half of the claim's. An answer or an item
/// of a list is left out, because it says nothing without its question or lead-in.
fn shares_only_context(claim: Sentence<'_>, context: Sentence<'_>, evidence: &str) -> bool {
    let evidence = Statement::of(evidence);
    let is_mostly_known = |sentence: Sentence<'_>| {
        let terms = || sentence.statement().content();
        2 * terms().filter(|term| evidence.mentions(term)).count() >= terms().count()
    };
    !context.is_question() && claim.passage().lead_in.is_none() && is_mostly_known(context) && !is_mostly_known(claim)
}
