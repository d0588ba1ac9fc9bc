//! Converts an OpenDocument text: its body, tables, footnotes, headers and footers, and marks text that formatting hides.

use std::collections::HashMap;

use factwarden_core::{Result, pattern, text::BlockKind};
use roxmltree::Node;

use super::{
    Converted, Part, Run, blends,
    package::Package,
    rows::{self, Cell},
    xml::{self, all_text, attribute, child, is, within},
};
use crate::inline::Look;

/// The smallest legible font size, in points.
const LEAST_LEGIBLE: f64 = 2.5;
/// A style may be based on itself, so the chain of parents needs a limit.
const MAX_STYLE_CHAIN: usize = 20;
const MAX_REPEATED_CELLS: usize = 256;

pub fn read(bytes: &[u8], converted: &mut Converted) -> Result<()> {
    let mut package = Package::open(bytes)?;
    converted.notes = package.notes()?;
    let texts = package.texts(pattern!(r"^(?:content|styles)\.xml$"))?;
    let trees = texts.iter().map(|text| xml::parse(text)).collect::<Result<Vec<_>>>()?;
    let nodes = || trees.iter().flat_map(|tree| tree.descendants());
    let named = nodes().filter(|node| is(*node, "style")).filter_map(|style| Some((attribute(style, "name")?, style)));
    // Both files number their automatic styles alike, and those of the content win.
    let styles = Styles(named.collect::<Vec<_>>().into_iter().rev().collect());
    for (place, name) in [("", "body"), ("header or footer", "master-styles")] {
        for part in trees.iter().filter_map(|tree| child(tree.root_element(), name)) {
            converted.add_all(place, styles.blocks(part, 0))?;
        }
    }
    converted.notes.extend(nodes().filter(|node| is_aside(*node)).map(all_text));
    converted.pictures += nodes().filter(|node| is(*node, "image") || is(*node, "object")).count();
    Ok(())
}

/// Comments, tracked deletions and the descriptions of pictures are not part of the text.
fn is_aside(node: Node<'_, '_>) -> bool {
    ["annotation", "tracked-changes", "desc", "title", "binary-data"].iter().any(|name| is(node, name))
}

struct Styles<'a>(HashMap<&'a str, Node<'a, 'a>>);

impl<'a> Styles<'a> {
    /// Returns a property of the nearest style that sets it, among those of the node and of what it lies in.
    fn property(&self, node: Node<'_, '_>, name: &str) -> Option<&'a str> {
        let chain = |element: Node<'_, '_>| {
            let first = attribute(element, "style-name").and_then(|name| self.0.get(name).copied());
            std::iter::successors(first, |style| self.0.get(attribute(*style, "parent-style-name")?).copied())
                .take(MAX_STYLE_CHAIN)
        };
        node.ancestors()
            .flat_map(chain)
            .flat_map(|style| style.children())
            .find_map(|properties| attribute(properties, name))
    }

    fn blocks(&self, parent: Node<'_, '_>, lists: usize) -> Vec<Part> {
        let blocks = |node: Node<'_, '_>| match node.tag_name().name() {
            _ if is_aside(node) => Vec::new(),
            name @ ("p" | "h") => {
                let level = attribute(node, "outline-level").and_then(|level| level.parse().ok()).unwrap_or(1);
                let is_heading = name == "h" || attribute(node, "style-name") == Some("Title");
                let (mut runs, mut inner) = (Vec::new(), Vec::new());
                self.runs(node, &mut runs, &mut inner);
                let kind = if is_heading { BlockKind::Heading(level) } else { BlockKind::prose(lists) };
                [Part::Block(kind, runs)].into_iter().chain(inner).collect()
            }
            "table" => self.table(node),
            name => self.blocks(node, lists + usize::from(name == "list")),
        };
        parent.children().flat_map(blocks).collect()
    }

    /// Footnotes and frames go to `inner`, to follow their paragraph.
    fn runs(&self, parent: Node<'_, '_>, runs: &mut Vec<Run>, inner: &mut Vec<Part>) {
        for node in parent.children() {
            match node.tag_name().name() {
                _ if node.is_text() => runs.push(self.run(node)),
                _ if is_aside(node) => {}
                "s" | "tab" | "line-break" => runs.push(Run::shown(" ")),
                "note" | "frame" | "custom-shape" => inner.extend(self.blocks(node, 0)),
                _ => self.runs(node, runs, inner),
            }
        }
    }

    fn run(&self, text: Node<'_, '_>) -> Run {
        let property = |name| self.property(text, name);
        let rgb = |colour: &str| Some(u32::from_str_radix(colour.strip_prefix('#')?, 16).ok()?.to_be_bytes());
        let size = property("font-size").and_then(|size| size.strip_suffix("pt")?.parse::<f64>().ok());
        let filled = text.ancestors().find_map(|node| rgb(self.property(node, "background-color")?));
        // A shape or a frame may be filled, or lie over anything.
        let is_on_page = !text.ancestors().any(|node| is(node, "custom-shape") || is(node, "frame"));
        let ground = filled.or(is_on_page.then_some([0, 255, 255, 255]));
        let hidden = property("display") == Some("none")
            || size.is_some_and(|size| size < LEAST_LEGIBLE)
            || property("color").and_then(rgb).zip(ground).is_some_and(|(ink, ground)| blends(&ink, &ground));
        let struck = property("text-line-through-style").is_some_and(|style| style != "none");
        let raised = property("text-position").is_some_and(|position| pattern!("^(?:super|[1-9])").is_match(position));
        Run { text: text.text().unwrap_or_default().to_owned(), hidden, look: Look { struck, raised } }
    }

    fn table(&self, table: Node<'_, '_>) -> Vec<Part> {
        let mut rows: Vec<Vec<Cell>> = Vec::new();
        for row in within(table, "table-row") {
            let (mut cells, mut spanned_until) = (Vec::new(), 0);
            for node in row.children().filter(|node| node.is_element()) {
                let count = |name| {
                    attribute(node, name).and_then(|it| it.parse().ok()).unwrap_or(1usize).min(MAX_REPEATED_CELLS)
                };
                for _ in 0..count("number-columns-repeated") {
                    cells.push(match is(node, "covered-table-cell") {
                        true if cells.len() < spanned_until => Cell::CONTINUED,
                        true => Cell::above(&rows, cells.len()),
                        false => {
                            spanned_until = cells.len() + count("number-columns-spanned");
                            Cell::of_parts(self.blocks(node, 0))
                        }
                    });
                }
            }
            rows.push(cells);
        }
        rows::parts(rows)
    }
}
