//! Parses HTML. The text is extracted first, and spans point into that text rather than into the markup.

use factwarden_core::{
    Code, Result, pattern,
    text::{Block, BlockKind, Span},
};
use scraper::{ElementRef, Html, Node};

use crate::{
    Extracted,
    style::{Styles, is_for_people},
    table::Table,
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

pub fn extract(html: &str) -> Result<Extracted> {
    refuse_deep_nesting(html)?;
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
    };
    walk.children(page.root_element(), &mut Table::default(), 0)?;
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
    walk.start(BlockKind::Prose);
    Ok(Extracted { text: walk.text, title: walk.title, blocks: walk.blocks, hidden: walk.hidden })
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
}

impl Walk {
    fn start(&mut self, kind: BlockKind) {
        let done = std::mem::replace(&mut self.current, Block::new(kind));
        if !done.text.text().is_empty() {
            self.blocks.push(done);
            self.text.push('\n');
        }
    }

    fn write(&mut self, text: &str) {
        self.current.text.copy(text, self.text.len());
        self.text.push_str(text);
    }

    fn children(&mut self, parent: ElementRef<'_>, table: &mut Table, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        for child in parent.children() {
            match (child.value(), ElementRef::wrap(child)) {
                (Node::Text(text), _) => self.write(text),
                (_, Some(element)) => {
                    let (outer, start) = (self.settled, self.text.len());
                    let honest = outer || depth > 0 && is_for_people(element);
                    let hides = !honest && depth > 0 && self.styles.hide(element);
                    self.settled = honest || hides;
                    self.element(element, table, depth + 1)?;
                    self.hidden.extend(hides.then(|| Span::from(start..self.text.len())));
                    self.settled = outer;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn element(&mut self, element: ElementRef<'_>, table: &mut Table, depth: usize) -> Result<()> {
        let name = element.value().name();
        let all_text = |element: ElementRef<'_>| element.text().collect::<String>();
        let items = self.items + usize::from(name == "li");
        let kind = match name.as_bytes() {
            b"script" | b"style" => return Ok(()),
            b"title" => {
                self.title.get_or_insert_with(|| all_text(element));
                return Ok(());
            }
            b"table" => {
                self.start(BlockKind::Prose);
                return self.children(element, &mut Table::default(), depth);
            }
            b"tr" if element.child_elements().all(|cell| cell.value().name() == "th") => {
                *table = Table::default();
                element.child_elements().for_each(|cell| table.add_header(&all_text(cell)));
                Some(BlockKind::Code)
            }
            b"tr" => {
                table.start_row();
                // A row of one cell is page layout rather than data.
                Some(if element.child_elements().nth(1).is_some() { BlockKind::Row } else { BlockKind::Prose })
            }
            b"td" | b"th" => {
                self.write(" ");
                if self.current.kind == BlockKind::Row {
                    table.start_cell(
                        &mut self.current,
                        self.text.len(),
                        element.text().all(|text| text.trim().is_empty()),
                    );
                }
                None
            }
            b"a" => {
                self.current
                    .links
                    .extend(element.attr("href").map(|link| (self.current.text.text().len(), link.to_owned())));
                None
            }
            b"pre" => Some(BlockKind::Code),
            [b'h', level @ b'1'..=b'6'] => Some(BlockKind::Heading(level - b'0')),
            _ if name == "br" || is_block(name) && self.current.kind == BlockKind::Row => {
                self.write("\n");
                None
            }
            _ => is_block(name).then_some(BlockKind::prose(items)),
        };
        kind.inspect(|kind| self.start(*kind));
        let outer = std::mem::replace(&mut self.items, items);
        self.children(element, table, depth)?;
        self.items = outer;
        kind.inspect(|_| self.start(BlockKind::prose(outer)));
        Ok(())
    }
}
