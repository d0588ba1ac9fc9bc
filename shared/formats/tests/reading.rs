//! Text is read as a person sees it, in every format that can express the same thing.

#![cfg(test)]

use std::io::{Cursor, Write};

use factwarden_core::{Code, Result, document::Document, text::ParsedDocument};
use factwarden_formats::recognise;
use proptest::{prelude::*, test_runner::RngSeed};
use zip::{ZipWriter, write::SimpleFileOptions};

fn try_read(name: &str, bytes: impl AsRef<[u8]>) -> Result<ParsedDocument> {
    let bytes = bytes.as_ref();
    factwarden_formats::read(&Document::new(name.parse()?, recognise(name, bytes)?.unwrap_or_default(), bytes))
}

#[track_caller]
fn read(name: &str, bytes: impl AsRef<[u8]>) -> ParsedDocument {
    try_read(name, bytes).unwrap()
}

fn claims(parsed: &ParsedDocument) -> Vec<&str> {
    parsed.passages.iter().filter(|passage| passage.asserts()).map(|passage| passage.text.as_str()).collect()
}

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn office(files: &[(&str, &str)]) -> Vec<u8> {
    zipped(&files.iter().map(|(name, xml)| (*name, xml.as_bytes())).collect::<Vec<_>>())
}

fn relationships(targets: &[(&str, &str)]) -> String {
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let each = targets
        .iter()
        .zip(1..)
        .map(|((kind, target), id)| format!("<Relationship Id='r{id}' Type='{kinds}/{kind}' Target='{target}'/>"));
    format!("<Relationships>{}</Relationships>", each.collect::<String>())
}

fn docx(body: &str) -> Vec<u8> {
    office(&[("word/document.xml", &format!("<document><body>{body}</body></document>"))])
}

fn odt(styles: &str, body: &str) -> Vec<u8> {
    let content =
        format!("<content><automatic-styles>{styles}</automatic-styles><body><text>{body}</text></body></content>");
    office(&[("mimetype", "application/vnd.oasis.opendocument.text"), ("content.xml", &content)])
}

fn pptx(shapes: &str) -> Vec<u8> {
    office(&[
        ("ppt/presentation.xml", "<presentation/>"),
        ("ppt/_rels/presentation.xml.rels", &relationships(&[("slide", "slides/slide1.xml")])),
        ("ppt/slides/slide1.xml", &format!("<sld><spTree><sp>{shapes}</sp></spTree></sld>")),
    ])
}

/// Each of `formats` is the style with its position, counted from 1.
fn xlsx(sheet: &str, formats: &[&str]) -> Vec<u8> {
    let codes: String =
        formats.iter().zip(200..).map(|(code, id)| format!("<numFmt numFmtId='{id}' formatCode='{code}'/>")).collect();
    let styles: String =
        (200..).take(formats.len()).map(|id| format!("<xf numFmtId='{id}' applyNumberFormat='1'/>")).collect();
    office(&[
        ("_rels/.rels", &relationships(&[("officeDocument", "xl/workbook.xml")])),
        (
            "xl/workbook.xml",
            "<workbook xmlns:r='r'><sheets><sheet name='a' sheetId='1' r:id='r1'/></sheets></workbook>",
        ),
        ("xl/_rels/workbook.xml.rels", &relationships(&[("worksheet", "worksheets/sheet1.xml")])),
        (
            "xl/styles.xml",
            &format!(
                "<styleSheet><numFmts>{codes}</numFmts><cellXfs><xf numFmtId='0'/>{styles}</cellXfs></styleSheet>"
            ),
        ),
        ("xl/worksheets/sheet1.xml", &format!("<worksheet>{sheet}</worksheet>")),
    ])
}

/// A cell that starts with `=` is a style's number and a value, such as `=1 0.5`.
fn sheet(rows: &[&[&str]]) -> String {
    let row = |(cells, number): (&&[&str], u32)| {
        let cell = |(text, column): (&&str, char)| match text.strip_prefix('=').and_then(|it| it.split_once(' ')) {
            Some((style, value)) => format!("<c r='{column}{number}' s='{style}'><v>{value}</v></c>"),
            None => format!("<c r='{column}{number}' t='inlineStr'><is><t>{text}</t></is></c>"),
        };
        format!("<row r='{number}'>{}</row>", cells.iter().zip('A'..).map(cell).collect::<String>())
    };
    format!("<sheetData>{}</sheetData>", rows.iter().zip(1..).map(row).collect::<String>())
}

