//! The cells of CSV text and of workbooks, for documents and golden sets alike.

use std::io::Cursor;

use calamine::{Data, Reader, Sheet};
use factwarden_core::{Code, Result, error::Context};

const BAD: Code = Code::InvalidDocument;
pub const SEPARATORS: [u8; 4] = *b"|\t;,";

/// The cells of each row that is not empty, with the row's number.
pub type Rows = Vec<(u64, Vec<String>)>;

pub fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.is_empty()).count()
}

pub fn separated(text: &str, separator: u8) -> Result<Rows> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let (mut rows, mut line, mut counted) = (Rows::new(), 1, 0);
    for row in reader.from_reader(text.as_bytes()).records() {
        let row = row.context(BAD, "this is not CSV")?;
        // The CSV reader's offset points before any line breaks that it skipped, so step over them.
        let from = row.position().map_or(0, |position| position.byte() as usize);
        let start = from + text.bytes().skip(from).take_while(|byte| b"\r\n".contains(byte)).count();
        line += text.bytes().take(start).skip(counted).filter(|byte| *byte == b'\n').count() as u64;
        counted = start;
        let cells: Vec<String> = row.iter().map(str::to_owned).collect();
        rows.extend((filled(&cells) > 0).then_some((line, cells)));
    }
    Ok(rows)
}

pub fn workbook(bytes: &[u8]) -> Result<Vec<(Sheet, Rows)>> {
    let mut workbook =
        calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).context(BAD, "this is not a spreadsheet")?;
    let mut sheets = Vec::new();
    for sheet in workbook.sheets_metadata().to_owned() {
        let range = workbook.worksheet_range(&sheet.name).context(BAD, format!("the sheet {}", sheet.name))?;
        let numbers = range.start().map_or(0, |(row, _)| u64::from(row)) + 1..;
        let rows = numbers.zip(range.rows().map(|row| row.iter().map(cell).collect::<Vec<_>>()));
        sheets.push((sheet, rows.filter(|(_, cells)| filled(cells) > 0).collect()));
    }
    Ok(sheets)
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
