//! Recognises a file's format. The content decides, and the file name only tells the text formats apart.

use std::io::{Cursor, Read};

use factwarden_core::{Code, Result, document::Format, error::Context, pattern};
use zip::ZipArchive;

/// The format that a file name's extension stands for.
pub fn format_of(extension: &str) -> Option<Format> {
    match extension.to_lowercase().as_str() {
        "txt" | "text" => Some(Format::Text),
        "rst" => Some(Format::Rst),
        "adoc" | "asciidoc" => Some(Format::Asciidoc),
        "md" | "markdown" | "mdx" => Some(Format::Markdown),
        "html" | "htm" | "xhtml" => Some(Format::Html),
        "csv" | "tsv" => Some(Format::Csv),
        "eml" => Some(Format::Email),
        "pdf" => Some(Format::Pdf),
        "docx" => Some(Format::Docx),
        "xlsx" => Some(Format::Xlsx),
        "pptx" => Some(Format::Pptx),
        "odt" => Some(Format::Odt),
        _ => None,
    }
}

/// Reads a format's name, or one of its extensions.
pub fn format_named(name: &str) -> Option<Format> {
    name.parse().ok().or_else(|| format_of(name))
}

/// Whether a file in an archive shows it to be a wiki's export. Notion puts its pages in a further archive.
fn is_page(name: &str) -> bool {
    pattern!(r"(?i)\.(?:md|markdown|mdx|html?|rst|adoc)$|Part-[0-9]+\.zip$").is_match(name)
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
            let mut archive =
                ZipArchive::new(Cursor::new(bytes)).context(Code::InvalidDocument, "the file is damaged")?;
            let mut declared = String::new();
            let is_odt =
                archive.by_name("mimetype").is_ok_and(|file| file.take(100).read_to_string(&mut declared).is_ok())
                    && declared.starts_with("application/vnd.oasis.opendocument.text");
            let has = |part: &[u8]| archive.file_names_raw().any(|name| name.starts_with(part));
            match () {
                () if has(b"word/document") => Ok(Some(Format::Docx)),
                () if has(b"xl/workbook.xml") => Ok(Some(Format::Xlsx)),
                () if has(b"ppt/presentation.xml") => Ok(Some(Format::Pptx)),
                () if is_odt => Ok(Some(Format::Odt)),
                () if declared.is_empty() && archive.file_names().flatten().any(|name| is_page(&name)) => {
                    Ok(Some(Format::Zip))
                }
                () => unread(
                    "this is an archive, but not DOCX or xlsx, PPTX, ODT or a zip of pages; send it as one of those, or as PDF",
                ),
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
