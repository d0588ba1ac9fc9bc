//! Cuts a document's text into the pieces that a page shows: with its findings marked, or as a difference from another.

use std::{sync::Arc, time::Duration};

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    document::Version,
    ids::VersionId,
    text::{ParsedDocument, Span},
};
use similar::{ChangeTag, TextDiff};

use crate::page;

/// In a difference, this many characters of unchanged text are shown on each side of a change.
const CONTEXT_CHARS: usize = 160;
/// A longer run of text is folded wherever it stands, except on its version's own page.
const MAX_RUN_CHARS: usize = 100_000;
/// A difference that takes longer than this is still correct, but coarser.
const DIFF_TIME: Duration = Duration::from_millis(200);

pub struct Piece {
    /// The HTML element around it.
    pub element: &'static str,
    pub text: String,
    /// The number of characters that are left out after it. The page links to the whole text there.
    pub left_out: usize,
}

fn piece(element: &'static str, text: &str) -> Piece {
    Piece { element, text: text.to_owned(), left_out: 0 }
}

/// Returns the link to a version's whole text, with a span of it marked.
pub fn link(version: &VersionId, span: Option<Span>) -> String {
    match span.map(|span| [span.start, span.end].map(|at| at.to_string())) {
        Some([start, end]) => {
            page::link("version", &[("id", version.as_str()), ("start", &start), ("end", &end)]) + "#marked"
        }
        None => page::link("version", &[("id", version.as_str())]),
    }
}

/// Returns the text that findings point into, unless it is erased or withheld from the caller.
pub fn read(context: &RequestContext<'_>, version: &Version) -> Result<Option<Arc<ParsedDocument>>> {
    let is_readable = !version.erased && context.corpus.may_read(version)?;
    is_readable.then(|| Ok(context.corpus.document(version.clone())?.parsed.clone())).transpose()
}

/// Returns a version's title and text as they were sent, with any markup, unless they are erased or withheld.
pub fn as_sent(context: &RequestContext<'_>, version: &Version) -> Result<Option<String>> {
    let (stored, may_read) =
        (context.corpus.ledger.content(&context.corpus.tenant, version)?, context.corpus.may_read(version)?);
    let Some(document) = stored.filter(|_| may_read) else { return Ok(None) };
    let text = match document.format.is_text() {
        true => factwarden_formats::decode(&document.content)?.into_owned(),
        false => context.corpus.document(version.clone())?.parsed.text.clone(),
    };
    Ok(Some(document.title.map_or_else(String::new, |title| title + "\n\n") + &text))
}

/// Finds a quote. Its recorded span may be off if a later release reads the file differently.
pub fn locate(text: &str, span: Span, quote: &str) -> Option<Span> {
    let found = || text.find(quote).map(|start| Span::from(start..start + quote.len()));
    if span.of(text) == quote { Some(span) } else { found() }
}

/// Returns the whole text, with the spans marked. Spans that overlap are joined.
pub fn marked(text: &str, mut spans: Vec<Span>) -> Vec<Piece> {
    spans.retain(|span| !span.of(text).is_empty());
    spans.sort_by_key(|span| span.start);
    let (mut pieces, mut done) = (Vec::new(), 0);
    for span in spans {
        let (start, end) = (span.start.max(done), span.end.max(done));
        pieces.push(piece("span", Span::from(done..start).of(text)));
        pieces.push(piece("mark", Span::from(start..end).of(text)));
        done = end;
    }
    pieces.push(piece("span", Span::from(done..text.len()).of(text)));
    pieces.retain(|piece| !piece.text.is_empty());
    pieces
}

/// Returns a quote, marked, with up to `chars` characters of its text on each side.
pub fn around(text: &str, span: Span, quote: &str, chars: usize) -> Vec<Piece> {
    let Some(span) = locate(text, span, quote) else { return Vec::new() };
    let (before, after) = (Span::from(0..span.start).of(text), Span::from(span.end..text.len()).of(text));
    let start = before.char_indices().rev().take(chars).last().map_or(span.start, |(at, _)| at);
    let following: String = after.chars().take(chars).collect();
    let opening = if start > 0 { "…" } else { "" }.to_owned() + Span::from(start..span.start).of(text);
    let closing = if following.len() < after.len() { following + "…" } else { following };
    vec![piece("span", &opening), piece("mark", span.of(text)), piece("span", &closing)]
}

/// Keeps `each_end` characters at both ends of a long piece.
fn folded(whole: Piece, each_end: usize) -> Vec<Piece> {
    let Some(left_out) = whole.text.chars().count().checked_sub(2 * each_end).filter(|rest| *rest > each_end) else {
        return vec![whole];
    };
    let (start, end) = (whole.text.chars().take(each_end), whole.text.chars().skip(each_end + left_out));
    let element = whole.element;
    vec![Piece { element, text: start.collect(), left_out }, Piece { element, text: end.collect(), left_out: 0 }]
}

/// Folds the runs that are too long for a page that also shows other things.
pub fn within_limit(pieces: Vec<Piece>) -> Vec<Piece> {
    pieces.into_iter().flat_map(|piece| folded(piece, MAX_RUN_CHARS / 2)).collect()
}

/// Returns what changes from one text to the other, with a little of the unchanged text around each change.
pub fn difference(old: &str, new: &str) -> Vec<Piece> {
    if old.is_empty() {
        return within_limit(vec![piece("span", new)]);
    }
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_words(old, new);
    let changes: Vec<_> = diff.iter_all_changes().collect();
    let pieces = |run: &[similar::Change<&str>]| {
        let text: String = run.iter().map(|change| change.value()).collect();
        match run[0].tag() {
            ChangeTag::Equal => folded(piece("span", &text), CONTEXT_CHARS),
            ChangeTag::Delete => vec![piece("del", &text)],
            ChangeTag::Insert => vec![piece("ins", &text)],
        }
    };
    within_limit(changes.chunk_by(|a, b| a.tag() == b.tag()).flat_map(pieces).collect())
}

#[cfg(test)]
mod tests {
    use super::{Span, difference, marked};

    #[test]
    fn marks_lose_no_text_wherever_they_fall() {
        let text = "Päivä 1 — ok";
        let spans = || (0..16).flat_map(|start| (0..16).map(move |end| Span::from(start..end)));
        for (first, second) in spans().flat_map(|first| spans().map(move |second| (first, second))) {
            let shown: String = marked(text, vec![first, second]).into_iter().map(|piece| piece.text).collect();
            assert_eq!(shown, text, "{first:?} {second:?}");
        }
    }

    #[test]
    fn a_difference_folds_only_what_is_unchanged() {
        let (same, added) = ("Old words stay. ".repeat(100), "New words come. ".repeat(100));
        let pieces = difference(&same, &format!("{same}{added}"));
        let inserted: String = pieces.iter().filter(|it| it.element == "ins").map(|it| it.text.as_str()).collect();
        assert_eq!((inserted.trim(), pieces[0].left_out > 0), (added.trim(), true));
    }
}
