//! Parses Markdown, with its front matter, tables, callouts and code. Spans point into the Markdown source.

mod callouts;
mod front_matter;

use std::ops::Range;

use factwarden_core::{
    pattern,
    text::{Block, BlockKind, Span},
};
use front_matter::FrontMatter;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::{
    extracted::Extracted,
    html,
    inline::{self, Look},
    rewritten::lines,
    table::{self, MAX_GROWTH, Row, RowLayout, Slot},
    template,
};

/// Callouts that are nested deeper than this are read as code.
const MAX_NESTING: usize = 8;

/// The result's text is left empty, since it is the source.
pub fn extract(source: &str) -> Extracted {
    let plain = template::without_tags(source);
    let (front, mut walk) = (FrontMatter::of(&plain), Walk::new(source, &plain, 0));
    for sentence in front.sentences {
        walk.current.text.copy(sentence.of(&plain), sentence.start);
        walk.start(BlockKind::Prose);
    }
    let (mut blocks, mut pictures) = (walk.blocks, 0);
    blocks.extend(read(source, &plain, front.end, 0, &mut pictures));
    // A page with nothing but front matter, such as a redirect, is read as one that has only a heading.
    if let Some(title) = front.title.filter(|_| blocks.is_empty()) {
        let mut heading = Block::new(BlockKind::Heading(1));
        heading.text.copy(title.of(&plain), title.start);
        blocks.push(heading);
    }
    Extracted { title: front.title.map(|title| title.of(&plain).to_owned()), blocks, pictures, ..Extracted::default() }
}

/// `plain` is `written` without its template tags. Reading starts at the offset `from`.
fn read(written: &str, plain: &str, from: usize, nesting: usize, pictures: &mut usize) -> Vec<Block> {
    let source = callouts::without_markers(plain);
    let mut walk = Walk { plain, ..Walk::new(written, &source, nesting) };
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut skipped_until = 0;
    for (event, range) in Parser::new_ext(source.get(from..).unwrap_or_default(), options).into_offset_iter() {
        let span = Span::from(from + range.start..from + range.end);
        match &event {
            _ if span.start < skipped_until => {}
            Event::Start(Tag::CodeBlock(kind)) if walk.callout(kind, span) => skipped_until = span.end,
            _ => walk.step(event, span.start..span.end),
        }
    }
    walk.start(BlockKind::Prose);
    *pictures += walk.pictures;
    walk.blocks
}

struct Walk<'a> {
    /// Three texts with the same offsets: as it was written, without template tags, and also without callout markers.
    written: &'a str,
    plain: &'a str,
    source: &'a str,
    nesting: usize,
    blocks: Vec<Block>,
    current: Block,
    look: Look,
    /// The layouts of the table's header, and of its other rows.
    table: Vec<RowLayout>,
    /// The position of the next cell, and whether it is in the header.
    column: usize,
    in_header: bool,
    /// How many lists are open.
    lists: usize,
    /// Where the open link's text starts in the current block.
    link_start: usize,
    pictures: usize,
}

impl<'a> Walk<'a> {
    fn new(written: &'a str, source: &'a str, nesting: usize) -> Self {
        let (blocks, look, table, column, in_header, lists, link_start, pictures) = Default::default();
        let current = Block::new(BlockKind::Prose);
        Self {
            written,
            plain: source,
            source,
            nesting,
            blocks,
            current,
            look,
            table,
            column,
            in_header,
            lists,
            link_start,
            pictures,
        }
    }

    fn start(&mut self, kind: BlockKind) {
        let done = std::mem::replace(&mut self.current, Block::new(kind));
        self.blocks.extend((!done.is_empty()).then_some(done));
        // A tag that is never closed must not strike out the rest of the page.
        self.look = Look::default();
    }

