//! Turns the judge's scores for each token (its marks) into the words that conflict.

use factwarden_core::text::{Role, Span, Statement};

use crate::{Difference, Input, Judgment, Sentence, diff::clash, sentence::Part};

/// Returns the conflicting words, and the evidence sentence that holds them, which may be the candidate's context.
pub fn marked<'a>(claim: &Input<'a>, evidence: &Input<'a>, judgment: &Judgment) -> Option<(Sentence<'a>, Difference)> {
    let found = best_run(claim.sentence, &judgment.claim_marks)?;
    let run = |part| best_run(part, &judgment.evidence_marks);
    // Some token always scores highest, so the context is quoted only if the judge finds a conflict and marks it there.
    let in_context = evidence.context.and_then(run).filter(|it| it.logit > 0.0 && judgment.conflict > judgment.support);
    let runs = in_context.into_iter().chain(run(evidence.sentence));
    let expected = runs.max_by(|a, b| a.logit.total_cmp(&b.logit))?;
    let whole = || Difference { found: found.words.to_owned(), expected: expected.words.to_owned() };
    Some((expected.sentence, values_alone(found.words, expected.words).unwrap_or_else(whole)))
}

/// If each side is one value among function words, such as "in 1932", and the values clash, returns just the values.
fn values_alone(found: &str, expected: &str) -> Option<Difference> {
    let only_term = |words: &str| {
        let mut terms = Statement::of(words).terms.into_iter().filter(|term| term.role != Role::Function);
        terms.next().filter(|_| terms.next().is_none())
    };
    let (ours, theirs) = only_term(found).zip(only_term(expected)).filter(|(ours, theirs)| clash(ours, theirs))?;
    Some(Difference { found: ours.span.of(found).to_owned(), expected: theirs.span.of(expected).to_owned() })
}

/// Finds a value of the claim that the evidence lacks, and a value of the evidence that clashes with it.
pub fn clashing_values(claim: Sentence<'_>, evidence: Sentence<'_>) -> Option<Difference> {
    let (ours, theirs) = (claim.statement(), evidence.statement());
    ours.terms.iter().filter(|term| !theirs.mentions(term)).find_map(|found| {
        let expected = theirs.terms.iter().find(|term| clash(found, term) && !ours.mentions(term))?;
        Some(Difference {
            found: found.span.of(claim.text()).to_owned(),
            expected: expected.span.of(evidence.text()).to_owned(),
        })
    })
}

struct Run<'a> {
    sentence: Sentence<'a>,
    words: &'a str,
    logit: f32,
}

/// Returns the highest-scoring token of a part and the marked tokens next to it, widened to whole words and values.
fn best_run<'a>(part: Part<'a>, marks: &[(Span, f32)]) -> Option<Run<'a>> {
    // A token may start with the space before its word, so its end decides which part it belongs to.
    let inside = |(token, _): &&(Span, f32)| part.in_input.start < token.end && token.end <= part.in_input.end;
    let (tokens, logits): (Vec<Span>, Vec<f32>) = marks.iter().filter(inside).copied().unzip();
    let best = (0..tokens.len()).max_by(|a, b| logits[*a].total_cmp(&logits[*b]))?;
    let is_marked = |at: &usize| logits[*at] > 0.0;
    let first = (0..best).rev().take_while(is_marked).last().unwrap_or(best);
    let last = (best + 1..tokens.len()).take_while(is_marked).last().unwrap_or(best);
    let in_passage = |offset: usize| offset.saturating_sub(part.in_input.start) + part.offset;
    let (start, end) = (in_passage(tokens[first].start), in_passage(tokens[last].end));
    let terms = &part.of.statement().terms;
    let covered =
        terms.partition_point(|term| term.span.end <= start)..terms.partition_point(|term| term.span.start < end);
    let words = part.of.statement().span(&covered).of(part.of.text());
    (!words.is_empty()).then_some(Run { sentence: part.of, words, logit: logits[best] })
}
