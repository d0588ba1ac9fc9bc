//! Converts PDF. Letters are grouped into lines, and lines into paragraphs, headings and rows, in drawing order.

use std::collections::HashSet;

use factwarden_core::{Result, pattern, text::BlockKind};
use hayro_interpret::{
    InterpreterCache,
    hayro_syntax::{LoadPdfError, Pdf, object::Dict},
};

use super::{
    BAD, Converted, Part, Run,
    pdf_ink::{Ink, Letter},
    pdf_lines::{Line, commonest, lines},
    pdf_table, text_of,
};

/// A minimal PDF whose catalog switches no layer off. With it, a page is read as most text extractors would read it.
const NO_LAYERS: &[u8] =
    b"%PDF-1.4\n1 0 obj\n<</Type/Catalog/Pages 2 0 R>>\nendobj\n2 0 obj\n<</Type/Pages/Kids[3 0 R]/Count 1>>\nendobj\n\
    3 0 obj\n<</Type/Page/Parent 2 0 R/MediaBox[0 0 1 1]>>\nendobj\ntrailer\n<</Root 1 0 R>>\n%%EOF";

fn open(bytes: &[u8]) -> Result<Pdf> {
    Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(_) => BAD.error("the PDF is encrypted; remove its password"),
        LoadPdfError::Invalid => BAD.error("the PDF is damaged"),
    })
}

pub fn read(bytes: &[u8], converted: &mut Converted) -> Result<()> {
    let (pdf, bare) = (open(bytes)?, open(NO_LAYERS)?);
    // The parser repairs what it can, and would return the first pages of a truncated file as if they were all.
    if !bytes.windows(5).rev().take(4096).any(|window| window == b"%%EOF") {
        return Err(BAD.error("the PDF is damaged: its end is missing"));
    }
    let about = pdf.metadata();
    let properties = [&about.title, &about.author, &about.subject, &about.keywords];
    converted.notes = properties.into_iter().flatten().map(|bytes| string(bytes)).collect();
    let (cache, mut pages, mut unread) = (InterpreterCache::new(), Vec::new(), Vec::new());
    let mut has_text = false;
    for (page, number) in pdf.pages().iter().zip(1..) {
        let mut ink = Ink::of(page, pdf.xref(), &cache);
        if pdf.xref().has_optional_content_groups() {
            let key = |letter: &Letter| (letter.start.x.to_bits(), letter.start.y.to_bits(), letter.text.clone());
            let shown: HashSet<_> = ink.letters.iter().map(key).collect();
            ink = Ink::of(page, bare.xref(), &cache);
            ink.letters.iter_mut().for_each(|letter| letter.hidden |= !shown.contains(&key(letter)));
        }
        if ink.is_unread() {
            unread.push(number);
        } else {
            converted.pictures += ink.large_pictures();
        }
        has_text |= ink.has_text();
        let annotations = page.raw().get::<Vec<Dict<'_>>>(b"Annots").unwrap_or_default();
        let comments = annotations
            .iter()
            .filter_map(|it| it.get::<hayro_interpret::hayro_syntax::object::String<'_>>(b"Contents"));
        converted.notes.extend(comments.map(|comment| string(comment.as_bytes())));
        pages.push(lines(&ink.letters));
    }
    let all = || pages.iter().flatten();
    let body = commonest(all().map(|line| (line.size, text_of(&line.joined("")).len())));
    let largest = all().map(|line| line.size).max().unwrap_or_default();
    for (lines, number) in pages.iter().zip(1..) {
        blocks(lines, body, largest).into_iter().try_for_each(|part| converted.add(format!("page {number}"), part))?;
    }
    if unread.len() == pages.len() && !has_text {
        return Err(
            BAD.error("the PDF has no text to check, only pictures or glyphs that name no letters; run OCR first")
        );
    }
    if let Some(first) = unread.first() {
        let pages = if unread.len() == 1 {
            format!("page {first} is")
        } else {
            format!("{} pages, from page {first} on, are", unread.len())
        };
        converted
            .unread
            .push(format!("{pages} a picture, or wholly or partly in a font that names no letters; run OCR first"));
    }
    Ok(())
}

/// A byte-order mark names the encoding; without one, the letters are those of Latin-1.
fn string(bytes: &[u8]) -> String {
    let (text, _, _) = encoding_rs::WINDOWS_1252.decode(bytes);
    text.into_owned()
}

fn blocks(lines: &[Line], body: u32, largest: u32) -> Vec<Part> {
    let drop = |pair: &[Line]| pair[1].start.y - pair[0].start.y;
    let spacing = f64::from(commonest(
        lines.windows(2).map(drop).filter(|drop| *drop > 1.0).map(|drop| (drop.round() as u32, 1)),
    ));
    let (mut parts, mut table_end) = (Vec::new(), 0);
    for (at, line) in lines.iter().enumerate() {
        if at >= table_end
            && let length @ 1.. = pdf_table::length(&lines[at..])
        {
            table_end = at + length;
            parts.extend(pdf_table::parts(&lines[at..table_end]));
        }
        if at < table_end {
            continue;
        }
        let runs = &line.joined(" ");
        let (text, em) = (text_of(runs), f64::from(line.size) / 2.0);
        let wraps = at.checked_sub(1).is_some_and(|before| {
            let above = &lines[before];
            let near = lines[before.saturating_sub(2)..]
                .iter()
                .take(5)
                .filter(|near| (near.start.x - above.start.x).abs() < 4.0 * em);
            let room = near.map(|near| near.end.x).fold(above.end.x, f64::max) - above.end.x;
            let word = text.split(' ').next().unwrap_or_default().chars().count() as f64;
            // If the next word would have fitted on the line above, the author ended that line on purpose.
            let full = room < (0.6 * word + 1.0) * em && above.end.x - above.start.x > 12.0 * em;
            let close = (line.start.y - above.start.y).abs() < (1.25 * spacing).clamp(1.3 * em, 2.5 * em);
            at > table_end && above.size == line.size && (full && close || text.starts_with(char::is_lowercase))
        });
        match parts.last_mut() {
            Some(Part::Block(_, paragraph)) if wraps && !text.starts_with(['•', '◦', '▪', '\u{f0b7}']) => {
                let broken = |last: &&mut Run| {
                    pattern!(r"\p{Ll}[-\u{ad}‐]$").is_match(&last.text) && text.starts_with(char::is_lowercase)
                };
                match paragraph.last_mut().filter(broken) {
                    Some(last) => std::mem::drop(last.text.pop()),
                    None => paragraph.push(Run::shown(" ")),
                }
                paragraph.extend_from_slice(runs);
            }
            _ if 10 * line.size >= 12 * body && !text.ends_with('.') && text.split(' ').count() < 15 => {
                parts.push(Part::Block(BlockKind::Heading(if line.size == largest { 1 } else { 2 }), runs.clone()));
            }
            _ => parts.push(Part::Block(BlockKind::Prose, runs.clone())),
        }
    }
    // A sentence in large type is still prose. As a heading it would go unchecked.
    for part in &mut parts {
        if let Part::Block(kind @ BlockKind::Heading(_), runs) = part
            && text_of(runs).ends_with('.')
        {
            *kind = BlockKind::Prose;
        }
    }
    parts
}
