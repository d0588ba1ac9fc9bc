//! Turns the bytes of documents into passages, and reads JSON Lines of documents and golden sets.
//!
//! This crate opens no file. Any part of a document that could reach a model ends up in a passage or a note.

mod asciidoc;
mod convert;
mod extracted;
pub mod golden;
mod grid;
mod html;
mod html_table;
mod inline;
pub mod jsonl;
mod limits;
mod markdown;
mod markup;
mod plain;
mod recognise;
mod rewritten;
mod rst;
mod style;
mod table;
mod template;
mod translation;
mod workbook;

use std::borrow::Cow;

pub use convert::isolation;
use factwarden_core::{
    Code, Result,
    document::{Document, Format},
    text::ParsedDocument,
};
use limits::MAX_PASSAGES;
pub use limits::check_json;
pub use recognise::{format_named, format_of, recognise};

/// Raise this whenever the same bytes would give different blocks. The index is then rebuilt.
pub const PARSER: &str = "4";

const MAX_TITLE_BYTES: usize = 4096;
const MAX_METADATA_BYTES: usize = 1 << 20;

/// Decodes UTF-8, or UTF-16 with a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(Code::InvalidDocument.error("this is binary data, not text"));
    }
    if malformed {
        return Err(Code::InvalidDocument.error("this is not UTF-8 text; if it is text, save it as UTF-8"));
    }
    Ok(text)
}

pub fn too_large(what: &str, limit: usize) -> factwarden_core::Error {
    let limit = if limit >= 1 << 20 { format!("{} MiB", limit >> 20) } else { format!("{} KiB", limit >> 10) };
    Code::TooLarge.error(format!("{what} is over the limit of {limit}"))
}

fn parse(document: &Document) -> Result<ParsedDocument> {
    let sizes = [
        ("the document", document.content.len(), document.format.max_bytes()),
        ("the title", document.title.as_ref().map_or(0, String::len), MAX_TITLE_BYTES),
        ("the metadata", document.metadata.to_string().len(), MAX_METADATA_BYTES),
    ];
    if let Some((what, _, limit)) = sizes.into_iter().find(|(_, size, limit)| size > limit) {
        return Err(too_large(what, limit));
    }
    let title = document.title.as_deref().filter(|title| !title.trim().is_empty());
    Ok(match document.format {
        format if format.has_lines() || format == Format::Html => {
            markup::extract(document.format, decode(&document.content)?.into_owned())?.parsed(title)
        }
        format => isolation::convert(format, &document.content)?.parsed(title)?,
    })
}

/// Whether the document can be read and says nothing.
pub fn is_blank(document: &Document) -> bool {
    check_parts(document)
        .and_then(|()| parse(document))
        .is_ok_and(|parsed| parsed.passages.is_empty() && parsed.unread.is_empty())
}

/// Reads a document that has just arrived. One with far too many parts is refused before it is parsed.
pub fn read(document: &Document) -> Result<ParsedDocument> {
    check_parts(document).and_then(|()| read_stored(document))
}

fn check_parts(document: &Document) -> Result<()> {
    let is_markup = document.format.has_lines() || document.format == Format::Html;
    // A document that is too large or is no text gets its own error from the parser.
    let text = (is_markup && document.content.len() <= document.format.max_bytes()).then(|| decode(&document.content));
    text.and_then(Result::ok).map_or(Ok(()), |text| limits::check_text(&text))
}

/// Reads a document that was accepted before, perhaps under other limits.
pub fn read_stored(document: &Document) -> Result<ParsedDocument> {
    let parsed = parse(document)?;
    let count = parsed.passages.len() + parsed.struck.len();
    match parsed.passages.len() {
        0 if !parsed.unread.is_empty() => {
            Err(Code::InvalidDocument.error(format!("it has no text to check: {}", parsed.unread.join("; "))))
        }
        0 => Err(Code::InvalidDocument.error("the document is empty: it has no text to check")),
        _ if count > MAX_PASSAGES => Err(Code::TooLarge
            .error(format!("the document has {count} sentences, over the limit of {MAX_PASSAGES}; split it"))),
        _ => Ok(parsed),
    }
}