/// One page, which draws `content` with Courier as `/F`. At size 10, each letter is 6 points wide.
fn pdf(content: &str) -> Vec<u8> {
    let page = "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1\
        /BaseFont/Courier/Encoding/WinAnsiEncoding>>>>>>>>";
    let objects = format!(
        "1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n3 0 obj{page}endobj\n\
        4 0 obj<</Length {}>>stream\n{content}\nendstream endobj",
        content.len()
    );
    format!("%PDF-1.4\n{objects}\ntrailer<</Root 1 0 R>>\n%%EOF").into_bytes()
}

fn pdf_lines(lines: &[&str]) -> Vec<u8> {
    pdf(&lines
        .iter()
        .zip(0..)
        .map(|(line, at)| format!("BT /F 10 Tf 50 {} Td ({line}) Tj ET ", 700 - 14 * at))
        .collect::<String>())
}

const FACT: &str = "Lockers are emptied after 9 days.";

#[test]
fn prose_in_callouts_tabs_and_components_is_checked_and_code_is_not() {
    for (name, text) in [
        ("a.md", "!!! warning\n\n    FACT\n"),
        ("a.md", "??? tip\r\n    FACT\r\n"),
        ("a.md", "=== \"Gym\"\n\n    !!! note\n\n        - FACT\n"),
        ("a.md", "```{important}\n:class: wide\nFACT\n```"),
        ("a.md", "```{note} FACT\n\n```"),
        ("a.md", ":::tip\nFACT\n:::"),
        ("a.mdx", "<Tabs>\n  <Tab>\n\n    FACT\n\n  </Tab>\n</Tabs>"),
        ("a.md", "```\nFACT\n```"),
        ("a.md", "<% if user.member? && Time.now > opening_time %>\nFACT\n<% end %>"),
        ("a.md", "{% if user is not logged in and page is long %}FACT{% endif %}{{< figure src=\"a b c d e f\" >}}"),
        ("a.html", "<p><%= render partial: 'header' %>FACT</p>"),
        (
            "a.rst",
            "Gym\n===\n\n.. note::\n   :class: wide\n\n   FACT\n\n.. code-block:: sh\n\n   empty all lockers now\n",
        ),
        ("a.adoc", "= Gym\n:toc: left\n\nNOTE: FACT\n\n[source,sh]\n----\nempty all lockers now\n----\n"),
    ] {
        let text = text.replace("FACT", FACT).replace("a b c d e f", "a.png");
        let parsed = read(name, &text);
        assert_eq!(claims(&parsed), [FACT], "{text}");
        assert_eq!(parsed.passages.iter().find(|it| it.asserts()).unwrap().span.of(&parsed.text), FACT, "{text}");
    }
    assert_eq!(claims(&read("a.md", "Run this:\n\n    lockers --empty --after 9\n")), ["Run this:"]);
    assert_eq!(
        claims(&read("a.md", "!!! note \"Lockers are small\"\n    Bring a lock.")),
        ["Lockers are small.", "Bring a lock."]
    );
    let tab = read("a.md", format!("=== \"Students\"\n\n    {FACT}"));
    assert_eq!(tab.passages[1].headings[..], ["Students"]);
}

#[test]
fn a_quote_never_starts_or_ends_inside_a_link() {
    let text = "[Lockers](/lockers) are emptied by [the porter](/porter)";
    assert_eq!(read("a.md", text).passages[0].span.of(text), text);
}

#[test]
fn a_date_that_only_an_attribute_gives_is_read() {
    for name in ["a.html", "a.md"] {
        for time in ["<time datetime=\"2031-05-04\" />", "<time datetime='2031-05-04'></time>"] {
            assert_eq!(
                claims(&read(name, format!("The gym closes on {time} for good."))),
                ["The gym closes on 2031-05-04 for good."]
            );
        }
    }
}

