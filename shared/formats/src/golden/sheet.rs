//! Spreadsheets. The header is the row that names a question column; what stands above it is a title.

use factwarden_core::{Error, Result};
use serde_json::Value;

use super::{BAD, Records, record};
use crate::grid::{self, Rows, SEPARATORS, filled};

const TITLE_ROWS: usize = 30;

fn no_header() -> Error {
    BAD.error(
        "no column is headed Question (or user_input, input or query); add a header row, with Answer over the answers, or Statement over plain facts",
    )
}

/// A title may itself be the word "Questions", so the widest such row wins, and of equals the last.
fn header(rows: &Rows) -> Option<usize> {
    let top = || rows.iter().take(TITLE_ROWS).enumerate();
    let named = top().filter(|(_, row)| record::has_question(&row.1)).max_by_key(|(_, row)| filled(&row.1));
    // A cell of data may also say "fact", so of equals the first wins.
    let stated = || top().rev().filter(|(_, row)| record::has_statement(&row.1)).max_by_key(|(_, row)| filled(&row.1));
    named.or_else(stated).map(|(at, _)| at)
}

fn records(rows: &Rows, what: &str) -> Result<Records> {
    let at = header(rows).ok_or_else(no_header)?;
    let names = &rows[at].1;
    let repeated = |name: &&String| {
        record::is_read(name) && names.iter().filter(|other| record::plain(other) == record::plain(name)).count() > 1
    };
    if let Some(name) = names.iter().find(repeated) {
        return Err(BAD.error(format!("two columns are headed {name:?}; rename one")));
    }
    let record = |(number, cells): &(u64, Vec<String>)| match filled(cells.get(names.len()..).unwrap_or_default()) {
        0 => Ok((
            format!("{what} {number}"),
            names.iter().cloned().zip(cells.iter().cloned().chain(std::iter::repeat(String::new()))).collect::<Value>(),
        )),
        _ => Err(BAD.error(format!(
            "{what} {number} has more cells than the header; put a text that holds the separator in double quotes"
        ))),
    };
    rows[at + 1..].iter().filter(|row| row.1 != *names).map(record).collect()
}

/// The separator is the one that gives the widest header, and then the fewest overlong rows.
pub fn separated(text: &str) -> Result<Records> {
    let mut readings = Vec::new();
    for separator in SEPARATORS {
        let rows = grid::separated(text, separator)?;
        if let Some(names) = header(&rows).map(|at| &rows[at].1) {
            readings.push(((filled(names), rows.iter().filter(|row| row.1.len() <= names.len()).count()), rows));
        }
    }
    records(&readings.into_iter().max_by_key(|reading| reading.0).ok_or_else(no_header)?.1, "line")
}

/// Every sheet that has a question column.
pub fn workbook(bytes: &[u8]) -> Result<Records> {
    let mut all = Records::new();
    for (sheet, rows) in grid::workbook(bytes)?.iter().filter(|(_, rows)| header(rows).is_some()) {
        all.extend(records(rows, &format!("sheet {}, row", sheet.name))?);
    }
    if all.is_empty() { Err(no_header()) } else { Ok(all) }
}
