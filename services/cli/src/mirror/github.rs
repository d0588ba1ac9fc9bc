//! Writes annotations as GitHub Actions workflow commands, and a job summary in Markdown.

use std::{fs::OpenOptions, io::Write};

use factwarden_core::{Code, Result, error::Context, pattern, text::Captures};

use super::annotations::{Annotation, CHANGE, Level, PAGE, STALE};
use crate::terminal::{Lines, Terminal};

/// A job's summary may have 1 MiB, so a section shows this many lines of at most this many characters.
const SUMMARY_LINES: usize = 100;
const SUMMARY_CHARS: usize = 1000;

fn command(annotation: &Annotation) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let level = match annotation.level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "notice",
    };
    let line = annotation.line.map_or_else(String::new, |line| format!(",line={line}"));
    let (file, title) = (property(&annotation.file), annotation.rule.replace('_', " "));
    format!("::{level} file={file}{line},title={title}::{}", data(&annotation.message))
}

/// Escapes the marks with which a document's text could become markup.
fn as_text(text: &str) -> String {
    let text: String = text.chars().take(SUMMARY_CHARS).collect();
    pattern!(r"[\\`*_\[\]<>#|~&$@!]|:/|www\.").replace_all(&text, escaped).replace('\n', "<br>")
}

fn escaped(found: &Captures<'_>) -> String {
    found[0].chars().flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c])).collect()
}

fn summary(annotations: &[Annotation], tally: &str) -> Vec<String> {
    let mut lines = vec!["## factwarden".to_owned(), String::new(), as_text(tally)];
    let mut section = |title: &str, belongs: fn(&Annotation) -> bool| {
        let all: Vec<&Annotation> = annotations.iter().filter(|it| belongs(it)).collect();
        lines.extend([String::new(), format!("### {title} ({})", all.len())]);
        lines.extend((!all.is_empty()).then(String::new));
        lines.extend(all.iter().take(SUMMARY_LINES).map(|it| {
            let line = it.line.map_or_else(String::new, |line| format!(", line {line}"));
            format!("- **{}**{line}: {}", as_text(&it.file), as_text(&it.message))
        }));
        lines.extend((all.len() > SUMMARY_LINES).then(|| format!("- And {} more.", all.len() - SUMMARY_LINES)));
    };
    section("Findings", |it| it.level == Level::Error);
    section("Facts changed", |it| it.rule == CHANGE);
    section("Pages deleted or renamed", |it| it.rule == PAGE);
    section("Pages left stale", |it| it.rule == STALE);
    lines
}

/// The summary goes to the file that `GITHUB_STEP_SUMMARY` names, or else to standard output.
pub fn write(terminal: &Terminal, annotations: &[Annotation], tally: &str) -> Result<()> {
    terminal.say(Lines::default().lines(annotations.iter().map(command)))?;
    let summary = summary(annotations, tally);
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY") else {
        return terminal.say(Lines::default().lines(summary));
    };
    let file = OpenOptions::new().append(true).create(true).open(path);
    file.and_then(|mut file| writeln!(file, "{}", summary.join("\n"))).context(Code::Storage, "GITHUB_STEP_SUMMARY")
}
