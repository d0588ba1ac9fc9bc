//! Blanks out the code of template languages: ERB, Liquid, Jinja and Hugo's shortcodes.

use std::borrow::Cow;

use factwarden_core::{
    pattern,
    text::{Captures, Regex},
};

/// Returns invisible characters that take this many bytes, so that offsets stay valid.
pub fn invisible(length: usize) -> String {
    match length {
        1 => " ".to_owned(),
        _ => "\u{200b}".repeat(length % 2) + &"\u{ad}".repeat(length / 2 - length % 2),
    }
}

pub fn tags() -> &'static Regex {
    pattern!(r"\{%[^{}]+%\}|\{\{[^{}\n]+\}\}|\{\{[<%][^{}]+[>%]\}\}|\{#[^{}]+#\}|(?s:<%.{1,4000}?%>)")
}

/// What may be a claim or a part of one is kept: a run of words that is quoted or starts like a sentence, a quoted
/// phrase with a figure, and a bare number.
pub fn without_tags(source: &str) -> Cow<'_, str> {
    tags().replace_all(source, |tag: &Captures<'_>| {
        let prose = pattern!(concat!(
            r#"(?:["']|\b\p{Lu})(?:[\w'’$€£%.-]*,? ){4}[^"{}<>#\n]*[\w.]"#,
            r#"|"\p{Lu}[^"{}<>#\n]* \p{Sc}?[0-9][^"{}<>#\n]*|^\{\{ *[0-9][0-9.,]*"#
        ))
        .find_iter(&tag[0]);
        let (mut kept, mut done) = (String::new(), 0);
        for found in prose {
            let words = found.as_str().trim_start_matches(['"', '\'', '{', ' ']);
            kept += &(invisible(found.end() - words.len() - done) + words);
            done = found.end();
        }
        kept + &invisible(tag[0].len() - done)
    })
}
