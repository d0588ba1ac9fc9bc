//! Translates reStructuredText into Markdown: its headings, lists, tables, directives and literal blocks.

use factwarden_core::{pattern, text::Span};

use crate::{
    rewritten::{Rewritten, indent, lines},
    translation::{Translation, rest, trimmed},
};

pub fn to_markdown(source: &str) -> Rewritten {
    let inline = pattern!(concat!(
        r"(?:\\ )?:(?:sup|superscript):`(?<raised>[^`]+)`|:(?:strike|del):`(?<struck>[^`]+)`|`(?<text1>[^`<]+?)\s*<(?<link>[^`>]+)>`__?",
        r"|:[\w:-]+:`(?<text2>[^`<]+)(?:<[^`>]*>)?`|`(?<text3>[^`]+)`__?| ?\[[#*\w-]+\]_|\\ "
    ));
    let mut out = Translation { source, markdown: Rewritten::default(), inline };
    let all: Vec<Span> = lines(source, (0..source.len()).into()).collect();
    let (mut at, mut levels) = (0, Vec::new());
    while at < all.len() {
        at += block(&mut out, &all[at..], &mut levels).max(1);
    }
    out.markdown
}

/// Returns the character of a line that repeats one punctuation mark, as under a heading.
fn adornment(line: &str) -> Option<char> {
    let line = line.trim_end();
    line.chars()
        .next()
        .filter(|mark| line.len() >= 3 && mark.is_ascii_punctuation() && line.chars().all(|c| c == *mark))
}

/// A directive's option is indented. A field at the margin is text, unless it has no value.
fn is_target_or_option(line: &str) -> bool {
    pattern!(r"^\s*\.\. _|^\s*:[\w-]+:$|^\s+:[\w-]+: \S+$").is_match(line.trim_end())
}

/// Returns the lines after the first that are blank, or indented more than it.
fn body<'a>(source: &str, lines: &'a [Span]) -> &'a [Span] {
    let is_inside =
        |line: &&Span| line.of(source).trim().is_empty() || indent(line.of(source)) > indent(lines[0].of(source));
    &lines[1..=lines[1..].iter().take_while(is_inside).count()]
}

/// Writes the block that starts at the first line, and returns how many lines it took.
fn block(out: &mut Translation<'_>, lines: &[Span], levels: &mut Vec<char>) -> usize {
    let source = out.source;
    let (line, next) = (trimmed(source, lines[0]), lines.get(1).map_or("", |next| next.of(source)));
    let text = line.of(source);
    if let Some(directive) = pattern!(r"^\.\. (?:\|[^|]+\| )?([\w:-]+)::\s*").captures(text) {
        return self::directive(out, &directive[1], rest(line, directive[0].len()), lines);
    } else if pattern!(r"^\+(?:[-=]+\+)+$").is_match(text) {
        return grid_table(out, lines);
    } else if pattern!("^=+(?: +=+)+$").is_match(text) {
        return simple_table(out, lines);
    } else if text.is_empty() || adornment(text).is_some() || is_target_or_option(lines[0].of(source)) {
        out.blank(line.start);
    } else if let Some(mark) = adornment(next) {
        levels.extend((!levels.contains(&mark)).then_some(mark));
        out.heading(levels.iter().take_while(|level| **level != mark).count() + 1, line);
        return 2;
    } else if text.ends_with("::") {
        out.line("", (line.start..line.end - 1).into());
        out.code(body(source, lines));
        return 1 + body(source, lines).len();
    } else {
        // Comments, footnotes and fields are read as paragraphs of their own.
        let opening = pattern!(r"^(?:(#\. )|\.\. (?:\[[^\]]+\] )?|:|\| )").captures(text);
        let prefix = opening.as_ref().map_or("", |it| if it.get(1).is_some() { "- " } else { "\n" });
        out.line(prefix, rest(line, opening.map_or(0, |it| it[0].len())));
    }
    1
}

fn directive(out: &mut Translation<'_>, name: &str, argument: Span, lines: &[Span]) -> usize {
    let (source, body) = (out.source, body(out.source, lines));
    match name {
        "code" | "code-block" | "sourcecode" | "literalinclude" | "math" | "toctree" | "include" | "highlight" => {
            out.code(body)
        }
        "list-table" => {
            let mut rows: Vec<Vec<Vec<Span>>> = Vec::new();
            for line in body.iter().map(|line| trimmed(source, *line)) {
                let opening = pattern!(r"^(\* +)?-(?: +|$)").captures(line.of(source));
                rows.extend(opening.as_ref().and_then(|it| it.get(1)).map(|_| Vec::new()));
                let Some(row) = rows.last_mut() else { continue };
                row.extend(opening.as_ref().map(|_| Vec::new()));
                row.last_mut()
                    .into_iter()
                    .for_each(|cell| cell.push(rest(line, opening.as_ref().map_or(0, |it| it[0].len()))));
            }
            out.line("\n", argument);
            out.table(&rows, body.iter().any(|line| line.of(source).trim() == ":header-rows: 1"));
        }
        // The body of a picture, or of any other directive, is read by the lines that follow.
        "image" | "figure" => {
            out.picture(argument.start);
            return 1;
        }
        _ => {
            out.line("\n", argument);
            return 1;
        }
    }
    1 + body.len()
}

fn grid_table(out: &mut Translation<'_>, lines: &[Span]) -> usize {
    let source = out.source;
    let table: Vec<Span> = lines
        .iter()
        .map(|line| trimmed(source, *line))
        .take_while(|line| line.of(source).starts_with(['+', '|']))
        .collect();
    let mut rows: Vec<Vec<Vec<Span>>> = Vec::new();
    for text_lines in table.split(|line| line.of(source).starts_with('+')).filter(|lines| !lines.is_empty()) {
        let mut row: Vec<Vec<Span>> = Vec::new();
        for line in text_lines {
            let bars: Vec<usize> = line.of(source).match_indices('|').map(|(at, _)| line.start + at).collect();
            row.resize(row.len().max(bars.len() - 1), Vec::new());
            row.iter_mut()
                .zip(bars.windows(2))
                .for_each(|(cell, bars)| cell.push(trimmed(source, (bars[0] + 1..bars[1]).into())));
        }
        rows.push(row);
    }
    out.table(&rows, table.iter().any(|line| line.of(source).starts_with("+=")));
    table.len()
}

fn simple_table(out: &mut Translation<'_>, lines: &[Span]) -> usize {
    let source = out.source;
    let starts: Vec<usize> = pattern!("=+").find_iter(lines[0].of(source)).map(|column| column.start()).collect();
    let table: Vec<Span> = lines.iter().copied().take_while(|line| !line.of(source).trim().is_empty()).collect();
    let is_rule = |line: &&Span| pattern!("^[ =-]+$").is_match(line.of(source));
    let row = |line: &Span| {
        // Columns are counted in characters.
        let offsets: Vec<usize> = line.of(source).char_indices().map(|(at, _)| line.start + at).collect();
        let offset =
            |column: Option<&usize>| column.and_then(|column| offsets.get(*column)).copied().unwrap_or(line.end);
        let cell = |at: usize| vec![trimmed(source, (offset(starts.get(at))..offset(starts.get(at + 1))).into())];
        (0..starts.len()).take_while(|at| offset(starts.get(*at)) < line.end).map(cell).collect()
    };
    let rows: Vec<Vec<Vec<Span>>> = table.iter().filter(|line| !is_rule(line)).map(row).collect();
    out.table(&rows, table.iter().filter(is_rule).count() > 2);
    table.len()
}
