//! What the fuzz targets share.

use factwarden_core::document::{Document, Format};

/// Reads a document, and checks that whatever is accepted has its passages inside its text.
pub fn read(format: Format, content: &[u8]) {
    let Ok(parsed) = factwarden_formats::read(&Document::new("a".parse().unwrap(), format, content)) else { return };
    for passage in &parsed.passages {
        assert!(parsed.text.get(passage.span.start..passage.span.end).is_some(), "{passage:?}");
        parsed.context(passage);
    }
}

/// Splits an input into its first line, which is a file's extension, and the file.
pub fn file(input: &[u8]) -> Option<(&str, &[u8])> {
    let end = input.iter().position(|byte| *byte == b'\n')?;
    Some((str::from_utf8(&input[..end]).ok()?, &input[end + 1..]))
}
