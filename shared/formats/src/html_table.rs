//! Places the cells of an HTML table in a grid, with each merged cell in every position that it covers.

use factwarden_core::{Code, Result};
use scraper::ElementRef;

use crate::{
    inline::{self, Look},
    style::Styles,
    table::{Row, Slot},
};

/// A merged cell is repeated, up to this length. Each position that it covers counts as its text and a few bytes more.
const MAX_REPEATED_CHARS: usize = 200;
const SLOT_BYTES: usize = 40;

#[derive(Default)]
pub struct Grid<'a> {
    pub rows: Vec<Row>,
    pub placed: Vec<Placed<'a>>,
}

/// The elements of a row. A position that another one's cell extends into has none.
pub struct Placed<'a> {
    pub section: ElementRef<'a>,
    pub row: ElementRef<'a>,
    pub cells: Vec<Option<ElementRef<'a>>>,
}

fn named<'a>(parent: ElementRef<'a>, names: &'static [&str]) -> impl Iterator<Item = ElementRef<'a>> {
    parent.child_elements().filter(|child| names.contains(&child.value().name()))
}

fn slot_text(cell: ElementRef<'_>, styles: &Styles) -> String {
    let pieces = cell.descendants().take(MAX_REPEATED_CHARS).filter_map(|node| {
        let text: &str = node.value().as_text()?;
        let around = || node.ancestors().take_while(|it| Some(*it) != cell.parent()).filter_map(ElementRef::wrap);
        Some((text, Look { struck: around().any(|it| styles.strike(it)), raised: around().any(|it| styles.raise(it)) }))
    });
    let words: String = inline::as_read(pieces).chars().take(MAX_REPEATED_CHARS).collect();
    let date = || cell.descendent_elements().take(MAX_REPEATED_CHARS).find_map(|element| element.attr("datetime"));
    if words.is_empty() { date().unwrap_or_default().to_owned() } else { words }
}

/// Takes a repeated cell's size from `room`.
fn repeat(slot: &Slot, room: &mut usize) -> Result<Slot> {
    let left = room.checked_sub(SLOT_BYTES + slot.text.len());
    *room = left.ok_or_else(|| Code::TooLarge.error("its merged cells cover too many others; split its tables"))?;
    Ok(slot.clone())
}

impl<'a> Grid<'a> {
    /// `room` is how many bytes the page's merged cells may still repeat.
    pub fn of(table: ElementRef<'a>, styles: &Styles, room: &mut usize) -> Result<Self> {
        let mut grid = Self::default();
        for section in named(table, &["thead", "tbody", "tfoot"]) {
            // For each column, the cell that reaches down into it, and for how many more rows.
            let mut hanging: Vec<(Slot, usize)> = Vec::new();
            for element in named(section, &["tr"]) {
                let is_marked = section.value().name() == "thead" || named(element, &["td"]).next().is_none();
                let mut row = Row { slots: Vec::new(), is_marked };
                let (mut cells, mut own) = (Vec::new(), named(element, &["td", "th"]));
                loop {
                    if let Some((slot, rows)) = hanging.get_mut(cells.len()).filter(|(_, rows)| *rows > 0) {
                        row.slots.push(repeat(slot, room)?);
                        cells.push(None);
                        *rows -= 1;
                        continue;
                    }
                    let Some(cell) = own.next() else { break };
                    let span = |name| cell.attr(name).and_then(|it| it.trim().parse().ok()).unwrap_or(1usize).max(1);
                    let text = slot_text(cell, styles);
                    for column in 0..span("colspan").min(1000) {
                        let slot = Slot { text: text.clone(), continues: column > 0 };
                        hanging.resize(hanging.len().max(cells.len() + 1), Default::default());
                        hanging[cells.len()] = (slot.clone(), span("rowspan") - 1);
                        row.slots.push(if column > 0 { repeat(&slot, room)? } else { slot });
                        cells.push((column == 0).then_some(cell));
                    }
                }
                grid.rows.push(row);
                grid.placed.push(Placed { section, row: element, cells });
            }
        }
        Ok(grid)
    }
}
