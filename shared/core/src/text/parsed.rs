//! A document cut into passages: sentences, table rows, headings and pieces of code.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{Alias, Mapped, Span, Statement, Struck, alias, lexicon, rows, struck::StruckWords};
use crate::pattern;

/// Longer sentences are cut, so that every word of a document is seen by the models.
const MAX_PASSAGE_BYTES: usize = 700;
/// Titles and headings are cut to this length, because they are attached to each passage as context.
const MAX_CONTEXT_CHARS: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum BlockKind {
    Prose,
    /// An item of a list, at a depth of 1 or more.
    Item(u8),
    Heading(u8),
    Row,
    Code,
}

impl BlockKind {
    /// Returns the kind for running text that is nested in `depth` lists.
    pub fn prose(depth: usize) -> Self {
        if depth == 0 { Self::Prose } else { Self::Item(u8::try_from(depth).unwrap_or(u8::MAX)) }
    }

    fn depth(self) -> u8 {
        if let Self::Item(depth) = self { depth } else { 0 }
    }
}

/// A paragraph, list item, heading, row or piece of code, as a format's parser produces it.
#[derive(Debug)]
pub struct Block {
    pub kind: BlockKind,
    pub text: Mapped,
    /// Link targets that the text does not show, each with the offset in `text` where its link starts.
    pub links: Vec<(usize, String)>,
    struck: Vec<StruckWords>,
}

