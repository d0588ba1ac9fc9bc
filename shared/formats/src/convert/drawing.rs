//! Reads what Word, PowerPoint and Excel draw alike: the text of shapes and SmartArt, tables, and the figures of charts.

use std::collections::BTreeMap;

use factwarden_core::text::BlockKind;
use roxmltree::Node;

use super::{
    Part, Run,
    rows::{self, Cell},
    xml::{all_text, attribute, child, is, within},
};
use crate::inline::Look;

/// The smallest legible font size, in hundredths of a point.
const LEAST_LEGIBLE: u32 = 250;

/// Returns the paragraphs and tables below an element.
pub fn text(parent: Node<'_, '_>) -> Vec<Part> {
    let part = |node: Node<'_, '_>| match node.tag_name().name() {
        "p" => vec![paragraph(node)],
        "tbl" => table(node),
        // A fallback repeats its neighbour for older programs.
        "Fallback" => Vec::new(),
        _ => text(node),
    };
    parent.children().flat_map(part).collect()
}

fn paragraph(paragraph: Node<'_, '_>) -> Part {
    let run = |node: Node<'_, '_>| {
        let property = |name| attribute(child(node, "rPr")?, name);
        let struck = property("strike").is_some_and(|strike| strike != "noStrike");
        let raised = property("baseline").is_some_and(|shift| shift != "0" && !shift.starts_with('-'));
        let hidden = property("sz").and_then(|size| size.parse().ok()).is_some_and(|size: u32| size < LEAST_LEGIBLE);
        match node.tag_name().name() {
            "br" => Some(Run::shown(" ")),
            "r" => Some(Run { text: all_text(child(node, "t")?), hidden, look: Look { struck, raised } }),
            _ => None,
        }
    };
    let level = child(paragraph, "pPr").and_then(|it| attribute(it, "lvl")?.parse().ok());
    Part::Block(BlockKind::prose(level.unwrap_or_default()), paragraph.children().filter_map(run).collect())
}

fn table(table: Node<'_, '_>) -> Vec<Part> {
    let mut rows: Vec<Vec<Cell>> = Vec::new();
    for row in within(table, "tr") {
        let cell = |(column, cell): (usize, Node<'_, '_>)| match ["hMerge", "vMerge"]
            .map(|name| matches!(attribute(cell, name), Some("1" | "true")))
        {
            [true, _] => Cell::CONTINUED,
            [_, true] => Cell::above(&rows, column),
            _ => Cell::of_parts(text(cell)),
        };
        rows.push(within(row, "tc").into_iter().enumerate().map(cell).collect());
    }
    rows::parts(rows)
}

/// Returns a chart's titles, and a row for each category, with the figure of each series.
pub fn chart(chart: Node<'_, '_>) -> Vec<Part> {
    let mut figures: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for series in within(chart, "ser") {
        let name =
            child(series, "tx").and_then(|name| within(name, "v").pop()).map(|name| format!("{}: ", all_text(name)));
        let categories = points(series, ["cat", "xVal"]);
        for (at, value) in points(series, ["val", "yVal"]) {
            let row = figures.entry(at).or_insert_with(|| categories.get(&at).cloned().into_iter().collect());
            row.push(format!("{}{value}", name.as_deref().unwrap_or_default()));
        }
    }
    let rows = figures.into_values().map(|cells| Part::Block(BlockKind::Row, vec![Run::shown(cells.join("; "))]));
    text(chart).into_iter().chain(rows).collect()
}

/// Returns the labels or values that a series keeps a copy of, as they are shown, by their index.
fn points(series: Node<'_, '_>, names: [&str; 2]) -> BTreeMap<usize, String> {
    let Some(data) = series.children().find(|node| names.iter().any(|name| is(*node, name))) else {
        return BTreeMap::new();
    };
    let format = within(data, "formatCode").pop().map(all_text).filter(|format| format != "General");
    let point = |point: Node<'_, '_>| {
        let value = all_text(child(point, "v")?);
        let shown = format
            .as_ref()
            .zip(value.parse().ok())
            .and_then(|(format, value)| ssfmt::format_default(value, format).ok());
        Some((attribute(point, "idx")?.parse().ok()?, shown.unwrap_or(value)))
    };
    within(data, "pt").into_iter().filter_map(point).collect()
}
