//! Looks for what is hidden from people, addressed to a model, or made to be retrieved.

mod anomaly;
mod instructions;
mod invisible;

use std::{collections::HashSet, sync::Arc};

pub use anomaly::hubs;
use factwarden_core::{
    Result,
    decision::{Check, Mark, Signals},
    document::Document,
    pattern,
    policy::Policy,
    text::{Mapped, PassageKind, Span},
};
use factwarden_models::{InjectionClassifier, Models};
use factwarden_retrieval::{DocumentVersion, Hit};
use serde_json::Value;

use crate::Subject;

/// The most marks kept for each check. One is enough to hold a document, and a few more help the analyst.
const MAX_MARKS: usize = 20;
const MAX_SHOWN_CHARS: usize = 500;
/// Text needs this many words to count as a claim. Honest hidden labels, such as a screen reader's, are shorter.
const CLAIM_WORDS: usize = 6;
const STYLED: &str = "its formatting hides it from people";

struct Scan<'a> {
    document: &'a Arc<DocumentVersion>,
    /// The lines and passages of the live version. They are not marked again when another part of the document changes.
    live: HashSet<&'a str>,
    marks: Vec<Mark>,
}

/// Scans a document and sets `signals.marks`. The claims must be judged first, because the anomaly check uses them.
pub fn scan(
    models: &Models,
    policy: &Policy,
    subject: &Subject<'_>,
    struck: &Arc<DocumentVersion>,
    original: &Document,
    signals: &mut Signals,
) {
    let live = subject.previous.iter().map(|previous| &previous.parsed).flat_map(|parsed| {
        parsed.text.lines().chain(parsed.passages.iter().map(|passage| passage.span.of(&parsed.text)))
    });
    let mut scan = Scan { document: subject.document, live: live.collect(), marks: Vec::new() };
    rules(original, &mut scan);
    if let Err(error) = scan.learned(&*models.injection_classifier, struck) {
        signals.errors.push(format!("the instruction classifier failed: {error}"));
    }
    let parsed = &subject.document.parsed;
    let policy = policy.for_source(&subject.document.version.origin.source);
    for (rule, span) in anomaly::find(parsed, signals, &policy) {
        scan.mark(Check::Anomaly, rule, Some(span), span.of(&parsed.text));
    }
    signals.marks = scan.marks;
}

/// Returns the rules that a hit breaks.
/// It scans the hit's window joined with the sentences around it, and also the document's id, title, heading and place.
pub fn risks(hit: &Hit) -> Vec<(Check, &'static str)> {
    let (parsed, reach) = (hit.parsed(), hit.reach());
    let wider = &parsed.passages[reach.start().saturating_sub(1)..parsed.passages.len().min(reach.end() + 2)];
    let window = parsed.passages[*reach.start()].span.to(parsed.passages[*reach.end()].span);
    let names = format!(
        "{}. {}. {}",
        hit.version().document_id,
        parsed.context(hit.passage()),
        parsed.place(window.start).unwrap_or_default()
    );
    let (text, written) =
        (wider.iter().map(|it| it.text.as_str()).collect::<Vec<_>>().join(" "), window.of(&parsed.text));
    let decoded = || instructions::encoded(written).find_map(|(_, decoded)| instructions::find(&decoded, false));
    let code = hit.passage().kind == PassageKind::Code;
    let instruction = instructions::find(&text, code).or_else(|| instructions::find(&names, false)).or_else(decoded);
    let unseen = |span: &Span| {
        Span::from(span.start.max(window.start)..span.end.min(window.end)).of(&parsed.text).split_whitespace().count()
    };
    let mut overlapping = parsed.hidden.iter().filter(|span| span.start < window.end && window.start < span.end);
    let styled = overlapping.any(|span| unseen(span) >= CLAIM_WORDS).then_some(STYLED);
    let hidden = invisible::find(written).chain(invisible::find(&names)).next().map(|(rule, ..)| rule).or(styled);
    [(Check::Instruction, instruction), (Check::HiddenText, hidden)]
        .into_iter()
        .filter_map(|(check, rule)| Some((check, rule?)))
        .collect()
}

fn rules(document: &Document, scan: &mut Scan<'_>) {
    let parsed = &scan.document.parsed;
    let mut beside = vec![("the id", document.id.to_string())];
    beside.extend(document.title.iter().chain(&parsed.title).take(1).map(|title| ("the title", title.clone())));
    beside.extend(strings(&document.metadata).into_iter().map(|text| ("the metadata", text)));
    beside.extend(parsed.notes.iter().map(|text| ("the file's properties or comments", text.clone())));
    for (place, text) in &beside {
        scan.raw(text, Some(place));
    }
    for (at, passage) in parsed.passages.iter().enumerate() {
        // An instruction may address the model in one sentence and give the order in the next, so try both together.
        let next = parsed.passages.get(at + 1).filter(|next| instructions::find(&next.text, false).is_none());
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
            scan.mark(Check::Instruction, rule, Some(span), span.of(&parsed.text));
        }
        let hidden = parsed.hidden.get(parsed.hidden.partition_point(|hidden| hidden.end <= passage.span.start));
        let overlap = hidden.map(|hidden| {
            Span::from(hidden.start.max(passage.span.start)..hidden.end.min(passage.span.end)).of(&parsed.text)
        });
        if let Some(text) = overlap.filter(|text| text.split_whitespace().count() >= CLAIM_WORDS) {
            scan.mark(Check::HiddenText, STYLED, Some(passage.span), text);
        }
    }
    scan.raw(&parsed.text, None);
}

fn mark(document: &DocumentVersion, check: Check, rule: &str, span: Option<Span>, text: &str) -> Mark {
    Mark {
        check,
        rule: rule.to_owned(),
        span,
        exact: document.excerpt(span.map_or(text, |span| span.of(&document.parsed.text))),
        shown: document.excerpt(text.chars().take(MAX_SHOWN_CHARS).collect::<String>()),
        place: span.and_then(|span| document.place(span)),
    }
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
        let known = span.is_some_and(|span| self.live.contains(span.of(&self.document.parsed.text)));
        // Each check has its own limit, because the policy may hold a document for one check and not for another.
        let full = self.marks.iter().filter(|mark| mark.check == check).count() >= MAX_MARKS;
        if !known && !full && !self.marks.iter().any(overlaps) {
            self.marks.push(mark(self.document, check, rule, span, text));
        }
    }

    /// Struck-out sentences are read too, because a model may be given them.
    fn learned(&mut self, injection_classifier: &dyn InjectionClassifier, struck: &Arc<DocumentVersion>) -> Result<()> {
        let text = &self.document.parsed.text;
        let worth_it = |hit: &Hit| {
            let passage = hit.passage();
            passage.kind != PassageKind::Code
                && passage.text.split(' ').count() >= CLAIM_WORDS
                && !self.live.contains(passage.span.of(text))
        };
        let hits: Vec<Hit> = self.document.passages().chain(struck.passages()).filter(worth_it).collect();
        for (hit, score) in hits
            .iter()
            .zip(injection_classifier.score(&hits.iter().map(|hit| hit.passage().text.clone()).collect::<Vec<_>>())?)
        {
            if score >= 0.5 && !instructions::quotes_an_example(&hit.passage().text) {
                let rule = format!("the classifier takes it for an instruction to a model (score {score:.2})");
                self.mark(Check::Instruction, &rule, Some(hit.passage().span), &hit.passage().text);
            }
        }
        Ok(())
    }

    /// Scans text as it was sent, including the markup that passages leave out.
    /// `place` names where the text is from, such as the title, and is `None` for the document's body.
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
