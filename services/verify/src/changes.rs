//! Lists the facts in which a version differs from the one that it replaces.

use factwarden_core::{
    Result,
    decision::{ChangeSignal, ClaimSignal, Quote, Stance},
    text::{LineIndex, ParsedDocument},
};
use factwarden_detect::{
    Sentence,
    changes::{self, Changed, Edit},
};
use factwarden_models::Models;
use factwarden_retrieval::{DetectorModels, DocumentVersion};

use crate::Subject;

/// A weaker contradiction does not show which old sentence a new one replaces.
const LIKELY: f64 = 0.5;

fn quoted<'a>(parsed: &'a ParsedDocument, quote: &Quote) -> Option<Sentence<'a>> {
    Sentence::new(parsed, parsed.passages.partition_point(|passage| passage.span.start < quote.span.start))
}

/// `claims` are the subject's judged claims. `has_lines` says whether its format has line numbers.
pub fn changes(
    models: &Models,
    subject: &Subject<'_>,
    claims: &[ClaimSignal],
    has_lines: bool,
) -> Result<Vec<ChangeSignal>> {
    let (Some(old), new) = (subject.previous, subject.document) else { return Ok(Vec::new()) };
    let contradictions = claims.iter().flat_map(|claim| {
        let against = claim.evidence.iter().filter(|piece| {
            piece.stance == Stance::Contradicts
                && piece.strength >= LIKELY
                && piece.quote.exact.version_id == old.version.id
        });
        against.map(|piece| Changed {
            before: quoted(&old.parsed, &piece.quote),
            after: quoted(&new.parsed, &claim.quote),
        })
    });
    let is_moved = |text: &str| subject.batch.is_some_and(|batch| batch.is_moved(text));
    let edit =
        Edit { old: &old.parsed, new: &new.parsed, contradictions: contradictions.collect(), is_moved: &is_moved };
    let (old_lines, new_lines) = (LineIndex::new(&old.parsed.text), LineIndex::new(&new.parsed.text));
    let signal = |change: Changed<'_>| {
        let excerpt = |document: &DocumentVersion, sentence: Sentence<'_>| match change.is_relinked() {
            true => document.excerpt(format!("{} <{}>", sentence.text(), sentence.passage().links.join("> <"))),
            false => document.excerpt(sentence.text()),
        };
        let in_new = change.after.map(|after| (new, &new_lines, after.passage().span));
        let (document, lines, span) =
            in_new.or(change.before.map(|before| (old, &old_lines, before.passage().span)))?;
        Some(ChangeSignal {
            before: change.before.map(|before| excerpt(old, before)),
            after: change.after.map(|after| excerpt(new, after)),
            line: has_lines.then(|| lines.line(span.start)),
            place: document.place(span),
        })
    };
    Ok(changes::find(&edit, &DetectorModels(models), &DetectorModels(models))?.into_iter().filter_map(signal).collect())
}
