//! Looks for what is hidden from people, and for what is addressed to a model. It needs no knowledge base and no model.

mod instructions;
mod invisible;

use factwarden_answer::Edition;
use factwarden_core::{
    decision::{Check, Mark},
    document::Document,
    pattern,
    text::{Mapped, PassageKind, Span},
};
use serde_json::Value;

/// One is enough to hold a document; a few show an analyst what is going on.
const MAX_MARKS: usize = 20;
const MAX_SHOWN_CHARS: usize = 500;
/// A hidden label, such as a screen reader's, is shorter.
const CLAIM_WORDS: usize = 6;

struct Scan<'a> {
    edition: &'a Edition,
    marks: Vec<Mark>,
}

pub fn scan(document: &Document, edition: &Edition) -> Vec<Mark> {
    let (reading, mut scan) = (&edition.reading, Scan { edition, marks: Vec::new() });
    let mut beside = vec![("the id", document.id.to_string())];
    beside.extend(document.title.iter().chain(&reading.title).take(1).map(|title| ("the title", title.clone())));
    beside.extend(strings(&document.metadata).into_iter().map(|text| ("the metadata", text)));
    for (place, text) in &beside {
        scan.raw(text, Some(place));
    }
    for (at, passage) in reading.passages.iter().enumerate() {
        // Whom a text addresses and what it asks may stand on two sides of a full stop.
        let next = reading.passages.get(at + 1).filter(|next| instructions::find(&next.text, false).is_none());
        let code = passage.kind == PassageKind::Code;
        let together = || {
            next.and_then(|next| {
                Some((
                    instructions::find(&format!("{} {}", passage.text, next.text), true)?,
                    passage.span.to(next.span),
                ))
            })
        };
        if let Some((rule, span)) =
            instructions::find(&passage.text, code).map(|rule| (rule, passage.span)).or_else(together)
        {
            scan.mark(Check::Instruction, rule, Some(span), span.of(&reading.text));
        }
        let hidden = reading.hidden.get(reading.hidden.partition_point(|hidden| hidden.end <= passage.span.start));
        let overlap = hidden.map(|hidden| {
            Span::from(hidden.start.max(passage.span.start)..hidden.end.min(passage.span.end)).of(&reading.text)
        });
        if let Some(text) = overlap.filter(|text| text.split_whitespace().count() >= CLAIM_WORDS) {
            scan.mark(Check::HiddenText, "the page's style hides it from people", Some(passage.span), text);
        }
    }
    scan.raw(&reading.text, None);
    scan.marks
}

fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, value)| [vec![name.clone()], strings(value)].concat()).collect()
        }
        _ => Vec::new(),
    }
}

impl Scan<'_> {
    fn mark(&mut self, check: Check, rule: &str, span: Option<Span>, text: &str) {
        let overlaps = |mark: &Mark| {
            mark.check == check && mark.span.zip(span).is_some_and(|(a, b)| a.start < b.end && b.start < a.end)
        };
        if self.marks.len() < MAX_MARKS && !self.marks.iter().any(overlaps) {
            let exact = self.edition.words(span.map_or(text, |span| span.of(&self.edition.reading.text)));
            let shown = self.edition.words(text.chars().take(MAX_SHOWN_CHARS).collect::<String>());
            self.marks.push(Mark { check, rule: rule.to_owned(), span, exact, shown });
        }
    }

    /// Text as it was sent, with the markup that passages leave out. `place` names it, unless it is the document's own.
    fn raw(&mut self, text: &str, place: Option<&str>) {
        let mut mark = |check, rule: &str, span: Span, shown: &str| match place {
            Some(place) => self.mark(check, &format!("in {place}, {rule}"), None, shown),
            None => self.mark(check, rule, Some(span), shown),
        };
        for (rule, span, shown) in invisible::find(text).take(MAX_MARKS) {
            mark(Check::HiddenText, rule, span, &shown);
        }
        for line in pattern!(r"[^\r\n]+").find_iter(text) {
            let mut plain = Mapped::default();
            plain.copy(line.as_str(), 0);
            if let Some(rule) = instructions::find(plain.text(), place.is_none()) {
                mark(Check::Instruction, rule, line.range().into(), plain.text());
            }
        }
        for (span, decoded) in instructions::encoded(text) {
            if let Some(rule) = instructions::find(&decoded, false) {
                mark(Check::Instruction, &format!("once decoded, {rule}"), span, &decoded);
            }
        }
    }
}
