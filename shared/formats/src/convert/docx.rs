//! Converts a Word document's body, text boxes, footnotes, headers and footers, and marks text that formatting hides.

use std::collections::HashMap;

use factwarden_core::{Result, error::Context, pattern, text::BlockKind};
use roxmltree::{Document, Node};

use super::{
    BAD, Columns, Converted, Part, Run,
    package::{DAMAGED, Package},
};

/// The smallest legible font size, in Word's unit of half-points.
const LEAST_LEGIBLE: f64 = 5.0;
/// A style may be based on itself, so the chain of base styles needs a limit.
const MAX_STYLE_CHAIN: usize = 20;

fn is(node: Node<'_, '_>, name: &str) -> bool {
    node.tag_name().name() == name
}

fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| is(*child, name))
}

fn attribute<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

fn colour(node: Node<'_, '_>, name: &str) -> Option<[u8; 4]> {
    Some(u32::from_str_radix(attribute(node, name)?, 16).ok()?.to_be_bytes())
}

pub fn read(bytes: &[u8], converted: &mut Converted) -> Result<()> {
    let mut package = Package::open(bytes)?;
    converted.notes = package.notes()?;
    let styles = package.texts(pattern!(r"^word/styles\.xml$"))?;
    let styles = styles.first().map(|xml| Document::parse(xml)).transpose().context(BAD, DAMAGED)?;
    let styles = styles.iter().flat_map(|styles| styles.root_element().children());
    let styles = Styles(styles.filter_map(|style| Some((attribute(style, "styleId")?, style))).collect());
    for (place, names) in [
        ("", pattern!(r"^word/document[0-9]*\.xml$")),
        ("footnotes", pattern!(r"^word/(?:foot|end)notes\.xml$")),
        ("header or footer", pattern!(r"^word/(?:header|footer)[0-9]*\.xml$")),
    ] {
        for xml in package.texts(names)? {
            let tree = Document::parse(&xml).context(BAD, DAMAGED)?;
            let mut parts = Vec::new();
            styles.blocks(tree.root_element(), &mut parts);
            parts.into_iter().try_for_each(|part| converted.add(place, part))?;
            let described = |node: Node<'_, '_>| match node.tag_name().name() {
                "delText" => node.text().map(str::to_owned),
                "docPr" => attribute(node, "descr").map(str::to_owned),
                _ => None,
            };
            converted.notes.extend(tree.descendants().filter_map(described));
        }
    }
    if converted.bytes == 0 {
        converted.unread.push("it is empty, or has only pictures; run OCR on those first".to_owned());
    }
    Ok(())
}

struct Styles<'a>(HashMap<&'a str, Node<'a, 'a>>);

impl<'a> Styles<'a> {
    /// The style that an element's properties name, and those that it is based on.
    fn chain(&self, element: Node<'_, '_>, properties: &str, style: &str) -> impl Iterator<Item = Node<'a, 'a>> {
        let named = |node: Option<Node<'_, '_>>| self.0.get(attribute(node?, "val")?).copied();
        let first = named(child(element, properties).and_then(|properties| child(properties, style)));
        std::iter::successors(first, move |style| named(child(*style, "basedOn"))).take(MAX_STYLE_CHAIN)
    }

    fn blocks(&self, parent: Node<'_, '_>, parts: &mut Vec<Part>) {
        for node in parent.children() {
            match node.tag_name().name() {
                "p" => {
                    let (mut runs, mut boxes) = (Vec::new(), Vec::new());
                    self.runs(node, &mut runs, &mut boxes);
                    parts.push(Part::Block(self.kind(node), runs));
                    parts.extend(boxes);
                }
                "tbl" => self.table(node, parts),
                _ => self.blocks(node, parts),
            }
        }
    }

    fn table(&self, table: Node<'_, '_>, parts: &mut Vec<Part>) {
        let mut columns = Columns::default();
        for row in within(table, "tr") {
            let mut cells = Vec::new();
            for cell in within(row, "tc") {
                let mut inner = Vec::new();
                self.blocks(cell, &mut inner);
                let paragraphs = inner.into_iter().filter_map(|part| match part {
                    Part::Block(_, runs) => Some(runs),
                    Part::Source(..) => None,
                });
                cells.push(paragraphs.collect::<Vec<_>>().join(&Run::shown(" ")));
                let span =
                    child(cell, "tcPr").and_then(|it| attribute(child(it, "gridSpan")?, "val")?.parse::<u8>().ok());
                cells.extend((1..span.unwrap_or(1)).map(|_| Vec::new()));
            }
            parts.push(columns.row(cells));
        }
    }