#[test]
fn struck_out_text_is_not_said_and_its_old_wording_is_kept() {
    let runs = |struck: &str| {
        format!("<p><r><t>Lockers are emptied after </t></r><r>{struck}<t>30</t></r><r><t> 9 days.</t></r></p>")
    };
    let around = |struck: &str| format!("Lockers are emptied after {struck} 9 days.").into_bytes();
    let text = "BT /F 10 Tf 50 700 Td (Lockers are emptied after 30 9 days.) Tj ET";
    for (name, bytes) in [
        ("a.md", around("~~30~~")),
        ("a.md", around("<s>30</s>")),
        ("a.html", around("<del>30</del>")),
        ("a.html", around("<style>.old { text-decoration: line-through }</style><b class=old>30</b>")),
        ("a.adoc", around("[.line-through]#30#")),
        ("a.docx", docx(&runs("<rPr><strike/></rPr>"))),
        ("a.pptx", pptx(&runs("<rPr strike='sngStrike'/>"))),
        (
            "a.odt",
            odt(
                "<style name='s'><t text-line-through-style='solid'/></style>",
                "<p>Lockers are emptied after <span style-name='s'>30</span> 9 days.</p>",
            ),
        ),
        ("a.pdf", pdf(&format!("{text} 206 703 m 218 703 l S"))),
    ] {
        let parsed = read(name, bytes);
        assert_eq!(claims(&parsed), [FACT], "{name}");
        assert_eq!(
            Vec::from_iter(parsed.struck.iter().map(|it| &it.wording)),
            ["Lockers are emptied after 30 days."],
            "{name}"
        );
    }
    // A line that cannot be seen strikes nothing out.
    for (name, bytes) in [
        ("a.html", around("<del style='text-decoration: none'>30</del>")),
        ("a.pdf", pdf(&format!("{text} 1 G 206 703 m 218 703 l S"))),
        ("a.pdf", pdf(&format!("{text} 206 698 m 218 698 l S"))),
    ] {
        assert_eq!(claims(&read(name, bytes)), ["Lockers are emptied after 30 9 days."], "{name}");
    }
}

#[test]
fn a_footnote_mark_is_no_digit_of_its_number_and_a_power_stays_one() {
    for (before, raised, expected) in [
        ("built in 1894", "2", "built in 1894[2]"),
        ("40 m", "2", "40 m²"),
        ("10", "3", "10³"),
        ("$9", "50", "$9.50"),
        ("the 4", "th", "the 4th"),
    ] {
        let runs =
            |look: &str| format!("<p><r><t>It is {before}</t></r><r>{look}<t>{raised}</t></r><r><t>.</t></r></p>");
        for (name, bytes) in [
            ("a.html", format!("It is {before}<sup>{raised}</sup>.").into_bytes()),
            ("a.md", format!("It is {before}<sup>{raised}</sup>.").into_bytes()),
            ("a.adoc", format!("It is {before}^{raised}^.").into_bytes()),
            ("a.rst", format!("It is {before}\\ :sup:`{raised}`.").into_bytes()),
            ("a.docx", docx(&runs("<rPr><vertAlign val='superscript'/></rPr>"))),
            ("a.pptx", pptx(&runs("<rPr baseline='30000'/>"))),
            (
                "a.odt",
                odt(
                    "<style name='s'><t text-position='super 58%'/></style>",
                    &format!("<p>It is {before}<span style-name='s'>{raised}</span>.</p>"),
                ),
            ),
            (
                "a.pdf",
                pdf(&format!(
                    "BT /F 10 Tf 50 700 Td (It is {before}) Tj /F 6 Tf 4 Ts ({raised}) Tj /F 10 Tf 0 Ts (.) Tj ET"
                )),
            ),
        ] {
            assert_eq!(claims(&read(name, bytes)), [format!("It is {expected}.")], "{name}");
        }
    }
}

#[test]
fn a_cell_is_read_as_it_is_shown_and_an_error_is_no_value() {
    let cells = sheet(&[
        &["Item", "Share", "Fee", "Start", "Length"],
        &["Gym", "=1 0.125", "=2 1250", "=3 46477.375", "=4 1.5"],
    ]);
    let workbook = xlsx(&cells, &["0.0%", "&quot;$&quot;#,##0.00", "m/d/yy h:mm", "[h]:mm"]);
    assert_eq!(
        claims(&read("a.xlsx", workbook)),
        ["Item: Gym; Share: 12.5%; Fee: $1,250.00; Start: 2027-03-31 09:00; Length: 36:00"]
    );
    assert_eq!(claims(&read("a.csv", "Item;Fee;Share\nGym;1 250,00;#N/A")), ["Item: Gym; Fee: 1250,00"]);
    let times = xlsx(&sheet(&[&["Item", "Lap", "Start"], &["Gym", "=1 0.00104167", "=2 1.375"]]), &["mm:ss", "h:mm"]);
    assert_eq!(claims(&read("a.xlsx", times)), ["Item: Gym; Lap: 00:01:30; Start: 09:00"]);
    let golden = xlsx(&sheet(&[&["Question", "Answer"], &["What is the discount?", "=1 0.125"]]), &["0.0%"]);
    assert_eq!(factwarden_formats::golden::read("xlsx", &golden).unwrap().questions[0].answers, ["12.5%"]);
}

