//! Recognises a file's format. The content decides, and the file name only tells the text formats apart.

use std::io::Cursor;

use factwarden_core::{Code, Result, document::Format, error::Context, pattern};
use zip::ZipArchive;

/// The format that a file name's extension stands for.
pub fn format_of(extension: &str) -> Option<Format> {
    match extension.to_lowercase().as_str() {
        "txt" | "text" | "rst" => Some(Format::Text),
        "md" | "markdown" | "mdx" => Some(Format::Markdown),
        "html" | "htm" | "xhtml" => Some(Format::Html),
        "csv" | "tsv" => Some(Format::Csv),
        "eml" => Some(Format::Email),
        "pdf" => Some(Format::Pdf),
        "docx" => Some(Format::Docx),
        "xlsx" => Some(Format::Xlsx),
        _ => None,
    }
}

/// Returns `None` for text whose format shows in neither its content nor its name.
pub fn recognise(name: &str, bytes: &[u8]) -> Result<Option<Format>> {
    let named = name.rsplit_once('.').and_then(|(_, extension)| format_of(extension));
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 16)]);
    let unread = |what: &str| Err(Code::InvalidDocument.error(what));
    let headers = pattern!(r"\A(?:From [^\n]*\n)?(?:[!-9;-~]+:[^\n]*\n(?:[ \t][^\n]*\n)*)+\r?\n").find(&head);
    let is_mail = headers.is_some_and(|headers| {
        pattern!("(?im)^from:").is_match(headers.as_str())
            && pattern!("(?im)^(?:mime-version|message-id|content-type):").is_match(headers.as_str())
    });
    match bytes {
        _ if head.trim_start().starts_with("%PDF-") => Ok(Some(Format::Pdf)),
        [b'P', b'K', 3, 4, ..] => {
            let archive = ZipArchive::new(Cursor::new(bytes)).context(Code::InvalidDocument, "the file is damaged")?;
            let has = |part: &[u8]| archive.file_names_raw().any(|name| name.starts_with(part));
            match (has(b"word/document"), has(b"xl/workbook.xml")) {
                (true, _) => Ok(Some(Format::Docx)),
                (_, true) => Ok(Some(Format::Xlsx)),
                _ => unread("this is an archive, but not DOCX or xlsx; send it as one of those, or as PDF"),
            }
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            unread("this Office file is encrypted, or in an old format; save it as DOCX or xlsx, with no password")
        }
        _ if head.starts_with("{\\rtf") => unread("this is RTF; save it as DOCX or PDF"),
        _ if is_mail => Ok(Some(Format::Email)),
        _ if named.is_none() && pattern!(r"(?i)\A\W*<(?:!doctype )?html").is_match(&head) => Ok(Some(Format::Html)),
        _ => Ok(named),
    }
}
