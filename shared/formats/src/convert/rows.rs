//! Turns each row of a converted table into one statement.

use super::{Part, Run};
use crate::{
    inline::as_read,
    table::{Row, Slot, layout},
};

/// A cell that is merged downwards is repeated in each of its rows by the converter.
#[derive(Clone, Default)]
pub struct Cell {
    pub runs: Vec<Run>,
    /// The cell on the left extends into this position, so it has no text of its own.
    pub continues: bool,
}

impl Cell {
    pub const CONTINUED: Self = Self { runs: Vec::new(), continues: true };

    pub fn of(runs: Vec<Run>) -> Self {
        Self { runs, continues: false }
    }

    /// Joins the paragraphs of a cell.
    pub fn of_parts(parts: Vec<Part>) -> Self {
        let paragraphs = parts.into_iter().filter_map(|part| match part {
            Part::Block(_, runs) => Some(runs),
            Part::Source(..) => None,
        });
        Self::of(paragraphs.collect::<Vec<_>>().join(&Run::shown(" ")))
    }

    /// Returns the cell in this column of the last row, for a cell that is merged with the one above it.
    pub fn above(rows: &[Vec<Self>], column: usize) -> Self {
        rows.last().and_then(|row| row.get(column)).cloned().unwrap_or_default()
    }
}

/// Returns one part for each row.
pub fn parts(mut rows: Vec<Vec<Cell>>) -> Vec<Part> {
    for row in &mut rows {
        for column in (1..row.len()).filter(|column| row[*column].continues).collect::<Vec<_>>() {
            row[column].runs = row[column - 1].runs.clone();
        }
    }
    let slot = |cell: &Cell| Slot {
        text: as_read(cell.runs.iter().map(|run| (run.text.as_str(), run.look))),
        continues: cell.continues,
    };
    let table: Vec<Row> =
        rows.iter().map(|row| Row { slots: row.iter().map(slot).collect(), is_marked: false }).collect();
    let is_struck = |cell: &Cell| !cell.continues && cell.runs.iter().any(|run| run.look.struck);
    let written = layout(&table).into_iter().zip(&table).zip(rows).map(|((layout, row), cells)| {
        let mut runs: Vec<Run> = Vec::new();
        for (column, cell) in cells
            .into_iter()
            .enumerate()
            .filter(|(column, cell)| layout.shows(&row.slots[*column], *column) || is_struck(cell))
        {
            if row.slots[column].text.is_empty() {
                runs.extend(cell.runs);
                continue;
            }
            // The colon after a label would make it look like a column's header.
            runs.last_mut()
                .into_iter()
                .for_each(|last| last.text.truncate(last.text.trim_end_matches([' ', ':']).len()));
            runs.push(Run::shown(
                layout.prefix(column, runs.iter().all(|run| run.look.struck || run.text.trim().is_empty())),
            ));
            runs.extend(cell.runs);
        }
        Part::Block(layout.kind, runs)
    });
    written.collect()
}