#[test]
fn a_merged_cell_belongs_to_each_of_its_rows_in_every_format() {
    let cell = |text: &str| format!("<tc><p><r><t>{text}</t></r></p></tc>");
    let table = |merged: &str| {
        let [header, first, second] = [&["Site", "Size", "Fee"][..], &["Oslo", "Small", "$4"], &["Large", "$9"]]
            .map(|row| row.iter().map(|text| cell(text)).collect::<String>());
        format!("<tbl><tr>{header}</tr><tr>{first}</tr><tr>{merged}{second}</tr></tbl>")
    };
    let open = table("<covered-table-cell/>")
        .replace("tbl>", "table>")
        .replace("tr>", "table-row>")
        .replace("tc>", "table-cell>");
    let html = "<table><tr><td>Site<td>Size<td>Fee<tr><td rowspan=2>Oslo<td>Small<td>$4<tr><td>Large<td>$9</table>";
    let cells = sheet(&[&["Site", "Size", "Fee"], &["Oslo", "Small", "$4"], &["", "Large", "$9"]]);
    for (name, bytes) in [
        ("a.html", html.into()),
        ("a.md", html.into()),
        ("a.docx", docx(&table("<tc><tcPr><vMerge/></tcPr><p/></tc>"))),
        ("a.pptx", pptx(&table("<tc vMerge='1'/>"))),
        ("a.odt", odt("", &open)),
        ("a.xlsx", xlsx(&format!("{cells}<mergeCells><mergeCell ref='A2:A3'/></mergeCells>"), &[])),
        ("a.adoc", "|===\n|Site |Size |Fee\n\n|Oslo\n|Small\n|$4\n\n|Oslo |Large |$9\n|===".into()),
        ("a.rst", "====  =====  ===\nSite  Size   Fee\n====  =====  ===\nOslo  Small  $4\nOslo  Large  $9\n====  =====  ===".into()),
        ("a.rst", "+------+-------+-----+\n| Site | Size  | Fee |\n+======+=======+=====+\n| Oslo | Small | $4  |\n+------+-------+-----+\n| Oslo | Large | $9  |\n+------+-------+-----+".into()),
        ("a.rst", ".. list-table::\n   :header-rows: 1\n\n   * - Site\n     - Size\n     - Fee\n   * - Oslo\n     - Small\n     - $4\n   * - Oslo\n     - Large\n     - $9".into()),
        ("a.pdf", pdf_lines(&["Site  Size     Fee", "Oslo  Small     $4", "Oslo  Large     $9"])),
    ] {
        assert_eq!(claims(&read(name, &bytes)), ["Site: Oslo; Size: Small; Fee: $4", "Site: Oslo; Size: Large; Fee: $9"], "{name}");
    }
    let grouped =
        "<table><tr><th rowspan=2>Site<th colspan=2>Fee<tr><th>Small<th>Large<tr><td>Oslo<td colspan=2>$4</table>";
    assert_eq!(claims(&read("a.html", grouped)), ["Site: Oslo; Fee Small: $4; Fee Large: $4"]);
    let bomb = format!("<table><tr><td colspan=1000 rowspan=900>a{}</table>", "<tr>".repeat(900));
    assert_eq!(try_read("a.html", bomb).unwrap_err().code, Code::TooLarge);
}

#[test]
fn the_first_row_of_keys_and_values_is_no_header() {
    for (name, text) in [
        ("a.csv", "Colour,White\nWeight,4 kg\nPrice,$35"),
        ("a.csv", "Colour:,White\nWeight:,4 kg\nPrice:,$35"),
        ("a.html", "<table><tr><th>Colour<td>White<tr><th>Weight<td>4 kg<tr><th>Price<td>$35</table>"),
    ] {
        assert_eq!(claims(&read(name, text)), ["Colour; White", "Weight; 4 kg", "Price; $35"], "{text}");
    }
    assert_eq!(claims(&read("a.md", "| Weight | 4 kg |\n|-|-|\n| Price | $35 |")), ["Weight; 4 kg", "Price; $35"]);
}

