//! The text around a hit, as an answerer is given it.

use std::ops::RangeInclusive;

use factwarden_core::text::{ParsedDocument, Passage, PassageKind, Span};

use crate::{Hit, question::statement, row};

/// Neighbouring passages are added to a window as long as it stays within this size.
const WINDOW_BYTES: usize = 520;
const SHORT_ANSWER_WORDS: usize = 6;

pub struct Window {
    pub text: String,
    /// For each passage, the offset at which it ends in `text`, and its position in the document.
    ends: Vec<(usize, usize)>,
}

/// The passage after a question, if it is a bare answer that means nothing without it.
fn short_answer(parsed: &ParsedDocument, question: usize) -> Option<&Passage> {
    let [asked, next] = parsed.passages.get(question..question + 2)? else { return None };
    let repeats = next.statement().content().filter(|term| asked.statement().mentions(term)).count();
    let short = next.text.split(' ').count() <= SHORT_ANSWER_WORDS && repeats < 2;
    (asked.kind == PassageKind::Question && next.kind == PassageKind::Sentence && short).then_some(next)
}

/// Returns the positions of the list that a passage introduces or belongs to, including the
/// lead-in, if the whole list fits in a window.
fn whole_list(passages: &[Passage], at: usize) -> Option<RangeInclusive<usize>> {
    let leads_in = passages.get(at + 1).is_some_and(|next| next.lead_in == Some(at));
    let lead_in = if leads_in { at } else { passages[at].lead_in? };
    let mut size = passages[lead_in].text.len();
    let mut last = lead_in;
    for item in passages[lead_in + 1..].iter().take_while(|item| item.lead_in >= Some(lead_in)) {
        (last, size) = (last + 1, size + item.text.len());
        if size > WINDOW_BYTES {
            return None;
        }
    }
    Some(lead_in..=last).filter(|list| list.contains(&at))
}

impl Hit {
    /// Returns the text that the built-in reader is given for this hit.
    pub fn window(&self) -> String {
        Window::around(self).text
    }

    /// Returns the positions of the passages in this hit's window.
    pub fn reach(&self) -> RangeInclusive<usize> {
        Window::reach(self)
    }

    /// Returns the passages in this hit's window, each with the hit's score.
    pub fn sentences(&self) -> impl Iterator<Item = Self> {
        self.reach().filter_map(|at| Self::new(&self.document, at, self.score))
    }

    /// Whether a passage lies in this hit's window.
    pub fn shows(&self, passage: &Self) -> bool {
        self.version().id == passage.version().id && self.reach().contains(&passage.at())
    }

    /// Returns the window's passages in the document's own words, without the rewriting done for the reader.
    pub fn as_written(&self) -> String {
        self.parsed().passages[self.reach()].iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>().join(" ")
    }
}

impl Window {
    /// Returns the positions of the passages in a hit's window, which keeps a question with its answer and an item with
    /// its list. A table row stands alone, because the rows beside it give similar facts about other things.
    pub fn reach(hit: &Hit) -> RangeInclusive<usize> {
        let (passages, centre) = (&hit.parsed().passages, hit.passage());
        if centre.kind == PassageKind::Row {
            return hit.at()..=hit.at();
        }
        let opens =
            matches!(centre.kind, PassageKind::Question | PassageKind::Heading) && hit.at() + 1 < passages.len();
        if let Some(list) = whole_list(passages, hit.at() + usize::from(opens)) {
            return hit.at().min(*list.start())..=*list.end();
        }
        let (mut first, mut last, mut size) = (hit.at(), hit.at(), centre.text.len());
        if opens {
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
                    .filter(|next| next.kind != PassageKind::Row)
                    .is_some_and(|next| next.headings == *headings && size + next.text.len() <= WINDOW_BYTES)
            };
            if let Some(at) = next.filter(fits) {
                (first, last, size) = (first.min(at), last.max(at), size + passages[at].text.len());
            }
        }
        first..=last
    }

    /// Builds the text that the reader is given. A question in the text would attract the reader's answer, so questions
    /// are left out, or merged with their short answer into one statement.
    pub fn around(hit: &Hit) -> Self {
        let parsed = hit.parsed();
        let mut window = Self { text: parsed.in_context(hit.passage(), ""), ends: Vec::new() };
        for at in Self::reach(hit).filter(|at| parsed.passages[*at].kind != PassageKind::Question) {
            let passage = &parsed.passages[at];
            let prose = (passage.kind == PassageKind::Row).then(|| row::in_prose(&passage.text)).flatten();
            let text = prose.as_ref().unwrap_or(&passage.text);
            match at.checked_sub(1).filter(|before| short_answer(parsed, *before).is_some()) {
                Some(question) => window.text += &statement(&parsed.passages[question].text, text),
                None => window.text += text,
            }
            let has_sibling = |next: &Passage| next.lead_in.is_some() && next.lead_in == passage.lead_in;
            if text.ends_with(char::is_alphanumeric) && parsed.passages.get(at + 1).is_some_and(has_sibling) {
                window.text.push(',');
            }
            window.text.push(' ');
            window.ends.push((window.text.len(), at));
        }
        window.text.truncate(window.text.trim_end().len());
        window
    }

    /// Returns the position of the passage in which a span of the window's text starts.
    pub fn passage_at(&self, span: Span) -> Option<usize> {
        self.ends.iter().find(|(end, _)| span.start < *end).map(|(_, at)| *at)
    }
}
