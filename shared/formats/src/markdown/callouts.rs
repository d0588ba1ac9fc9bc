//! Finds the prose that plain Markdown would take for code: callouts, tabs and the content of components.

use std::borrow::Cow;

use factwarden_core::{
    pattern,
    text::{Captures, Span},
};

use crate::{
    rewritten::{Rewritten, indent, lines},
    template::invisible,
};

/// Replaces the lines that open a callout or a tab with plain Markdown of the same length. A tab's title says what its
/// content is about, so it becomes a heading.
pub fn without_markers(source: &str) -> Cow<'_, str> {
    let markers = pattern!(
        r#"(?mR)^( {0,3})(?:(===\+? ")(.+)"|((?:!!!|\?\?\?\+?)(?: +[\w-]+){0,3} *)(?:"(.*)")?|(:{3,} ?\{?[\w-]*\}?))[ \t]*$"#
    );
    markers.replace_all(source, |line: &Captures<'_>| {
        let new = match (line.get(2), line.get(4), line.get(5).filter(|title| !title.is_empty())) {
            (Some(opening), ..) => format!("{:1$}{2}", "####", opening.len(), &line[3]),
            (_, Some(opening), Some(title)) => format!("{}{}.", invisible(opening.len() + 1), title.as_str()),
            _ => "***".to_owned(),
        };
        let new = format!("{}{new}", &line[1]);
        format!("{new}{}", " ".repeat(line[0].len().saturating_sub(new.len())))
    })
}

/// Whether a fence's info string names one of MyST's directives that hold prose.
pub fn is_directive(info: &str) -> bool {
    pattern!(concat!(
        r"^\{(?:admonition|attention|caution|danger|error|hint|important|note|seealso|tip|warning|todo|deprecated|version\w+",
        r"|dropdown|tab[\w-]*|card|grid[\w-]*|margin|sidebar|topic|epigraph|figure|(?:list-)?table|toggle|div|container)\}"
    ))
    .is_match(info)
}

/// Whether the line before an indented block opens a callout, a tab or a component, or closes one beside it.
pub fn follows_opening(before: &str) -> bool {
    let line = before.trim_end().rsplit('\n').next().unwrap_or_default().trim();
    pattern!(r"^(?:!!!|\?\?\?|===\+? |:::|</?[A-Z]|\{%|\{\{|<%)|^/?>$").is_match(line)
}

/// Whether a block of code that names no language is really sentences.
pub fn reads_as_prose(text: &str) -> bool {
    let text = text.trim();
    let symbols = text.chars().filter(|c| "{}<>=;_\\|/#".contains(*c)).count();
    let is_sentence = pattern!(r"^[*_]*\p{Lu}\S* (?:\S+\s+){3}").is_match(text) && text.ends_with(['.', '!', '?']);
    is_sentence && 50 * symbols <= text.len()
}

/// Returns the lines without the indentation that they share, and without a directive's options.
pub fn dedented(source: &str, span: Span) -> Rewritten {
    let filled = lines(source, span).map(|line| line.of(source)).filter(|line| !line.trim().is_empty());
    let (shared, mut text) = (filled.map(indent).min().unwrap_or_default(), Rewritten::default());
    for line in
        lines(source, span).skip_while(|line| pattern!(r"^\s*:[\w-]+:(?: \S+){0,3}\s*$").is_match(line.of(source)))
    {
        text.copy(source, ((line.start + shared).min(line.end)..line.end).into());
        text.put("\n", line.end);
    }
    text
}
