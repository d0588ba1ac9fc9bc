//! Parses HTML. The text is extracted first, and spans point into that text rather than into the markup.

use factwarden_core::{
    Code, Result, pattern,
    text::{Block, BlockKind, Span},
};
use scraper::{ElementRef, Html, Node};

use crate::{
    extracted::Extracted,
    html_table::Grid,
    inline::{self, Look},
    style::{Styles, is_for_people},
    table::{Row, RowLayout, layout},
    template,
};

/// Parsing time grows with the square of the nesting depth. Browsers also stop nesting at 512.
const MAX_DEPTH: usize = 512;

pub fn is_block(name: &str) -> bool {
    pattern!(concat!(
        "^(?:address|article|aside|blockquote|body|button|caption|dd|details|div|dl|dt|fieldset|figcaption|figure|footer|form",
        "|h[1-6]|header|hr|li|main|nav|ol|option|p|pre|section|summary|table|tr|ul)$"
    ))
    .is_match(name)
}

pub fn entity(reference: &str) -> String {
    Html::parse_fragment(reference).root_element().text().collect()
}

/// Writes the value of a `datetime` attribute as a date, followed by its time of day if it has one.
pub fn date_and_time(value: &str) -> String {
    pattern!(r"^([0-9-]{10})T([0-9]{2}:[0-9]{2}).*").replace(value, "$1 $2").into_owned()
}

/// Merged cells may repeat up to `room` bytes of text.
pub fn extract(written: &str, room: usize) -> Result<Extracted> {
    refuse_deep_nesting(written)?;
    let html = template::without_tags(written);
    // HTML ignores the slash of an empty XML element, as Confluence writes them, and would put what follows inside it.
    let html = &*pattern!(r"<(time|del|s|sup|(?:ac|ri):[\w-]+)(\s[^<>]*)?/>").replace_all(&html, "<$1$2></$1>");
    let page = Html::parse_document(html);
    let mut walk = Walk {
        text: String::new(),
        title: None,
        blocks: Vec::new(),
        current: Block::new(BlockKind::Prose),
        styles: Styles::of(&page, html),
        settled: false,
        items: 0,
        hidden: Vec::new(),
        look: Look::default(),
        in_row: false,
        pictures: 0,
        room,
    };
    walk.children(page.root_element(), 0)?;
    // Comments and descriptive attributes are kept, because a model may be given them too. Short ones are only labels
    // and are skipped; a comment that contains tags is leftover markup and counts as code.
    for node in page.tree.values() {
        let described = node
            .as_element()
            .into_iter()
            .flat_map(|element| ["alt", "title", "aria-label", "content"].map(|name| element.attr(name)))
            .flatten();
        let comment = node
            .as_comment()
            .map(|comment| (&**comment, if comment.contains('<') { BlockKind::Code } else { BlockKind::Prose }));
        for (text, kind) in described
            .map(|text| (text, BlockKind::Code))
            .chain(comment)
            .filter(|(text, _)| text.split_whitespace().count() > 4)
        {
            walk.start(kind);
            walk.write(text);
        }
    }
    for tag in template::tags().find_iter(written).filter(|tag| tag.as_str().split_whitespace().count() > 4) {
        walk.start(BlockKind::Code);
        walk.write(tag.as_str());
    }
    walk.start(BlockKind::Prose);
    Ok(Extracted {
        text: walk.text,
        title: walk.title,
        blocks: walk.blocks,
        hidden: walk.hidden,
        pictures: walk.pictures,
    })
}

fn too_deep() -> factwarden_core::Error {
    Code::TooLarge.error(format!("the HTML nests elements more than {MAX_DEPTH} deep"))
}

/// Estimates the nesting depth cheaply, before the parser runs. Elements that need no end tag are not counted.
fn refuse_deep_nesting(html: &str) -> Result<()> {
    let endless = pattern!(
        "^(?:area|base|br|col|dd|dt|embed|hr|img|input|li|link|meta|option|p|param|source|td|th|tr|track|wbr)$"
    );
    let mut open: Vec<String> = Vec::new();
    for tag in pattern!(r"(?is)<script\b.*?</script>|<!--.*?-->|<(/?)([a-z][a-z0-9-]*)[^<>]*>").captures_iter(html) {
        let Some(name) = tag.get(2).map(|name| name.as_str().to_lowercase()).filter(|name| !endless.is_match(name))
        else {
            continue;
        };
        if !tag[1].is_empty() {
            open.truncate(open.iter().rposition(|outer| *outer == name).unwrap_or(open.len()));
        } else if !tag[0].ends_with("/>") || is_block(&name) {
            open.push(name);
        }
        if open.len() > MAX_DEPTH {
            return Err(too_deep());
        }
    }
    Ok(())
}

struct Walk {
    text: String,
    title: Option<String>,
    blocks: Vec<Block>,
    current: Block,
    styles: Styles,
    /// An enclosing element has already decided whether this one counts as hidden.
    settled: bool,
    /// How many list items are open.
    items: usize,
    hidden: Vec<Span>,
    look: Look,
    /// The paragraphs inside a row of data belong to that row.
    in_row: bool,
    pictures: usize,
    /// How many bytes merged cells may still repeat.
    room: usize,
}

