//! Reads golden sets from spreadsheets. The header is the row that names a question column; rows above it are titles.

use std::cmp::Reverse;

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

/// Finds the position of a sheet's header row.
type Header = fn(&Rows) -> Option<usize>;

/// A cell of data may say "fact", so statements are looked for only in a file that has no question column.
const HEADERS: [Header; 2] = [over_questions, over_statements];

/// Finds the header that names a question column. A title may itself be the word "Questions", so the widest matching
/// row wins, and the last one in a tie.
fn over_questions(rows: &Rows) -> Option<usize> {
    let named = rows.iter().take(TITLE_ROWS).enumerate().filter(|(_, (_, cells))| record::has_question(cells));
    named.max_by_key(|(_, (_, cells))| filled(cells)).map(|(at, _)| at)
}

/// Finds the header that names a statement column. The widest matching row wins, and the first one in a tie. Among rows
/// of one cell the last wins, because the earlier ones may be titles.
fn over_statements(rows: &Rows) -> Option<usize> {
    let named = rows.iter().take(TITLE_ROWS).enumerate().filter(|(_, (_, cells))| record::has_statement(cells));
    named.max_by_key(|(at, (_, cells))| (filled(cells), (filled(cells) > 1).then_some(Reverse(*at)))).map(|(at, _)| at)
}

/// Turns the rows below the header into records. `at` is the position of the header row.
fn records(rows: &Rows, at: usize, what: &str) -> Result<Records> {
    let (_, names) = &rows[at];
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
    rows[at + 1..].iter().filter(|(_, cells)| cells != names).map(record).collect()
}

/// The separator is the one that gives the widest header, and then the fewest overlong rows.
pub fn separated(text: &str) -> Result<Records> {
    let splits = SEPARATORS.iter().map(|separator| grid::separated(text, *separator)).collect::<Result<Vec<_>>>()?;
    let fit = |(rows, at): &(&Rows, usize)| {
        let (_, names) = &rows[*at];
        (filled(names), rows.iter().filter(|(_, cells)| cells.len() <= names.len()).count())
    };
    let best = |header: &Header| splits.iter().filter_map(|rows| Some((rows, header(rows)?))).max_by_key(fit);
    let (rows, at) = HEADERS.iter().find_map(best).ok_or_else(no_header)?;
    records(rows, at, "line")
}

/// Reads every sheet that has a question column or, if none does, every sheet that has a statement column.
pub fn workbook(bytes: &[u8]) -> Result<Records> {
    let sheets = crate::workbook::sheets(bytes)?;
    let is_found = |header: &&Header| sheets.iter().any(|sheet| header(&sheet.rows).is_some());
    let (header, mut all) = (HEADERS.iter().find(is_found).ok_or_else(no_header)?, Records::new());
    for sheet in &sheets {
        let rows = &sheet.rows;
        if let Some(at) = header(rows) {
            all.extend(records(rows, at, &format!("sheet {}, row", sheet.name))?);
        }
    }
    if all.is_empty() { Err(no_header()) } else { Ok(all) }
}
