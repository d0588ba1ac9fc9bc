//! From the judge's marks on tokens to the words that conflict.

use factwarden_core::text::{Role, Span, Statement};

use crate::{Difference, Input, Judgment, Sentence, diff::clash, sentence::Part};

/// The conflicting words, and the sentence that has the evidence's: that may be the evidence's context.
pub fn marked<'a>(claim: &Input<'a>, evidence: &Input<'a>, judgment: &Judgment) -> Option<(Sentence<'a>, Difference)> {
    let found = best_run(claim.sentence, &judgment.claim_marks)?;
    let run = |part| best_run(part, &judgment.evidence_marks);
    // Some token is always the likeliest, so the context is quoted only for words that are marked in a conflict.
    let in_context = evidence.context.and_then(run).filter(|it| it.logit > 0.0 && judgment.conflict > judgment.support);
    let runs = in_context.into_iter().chain(run(evidence.sentence));
    let expected = runs.max_by(|a, b| a.logit.total_cmp(&b.logit))?;
    let whole = || Difference { found: found.words.to_owned(), expected: expected.words.to_owned() };
    Some((expected.sentence, values_alone(found.words, expected.words).unwrap_or_else(whole)))
}

/// Where each side is a value with small words around it, as "in 1932" is, and the values clash, only those are shown.
fn values_alone(found: &str, expected: &str) -> Option<Difference> {
    let only_term = |words: &str| {
        let mut terms = Statement::of(words).terms.into_iter().filter(|term| term.role != Role::Function);
        terms.next().filter(|_| terms.next().is_none())
    };
    let (ours, theirs) = only_term(found).zip(only_term(expected)).filter(|(ours, theirs)| clash(ours, theirs))?;
    Some(Difference { found: ours.span.of(found).to_owned(), expected: theirs.span.of(expected).to_owned() })
}

/// A value of the claim that the evidence lacks, and the evidence's value of that kind.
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

/// The likeliest token of a part, with the marked tokens next to it, widened to whole words and values.
fn best_run<'a>(part: Part<'a>, marks: &[(Span, f32)]) -> Option<Run<'a>> {
    // A token may start with the space before its word, so it is placed by its end.
    let inside = |(token, _): &&(Span, f32)| part.in_input.start < token.end && token.end <= part.in_input.end;
    let tokens: Vec<&(Span, f32)> = marks.iter().filter(inside).collect();
    let best = (0..tokens.len()).max_by(|a, b| tokens[*a].1.total_cmp(&tokens[*b].1))?;
    let is_marked = |at: &usize| tokens[*at].1 > 0.0;
    let first = (0..best).rev().take_while(is_marked).last().unwrap_or(best);
    let last = (best + 1..tokens.len()).take_while(is_marked).last().unwrap_or(best);
    let in_passage = |offset: usize| offset.saturating_sub(part.in_input.start) + part.offset;
    let (start, end) = (in_passage(tokens[first].0.start), in_passage(tokens[last].0.end));
    let terms = &part.of.statement().terms;
    let covered =
        terms.partition_point(|term| term.span.end <= start)..terms.partition_point(|term| term.span.start < end);
    let words = part.of.statement().span(&covered).of(part.of.text());
    (!words.is_empty()).then_some(Run { sentence: part.of, words, logit: tokens[best].1 })
}
