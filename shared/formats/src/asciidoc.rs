//! Translates AsciiDoc into Markdown: its headings, lists, tables, admonitions and listings.

use factwarden_core::{pattern, text::Span};

use crate::{
    rewritten::{Rewritten, lines},
    translation::{Translation, rest, trimmed},
};

pub fn to_markdown(source: &str) -> Rewritten {
    let inline = pattern!(concat!(
        r"\[\.?line-through\]#+(?<struck>[^#]+)#+|\^(?<raised>[^\s^]+)\^|footnote:\w*\[(?<note>[^\]]*)\]",
        r"|(?:link:|xref:)?(?<link>(?:https?://|mailto:)[^\s\[]+|[\w./#-]+\.(?:html|adoc)[^\s\[]*)\[(?<text1>[^\]]+)?\]",
        r"|<<[^,>]+,\s*(?<text2>[^>]+)>>|\[[.\w-]+\]#(?<text3>[^#]+)#|\[\[[^\]]+\]\]| \+$"
    ));
    let mut out = Translation { source, markdown: Rewritten::default(), inline };
    let all: Vec<Span> = lines(source, (0..source.len()).into()).map(|line| trimmed(source, line)).collect();
    let mut at = 0;
    while at < all.len() {
        let attributes = at.checked_sub(1).map_or("", |before| all[before].of(source));
        at += block(&mut out, &all[at..], attributes);
    }
    // A footnote is read apart from its sentence.
    for note in inline.captures_iter(source).filter_map(|markup| markup.name("note")) {
        out.line("\n", note.range().into());
    }
    out.markdown
}

/// Writes the block that starts at the first line, and returns how many lines it took.
fn block(out: &mut Translation<'_>, lines: &[Span], attributes: &str) -> usize {
    let (source, line) = (out.source, lines[0]);
    let text = line.of(source);
    let underline = lines.get(1).map_or("", |next| next.of(source));
    let is_as_long = underline.len().abs_diff(text.chars().count()) <= 1;
    if is_as_long && text.starts_with(char::is_alphanumeric) && pattern!(r"^(?:={2,}|-{3,}|~{2,})$").is_match(underline)
    {
        out.heading("=-~".chars().take_while(|mark| !underline.starts_with(*mark)).count() + 1, line);
        return 2;
    }
    if pattern!(r"^(?:-{4,}|\.{4,}|\|===+)$").is_match(text) {
        let inner = &lines[1..=lines[1..].iter().take_while(|it| it.of(source) != text).count()];
        if text.starts_with('|') {
            table(out, inner, attributes)
        } else {
            out.code(inner)
        }
        return inner.len() + 2;
    }
    let opening =
        pattern!(r"^(?:(=+) |([*.]+|-) |(?:NOTE|TIP|IMPORTANT|WARNING|CAUTION): |// ?|\.\b|:[\w-]+: )").captures(text);
    let after = rest(line, opening.as_ref().map_or(0, |it| it[0].len()));
    match opening {
        _ if text.starts_with("image::") => out.picture(line.start),
        _ if pattern!(r"^\[[^\s=\[\]]+(?: [^\s=\[\]]+){4,}\]$").is_match(text) => out.line("", line),
        // These are delimiters, attributes and preprocessor lines. An attribute's value is read if it is a sentence.
        _ if pattern!(r"^(?:[=*_/+]{4,}|--|\+|'''|<<<|\[[^\]]*\]+|\w+::\S*\[.*\]|:!?[\w-]+!?:(?: \S+){0,4})$")
            .is_match(text) =>
        {
            out.blank(line.start)
        }
        Some(opening) => match (opening.get(1), opening.get(2)) {
            (Some(level), _) => out.heading(level.len(), after),
            (_, Some(depth)) => out.line(&format!("{}- ", "  ".repeat(depth.len().min(5) - 1)), after),
            _ => out.line("\n", after),
        },
        None => out.line("", line),
    }
    1
}

/// Cells follow each other across lines, so the number of columns comes from the attributes or the first line.
fn table(out: &mut Translation<'_>, lines: &[Span], attributes: &str) {
    let source = out.source;
    let declared = pattern!(r#"cols="?(?:([0-9]{1,2})\*|([^"\]]*,[^"\]]*)"|([0-9]{1,2})\b)"#)
        .captures(attributes)
        .and_then(|it| match it.get(2) {
            Some(list) => Some(list.as_str().split(',').count()),
            None => it.get(1).or(it.get(3))?.as_str().parse().ok(),
        });
    let first = lines.iter().position(|line| line.start < line.end).unwrap_or_default();
    let first_line = lines.get(first..=first).unwrap_or_default();
    let width = declared.unwrap_or_else(|| cells(source, first_line).iter().map(|cell| cell.columns).sum()).max(1);
    let has_header = attributes.contains("header") && !attributes.contains("noheader")
        || first == 0 && lines.get(1).is_some_and(|second| second.start == second.end);
    out.table(&rows(cells(source, lines), width), has_header);
}

#[derive(Clone, Default)]
struct Cell {
    pieces: Vec<Span>,
    /// How many columns and rows it covers.
    columns: usize,
    rows: usize,
}

/// A specifier such as `2+` or `.3+a` may stand before a cell's bar, to merge it with others or to style it.
fn cells(source: &str, lines: &[Span]) -> Vec<Cell> {
    let bars = pattern!(r"(?:(?:^|\s)(?:([0-9]{1,2})?(?:\.([0-9]{1,2}))?[+*])?[<^>]?(?:\.[<^>])?[adehlmsv]?)?\||$");
    let mut cells: Vec<Cell> = Vec::new();
    for line in lines.iter().filter(|line| line.start < line.end) {
        let mut start = line.start;
        for bar in bars.captures_iter(line.of(source)) {
            let whole = bar.get(0).map_or(0..0, |whole| whole.range());
            let piece = trimmed(source, (start..line.start + whole.start).into());
            cells.extend((cells.is_empty() && piece.start < piece.end).then(|| Cell {
                pieces: Vec::new(),
                columns: 1,
                rows: 1,
            }));
            cells.last_mut().into_iter().for_each(|cell| cell.pieces.push(piece));
            let count = |group| bar.get(group).and_then(|it| it.as_str().parse().ok()).unwrap_or(1usize).max(1);
            cells.extend((!whole.is_empty()).then(|| Cell { pieces: Vec::new(), columns: count(1), rows: count(2) }));
            start = line.start + whole.end;
        }
    }
    cells
}

/// Fills rows of this width. A merged cell stands in the first column that it covers, in each of its rows.
fn rows(cells: Vec<Cell>, width: usize) -> Vec<Vec<Vec<Span>>> {
    let (mut rows, mut hanging) = (Vec::new(), vec![Cell::default(); width]);
    let mut cells = cells.into_iter().peekable();
    while cells.peek().is_some() {
        let mut row: Vec<Vec<Span>> = Vec::new();
        while let Some(cell) = hanging.get_mut(row.len()) {
            if cell.rows == 0 {
                let Some(next) = cells.next() else { break };
                *cell = next;
            }
            cell.rows -= 1;
            row.push(cell.pieces.clone());
            row.resize((row.len() + cell.columns - 1).min(width), Vec::new());
        }
        rows.push(row);
    }
    rows
}
