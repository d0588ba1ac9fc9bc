//! Chooses the parser for a text format.

use factwarden_core::{
    Result,
    document::{Format, MAX_DOCUMENT_BYTES},
};

use crate::{asciidoc, extracted::Extracted, html, markdown, plain, rewritten::Rewritten, rst};

pub fn extract(format: Format, text: String) -> Result<Extracted> {
    let translated = |rewritten: Rewritten| {
        let mut extracted = markdown::extract(&rewritten.text);
        rewritten.restore(&mut extracted.blocks);
        extracted
    };
    let extracted = match format {
        Format::Html => return html::extract(&text, MAX_DOCUMENT_BYTES),
        Format::Markdown => markdown::extract(&text),
        Format::Rst => translated(rst::to_markdown(&text)),
        Format::Asciidoc => translated(asciidoc::to_markdown(&text)),
        _ => Extracted { blocks: plain::blocks(&text), ..Extracted::default() },
    };
    Ok(Extracted { text, ..extracted })
}
