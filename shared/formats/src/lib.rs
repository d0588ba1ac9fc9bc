//! Bytes in, passages out: text, Markdown and HTML documents, JSON Lines of them, and golden sets.
//!
//! This crate opens no file. Whatever a model could be given of a document ends up in some passage.

pub mod golden;
mod html;
pub mod jsonl;
mod markdown;
mod plain;
mod style;
mod table;

use std::borrow::Cow;

use factwarden_core::{
    Code, Result,
    document::{Document, Format, MAX_DOCUMENT_BYTES},
    text::Reading,
};

/// Changes whenever the same bytes would give other blocks; the index is then rebuilt.
pub const PARSER: &str = "3";

const MAX_PASSAGES: usize = 100_000;
const MAX_TITLE_BYTES: usize = 4096;
const MAX_METADATA_BYTES: usize = 1 << 20;

/// The format that a file name's extension stands for.
pub fn format_of(extension: &str) -> Option<Format> {
    match extension.to_lowercase().as_str() {
        "txt" | "text" | "rst" => Some(Format::Text),
        "md" | "markdown" | "mdx" => Some(Format::Markdown),
        "html" | "htm" | "xhtml" => Some(Format::Html),
        _ => None,
    }
}

/// UTF-8, or UTF-16 with a byte-order mark.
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

pub fn read(document: &Document) -> Result<Reading> {
    let sizes = [
        ("the document", document.content.len(), MAX_DOCUMENT_BYTES),
        ("the title", document.title.as_ref().map_or(0, String::len), MAX_TITLE_BYTES),
        ("the metadata", document.metadata.to_string().len(), MAX_METADATA_BYTES),
    ];
    if let Some((what, _, limit)) = sizes.into_iter().find(|(_, size, limit)| size > limit) {
        return Err(too_large(what, limit));
    }
    let text = decode(&document.content)?.into_owned();
    let title = document.title.as_deref().filter(|title| !title.trim().is_empty());
    let reading = match document.format {
        Format::Text => Reading::new(text.clone(), title, plain::blocks(&text)),
        Format::Markdown => {
            let (own_title, blocks) = markdown::blocks(&text);
            Reading::new(text, title.or(own_title.as_deref()), blocks)
        }
        Format::Html => html::extract(&text, title)?,
    };
    match reading.passages.len() {
        0 => Err(Code::InvalidDocument.error("the document is empty: it has no text to check")),
        count if count > MAX_PASSAGES => Err(Code::TooLarge
            .error(format!("the document has {count} sentences, over the limit of {MAX_PASSAGES}; split it"))),
        _ => Ok(reading),
    }
}
