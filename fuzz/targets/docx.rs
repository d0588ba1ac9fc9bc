//! The body of a Word file. It is zipped here, since a changed archive would only fail its checksum.
#![no_main]

use std::io::{Cursor, Write};

use factwarden_core::document::Format;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

libfuzzer_sys::fuzz_target!(|body: &str| {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    archive.start_file("word/document.xml", stored).unwrap();
    let namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main";
    write!(archive, r#"<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>"#).unwrap();
    factwarden_fuzz::read(Format::Docx, archive.finish().unwrap().get_ref());
});
