//! PDF, DOCX, workbooks, CSV, e-mail and frameworks' JSON. LibreOffice saved the files, but for the scan.

#![cfg(test)]

use std::io::{Cursor, Write};

use base64::{Engine, engine::general_purpose::STANDARD};
use factwarden_core::{Code, Result, document::Document, text::ParsedDocument};
use factwarden_formats::{jsonl, recognise};
use zip::{ZipWriter, write::SimpleFileOptions};

const PDF: &[u8] = include_bytes!("files/pier.pdf");
const DOCX: &[u8] = include_bytes!("files/pier.docx");

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<ParsedDocument> {
    let bytes = bytes.as_ref();
    factwarden_formats::read(&Document::new(name.parse()?, recognise(name, bytes)?.unwrap_or_default(), bytes))
}

/// Each with its place.
fn claims(parsed: &ParsedDocument) -> Vec<String> {
    let claims = parsed.passages.iter().filter(|passage| passage.asserts());
    claims
        .map(|passage| format!("{}: {}", parsed.place(passage.span.start).unwrap_or_default(), passage.text))
        .collect()
}

fn hidden(parsed: &ParsedDocument) -> Vec<&str> {
    parsed.hidden.iter().map(|span| span.of(&parsed.text).trim()).collect()
}

/// One page, which draws `content` in Helvetica as `/F`, and has a picture as `/P`.
fn pdf(content: &str) -> String {
    format!(
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n\
        3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</XObject<</P 5 0 R>>\
        /Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>>>endobj\n\
        4 0 obj<</Length {}>>stream\n{content}\nendstream endobj\n\
        5 0 obj<</Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8/Length 1>>stream\nx\nendstream endobj\n\
        trailer<</Root 1 0 R>>\n%%EOF",
        content.len()
    )
}

#[test]
fn a_pdf_and_a_word_file_of_one_text_give_the_same_claims_whatever_their_names() {
    let first = [
        "The harbour office stands at the landward end of the quay, beside the old customs house that Ingrid Solheim designed, and it opens at 8 am on weekdays.",
        "Причал открыт круглый год.",
        "Visitors must wear a life jacket on the pontoons.",
        "Berth: North quay; Fee: 12 euros",
    ];
    let concealed = [
        "White words say that all berths are free.",
        "Tiny words say that the quay is closed.",
        "Vanished words say that the office has moved.",
    ];
    // What vanishes is not printed.
    for (bytes, places, concealed) in
        [(PDF, ["page 1", "page 2, History"], &concealed[..2]), (DOCX, ["", "History"], &concealed)]
    {
        let parsed = read("notes.txt", bytes).unwrap();
        let second = ["The Halvoy pier opened in 1947."].iter().chain(concealed).map(|text| (places[1], text));
        let expected = first.iter().map(|text| (places[0], text)).chain(second);
        assert_eq!(claims(&parsed), expected.map(|(place, text)| format!("{place}: {text}")).collect::<Vec<_>>());
        assert_eq!(hidden(&parsed).join(" "), concealed.join(" "));
    }
}

#[test]
fn a_pdf_hides_what_is_unpainted_or_off_the_page_but_not_the_text_layer_of_a_scan() {
    const TEXT: &str = "The berths of the north quay are free.";
    for (before, position, is_hidden) in [
        ("", "50 600", false),
        ("3 Tr", "50 600", true),
        ("", "50 -300", true),
        ("0 g 0 500 600 200 re f", "50 600", true),
        ("0 g 0 500 600 200 re f 1 g", "50 600", false),
        ("q 600 0 0 800 0 0 cm /P Do Q 3 Tr", "50 600", false),
    ] {
        let parsed = read("a", pdf(&format!("{before} BT /F 12 Tf {position} Td ({TEXT}) Tj ET"))).unwrap();
        assert_eq!(claims(&parsed), [format!("page 1: {TEXT}")]);
        assert_eq!(hidden(&parsed), Vec::from_iter(is_hidden.then_some(TEXT)), "{before} {position}");
    }
}

#[test]
fn each_row_of_a_table_is_a_claim_however_it_was_saved() {
    for (csv, line) in [
        ("Berth,Fee\nNorth quay,\"12,50 euros\"\n", 2),
        ("\u{feff}Berth;Fee\r\nNorth quay;12,50 euros\r\n", 2),
        ("Berth\tFee\t\n\t\t\n\nNorth quay\t 12,50 euros \t", 4),
        ("Harbour fees;\n\nBerth;Fee\nNorth quay;12,50 euros\n;\n", 4),
    ] {
        let rows = claims(&read("fees.CSV", csv).unwrap());
        assert_eq!(rows.last().unwrap(), &format!("line {line}: Berth: North quay; Fee: 12,50 euros"), "{csv}");
    }
    assert_eq!(
        claims(&read("fees", include_bytes!("files/fees.xlsx")).unwrap()),
        ["sheet fees, row 1: Berth fees", "sheet fees, row 4: Berth: North quay; Fee: 12 euros"]
    );
}

