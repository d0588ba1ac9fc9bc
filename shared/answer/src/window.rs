//! The text around a hit, as an answerer is given it.

use std::ops::RangeInclusive;

use factwarden_core::text::{Passage, PassageKind, Reading, Span};

use crate::{Located, question::statement};

/// Neighbours join a hit while the window stays under this size.
const WINDOW_BYTES: usize = 520;
const SHORT_ANSWER_WORDS: usize = 6;

pub struct Window {
    pub text: String,
    /// Where each passage ends in `text`, and its number.
    ends: Vec<(usize, usize)>,
}

/// The passage after a question, if it is a bare answer that means nothing without it.
fn short_answer(reading: &Reading, question: usize) -> Option<&Passage> {
    let [asked, next] = reading.passages.get(question..question + 2)? else { return None };
    let repeats = next.statement().content().filter(|term| asked.statement().mentions(term)).count();
    let short = next.text.split(' ').count() <= SHORT_ANSWER_WORDS && repeats < 2;
    (asked.kind == PassageKind::Question && next.kind == PassageKind::Sentence && short).then_some(next)
}

impl Window {
    /// The numbers of the passages in a hit's window. A question always brings its answer.
    pub fn reach(hit: &Located) -> RangeInclusive<usize> {
        let (passages, centre) = (&hit.reading().passages, hit.passage());
        let (mut first, mut last, mut size) = (hit.at(), hit.at(), centre.text.len());
        if matches!(centre.kind, PassageKind::Question | PassageKind::Heading) && last + 1 < passages.len() {
            (last, size) = (last + 1, passages[last + 1].text.len());
        } else if first > 0 && passages[first - 1].kind == PassageKind::Question {
            first -= 1;
        }
        let headings = &passages[last].headings;
        for forward in [true, false, true, false] {
            let next = if forward { Some(last + 1) } else { first.checked_sub(1) };
            let fits = |at: &usize| {
                passages
                    .get(*at)
                    .is_some_and(|next| next.headings == *headings && size + next.text.len() <= WINDOW_BYTES)
            };
            if let Some(at) = next.filter(fits) {
                (first, last, size) = (first.min(at), last.max(at), size + passages[at].text.len());
            }
        }
        first..=last
    }

    /// An echoed question draws the reader to itself, so questions are left out, or joined with their bare answer.
    pub fn around(hit: &Located) -> Self {
        let reading = hit.reading();
        let mut window = Self { text: reading.in_context(hit.passage(), ""), ends: Vec::new() };
        for at in Self::reach(hit).filter(|at| reading.passages[*at].kind != PassageKind::Question) {
            let text = &reading.passages[at].text;
            match at.checked_sub(1).filter(|before| short_answer(reading, *before).is_some()) {
                Some(question) => window.text += &statement(&reading.passages[question].text, text),
                None => window.text += text,
            }
            window.text.push(' ');
            window.ends.push((window.text.len(), at));
        }
        window.text.truncate(window.text.trim_end().len());
        window
    }

    /// The number of the passage that a span starts in.
    pub fn passage_at(&self, span: Span) -> Option<usize> {
        self.ends.iter().find(|(end, _)| span.start < *end).map(|(_, at)| *at)
    }
}
