//! The cells of a table's row, and the columns that tell its rows apart.

use std::collections::HashSet;

/// A row's passage reads "Header: text; Header: text". A table without headers gives "text; text".
#[derive(Debug, Clone, Copy)]
pub struct Cell<'a> {
    pub header: Option<&'a str>,
    pub text: &'a str,
}

pub fn cells(row: &str) -> Vec<Cell<'_>> {
    let cell = |cell| match str::split_once(cell, ": ") {
        Some((header, text)) => Cell { header: Some(header), text },
        None => Cell { header: None, text: cell },
    };
    row.split("; ").map(cell).collect()
}

/// Returns how many leading cells tell the rows of a table apart.
pub(super) fn key_length<'a>(rows: impl Iterator<Item = &'a str>) -> usize {
    let rows: HashSet<Vec<&str>> = rows.map(|row| cells(row).iter().map(|cell| cell.text).collect()).collect();
    let tells_apart = |length: &usize| {
        rows.iter().map(|row| &row[..row.len().min(*length)]).collect::<HashSet<_>>().len() == rows.len()
    };
    let lengths: Vec<usize> = (1..=rows.iter().map(Vec::len).max().unwrap_or_default()).collect();
    lengths.partition_point(|length| !tells_apart(length)) + 1
}
