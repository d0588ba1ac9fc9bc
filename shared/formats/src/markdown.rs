//! Parses Markdown, with its front matter, tables and code. Spans point into the Markdown source.

use std::{borrow::Cow, ops::Range};

use factwarden_core::{
    pattern,
    text::{Block, BlockKind, Captures, Span},
};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::table::Table;

/// Replaces template tags, such as `{% include "steps.html" %}`, with invisible characters of the same byte length, so
/// that offsets stay valid. A tag with more than a few words is kept, since they may be a claim.
fn without_template_tags(source: &str) -> Cow<'_, str> {
    pattern!(r"\{%[^{}]+%\}|\{\{[^{}\n]+\}\}").replace_all(source, |tag: &Captures<'_>| match tag[0].len() {
        _ if pattern!(r"(?:\w+,? ){5}").is_match(&tag[0]) => tag[0].to_owned(),
        length => "\u{200b}".repeat(length % 2) + &"\u{ad}".repeat(length / 2 - length % 2),
    })
}

/// Returns the title from the front matter, and the blocks.
pub fn blocks(source: &str) -> (Option<String>, Vec<Block>) {
    let source = &*without_template_tags(source);
    let mut walk = Walk {
        source,
        blocks: Vec::new(),
        current: Block::new(BlockKind::Prose),
        table: Table::default(),
        header_from: None,
        lists: 0,
    };
    let front = pattern!(
        r"(?s)\A\s*(?:---[ \t]*\r?\n(.*?)\r?\n(?:---|\.\.\.)|\+\+\+[ \t]*\r?\n(.*?)\r?\n\+\+\+)[ \t]*(?:\r?\n|\z)"
    )
    .captures(source);
    let body = front.as_ref().and_then(|groups| groups.get(0)).map_or(0, |whole| whole.end());
    let title = front
        .and_then(|groups| groups.get(1).or(groups.get(2)))
        .and_then(|matter| walk.front_matter(matter.as_str(), matter.start()));
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for (event, range) in Parser::new_ext(source.get(body..).unwrap_or_default(), options).into_offset_iter() {
        walk.step(event, body + range.start..body + range.end);
    }
    walk.start(BlockKind::Prose);
    // A page with nothing but front matter, such as a redirect, is read as one that has only a heading.
    if let Some(title) = title.filter(|_| walk.blocks.is_empty()) {
        walk.start(BlockKind::Heading(1));
        walk.current.text.copy(title.of(source), title.start);
        walk.start(BlockKind::Prose);
    }
    (title.map(|title| title.of(source).to_owned()), walk.blocks)
}

struct Walk<'a> {
    source: &'a str,
    blocks: Vec<Block>,
    current: Block,
    table: Table,
    /// While a table's header row is being read, this is where the current cell starts in the block.
    header_from: Option<usize>,
    /// How many lists are open.
    lists: usize,
}

impl Walk<'_> {
    fn start(&mut self, kind: BlockKind) {
        let done = std::mem::replace(&mut self.current, Block::new(kind));
        if !done.text.text().is_empty() {
            self.blocks.push(done);
        }
    }

    /// Returns where the title is. A value that reads as a sentence, such as a description, is checked like the body. Other
    /// values are settings, and are skipped.
    fn front_matter(&mut self, matter: &str, start: usize) -> Option<Span> {
        let mut title = None;
        for groups in pattern!(r#"(?mR)^(?:([\w-]+)[ \t]*[:=])?[ \t]*["']?(.+?)["']?[ \t]*$"#).captures_iter(matter) {
            let Some(value) = groups.get(2) else { continue };
            if groups.get(1).is_some_and(|key| key.as_str().eq_ignore_ascii_case("title")) {
                title = Some((start + value.start()..start + value.end()).into());
            } else if value.as_str().split_whitespace().count() >= 5 && value.as_str().ends_with('.') {
                self.current.text.copy(value.as_str(), start + value.start());
                self.start(BlockKind::Prose);
            }
        }
        title
    }

    fn step(&mut self, event: Event<'_>, range: Range<usize>) {
        let span = Span::from(range.clone());
        match event {
            Event::Start(Tag::Heading { level, .. }) => self.start(BlockKind::Heading(level as u8)),
            Event::Start(Tag::CodeBlock(_)) => self.start(BlockKind::Code),
            Event::Start(Tag::Table(_)) => self.table = Table::default(),
            Event::Start(Tag::TableHead) => {
                self.start(BlockKind::Code);
                self.header_from = Some(0);
            }
            Event::End(TagEnd::TableHead) => self.header_from = None,
            Event::Start(Tag::TableRow) => {
                self.start(BlockKind::Row);
                self.table.start_row();
            }
            Event::Start(Tag::TableCell) if self.header_from.is_none() => {
                let cell = span.of(self.source);
                self.table.start_cell(&mut self.current, range.end - cell.trim_start().len(), cell.trim().is_empty());
            }
            Event::End(TagEnd::TableCell) => {
                if let Some(from) = self.header_from {
                    self.table.add_header(self.current.text.text().get(from..).unwrap_or_default());
                    self.current.text.stand_in(" ", span);
                    self.header_from = Some(self.current.text.text().len());
                }
            }
            Event::Start(Tag::Link { dest_url, .. }) => {
                self.current.links.push((self.current.text.text().len(), dest_url.into_string()))
            }
            Event::Start(Tag::List(_)) => self.lists += 1,
            Event::End(TagEnd::List(_)) => self.lists -= 1,
            Event::Start(Tag::Paragraph | Tag::Item | Tag::HtmlBlock)
            | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::Table) => {
                self.start(BlockKind::prose(self.lists));
            }
            Event::End(TagEnd::HtmlBlock) => self.markup(span),
            Event::InlineHtml(_) if span.of(self.source).starts_with("<!--") => self.markup(span),
            Event::InlineHtml(tag) if tag.to_lowercase().starts_with("<br") => self.current.text.stand_in(" ", span),
            Event::Text(text) | Event::Code(text) => match span.of(self.source).find(&*text) {
                Some(at) => self.current.text.copy(&text, range.start + at),
                None => self.current.text.stand_in(&text, span),
            },
            Event::SoftBreak | Event::HardBreak => self.current.text.stand_in(" ", span),
            _ => {}
        }
    }

    /// Reads HTML inside Markdown: the text between its tags, and its comments, which a model would read too.
    fn markup(&mut self, span: Span) {
        let html = span.of(self.source);
        let mut from = 0;
        for mark in pattern!(r"<!--|-->|</?([A-Za-z][A-Za-z0-9]*)[^<>]*>|&#?[A-Za-z0-9]+;|\z").captures_iter(html) {
            let Some(whole) = mark.get(0) else { continue };
            self.current.text.copy(html.get(from..whole.start()).unwrap_or_default(), span.start + from);
            from = whole.end();
            let here = Span::from(span.start + whole.start()..span.start + from);
            match mark.get(1).map(|name| name.as_str().to_lowercase()) {
                Some(name) if ["td", "th", "br"].contains(&name.as_str()) => self.current.text.stand_in(" ", here),
                Some(name) if crate::html::is_block(&name) => self.start(BlockKind::Prose),
                None if whole.as_str().starts_with('&') => {
                    self.current.text.stand_in(&crate::html::entity(whole.as_str()), here)
                }
                _ => {}
            }
        }
    }
}
