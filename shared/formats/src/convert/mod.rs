//! Extracts the text of PDF, Office, CSV and e-mail files. Each converter produces parts, which are joined into one
//! parsed document here.

mod docx;
mod email;
pub mod isolation;
mod package;
mod pdf;
mod pdf_ink;
mod sheet;

use factwarden_core::{
    Code, Result,
    document::{Format, MAX_DOCUMENT_BYTES},
    text::{Block, BlockKind, ParsedDocument, Span},
};
use serde::{Deserialize, Serialize};

use crate::{Extracted, decode, extract, table::MAX_HEADER_CHARS, too_large};

const BAD: Code = Code::InvalidDocument;

#[derive(Default, Serialize, Deserialize)]
pub struct Converted {
    title: Option<String>,
    /// Each part comes with its place: a page, a row or an attachment.
    parts: Vec<(String, Part)>,
    notes: Vec<String>,
    /// Describes what could not be read. These messages cannot be erased later, so they must not quote the document.
    unread: Vec<String>,
    /// The total length of the parts' text.
    bytes: usize,
}

#[derive(Serialize, Deserialize)]
enum Part {
    /// Text, Markdown or HTML.
    Source(Format, String),
    Block(BlockKind, Vec<Run>),
}

#[derive(Clone, Serialize, Deserialize)]
struct Run {
    text: String,
    hidden: bool,
}

impl Run {
    fn shown(text: impl Into<String>) -> Self {
        Self { text: text.into(), hidden: false }
    }
}

fn text_of(runs: &[Run]) -> String {
    runs.iter().map(|run| run.text.as_str()).collect()
}

/// Whether a person cannot tell two colours apart.
fn blends(ink: &[u8], ground: &[u8]) -> bool {
    ink.iter().zip(ground).all(|(ink, ground)| ink.abs_diff(*ground) <= 16)
}

/// `depth` is the number of e-mails that this file is nested in as an attachment.
fn convert(format: Format, bytes: &[u8], depth: usize) -> Result<Converted> {
    let mut converted = Converted::default();
    match format {
        Format::Pdf => pdf::read(bytes, &mut converted),
        Format::Docx => docx::read(bytes, &mut converted),
        Format::Xlsx => sheet::workbook(bytes, &mut converted),
        Format::Csv => sheet::separated(&decode(bytes)?, &mut converted),
        Format::Email => email::read(bytes, depth, &mut converted),
        Format::Text | Format::Markdown | Format::Html => {
            converted.add("", Part::Source(format, decode(bytes)?.into()))
        }
    }?;
    Ok(converted)
}

/// Turns each row of a table into one statement, with the column's header in front of each cell.
#[derive(Default)]
struct Columns(Option<Vec<String>>);

impl Columns {
    fn row(&mut self, cells: Vec<Vec<Run>>) -> Part {
        let texts: Vec<String> = cells.iter().map(|cell| text_of(cell).trim().to_owned()).collect();
        let filled = crate::grid::filled(&texts);
        let is_value = |cell: &String| {
            factwarden_core::pattern!(r"^\W{0,2}[0-9]").is_match(cell)
                && !factwarden_core::pattern!("^(?:19|20)[0-9]{2}$").is_match(cell)
        };
        // A row of one cell is a title, a remark or page layout. A first row that holds values is not a header.
        let kind = match &self.0 {
            _ if filled < 2 => BlockKind::Prose,
            None if !texts.iter().any(|cell| is_value(cell) || cell.chars().count() > MAX_HEADER_CHARS) => {
                BlockKind::Code
            }
            _ => BlockKind::Row,
        };
        let mut runs = Vec::new();
        for (at, cell) in cells.into_iter().enumerate().filter(|(at, _)| !texts[*at].is_empty()) {
            let header =
                self.0.as_ref().and_then(|headers| headers.get(at)).filter(|name| filled > 1 && !name.is_empty());
            runs.extend((!runs.is_empty()).then(|| Run::shown("; ")));
            runs.extend(header.map(|header| Run::shown(format!("{header}: "))));
            runs.extend(cell);
        }
        if filled > 1 && self.0.is_none() {
            self.0 = Some(if kind == BlockKind::Code { texts } else { Vec::new() });
        }
        Part::Block(kind, runs)
    }
}

impl Converted {
    fn add(&mut self, place: impl Into<String>, part: Part) -> Result<()> {
        self.bytes += match &part {
            Part::Source(_, text) => text.len(),
            Part::Block(_, runs) => runs.iter().map(|run| run.text.len()).sum(),
        };
        if self.bytes > MAX_DOCUMENT_BYTES {
            return Err(too_large("its text", MAX_DOCUMENT_BYTES));
        }
        self.parts.push((place.into(), part));
        Ok(())
    }

    pub(crate) fn parsed(mut self, title: Option<&str>) -> Result<ParsedDocument> {
        let (mut whole, mut places) = (Extracted { title: self.title.clone(), ..Extracted::default() }, Vec::new());
        for (place, part) in self.parts {
            let start = whole.text.len();
            let part = match part {
                Part::Source(format, text) => extract(format, text)?,
                Part::Block(kind, runs) => block(kind, runs),
            };
            if places.last().is_none_or(|(_, last)| *last != place) {
                places.push((start, place));
            }
            whole.text.extend([&part.text, "\n"]);
            whole.hidden.extend(part.hidden.iter().map(|span| Span::from(start + span.start..start + span.end)));
            for mut block in part.blocks {
                block.text.shift(start);
                whole.blocks.push(block);
            }
            self.notes.extend(part.title);
        }
        self.notes.extend(self.title);
        Ok(ParsedDocument { places, notes: self.notes, unread: self.unread, ..whole.parsed(title) })
    }
}

fn block(kind: BlockKind, runs: Vec<Run>) -> Extracted {
    let mut part = Extracted::default();
    for run in runs {
        let start = part.text.len();
        part.text += &run.text;
        let joins = |last: &Span| Span::from(last.end..start).of(&part.text).trim().is_empty();
        match part.hidden.last_mut() {
            Some(last) if run.hidden && joins(last) => last.end = part.text.len(),
            _ => part.hidden.extend(run.hidden.then(|| Span::from(start..part.text.len()))),
        }
    }
    let mut block = Block::new(kind);
    block.text.copy(&part.text, 0);
    part.blocks.push(block);
    part
}
