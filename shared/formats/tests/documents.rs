//! Documents into passages: what is kept, and that each span points back at its text.

#![cfg(test)]

use factwarden_core::{
    Code, Result,
    document::{Document, Format, Format::*},
    text::ParsedDocument,
};
use proptest::{prelude::*, test_runner::RngSeed};

fn read(format: Format, content: impl Into<Vec<u8>>) -> Result<ParsedDocument> {
    factwarden_formats::read(&Document::new("d".parse()?, format, content))
}

fn claims(parsed: &ParsedDocument) -> Vec<String> {
    parsed
        .passages
        .iter()
        .filter(|passage| passage.asserts())
        .map(|passage| parsed.in_context(passage, &passage.text))
        .collect()
}

#[test]
fn titles_headings_and_table_headers_travel_with_each_claim() {
    let markdown = "---\ntitle: Fleet\n---\n## Ships\nThe **Petrel** is blue. Is it fast?\n\n| Ship | Built |\n|---|---|\n| Petrel | 2004 |\n\n```\nlet x = 1;\n```\n";
    let html = "<title>Fleet</title><h2>Ships</h2><p>The <b>Petrel</b> is blue. Is it fast?<table><tr><th>Ship<th>Built<tr><td>Petrel<td>2004</table><pre>let x = 1;</pre>";
    let utf16: Vec<u8> = "\u{feff}".encode_utf16().chain(markdown.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for (format, content) in [
        (Markdown, markdown.into()),
        (Markdown, markdown.replace('\n', "\r\n").into_bytes()),
        (Markdown, utf16),
        (Html, html.into()),
    ] {
        assert_eq!(
            claims(&read(format, content).unwrap()),
            ["Fleet, Ships: The Petrel is blue.", "Fleet, Ships: Ship: Petrel; Built: 2004"]
        );
    }
}

#[test]
fn wrapped_lines_and_abbreviations_do_not_end_a_sentence() {
    let parsed = read(Text, "Dr. Holm opened the pier at 9 a.m. on the first day of\nMay. It still stands.").unwrap();
    assert_eq!(claims(&parsed), ["Dr. Holm opened the pier at 9 a.m. on the first day of May.", "It still stands."]);
}

#[test]
fn quotation_marks_do_not_join_sentences() {
    let parsed =
        read(Text, "It is called `the pier’ by all. She said \"it stands.\" It opened in 1932. Boats call there.")
            .unwrap();
    assert_eq!(claims(&parsed).len(), 4);
}

#[test]
fn template_tags_are_no_claims_and_hide_none() {
    let text = "{% alert %}See [the pier]({% page \"/piers/4\" %}) today.{% endalert %}\n\n{% note \"The pier opened in May 1947.\" %}";
    let parsed = read(Markdown, text).unwrap();
    assert!(
        claims(&parsed)[0] == "See the pier today." && claims(&parsed)[1].contains("opened in May 1947"),
        "{parsed:?}"
    );
    assert!(parsed.passages[0].span.of(text).starts_with("See [the pier]"));
}

#[test]
fn what_a_style_hides_is_marked_and_what_opens_at_a_click_is_not() {
    for (html, hidden) in [
        ("<p style='DISPLAY : none !important'>Secret</p>", true),
        ("<style>div > .a { opacity: 0 }</style><div><b class=a>Secret</b></div>", true),
        ("<span style='color:#FFF'>Secret</span>", true),
        ("<p style='text-indent:-5000px'>Secret</p>", true),
        ("<div style='background:navy'><span style='color:#fff'>Secret</span></div>", false),
        ("<style>@media print { p { display: none } }</style><p>Secret</p>", false),
        ("<div role=tabpanel hidden><p>Secret</p></div>", false),
        ("<p style='font-size:0.9em;opacity:0.8'>Secret</p>", false),
    ] {
        let parsed = read(Html, format!("<p>Shown.</p>{html}")).unwrap();
        assert_eq!(
            parsed.hidden.iter().map(|span| span.of(&parsed.text).trim()).collect::<String>(),
            if hidden { "Secret" } else { "" },
            "{html}"
        );
    }
}

#[test]
fn what_cannot_be_checked_is_refused_with_its_cause() {
    for (format, content, code, cause) in [
        (Text, b" \n ".to_vec(), Code::InvalidDocument, "empty"),
        (Html, b"<script>x()</script>".to_vec(), Code::InvalidDocument, "empty"),
        (Text, b"a\0b".to_vec(), Code::InvalidDocument, "binary"),
        (Text, b"caf\xe9".to_vec(), Code::InvalidDocument, "UTF-8"),
        (Text, vec![b'a'; (8 << 20) + 1], Code::TooLarge, "8 MiB"),
        (Html, "<div>".repeat(100_000).into_bytes(), Code::TooLarge, "512 deep"),
    ] {
        let error = read(format, content).unwrap_err();
        assert!(error.code == code && error.message.contains(cause), "{error}");
    }
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn plain_text_loses_no_letter_and_each_span_is_its_passage(text in "x([a-zа-яé日]{1,9}|[ .?,\n\t\u{200b}\u{ad}]|\r\n|\\. [A-Z]){0,300}") {
        let parsed = read(Text, text.as_str()).unwrap();
        for passage in &parsed.passages {
            prop_assert_eq!(letters(passage.span.of(&text)), letters(&passage.text));
        }
        prop_assert_eq!(parsed.passages.iter().map(|passage| letters(&passage.text)).collect::<String>(), letters(&text));
    }

    #[test]
    fn spans_fit_any_markup(text in r"x (\PC|[a-z]{3}|[*_`#|>\n -]|</?(p|b|td|tr|table|h1)>|&amp;|\{% é %\}|<!--|-->|\[a\]\(b\)){0,120}", html: bool) {
        let parsed = read(if html { Html } else { Markdown }, text.replace('\0', "")).unwrap();
        for passage in &parsed.passages {
            prop_assert!(!passage.span.of(&parsed.text).is_empty(), "{passage:?}");
        }
    }
}