    fn kind(&self, paragraph: Node<'_, '_>) -> BlockKind {
        let level = |style| match attribute(child(style, "name")?, "val")?.to_lowercase().as_str() {
            "title" => Some(1),
            name => name.strip_prefix("heading ")?.parse().ok(),
        };
        let styles = || self.chain(paragraph, "pPr", "pStyle");
        let numbering = [paragraph].into_iter().chain(styles()).find_map(|it| child(child(it, "pPr")?, "numPr"));
        let indent = |numbering| attribute(child(numbering, "ilvl")?, "val")?.parse::<u8>().ok();
        let depth = numbering.map_or(0, |numbering| usize::from(indent(numbering).unwrap_or_default()) + 1);
        styles().find_map(level).map_or(BlockKind::prose(depth), BlockKind::Heading)
    }

    fn runs(&self, parent: Node<'_, '_>, runs: &mut Vec<Run>, boxes: &mut Vec<Part>) {
        for node in parent.children() {
            match node.tag_name().name() {
                "t" => runs.push(Run { text: node.text().unwrap_or_default().to_owned(), hidden: self.hide(parent) }),
                "tab" | "br" | "cr" => runs.push(Run::shown(" ")),
                "noBreakHyphen" => runs.push(Run::shown("-")),
                "txbxContent" => self.blocks(node, boxes),
                // A fallback repeats its text box for older programs.
                "pPr" | "rPr" | "moveFrom" | "Fallback" => {}
                _ => self.runs(node, runs, boxes),
            }
        }
    }

    fn hide(&self, run: Node<'_, '_>) -> bool {
        let paragraph = run.ancestors().find(|node| is(*node, "p")).unwrap_or(run);
        let styles: Vec<_> = self.chain(run, "rPr", "rStyle").chain(self.chain(paragraph, "pPr", "pStyle")).collect();
        let layers = || [run].into_iter().chain(styles.iter().copied());
        let property = |name: &str| layers().find_map(|layer| child(child(layer, "rPr")?, name));
        let vanished =
            property("vanish").is_some_and(|it| !matches!(attribute(it, "val"), Some("0" | "false" | "off")));
        let size = property("sz").and_then(|size| attribute(size, "val")?.parse::<f64>().ok());
        let blends = |ink: [u8; 4]| {
            let fill = |layer| {
                ["rPr", "pPr", "tcPr", "tblPr"]
                    .iter()
                    .find_map(|name| colour(child(child(layer, name)?, "shd")?, "fill"))
            };
            let ground = layers().chain(run.ancestors()).find_map(fill);
            // A text box, a table style or a page background may have any colour, so white cannot be assumed there.
            let unknown = |outer: Node<'_, '_>| {
                is(outer, "txbxContent")
                    || outer.first_element_child().is_some_and(|first| is(first, "background"))
                    || is(outer, "tbl")
                        && self
                            .chain(outer, "tblPr", "tblStyle")
                            .any(|style| style.descendants().any(|node| is(node, "shd")))
            };
            let ground = ground.or_else(|| (!run.ancestors().any(unknown)).then_some([0, 255, 255, 255]));
            let marked =
                property("highlight").is_some_and(|it| !matches!(attribute(it, "val"), Some("none" | "white")));
            !marked && ground.is_some_and(|ground| super::blends(&ink, &ground))
        };
        vanished
            || size.is_some_and(|size| size < LEAST_LEGIBLE)
            || property("color").and_then(|ink| colour(ink, "val")).is_some_and(blends)
    }
}

/// Finds the nearest descendants with this tag name, looking through any content controls that wrap them.
fn within<'a>(parent: Node<'a, 'a>, name: &str) -> Vec<Node<'a, 'a>> {
    parent.children().flat_map(|node| if is(node, name) { vec![node] } else { within(node, name) }).collect()
}