impl Block {
    pub fn new(kind: BlockKind) -> Self {
        Self { kind, text: Mapped::default(), links: Vec::new(), struck: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.text.text().is_empty() && self.struck.is_empty()
    }

    /// Notes text that is struck out at this point of the block, and stands at `span` in the source.
    pub fn strike(&mut self, text: &str, span: Span) {
        let at = self.text.text().len();
        match self.struck.last_mut().filter(|last| last.at == at) {
            Some(last) => (last.text, last.span) = (std::mem::take(&mut last.text) + text, last.span.to(span)),
            None if text.trim().is_empty() => {}
            None => self.struck.push(StruckWords { at, text: text.to_owned(), span }),
        }
    }

    /// Changes every source span, as [`Mapped::remap`] does.
    pub fn remap(&mut self, moved: impl Fn(Span) -> Span) {
        self.struck.iter_mut().for_each(|words| words.span = moved(words.span));
        self.text.remap(moved);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PassageKind {
    Sentence,
    Question,
    Row,
    Heading,
    Code,
}

#[derive(Debug)]
pub struct Passage {
    pub kind: PassageKind,
    /// The text as a person reads it, without markup.
    pub text: String,
    /// The passage's byte range in [`ParsedDocument::text`].
    pub span: Span,
    /// The headings above it, outermost first.
    pub headings: Arc<[String]>,
    /// Passages of one paragraph share this number.
    pub block: usize,
    /// For a list item, the index of the passage that introduces it: the outer item, or a sentence ending in a colon.
    pub lead_in: Option<usize>,
    pub links: Vec<String>,
    statement: OnceLock<Statement>,
}

impl Passage {
    pub fn statement(&self) -> &Statement {
        self.statement.get_or_init(|| Statement::of(&self.text))
    }

    /// Whether the passage is a sentence or a row. Questions, headings and code do not assert anything.
    pub fn asserts(&self) -> bool {
        matches!(self.kind, PassageKind::Sentence | PassageKind::Row)
    }
}

#[derive(Debug)]
pub struct ParsedDocument {
    /// The text that spans point into: text or Markdown as it was sent, or else the text taken from the document.
    pub text: String,
    pub title: Option<String>,
    pub passages: Vec<Passage>,
    /// The spans that a person who opens the document does not see, in order.
    pub hidden: Vec<Span>,
    /// Where each page, row or attachment starts, in order.
    pub places: Vec<(usize, String)>,
    /// The file's properties, comments and headers. They are not claims, but they may still reach a model.
    pub notes: Vec<String>,
    /// The parts of the file from which no text could be extracted.
    pub unread: Vec<String>,
    pub struck: Vec<Struck>,
    pub aliases: OnceLock<Vec<Alias>>,
    pub key_lengths: OnceLock<Vec<usize>>,
}

impl ParsedDocument {
    pub fn new(text: String, title: Option<&str>, blocks: impl IntoIterator<Item = Block>) -> Self {
        let mut title = title.map(shorten).filter(|title| !title.is_empty());
        let mut outline: Vec<(u8, String)> = Vec::new();
        let mut headings: Arc<[String]> = Arc::new([]);
        let (mut passages, mut struck) = (Vec::<Passage>::new(), Vec::new());
        // This holds the depth and index of the last passage at each list level that is still open.
        let mut outer: Vec<(u8, usize)> = Vec::new();
        for (number, block) in blocks.into_iter().enumerate() {
            let (plain, first) = (block.text.text(), passages.len());
            outer.retain(|(depth, _)| *depth < block.kind.depth());
            let leads_in = |(depth, at): &&(u8, usize)| *depth > 0 || passages[*at].text.ends_with(':');
            let lead_in = outer.last().filter(leads_in).map(|(_, at)| *at);
            let sentences = cut(&block);
            struck.extend(block.struck.iter().map(|words| words.in_sentence(plain, &sentences)));
            for span in sentences {
                let text = span.of(plain);
                let first_link = block.links.partition_point(|(start, _)| *start < span.start);
                let links = block.links.iter().skip(first_link).take_while(|(start, _)| *start < span.end);
                passages.push(Passage {
                    kind: kind_of(block.kind, text),
                    text: text.to_owned(),
                    span: block.text.origin(span),
                    headings: headings.clone(),
                    block: number,
                    lead_in,
                    links: links.map(|(_, target)| target.clone()).collect(),
                    statement: OnceLock::new(),
                });
            }
            outer.extend((first..passages.len()).last().map(|last| (block.kind.depth(), last)));
            if let BlockKind::Heading(level) = block.kind {
                if level == 1 && title.is_none() && passages.len() == 1 {
                    title = Some(shorten(plain));
                } else {
                    outline.retain(|(outer, _)| *outer < level);
                    outline.push((level, shorten(plain)));
                    headings = outline.iter().map(|(_, heading)| heading.clone()).collect();
                }
            }
        }
        let (hidden, places, notes, unread, aliases, key_lengths) = Default::default();
        Self { text, title, passages, hidden, places, notes, unread, struck, aliases, key_lengths }
    }

    pub fn aliases(&self) -> &[Alias] {
        self.aliases.get_or_init(|| alias::of(self.passages.iter().map(|passage| passage.text.as_str())))
    }

    /// For a table's row, how many of its leading cells tell it from the table's other rows.
    pub fn key_length(&self, at: usize) -> usize {
        let of_each_passage = || {
            let tables = self.passages.chunk_by(|a, b| a.kind == PassageKind::Row && b.kind == PassageKind::Row);
            tables
                .flat_map(|table| vec![rows::key_length(table.iter().map(|row| row.text.as_str())); table.len()])
                .collect()
        };
        self.key_lengths.get_or_init(of_each_passage).get(at).copied().unwrap_or_default()
    }

    /// The page, row or attachment that an offset lies in, and the heading above it.
    pub fn place(&self, offset: usize) -> Option<String> {
        let started = self.places.partition_point(|(start, _)| *start <= offset);
        let part = self.places[..started].last().map(|(_, name)| name);
        let passage = self.passages.get(self.passages.partition_point(|passage| passage.span.end <= offset));
        let heading = passage.or(self.passages.last()).and_then(|passage| passage.headings.last());
        let names: Vec<&str> =
            part.into_iter().chain(heading).map(String::as_str).filter(|name| !name.is_empty()).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    /// The name of a passage's section: its nearest heading, or else the title.
    pub fn section<'a>(&'a self, passage: &'a Passage) -> Option<&'a str> {
        passage.headings.last().or(self.title.as_ref()).map(String::as_str)
    }

    /// The title and nearest heading of a passage, as one line.
    pub fn context(&self, passage: &Passage) -> String {
        let heading = passage.headings.last().filter(|heading| Some(*heading) != self.title.as_ref());
        self.title.iter().chain(heading).map(String::as_str).collect::<Vec<_>>().join(", ")
    }

    /// Returns `text` prefixed with the title and nearest heading of `passage`.
    pub fn in_context(&self, passage: &Passage, text: &str) -> String {
        match self.context(passage) {
            context if context.is_empty() => text.to_owned(),
            context => format!("{context}: {text}"),
        }
    }

    /// Returns a passage and up to `before` and `after` neighbours under the same heading, each with its index.
    pub fn around(&self, at: usize, before: usize, after: usize) -> impl Iterator<Item = (usize, &Passage)> {
        let centre = self.passages.get(at);
        let first = at.saturating_sub(before);
        let near = (first..).zip(self.passages.get(first..).unwrap_or_default()).take(at - first + 1 + after);
        near.filter(move |(_, passage)| centre.is_some_and(|centre| centre.headings == passage.headings))
    }
}

fn shorten(text: &str) -> String {
    let mut plain = Mapped::default();
    plain.copy(text, 0);
    plain.text().trim().chars().take(MAX_CONTEXT_CHARS).collect()
}

fn kind_of(block: BlockKind, text: &str) -> PassageKind {
    match block {
        BlockKind::Code => PassageKind::Code,
        BlockKind::Row => PassageKind::Row,
        _ if is_question(text) => PassageKind::Question,
        BlockKind::Heading(_) => PassageKind::Heading,
        BlockKind::Prose | BlockKind::Item(_) => PassageKind::Sentence,
    }
}

/// Whether the text ends in a question mark, or is a question as people type it into a search box.
fn is_question(text: &str) -> bool {
    let asks_for_a_title = || crate::pattern!(r#"^(?:Wh[a-z]+|How) .+\?["”]\.?$"#).is_match(text);
    text.trim_end_matches(['.', ' ', '!']).ends_with('?') || lexicon::opens_a_query(text) || asks_for_a_title()
}

fn cut(block: &Block) -> Vec<Span> {
    let text = block.text.text();
    let sentences = match block.kind {
        BlockKind::Prose | BlockKind::Item(_) => sentences(text),
        _ => vec![Span::from(0..text.len())],
    };
    let pieces = sentences.into_iter().flat_map(|span| shorter(text, span));
    pieces.map(|span| trimmed(text, span)).filter(|span| span.of(text).contains(char::is_alphanumeric)).collect()
}

fn sentences(text: &str) -> Vec<Span> {
    let language = if lexicon::is_cyrillic(text) { "ru" } else { "en" };
    let mut ends: Vec<usize> = Vec::new();
    // The splitter pairs quotation marks and brackets across its whole input, so it is given at most 4 KiB at a time.
    for page in pages(text) {
        let found = sentencex::get_sentence_boundaries(language, page.of(text));
        ends.extend(found.iter().map(|sentence| page.start + sentence.end_byte));
        ends.push(page.end);
    }
    // The splitter misses a sentence end after a footnote mark, and a question mark that is followed by a full stop.
    ends.extend(pattern!(r"[.!?](?:\[[^\]]{1,20}\])+ |\?\. ").find_iter(text).map(|found| found.end()));
    // Scripts without spaces have a full stop of their own.
    ends.extend(pattern!(r"。[」』”]?").find_iter(text).map(|found| found.end()));
    // It also misses sentence ends inside quotation marks, so one unclosed mark would join a whole paragraph.
    let before_capital = pattern!(r#"(?:(?: \p{Ll}{4,}|[0-9)]| )[.!?]|\p{Ll}{2}[.!?]["”]) (\p{Lu}\p{Ll})"#)
        .captures_iter(text)
        .filter_map(|found| found.get(1));
    ends.extend(before_capital.map(|capital| capital.start()).filter(|at| *at > 12));
    ends.sort_unstable();
    let mut spans = Vec::new();
    let mut start = 0;
    for end in ends {
        let rest = Span::from(end..text.len()).of(text);
        if end > start && text.is_char_boundary(end) && !pattern!(r"^(?:\[[^\]]{1,20}\]|\.)").is_match(rest) {
            spans.push((start..end).into());
            start = end;
        }
    }
    spans
}

fn pages(text: &str) -> Vec<Span> {
    split(text, (0..text.len()).into(), 4096, &[". ", "? ", " "])
}

fn shorter(text: &str, span: Span) -> Vec<Span> {
    split(text, span, MAX_PASSAGE_BYTES, &[". ", "; ", ", ", " "])
}

/// Cuts a span into pieces of at most `limit` bytes, at the best separator in the second half of each.
fn split(text: &str, mut span: Span, limit: usize, separators: &[&str]) -> Vec<Span> {
    let mut pieces = Vec::new();
    while span.end - span.start > limit {
        let head = Span::from(span.start..text.floor_char_boundary(span.start + limit)).of(text);
        let cut = |separator: &&str| head.rfind(separator).filter(|at| *at > limit / 2).map(|at| at + separator.len());
        let end = span.start + separators.iter().find_map(cut).unwrap_or(head.len());
        pieces.push((span.start..end).into());
        span.start = end;
    }
    pieces.push(span);
    pieces
}

fn trimmed(text: &str, span: Span) -> Span {
    let piece = span.of(text);
    let start = span.end - piece.trim_start().len();
    (start..start + piece.trim().len()).into()
}
