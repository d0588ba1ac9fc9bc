//! CSV and xlsx as documents: each row is a statement.

use calamine::SheetVisible;
use factwarden_core::Result;

use super::{Columns, Converted, Run, package::Package};
use crate::grid::{self, Rows, SEPARATORS, filled};

/// The separator is the one that cuts the most rows into the same number of cells, and then into the most cells.
pub fn separated(text: &str, converted: &mut Converted) -> Result<()> {
    let mut best = ((0, 0), Rows::new());
    for separator in SEPARATORS {
        let rows = grid::separated(text, separator)?;
        let mut widths: Vec<usize> = rows.iter().map(|row| row.1.len()).filter(|width| *width > 1).collect();
        widths.sort_unstable();
        let evenness = widths.chunk_by(usize::eq).map(|same| (same.len(), same[0])).max().unwrap_or_default();
        if best.1.is_empty() || evenness > best.0 {
            best = (evenness, rows);
        }
    }
    add(best.1, "line", false, converted)
}

/// A sheet that is merely hidden is one click away, and most hold lists for formulas. A "very hidden" one is not.
pub fn workbook(bytes: &[u8], converted: &mut Converted) -> Result<()> {
    converted.notes = Package::open(bytes)?.notes()?;
    for (sheet, rows) in grid::workbook(bytes)? {
        add(rows, &format!("sheet {}, row", sheet.name), sheet.visible == SheetVisible::VeryHidden, converted)?;
        converted.notes.push(sheet.name);
    }
    Ok(())
}

fn add(rows: Rows, unit: &str, hidden: bool, converted: &mut Converted) -> Result<()> {
    // Above the header stand titles, which fill few of the columns.
    let width = rows.iter().map(|row| filled(&row.1)).max().unwrap_or_default();
    let header = rows.iter().position(|row| 3 * filled(&row.1) > 2 * width).unwrap_or_default();
    let mut columns = Columns::default();
    for (at, (number, cells)) in rows.into_iter().enumerate() {
        let cells = if at < header { vec![cells.join(" ")] } else { cells };
        let row = columns.row(cells.into_iter().map(|text| vec![Run { text, hidden }]).collect());
        converted.add(format!("{unit} {number}"), row)?;
    }
    Ok(())
}
