//! Converts a Word document's body, text boxes, footnotes, headers and footers, and marks text that formatting hides.

use std::collections::HashMap;

use factwarden_core::{Result, pattern, text::BlockKind};
use roxmltree::Node;

use super::{
    Converted, Part, Run, embedded,
    package::Package,
    rows::{self, Cell},
    xml::{self, attribute, child, is, within},
};
use crate::inline::Look;

/// The smallest legible font size, in Word's unit of half-points.
const LEAST_LEGIBLE: f64 = 5.0;
/// A style may be based on itself, so the chain of base styles needs a limit.
const MAX_STYLE_CHAIN: usize = 20;

fn colour(node: Node<'_, '_>, name: &str) -> Option<[u8; 4]> {
    Some(u32::from_str_radix(attribute(node, name)?, 16).ok()?.to_be_bytes())
}

pub fn read(bytes: &[u8], depth: usize, converted: &mut Converted) -> Result<()> {
    let mut package = Package::open(bytes)?;
    converted.notes = package.notes()?;
    let styles = package.texts(pattern!(r"^word/styles\.xml$"))?;
    let styles = styles.first().map(|text| xml::parse(text)).transpose()?;
    let styles = styles.iter().flat_map(|styles| styles.root_element().children());
    let styles = Styles(styles.filter_map(|style| Some((attribute(style, "styleId")?, style))).collect());
    for (place, names) in [
        ("", pattern!(r"^word/document[0-9]*\.xml$")),
        ("footnotes", pattern!(r"^word/(?:foot|end)notes\.xml$")),
        ("header or footer", pattern!(r"^word/(?:header|footer)[0-9]*\.xml$")),
    ] {
        for name in package.names(names) {
            let text = package.text(&name)?;
            let (tree, mut parts) = (xml::parse(&text)?, Vec::new());
            styles.blocks(tree.root_element(), &mut parts);
            converted.add_all(place, parts)?;
            embedded::read(&mut package, &name, place, depth, converted)?;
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
        let mut rows: Vec<Vec<Cell>> = Vec::new();
        for row in within(table, "tr") {
            let count = |properties: Option<Node<'_, '_>>, name| {
                attribute(child(properties?, name)?, "val")?.parse::<u8>().ok()
            };
            let mut cells = vec![Cell::default(); count(child(row, "trPr"), "gridBefore").unwrap_or_default().into()];
            for cell in within(row, "tc") {
                let (properties, mut inner) = (child(cell, "tcPr"), Vec::new());
                self.blocks(cell, &mut inner);
                let (own, merge) = (Cell::of_parts(inner), properties.and_then(|it| child(it, "vMerge")));
                let is_merged =
                    merge.is_some_and(|merge| attribute(merge, "val") != Some("restart")) && own.runs.is_empty();
                cells.push(if is_merged { Cell::above(&rows, cells.len()) } else { own });
                cells.extend((1..count(properties, "gridSpan").unwrap_or(1)).map(|_| Cell::CONTINUED));
            }
            rows.push(cells);
        }
        parts.extend(rows::parts(rows));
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
                "t" => runs.push(self.run(parent, node.text().unwrap_or_default())),
                "tab" | "br" | "cr" => runs.push(Run::shown(" ")),
                "noBreakHyphen" => runs.push(Run::shown("-")),
                "txbxContent" => self.blocks(node, boxes),
                // A fallback repeats its text box for older programs.
                "pPr" | "rPr" | "moveFrom" | "Fallback" => {}
                _ => self.runs(node, runs, boxes),
            }
        }
    }

    fn run(&self, run: Node<'_, '_>, text: &str) -> Run {
        let paragraph = run.ancestors().find(|node| is(*node, "p")).unwrap_or(run);
        let styles: Vec<_> = self.chain(run, "rPr", "rStyle").chain(self.chain(paragraph, "pPr", "pStyle")).collect();
        let layers = || [run].into_iter().chain(styles.iter().copied());
        let property = |name: &str| layers().find_map(|layer| child(child(layer, "rPr")?, name));
        let is_on =
            |name| property(name).is_some_and(|it| !matches!(attribute(it, "val"), Some("0" | "false" | "off")));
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
        let raised = property("vertAlign").is_some_and(|it| attribute(it, "val") == Some("superscript"));
        let hidden = is_on("vanish")
            || size.is_some_and(|size| size < LEAST_LEGIBLE)
            || property("color").and_then(|ink| colour(ink, "val")).is_some_and(blends);
        Run { text: text.to_owned(), hidden, look: Look { struck: is_on("strike") || is_on("dstrike"), raised } }
    }
}