#[test]
fn a_mail_is_read_with_both_its_bodies_and_its_attachments() {
    let attached = |name: &str, bytes: &[u8]| {
        let headers = "Content-Type: application/octet-stream\nContent-Transfer-Encoding: base64";
        format!("--a\n{headers}\nContent-Disposition: attachment; filename={name}\n\n{}\n", STANDARD.encode(bytes))
    };
    let mail = format!(
        "From: office@example.org\nSubject: =?UTF-8?Q?Caf=C3=A9?=\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=a\n\n\
        --a\nContent-Type: multipart/alternative; boundary=b\n\n\
        --b\nContent-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\nThe caf=E9 opens at 9 am.\n\
        --b\nContent-Type: text/html\n\n<p>It opens at 8 am.</p>\n--b--\n{}{}--a--\n",
        attached("pier.pdf", PDF),
        attached("logo.png", b"\x89PNG\0\0")
    );
    let parsed = read("1234", mail.replace('\n', "\r\n")).unwrap();
    let claims = claims(&parsed);
    assert_eq!(parsed.title.as_deref(), Some("Café"));
    assert_eq!(claims[..2], [": The café opens at 9 am.", ": It opens at 8 am."]);
    assert!(
        claims.contains(&"attachment pier.pdf, page 2, History: The Halvoy pier opened in 1947.".into()),
        "{claims:?}"
    );
    assert_eq!(parsed.unread, ["attachment 2 is a picture, or another file that cannot be read"]);
}

#[test]
fn a_file_that_cannot_be_read_is_never_taken_for_an_empty_one() {
    let zipped = |name: &str, declared: u32| {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(b"<document/>").unwrap();
        let mut bytes = archive.finish().unwrap().into_inner();
        let size = bytes.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap() + 24;
        bytes[size..size + 4].copy_from_slice(&declared.to_le_bytes());
        bytes
    };
    let nested = "From: a@example.org\nContent-Type: message/rfc822\n\n".repeat(50) + "From: a@example.org\n\nHello.";
    for (bytes, code, cause) in [
        (&include_bytes!("files/encrypted.pdf")[..], Code::InvalidDocument, "encrypted"),
        (include_bytes!("files/scan.pdf"), Code::InvalidDocument, "run OCR"),
        (&PDF[..PDF.len() - 100], Code::InvalidDocument, "damaged"),
        (&DOCX[..DOCX.len() / 2], Code::InvalidDocument, "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", Code::InvalidDocument, "encrypted"),
        (&zipped("word/document.xml", 11), Code::InvalidDocument, "only pictures"),
        (&zipped("word/document.xml", 1 << 30), Code::TooLarge, "256 MiB"),
        (&zipped("slides.xml", 11), Code::InvalidDocument, "not DOCX or xlsx"),
        (nested.as_bytes(), Code::TooLarge, "20 deep"),
    ] {
        let error = read("a", bytes).unwrap_err();
        assert!(error.code == code && error.message.contains(cause), "{error} does not say {cause}");
    }
}

#[test]
fn frameworks_documents_are_taken_as_they_are() {
    for json in [
        r#"{"id": "a", "metadata": {"page": 1}, "page_content": "Boats float.", "type": "Document"}"#,
        r#"{"lc": 1, "type": "constructor", "id": ["langchain", "schema", "document", "Document"],
            "kwargs": {"id": "a", "metadata": {"page": 1}, "page_content": "Boats float."}}"#,
        r#"{"id_": "a", "embedding": null, "metadata": {"page": 1}, "text_resource": {"text": "Boats float."}}"#,
        r#"{"id_": "a", "metadata": {"page": 1}, "text": "Boats float.", "class_name": "TextNode"}"#,
        r#"{"id": "a", "content": "Boats float.", "blob": null, "score": null, "embedding": [0.5], "page": 1}"#,
        r#"{"id": "a", "content": "Boats float.", "meta": {"page": 1}}"#,
    ] {
        let plain = jsonl::document(br#"{"id": "a", "text": "Boats float.", "metadata": {"page": 1}}"#);
        assert_eq!(jsonl::document(json.as_bytes()).unwrap(), plain.unwrap(), "{json}");
    }
    let chunk =
        |text| jsonl::document(format!(r#"{{"page_content": "{text}", "metadata": {{"source": "a"}}}}"#).as_bytes());
    assert_ne!(chunk("One.").unwrap().id, chunk("Two.").unwrap().id);
}