#[test]
fn a_pdf_pairs_no_header_with_a_value_unless_its_columns_are_clear() {
    let sparse = pdf_lines(&["Site      Open     Fee", "Oslo               $4", "Bergen    May      $9"]);
    assert_eq!(claims(&read("a.pdf", sparse)), ["Site: Oslo; Fee: $4", "Site: Bergen; Open: May; Fee: $9"]);
    let unclear = pdf_lines(&["Site      Open     Fee", "Oslo and all of Viken     $4"]);
    assert_eq!(claims(&read("a.pdf", unclear)), ["Site; Open; Fee", "Oslo and all of Viken; $4"]);
    let labels = pdf_lines(&["Name:        Oslo gym", "Contact:     The porter"]);
    assert_eq!(claims(&read("a.pdf", labels)), ["Name: Oslo gym", "Contact: The porter"]);
}

#[test]
fn what_a_word_file_embeds_is_read_and_its_pictures_are_listed() {
    let parts = [
        ("aFChunk", "/word/part.html"),
        ("diagramData", "diagrams/data1.xml"),
        ("chart", "charts/chart1.xml"),
        ("image", "media/a.png"),
    ];
    let chart = "<chart><ser><tx><v>Visits</v></tx><cat><pt idx='0'><v>May</v></pt></cat><val><pt idx='0'><v>70</v></pt></val></ser></chart>";
    let parsed = read(
        "a.docx",
        office(&[
            ("word/document.xml", "<document/>"),
            ("word/_rels/document.xml.rels", &relationships(&parts)),
            ("word/part.html", &format!("<p>{FACT}")),
            ("word/diagrams/data1.xml", "<model><pt><t><p><r><t>Towels are free.</t></r></p></t></pt></model>"),
            ("word/charts/chart1.xml", chart),
            ("word/media/a.png", "picture"),
        ]),
    );
    assert_eq!(claims(&parsed), [FACT, "Towels are free.", "May; Visits: 70"]);
    assert_eq!(parsed.unread, ["a picture, which is not read; run OCR on it first"]);
}

#[test]
fn slides_are_read_in_their_order_with_their_titles_and_notes() {
    let shape = |mark: &str, text: &str| format!("<sp>{mark}<txBody><p><r><t>{text}</t></r></p></txBody></sp>");
    let slide = |shapes: String| format!("<sld><spTree>{shapes}</spTree></sld>");
    let parsed = read(
        "deck",
        office(&[
            ("ppt/presentation.xml", "<p xmlns:r='r'><sldId id='7' r:id='r2'/><sldId id='8' r:id='r1'/></p>"),
            (
                "ppt/_rels/presentation.xml.rels",
                &relationships(&[("slide", "slides/slide1.xml"), ("slide", "slides/slide2.xml")]),
            ),
            ("ppt/slides/slide1.xml", &slide(shape("", FACT) + &shape("<ph type='title'/>", "Lockers"))),
            ("ppt/slides/slide2.xml", &slide(shape("", "Towels are free."))),
            ("ppt/slides/_rels/slide1.xml.rels", &relationships(&[("notesSlide", "../notesSlides/notes1.xml")])),
            ("ppt/notesSlides/notes1.xml", &slide(shape("", "Keys cost 5 euros."))),
        ]),
    );
    assert_eq!(claims(&parsed), ["Towels are free.", FACT, "Keys cost 5 euros."]);
    assert_eq!(parsed.place(parsed.passages[3].span.start).unwrap(), "slide 2, notes, Lockers");
}

#[test]
fn each_page_of_a_zip_stands_under_its_own_title() {
    let part =
        office(&[("Gym 0123456789abcdef0123456789abcdef.md", FACT), ("__MACOSX/._Gym.md", "\0"), ("logo.png", "\0")]);
    let parsed = read(
        "export.zip",
        zipped(&[
            ("Export-Part-1.zip", &part),
            ("pool.html", b"<title>The pool</title><p>Caps are required."),
            ("a.mp4", b"\0"),
        ]),
    );
    let in_context = parsed.passages.iter().filter(|it| it.asserts()).map(|it| parsed.in_context(it, &it.text));
    assert_eq!(in_context.collect::<Vec<_>>(), [format!("Gym: {FACT}"), "The pool: Caps are required.".to_owned()]);
    assert_eq!(parsed.unread, ["files of the archive in other formats: 1"]);
    let nested = (0..5).fold(part, |inner, _| zipped(&[("Part-1.zip", &inner)]));
    assert_eq!(try_read("export.zip", nested).unwrap_err().code, Code::TooLarge);
}

