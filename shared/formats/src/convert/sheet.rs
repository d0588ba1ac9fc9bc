//! Converts CSV and xlsx files into documents, with one statement for each row.

use factwarden_core::{Result, pattern};

use super::{
    Converted, Run, drawing,
    package::Package,
    rows::{self, Cell},
    xml,
};
use crate::{
    grid::{self, Rows, SEPARATORS, filled},
    inline::Look,
    workbook::{self, Sheet},
};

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
    add(&Sheet { rows: best_rows, ..Sheet::default() }, "line", converted)
}

/// Only a "very hidden" sheet counts as hidden text. An ordinary hidden sheet is one click away, and usually holds
/// lists for formulas.
pub fn workbook(bytes: &[u8], converted: &mut Converted) -> Result<()> {
    let mut package = Package::open(bytes)?;
    converted.notes = package.notes()?;
    for sheet in workbook::sheets(bytes)? {
        add(&sheet, &format!("sheet {}, row", sheet.name), converted)?;
        converted.notes.push(sheet.name);
    }
    // A chart only repeats cells, but a text box or a diagram says something of its own.
    for xml in package.texts(pattern!(r"^xl/(?:drawings/drawing|diagrams/data)[0-9]*\.xml$"))? {
        converted.add_all("text box", drawing::text(xml::parse(&xml)?.root_element()))?;
    }
    converted.pictures += package.names(pattern!("^xl/media/.")).len();
    Ok(())
}

fn add(sheet: &Sheet, unit: &str, converted: &mut Converted) -> Result<()> {
    // The header is the first row that fills over two thirds of the columns. Any rows above it are titles.
    let covered = |(number, cells): &(u64, Vec<String>)| match filled(cells) {
        1 => 1,
        own => own + (0..cells.len()).filter(|column| sheet.continued.contains(&(*number, *column))).count(),
    };
    let width = sheet.rows.iter().map(|(_, cells)| filled(cells)).max().unwrap_or_default();
    let header = sheet.rows.iter().position(|row| 3 * covered(row) > 2 * width).unwrap_or_default();
    let row = |(at, (number, cells)): (usize, &(u64, Vec<String>))| {
        let cell = |(column, text): (usize, &String)| {
            let look = Look { struck: sheet.struck.contains(&(*number, column)), raised: false };
            let runs = vec![Run { text: text.clone(), hidden: sheet.is_very_hidden, look }];
            Cell { runs, continues: sheet.continued.contains(&(*number, column)) }
        };
        let cells: Vec<Cell> = cells.iter().enumerate().map(cell).collect();
        let as_title =
            || Cell::of(cells.iter().map(|cell| cell.runs.clone()).collect::<Vec<_>>().join(&Run::shown(" ")));
        if at < header { vec![as_title()] } else { cells }
    };
    let parts = rows::parts(sheet.rows.iter().enumerate().map(row).collect());
    sheet.rows.iter().zip(parts).try_for_each(|((number, _), part)| converted.add(format!("{unit} {number}"), part))
}