    /// Reads a block of code as Markdown if it is a callout's content, or plain sentences, and returns whether it was.
    fn callout(&mut self, kind: &CodeBlockKind<'_>, span: Span) -> bool {
        let before = Span::from(0..span.start).of(self.written);
        let (content, is_callout) = match kind {
            CodeBlockKind::Indented => {
                let line_start = before.trim_end_matches([' ', '\t']).len();
                (Span::from(line_start..span.end), callouts::follows_opening(before))
            }
            CodeBlockKind::Fenced(info) if info.is_empty() || callouts::is_directive(info) => {
                let mut inner: Vec<Span> = lines(self.plain, span).skip(1).collect();
                inner.pop_if(|last| last.of(self.plain).trim().chars().all(|c| "`~".contains(c)));
                let Some((first, last)) = inner.first().zip(inner.last()) else { return false };
                (first.to(*last), !info.is_empty())
            }
            CodeBlockKind::Fenced(_) => return false,
        };
        if self.nesting >= MAX_NESTING || !is_callout && !callouts::reads_as_prose(content.of(self.plain)) {
            return false;
        }
        self.start(BlockKind::Prose);
        // A directive's argument is its title, or the start of its text.
        if let Some(argument) =
            pattern!(r"\A[`~]+\{[\w-]+\}[ \t]*([^\r\n]+)").captures(span.of(self.plain)).and_then(|it| it.get(1))
        {
            self.current.text.copy(argument.as_str(), span.start + argument.start());
            self.start(BlockKind::Prose);
        }
        let inner = callouts::dedented(self.plain, content);
        let mut blocks = read(&inner.text, &inner.text, 0, self.nesting + 1, &mut self.pictures);
        inner.restore(&mut blocks);
        self.blocks.extend(blocks);
        true
    }

    fn start_table(&mut self, span: Span) {
        let line = lines(self.source, span).next().unwrap_or_default().of(self.source).trim().replace(r"\|", "/");
        let line = line.strip_prefix('|').unwrap_or(&line);
        let slot = |cell: &str| {
            let mut walk = Walk::new(cell, cell, 0);
            for (event, range) in Parser::new_ext(cell, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
                walk.step(event, range);
            }
            walk.start(BlockKind::Prose);
            let text: String = walk.blocks.iter().map(|block| block.text.text()).collect();
            Slot { text: if text.trim().is_empty() { cell } else { &text }.trim().to_owned(), continues: false }
        };
        let header =
            Row { slots: line.strip_suffix('|').unwrap_or(line).split('|').map(slot).collect(), is_marked: true };
        self.table = table::under_header(header);
    }

    fn start_row(&mut self, in_header: bool) {
        (self.in_header, self.column) = (in_header, 0);
        self.start(self.table.get(usize::from(!in_header)).map_or(BlockKind::Row, |layout| layout.kind));
    }

    fn start_cell(&mut self, span: Span) {
        let (cell, layout) = (span.of(self.source), self.table.get(usize::from(!self.in_header)));
        if let Some(layout) = layout.filter(|_| !cell.trim().is_empty()) {
            let at = span.end - cell.trim_start().len();
            self.current.text.trim_end();
            self.current
                .text
                .stand_in(&layout.prefix(self.column, self.current.text.text().is_empty()), (at..at).into());
        }
        self.column += 1;
    }

