//! Converts CSV and xlsx files into documents, with one statement for each row.

use calamine::SheetVisible;
use factwarden_core::Result;

use super::{Columns, Converted, Run, package::Package};
use crate::grid::{self, Rows, SEPARATORS, filled};

/// The separator is the one that cuts the most rows into the same number of cells, and then into the most cells.
pub fn separated(text: &str, converted: &mut Converted) -> Result<()> {
    let (mut best_evenness, mut best_rows) = ((0, 0), Rows::new());
    for separator in SEPARATORS {
        let rows = grid::separated(text, separator)?;
        let mut widths: Vec<usize> = rows.iter().map(|(_, cells)| cells.len()).filter(|width| *width > 1).collect();
        widths.sort_unstable();
        let evenness = widths.chunk_by(usize::eq).map(|same| (same.len(), same[0])).max().unwrap_or_default();
        if best_rows.is_empty() || evenness > best_evenness {
            (best_evenness, best_rows) = (evenness, rows);
        }
    }
    add(best_rows, "line", false, converted)
}

/// Only a "very hidden" sheet counts as hidden text. An ordinary hidden sheet is one click away, and usually holds
/// lists for formulas.
pub fn workbook(bytes: &[u8], converted: &mut Converted) -> Result<()> {
    converted.notes = Package::open(bytes)?.notes()?;
    for (sheet, rows) in grid::workbook(bytes)? {
        add(rows, &format!("sheet {}, row", sheet.name), sheet.visible == SheetVisible::VeryHidden, converted)?;
        converted.notes.push(sheet.name);
    }
    Ok(())
}

fn add(rows: Rows, unit: &str, hidden: bool, converted: &mut Converted) -> Result<()> {
    // The header is the first row that fills over two thirds of the columns. Any rows above it are titles.
    let width = rows.iter().map(|(_, cells)| filled(cells)).max().unwrap_or_default();
    let header = rows.iter().position(|(_, cells)| 3 * filled(cells) > 2 * width).unwrap_or_default();
    let mut columns = Columns::default();
    for (at, (number, cells)) in rows.into_iter().enumerate() {
        let cells = if at < header { vec![cells.join(" ")] } else { cells };
        let row = columns.row(cells.into_iter().map(|text| vec![Run { text, hidden }]).collect());
        converted.add(format!("{unit} {number}"), row)?;
    }
    Ok(())
}
