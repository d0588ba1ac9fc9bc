//! The cells of CSV text, for documents and golden sets alike.

use factwarden_core::{Code, Result, error::Context, pattern, text::Captures};

const BAD: Code = Code::InvalidDocument;
pub const SEPARATORS: [u8; 4] = *b"|\t;,";

/// The cells of each row that is not empty, with the row's number.
pub type Rows = Vec<(u64, Vec<String>)>;

pub fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.is_empty()).count()
}

/// A formula's error, such as `#N/A`, is no value. In a cell that is one amount, spaces only group the thousands.
pub fn cell(text: &str) -> String {
    let is_grouped =
        pattern!(r"^\D{0,4}[0-9]{1,3}(?:[ \u{a0}\u{202f}][0-9]{3})+(?:[.,][0-9]+)?\D{0,8}$").is_match(text);
    match text {
        _ if pattern!(r"^(?:#(?:N/A|NV|Н/Д|NAME\?|[\p{Lu}/0_]+!)|#{3,}|Err:[0-9]+)$").is_match(text) => String::new(),
        _ if is_grouped => pattern!(r"[0-9][0-9\s]*[0-9]")
            .replace(text, |it: &Captures<'_>| it[0].replace(char::is_whitespace, ""))
            .into_owned(),
        _ => text.to_owned(),
    }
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
        let cells: Vec<String> = row.iter().map(cell).collect();
        rows.extend((filled(&cells) > 0).then_some((line, cells)));
    }
    Ok(rows)
}
