//! Reads a workbook's cells as they are shown, for documents and golden sets alike.

use std::{collections::HashSet, io::Cursor};

use calamine::{Data, ExcelDateTime, Reader, SheetVisible, Sheets, Style};
use factwarden_core::{Code, Result, error::Context, pattern};

use crate::grid::{self, Rows, filled};

const BAD: Code = Code::InvalidDocument;

#[derive(Default)]
pub struct Sheet {
    pub name: String,
    pub is_very_hidden: bool,
    /// A cell that is merged downwards is repeated in each of its rows.
    pub rows: Rows,
    /// These hold a row's number and a position in it. A cell on the left extends into each of `continued`.
    pub continued: HashSet<(u64, usize)>,
    pub struck: HashSet<(u64, usize)>,
}

pub fn sheets(bytes: &[u8]) -> Result<Vec<Sheet>> {
    let mut workbook =
        calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).context(BAD, "this is not a spreadsheet")?;
    let mut sheets = Vec::new();
    for about in workbook.sheets_metadata().to_owned() {
        let unreadable = format!("the sheet {}", about.name);
        let range = workbook.worksheet_range(&about.name).context(BAD, &unreadable)?;
        let (styles, merges) = match &mut workbook {
            Sheets::Xlsx(xlsx) if !range.is_empty() => (
                Some(xlsx.worksheet_style(&about.name).context(BAD, &unreadable)?),
                xlsx.merge_cells_by_sheet_name(&about.name).context(BAD, &unreadable)?,
            ),
            _ => (None, Vec::new()),
        };
        let ((top, left), (bottom, right)) = (range.start().unwrap_or_default(), range.end().unwrap_or_default());
        let mut sheet =
            Sheet { name: about.name, is_very_hidden: about.visible == SheetVisible::VeryHidden, ..Sheet::default() };
        for (row, cells) in (top..).zip(range.rows()) {
            let (number, mut texts) = (u64::from(row) + 1, Vec::new());
            for (column, data) in (left..).zip(cells) {
                let style = styles.as_ref().and_then(|styles| styles.get((row, column)));
                let is_struck = style.and_then(|style| style.font.as_ref()).is_some_and(|font| font.strikethrough);
                sheet.struck.extend(is_struck.then_some((number, texts.len())));
                texts.push(shown(data, style));
            }
            sheet.rows.push((number, texts));
        }
        for merge in
            merges.iter().filter(|it| (top..=bottom).contains(&it.start.0) && (left..=right).contains(&it.start.1))
        {
            let (first, column) = ((merge.start.0 - top) as usize, (merge.start.1 - left) as usize);
            let (text, last_column) =
                (sheet.rows[first].1[column].clone(), merge.end.1.min(right).saturating_sub(left) as usize);
            for (number, cells) in
                sheet.rows[first..].iter_mut().take(merge.end.0.saturating_sub(merge.start.0) as usize + 1)
            {
                cells[column].clone_from(&text);
                sheet.continued.extend((column + 1..=last_column).map(|column| (*number, column)));
            }
        }
        sheet.rows.retain(|(_, cells)| filled(cells) > 0);
        sheets.push(sheet);
    }
    Ok(sheets)
}

fn shown(data: &Data, style: Option<&Style>) -> String {
    let format = style.and_then(|style| style.number_format.as_ref()).map_or("General", |format| &format.format_code);
    let number = |value: f64| {
        let formatted = (format != "General").then(|| ssfmt::format_default(value, format).ok()).flatten();
        // A format that shows nothing must not hide the value from the check.
        formatted
            .filter(|text| text.contains(char::is_numeric))
            .map_or(value.to_string(), |text| text.trim().to_owned())
    };
    match data {
        Data::DateTime(moment) => date_or_time(moment, format),
        Data::Float(value) => number(*value),
        Data::Int(value) => number(*value as f64),
        Data::Bool(truth) => if *truth { "yes" } else { "no" }.to_owned(),
        Data::Error(_) => String::new(),
        other => grid::cell(other.to_string().trim()),
    }
}

/// A date is written as in ISO 8601, since its format may leave the order of day and month to the reader's computer.
fn date_or_time(moment: &ExcelDateTime, format: &str) -> String {
    let (year, month, day, ..) = moment.to_ymd_hms_milli();
    // Quoted words and a locale in brackets are no part of what the format shows of the value.
    let shows = pattern!(r#""[^"]*"|\[[^\]]{3,}\]"#).replace_all(format, "").to_lowercase();
    let seconds = (moment.as_f64() * 86400.0).round() as i64;
    let past_hour = match shows.contains('s') && seconds % 60 != 0 {
        true => format!("{:02}:{:02}", seconds / 60 % 60, seconds % 60),
        false => format!("{:02}", seconds / 60 % 60),
    };
    let (date, time) = (format!("{year}-{month:02}-{day:02}"), format!("{:02}:{past_hour}", seconds / 3600 % 24));
    match shows.contains(':') {
        _ if moment.is_duration() => format!("{}:{past_hour}", seconds / 3600),
        _ if moment.as_f64() < 1.0 => time,
        true if shows.contains(['d', 'y']) => format!("{date} {time}"),
        true => time,
        false => date,
    }
}