impl Walk {
    fn start(&mut self, kind: BlockKind) {
        let done = std::mem::replace(&mut self.current, Block::new(kind));
        if !done.is_empty() {
            self.blocks.push(done);
            self.text.push('\n');
        }
    }

    fn write(&mut self, text: &str) {
        inline::write(&mut self.current, text, (self.text.len()..self.text.len() + text.len()).into(), self.look);
        self.text.push_str(text);
    }

    fn children(&mut self, parent: ElementRef<'_>, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        for child in parent.children() {
            match (child.value(), ElementRef::wrap(child)) {
                (Node::Text(text), _) => self.write(text),
                (_, Some(element)) => self.styled(element, depth, |walk| walk.element(element, depth + 1))?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads an element's content, as its style shows or hides it.
    fn styled(
        &mut self,
        element: ElementRef<'_>,
        depth: usize,
        read: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (outer, look, start) = (self.settled, self.look, self.text.len());
        let honest = outer || depth > 0 && is_for_people(element);
        let hides = !honest && depth > 0 && self.styles.hide(element);
        self.settled = honest || hides;
        self.look = Look {
            struck: look.struck || self.styles.strike(element),
            raised: look.raised || self.styles.raise(element),
        };
        read(self)?;
        self.hidden.extend(hides.then(|| Span::from(start..self.text.len())));
        (self.settled, self.look) = (outer, look);
        Ok(())
    }

    fn table(&mut self, table: ElementRef<'_>, depth: usize) -> Result<()> {
        self.start(BlockKind::Prose);
        for other in table.child_elements().filter(|child| !["thead", "tbody", "tfoot"].contains(&child.value().name()))
        {
            self.styled(other, depth, |walk| walk.element(other, depth + 1))?;
        }
        let grid = Grid::of(table, &self.styles, &mut self.room)?;
        for ((row, layout), placed) in grid.rows.iter().zip(layout(&grid.rows)).zip(&grid.placed) {
            self.start(layout.kind);
            self.in_row = layout.kind != BlockKind::Prose;
            self.styled(placed.section, depth, |walk| {
                walk.styled(placed.row, depth, |walk| walk.row(row, &layout, &placed.cells, depth + 3))
            })?;
        }
        self.in_row = false;
        self.start(BlockKind::prose(self.items));
        Ok(())
    }

    fn row(&mut self, row: &Row, layout: &RowLayout, cells: &[Option<ElementRef<'_>>], depth: usize) -> Result<()> {
        for (column, (slot, cell)) in row.slots.iter().zip(cells).enumerate() {
            self.write(" ");
            let here = Span::from(self.text.len()..self.text.len());
            if layout.shows(slot, column) {
                self.current.text.trim_end();
                self.current.text.stand_in(&layout.prefix(column, self.current.text.text().is_empty()), here);
            }
            match cell {
                Some(cell) => self.styled(*cell, depth, |walk| walk.children(*cell, depth))?,
                None if layout.shows(slot, column) => self.write(&slot.text),
                None => {}
            }
            if column == 0 && layout.kind == BlockKind::Row {
                self.current.text.trim_label();
            }
        }
        Ok(())
    }

    fn element(&mut self, element: ElementRef<'_>, depth: usize) -> Result<()> {
        let name = element.value().name();
        let all_text = |element: ElementRef<'_>| element.text().collect::<String>();
        let items = self.items + usize::from(name == "li");
        let kind = match name.as_bytes() {
            b"script" | b"style" => return Ok(()),
            b"title" => {
                self.title.get_or_insert_with(|| all_text(element));
                return Ok(());
            }
            b"table" => return self.table(element, depth),
            b"img" => {
                self.pictures += 1;
                None
            }
            b"time" if all_text(element).trim().is_empty() => {
                self.write(&date_and_time(element.attr("datetime").unwrap_or_default()));
                None
            }
            // Confluence writes a macro's settings as elements, with nothing between them and its text.
            b"ac:parameter" | b"ac:rich-text-body" | b"ac:task-body" if !self.in_row => Some(BlockKind::prose(items)),
            b"a" => {
                self.current
                    .links
                    .extend(element.attr("href").map(|link| (self.current.text.text().len(), link.to_owned())));
                None
            }
            b"pre" => Some(BlockKind::Code),
            [b'h', level @ b'1'..=b'6'] => Some(BlockKind::Heading(level - b'0')),
            _ if name == "br" || is_block(name) && self.in_row => {
                self.write("\n");
                None
            }
            _ => is_block(name).then_some(BlockKind::prose(items)),
        };
        kind.inspect(|kind| self.start(*kind));
        let outer = std::mem::replace(&mut self.items, items);
        self.children(element, depth)?;
        self.items = outer;
        kind.inspect(|_| self.start(BlockKind::prose(outer)));
        Ok(())
    }
}
