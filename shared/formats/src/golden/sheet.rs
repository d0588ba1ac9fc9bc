//! Spreadsheets. The header is the row that names a question column; what stands above it is a title.

use std::io::Cursor;

use calamine::{Data, Reader};
use factwarden_core::{Error, Result, error::Context};
use serde_json::Value;

use super::{BAD, Records, record};

const TITLE_ROWS: usize = 30;

/// The cells of each row that is not empty, with the row's number.
type Rows = Vec<(u64, Vec<String>)>;

fn no_header() -> Error {
    BAD.error(
        "no column is headed Question (or user_input, input or query); add a header row, with Answer over the answers",
    )
}

fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.is_empty()).count()
}

/// A title may itself be the word "Questions", so the widest such row wins, and of equals the last.
fn header(rows: &Rows) -> Option<usize> {
    let named = rows.iter().take(TITLE_ROWS).enumerate().filter(|(_, row)| record::has_question(&row.1));
    named.max_by_key(|(_, row)| filled(&row.1)).map(|(at, _)| at)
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
    for separator in *b"|\t;," {
        let mut rows = Rows::new();
        for row in csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes())
            .records()
        {
            let row = row.context(BAD, "this is not CSV")?;
            let cells: Vec<String> = row.iter().map(str::to_owned).collect();
            rows.extend((filled(&cells) > 0).then(|| (row.position().map_or(0, csv::Position::line), cells)));
        }
        if let Some(names) = header(&rows).map(|at| &rows[at].1) {
            readings.push(((filled(names), rows.iter().filter(|row| row.1.len() <= names.len()).count()), rows));
        }
    }
    records(&readings.into_iter().max_by_key(|reading| reading.0).ok_or_else(no_header)?.1, "line")
}

/// Every sheet that has a question column.
pub fn workbook(bytes: &[u8]) -> Result<Records> {
    let mut workbook =
        calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).context(BAD, "this is not a spreadsheet")?;
    let mut all = Records::new();
    for name in workbook.sheet_names() {
        let range = workbook.worksheet_range(&name).context(BAD, format!("the sheet {name}"))?;
        let numbers = range.start().map_or(0, |start| u64::from(start.0)) + 1..;
        let rows: Rows = numbers
            .zip(range.rows().map(|row| row.iter().map(cell).collect::<Vec<_>>()))
            .filter(|row| filled(&row.1) > 0)
            .collect();
        if header(&rows).is_some() {
            all.extend(records(&rows, &format!("sheet {name}, row"))?);
        }
    }
    if all.is_empty() { Err(no_header()) } else { Ok(all) }
}

fn cell(data: &Data) -> String {
    match data {
        Data::DateTime(moment) => match moment.to_ymd_hms_milli() {
            (.., hour, minute, _, _) if moment.as_f64() < 1.0 => format!("{hour:02}:{minute:02}"),
            (year, month, day, ..) => format!("{year}-{month:02}-{day:02}"),
        },
        Data::Bool(truth) => if *truth { "yes" } else { "no" }.to_owned(),
        other => other.to_string().trim().to_owned(),
    }
}
