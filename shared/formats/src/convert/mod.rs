//! Extracts the text of PDF, office, CSV, e-mail and zip files. Each converter produces parts, which are joined into one
//! parsed document here.

mod archive;
mod docx;
mod drawing;
mod email;
mod embedded;
pub mod isolation;
mod odt;
mod package;
mod pdf;
mod pdf_ink;
mod pdf_lines;
mod pdf_table;
mod pptx;
mod rows;
mod sheet;
mod xml;

use factwarden_core::{
    Code, Result,
    document::{Format, MAX_DOCUMENT_BYTES},
    text::{Block, BlockKind, ParsedDocument, Span},
};
use serde::{Deserialize, Serialize};

use crate::{
    decode,
    extracted::Extracted,
    inline::{self, Look},
    markup::extract,
    recognise, too_large,
};

const BAD: Code = Code::InvalidDocument;
const MAX_DEPTH: usize = 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Converted {
    title: Option<String>,
    /// Each part comes with its place: a page, a row or an attachment.
    parts: Vec<(String, Part)>,
    notes: Vec<String>,
    /// Describes what could not be read. These messages cannot be erased later, so they must not quote the document.
    unread: Vec<String>,
    pictures: usize,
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
    look: Look,
}

impl Run {
    fn shown(text: impl Into<String>) -> Self {
        Self { text: text.into(), hidden: false, look: Look::default() }
    }
}

fn text_of(runs: &[Run]) -> String {
    runs.iter().map(|run| run.text.as_str()).collect()
}

/// Whether a person cannot tell two colours apart.
fn blends(ink: &[u8], ground: &[u8]) -> bool {
    ink.iter().zip(ground).all(|(ink, ground)| ink.abs_diff(*ground) <= 16)
}

/// `depth` is the number of files that this one is nested in, as an attachment or the like.
fn convert(format: Format, bytes: &[u8], depth: usize) -> Result<Converted> {
    if depth > MAX_DEPTH {
        return Err(Code::TooLarge.error(format!("files are attached to each other more than {MAX_DEPTH} deep")));
    }
    let mut converted = Converted::default();
    match format {
        Format::Pdf => pdf::read(bytes, &mut converted),
        Format::Docx => docx::read(bytes, depth, &mut converted),
        Format::Pptx => pptx::read(bytes, depth, &mut converted),
        Format::Odt => odt::read(bytes, &mut converted),
        Format::Zip => archive::read(bytes, depth, &mut converted),
        Format::Xlsx => sheet::workbook(bytes, &mut converted),
        Format::Csv => sheet::separated(&decode(bytes)?, &mut converted),
        Format::Email => email::read(bytes, depth, &mut converted),
        Format::Text | Format::Markdown | Format::Html | Format::Rst | Format::Asciidoc => {
            converted.add("", Part::Source(format, decode(bytes)?.into()))
        }
    }?;
    Ok(converted)
}

/// Converts a file that lies inside another, which is at `depth`.
fn convert_inner(name: &str, bytes: &[u8], depth: usize) -> Result<Converted> {
    convert(recognise(name, bytes)?.unwrap_or_default(), bytes, depth + 1)
}

impl Converted {
    /// Adds an inner file's text under the place `name`. `number` names the file without quoting anything.
    fn include(&mut self, inner: Result<Self>, name: &str, number: &str) -> Result<()> {
        match inner {
            Ok(inner) => {
                for (place, part) in inner.parts {
                    self.add(if place.is_empty() { name.to_owned() } else { format!("{name}, {place}") }, part)?;
                }
                self.notes.extend(inner.notes.into_iter().chain(inner.title));
                self.unread.extend(inner.unread.iter().map(|what| format!("{number}, {what}")));
                self.pictures += inner.pictures;
            }
            Err(error) if error.code == Code::TooLarge => return Err(error),
            Err(_) => self.unread.push(format!("{number} is a picture, or another file that cannot be read")),
        }
        Ok(())
    }

    fn add_all(&mut self, place: &str, parts: Vec<Part>) -> Result<()> {
        parts.into_iter().try_for_each(|part| self.add(place, part))
    }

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
        let (mut whole, mut places) =
            (Extracted { title: self.title.clone(), pictures: self.pictures, ..Extracted::default() }, Vec::new());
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
                block.remap(|span| (start + span.start..start + span.end).into());
                whole.blocks.push(block);
            }
            whole.pictures += part.pictures;
            self.notes.extend(part.title);
        }
        self.notes.extend(self.title);
        let mut parsed = whole.parsed(title);
        self.unread.append(&mut parsed.unread);
        Ok(ParsedDocument { places, notes: self.notes, unread: self.unread, ..parsed })
    }
}

fn block(kind: BlockKind, runs: Vec<Run>) -> Extracted {
    let (mut part, mut block) = (Extracted::default(), Block::new(kind));
    for same in runs.chunk_by(|a, b| (a.hidden, a.look) == (b.hidden, b.look)) {
        let (start, text, Run { hidden, look, .. }) = (part.text.len(), text_of(same), &same[0]);
        part.text += &text;
        let span = Span::from(start..part.text.len());
        let joins = |last: &Span| Span::from(last.end..start).of(&part.text).trim().is_empty();
        match part.hidden.last_mut() {
            Some(last) if *hidden && joins(last) => last.end = span.end,
            _ => part.hidden.extend(hidden.then_some(span)),
        }
        inline::write(&mut block, &text, span, *look);
    }
    part.blocks.push(block);
    part
}
