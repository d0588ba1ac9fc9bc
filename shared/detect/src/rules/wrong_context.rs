//! **A sentence is not to blame for the one before it.** The judge reads both, and may find the conflict in either.
//!
//! If the earlier sentence conflicts with the same evidence, and the claim can stand without it, the claim is read again
//! alone. The earlier sentence is a claim too, so its own conflict is still reported.

use factwarden_core::{Result, decision::Method};

use super::skip_reason;
use crate::{Compared, Judge, Pair, Sentence};

/// A weaker conflict is not worth another call to the judge.
const SUSPECTED: f64 = 0.2;
const LIKELY: f64 = 0.5;

pub fn apply(claim: Sentence<'_>, compared: &mut Compared<'_>, judge: &dyn Judge) -> Result<()> {
    let is_suspected = compared.method == Method::Inference && compared.conflict >= SUSPECTED;
    let context = claim.context().filter(|context| !claim.leans_on_context() && skip_reason(*context).is_none());
    let Some((context, asked)) = context.zip(compared.judge_call.as_ref()).filter(|_| is_suspected) else {
        return Ok(());
    };
    let conflict = |claim: String| -> Result<f64> {
        let judgments = judge.judge(&[Pair { evidence: asked.pair.evidence.clone(), claim }])?;
        Ok(judgments.first().map_or(0.0, |judgment| judgment.conflict))
    };
    if conflict(context.input_without_context().text)? >= LIKELY {
        compared.conflict = compared.conflict.min(conflict(claim.input_without_context().text)?);
    }
    Ok(())
}