    fn step(&mut self, event: Event<'_>, range: Range<usize>) {
        let span = Span::from(range.clone());
        match event {
            Event::Start(Tag::Heading { level, .. }) => self.start(BlockKind::Heading(level as u8)),
            Event::Start(Tag::CodeBlock(_)) => self.start(BlockKind::Code),
            Event::Start(Tag::Table(_)) => self.start_table(span),
            Event::Start(Tag::TableHead) => self.start_row(true),
            Event::Start(Tag::TableRow) => self.start_row(false),
            Event::Start(Tag::TableCell) => self.start_cell(span),
            Event::Start(Tag::Link { dest_url, .. }) => {
                self.link_start = self.current.text.text().len();
                self.current.links.push((self.link_start, dest_url.into_string()));
            }
            Event::End(TagEnd::Link) => self.current.text.widen(self.link_start, span),
            Event::Start(Tag::Image { .. }) => self.pictures += 1,
            // A single tilde means "about" more often than it strikes anything out.
            Event::Start(Tag::Strikethrough) => self.look.struck = span.of(self.source).starts_with("~~"),
            Event::End(TagEnd::Strikethrough) => self.look.struck = false,
            Event::Start(Tag::List(_)) => self.lists += 1,
            Event::End(TagEnd::List(_)) => self.lists -= 1,
            Event::Start(Tag::Paragraph | Tag::Item | Tag::HtmlBlock)
            | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::Table) => {
                self.start(BlockKind::prose(self.lists));
            }
            Event::End(TagEnd::HtmlBlock) if !self.html_table(span) => self.markup(span),
            Event::InlineHtml(_) => self.markup(span),
            Event::Text(text) | Event::Code(text) => {
                let verbatim = span.of(self.source).find(&*text).map(|at| range.start + at);
                inline::write(
                    &mut self.current,
                    &text,
                    verbatim.map_or(span, |at| (at..at + text.len()).into()),
                    self.look,
                );
            }
            Event::SoftBreak | Event::HardBreak => self.write_for(" ", span),
            _ => {}
        }
    }

    /// Writes text that stands for the markup at `span`.
    fn write_for(&mut self, text: &str, span: Span) {
        match self.look.struck {
            true => self.current.strike(text, span),
            false => self.current.text.stand_in(text, span),
        }
    }

    /// Reads a table that is written in HTML, and returns whether the block is one. A row's span is its markup.
    fn html_table(&mut self, span: Span) -> bool {
        let markup = span.of(self.source);
        let is_table = pattern!(r"(?is)\A\s*<table\b.*</table>\s*\z").is_match(markup);
        let Some(table) = is_table.then(|| html::extract(markup, MAX_GROWTH * markup.len()).ok()).flatten() else {
            return false;
        };
        let starts: Vec<usize> = pattern!(r"(?i)<tr\b").find_iter(markup).map(|row| span.start + row.start()).collect();
        let has_block_for_each_row = starts.len() == table.blocks.len();
        self.start(BlockKind::Prose);
        for (at, mut block) in table.blocks.into_iter().enumerate() {
            let row =
                has_block_for_each_row.then(|| Span::from(starts[at]..starts.get(at + 1).copied().unwrap_or(span.end)));
            block.remap(|_| row.unwrap_or(span));
            self.blocks.push(block);
        }
        self.pictures += table.pictures;
        true
    }

    /// Reads HTML inside Markdown: the text between its tags, and its comments, which a model would read too.
    fn markup(&mut self, span: Span) {
        let markup = span.of(self.source);
        let mut from = 0;
        for mark in pattern!(r"<!--|-->|<(/?)([A-Za-z][A-Za-z0-9]*)[^<>]*>|&#?[A-Za-z0-9]+;|\z").captures_iter(markup) {
            let Some(whole) = mark.get(0) else { continue };
            let between = Span::from(span.start + from..span.start + whole.start());
            inline::write(&mut self.current, between.of(self.source), between, self.look);
            from = whole.end();
            let here = Span::from(between.end..span.start + from);
            let opens = mark.get(1).is_some_and(|slash| slash.is_empty()) && !whole.as_str().ends_with("/>");
            match mark.get(2).map(|name| name.as_str().to_lowercase()).as_deref() {
                Some("td" | "th" | "br") => self.write_for(" ", here),
                Some("del" | "s" | "strike") => self.look.struck = opens && !whole.as_str().contains("style"),
                Some("sup") => self.look.raised = opens,
                Some("img") => self.pictures += 1,
                Some("time") if !opens || Span::from(here.end..self.source.len()).of(self.source).starts_with("</") => {
                    let date = pattern!(r#"datetime=["']?([^"' >]+)"#).captures(whole.as_str());
                    date.inspect(|date| self.write_for(&html::date_and_time(&date[1]), here));
                }
                Some(name) if html::is_block(name) && self.current.kind != BlockKind::Row => {
                    self.start(BlockKind::Prose)
                }
                Some(name) if html::is_block(name) => self.write_for(" ", here),
                None if whole.as_str().starts_with('&') => self.write_for(&html::entity(whole.as_str()), here),
                _ => {}
            }
        }
    }
}