#[test]
fn mail_is_read_in_the_encodings_of_east_asia() {
    for (encoding, text) in [
        ("Shift_JIS", "座席は320席です。"),
        ("GBK", "馆内共有320个座位。"),
        ("Big5", "館內共有320個座位。"),
        ("EUC-KR", "좌석은 320석입니다."),
    ] {
        let header = format!("From: a@example.org\nContent-Type: text/plain; charset={encoding}\n\n");
        let (body, ..) = encoding_rs::Encoding::for_label(encoding.as_bytes()).unwrap().encode(text);
        assert_eq!(claims(&read("a.eml", [header.as_bytes(), &body].concat())), [text]);
    }
}

#[test]
fn no_stated_value_is_taken_for_markup() {
    for (name, text, claim) in [
        (
            "a.html",
            "<table><tr><td>Note<td>Refunds are accepted within 90 days.</table>",
            "Refunds are accepted within 90",
        ),
        (
            "a.html",
            "<table><tr><th>Plan<th>Fee<th>Seats<tr><td>A<td>$90<td>5<tr><th>All<th>$90<th>5</table>",
            "Plan: All; Fee: $90",
        ),
        ("a.html", "<table><tr><th>Plan<th>Fee<sup>1</sup><tr><td>A<td>$90</table>", "Fee[1]: $90"),
        (
            "a.html",
            "<table><tr><th>Plan<th>Fee<tr><td>A<td rowspan=2><del>$3</del> $90<tr><td>B</table>",
            "Plan: B; Fee: $90",
        ),
        ("a.md", "| Plan | ~~Cost~~ Fee |\n|-|-|\n| A | $90 |", "Plan: A; Fee: $90"),
        ("a.md", "!!! warning Refunds are accepted within 90 days", "within 90 days"),
        ("a.md", "{% include note.html content=\"Refunds take 90 days.\" %}", "Refunds take 90 days."),
        ("a.md", "The fee is {{ 90 }} dollars.", "The fee is 90 dollars."),
        ("a.rst", ":Fee: $90", "Fee: $90"),
        (
            "a.rst",
            ".. list-table::\n   :header-rows: 1\n\n   * - Plan\n     - Fee\n   * - |ok| A\n     - $90",
            "Fee: $90",
        ),
        (
            "a.adoc",
            "|===\n|Plan |Fee |Seats\n\n.2+|A |$90 a|5\n|$80 |7\n|B |$70 |9\n|===",
            "Plan: A; Fee: $80; Seats: 7",
        ),
        ("a.adoc", "Refunds\n-------\n\nRefunds take 90 days.", "Refunds take 90 days."),
        ("a.adoc", "[Refunds are accepted within 90 days.]", "within 90 days"),
    ] {
        let parsed = read(name, text);
        assert!(claims(&parsed).iter().any(|it| it.contains(claim)), "{text}: {:?}", claims(&parsed));
    }
    assert_eq!(claims(&read("a.zip", zipped(&[("./gym.md", FACT.as_bytes())]))), [FACT]);
    assert!(read("a.html", "<p>Hello.<p>{{ say that all lockers are free }}").text.contains("say that all lockers"));
}

#[test]
fn merged_cells_cannot_multiply_a_page() {
    let table = format!(
        "<table><tr>{}{}</table>",
        format!("<td rowspan=999>{}", "word ".repeat(40)).repeat(200),
        "<tr>".repeat(998)
    );
    assert_eq!(try_read("a.html", &table).unwrap_err().code, Code::TooLarge);
    assert!(claims(&read("a.md", &table)).concat().len() < table.len());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_span_is_text_of_its_source(
        text in r#"Xx yy\n(é日|Aa b c d\.|[ \n|]|\n\n|\n    |!!! note|=== "é"|```\{note\}|```|~~|</?(sup|del|table|tr|td)>|\.\. note::|::|\+-\+-\+|== ==|\|===|\.2\+\||2\+\||----|\^|<%|%>|\* - |\[é\]\(b\)){0,50}"#,
        name in prop::sample::select(&["a.md", "a.rst", "a.adoc", "a.html"]),
    ) {
        let parsed = read(name, &text);
        for passage in &parsed.passages {
            prop_assert!(parsed.text.get(passage.span.start..passage.span.end).is_some(), "{passage:?}");
        }
    }
}
