//! Reads lines of a PDF as a table if their pieces stand in clear columns. Otherwise no header is paired with any value.

use factwarden_core::text::BlockKind;

use super::{
    Part,
    pdf_lines::{Line, Piece},
    rows::{self, Cell},
    text_of,
};
use crate::table::is_value;

/// Returns how many of the lines, from the first, may be rows of one table.
pub fn length(lines: &[Line]) -> usize {
    let split = &lines[..lines.iter().take_while(|line| line.pieces.len() > 1).count()];
    // A header's cells may be set closer than the rest, but only a line or two of them.
    let has_columns = split.iter().take(2).any(|line| line.has_columns);
    split.iter().rposition(|line| line.has_columns).filter(|_| has_columns).map_or(0, |last| last + 1)
}

/// Returns the right edge of each column. A column is as wide as all the pieces that overlap in it.
fn columns(lines: &[Line]) -> Vec<f64> {
    let mut pieces: Vec<&Piece> = lines.iter().flat_map(|line| &line.pieces).collect();
    pieces.sort_by(|a, b| a.left.total_cmp(&b.left));
    let mut edges: Vec<f64> = Vec::new();
    for piece in pieces {
        match edges.last_mut() {
            Some(edge) if piece.left < *edge => *edge = edge.max(piece.right),
            _ => edges.push(piece.right),
        }
    }
    edges
}

/// Returns `None` if two of the line's pieces fall into one column.
fn cells(line: &Line, edges: &[f64]) -> Option<Vec<Cell>> {
    let mut cells = vec![Cell::default(); edges.len()];
    for piece in &line.pieces {
        let cell =
            cells.get_mut(edges.partition_point(|edge| *edge < piece.right)).filter(|cell| cell.runs.is_empty())?;
        cell.runs.clone_from(&piece.runs);
    }
    Some(cells)
}

pub fn parts(lines: &[Line]) -> Vec<Part> {
    let edges = columns(lines);
    let rows: Option<Vec<Vec<Cell>>> = lines.iter().map(|line| cells(line, &edges)).collect();
    let is_sure = |rows: &Vec<Vec<Cell>>| {
        let has_value = rows.iter().flatten().any(|cell| is_value(&text_of(&cell.runs)));
        let covers_columns = rows[0].iter().skip(1).all(|cell| !cell.runs.is_empty());
        rows.len() > 1 && covers_columns && (has_value || edges.len() > 2)
    };
    let plain = |line: &Line| {
        let is_labelled = line.pieces.iter().rev().skip(1).any(|piece| text_of(&piece.runs).ends_with(':'));
        Part::Block(BlockKind::Prose, line.joined(if is_labelled { " " } else { "; " }))
    };
    rows.filter(is_sure).map_or_else(|| lines.iter().map(plain).collect(), rows::parts)
}
