//! Decides which rows of a table are headers, so that each other row can be written as one statement, with its column's
//! header in front of each cell.

use std::{collections::HashSet, rc::Rc};

use factwarden_core::{
    pattern,
    text::{BlockKind, Statement},
    values::Value,
};

/// Headers are repeated in every row, so a long one is cut.
const MAX_HEADER_CHARS: usize = 60;
/// This many rows show whether a table of two columns lists keys and values.
const SAMPLED_ROWS: usize = 50;

/// The merged cells of a table inside a text may repeat this many times the table's own size.
pub const MAX_GROWTH: usize = 16;

/// A position in a table. A merged cell's text is in every position that it covers.
#[derive(Clone, Default)]
pub struct Slot {
    pub text: String,
    /// The cell on the left extends into this position.
    pub continues: bool,
}

#[derive(Default)]
pub struct Row {
    pub slots: Vec<Slot>,
    /// The file itself says that this is a header.
    pub is_marked: bool,
}

/// How one row is written.
pub struct RowLayout {
    /// A header is `Code`, and a row of one cell, such as a title, is `Prose`.
    pub kind: BlockKind,
    headers: Rc<[String]>,
}

impl RowLayout {
    /// What goes in front of a cell: the separator, unless the cell is the first, and the column's header.
    pub fn prefix(&self, column: usize, is_first: bool) -> String {
        let header = self.headers.get(column).filter(|header| self.kind == BlockKind::Row && !header.is_empty());
        format!(
            "{}{}",
            if is_first { "" } else { "; " },
            header.map_or_else(String::new, |header| format!("{header}: "))
        )
    }

    /// Whether a position gets a cell of its own. A merged cell is repeated under each header that it stands below.
    pub fn shows(&self, slot: &Slot, column: usize) -> bool {
        let has_own_header =
            || self.kind == BlockKind::Row && self.headers.get(column) != self.headers.get(column.saturating_sub(1));
        !slot.text.is_empty() && (!slot.continues || has_own_header())
    }
}

/// A year is as likely to head a column as to fill one.
pub fn is_value(text: &str) -> bool {
    pattern!(r"^\W{0,2}[0-9]").is_match(text) && !pattern!("^(?:19|20)[0-9]{2}$").is_match(text)
}

impl Row {
    fn cells(&self) -> impl Iterator<Item = &str> {
        self.slots.iter().filter(|slot| !slot.continues && !slot.text.is_empty()).map(|slot| slot.text.as_str())
    }

    fn looks_like_header(&self) -> bool {
        let is_label_or_sentence = |cell: &str| pattern!(r":$|(?:\S+ ){3}\S+\.$").is_match(cell);
        self.cells()
            .all(|cell| !is_value(cell) && cell.chars().count() <= MAX_HEADER_CHARS && !is_label_or_sentence(cell))
    }

    /// Markdown must mark a header, and authors of HTML often do, even where the first row is a key and its value.
    fn is_key_and_value(&self) -> bool {
        matches!(self.cells().collect::<Vec<_>>()[..], [key, value] if self.slots.len() == 2 && !is_value(key) && is_value(value))
    }
}

/// Whether the rows have two columns, with values of different kinds in the second. Under a header they would be alike.
fn lists_keys_and_values(rows: &[Row]) -> bool {
    let kind = |row: &Row| {
        let text = row.cells().nth(1).filter(|text| is_value(text))?;
        Statement::of(text).values().next().map(|value| match value {
            Value::Quantity(quantity) => format!("{:?}", quantity.dimension),
            other => format!("{:?}", std::mem::discriminant(other)),
        })
    };
    let sampled = || rows.iter().take(SAMPLED_ROWS);
    sampled().all(|row| row.cells().count() <= 2) && sampled().filter_map(kind).collect::<HashSet<_>>().len() > 1
}

pub fn layout(rows: &[Row]) -> Vec<RowLayout> {
    let (mut layouts, mut headers) = (Vec::<RowLayout>::new(), None::<Rc<[String]>>);
    for (at, row) in rows.iter().enumerate() {
        let above = at.checked_sub(1).filter(|above| layouts[*above].kind == BlockKind::Code).map(|above| &rows[above]);
        let is_under_group = above.is_some_and(|above| above.slots.iter().any(|slot| slot.continues));
        let follows_data = layouts.last().is_some_and(|above| above.kind == BlockKind::Row);
        let is_header = match headers {
            // Totals are often marked like a header.
            _ if follows_data && row.cells().any(is_value) => false,
            _ if row.is_marked => !row.is_key_and_value(),
            None => at + 1 < rows.len() && row.looks_like_header() && !lists_keys_and_values(&rows[at..]),
            Some(_) => is_under_group && row.looks_like_header(),
        };
        // A header over a single column may stand beside an empty corner.
        let has_corner =
            row.is_marked && (row.slots.len() > 1 || rows.len() == 1) && row.slots.iter().all(|slot| !slot.continues);
        let kind = match row.cells().count() {
            0 | 1 if !has_corner => BlockKind::Prose,
            _ if is_header => BlockKind::Code,
            _ => BlockKind::Row,
        };
        match kind {
            BlockKind::Code => headers = Some(joined(headers.as_deref().filter(|_| is_under_group), row)),
            BlockKind::Row => drop(headers.get_or_insert_default()),
            _ => {}
        }
        layouts.push(RowLayout { kind, headers: headers.clone().unwrap_or_default() });
    }
    layouts
}

/// Returns the layouts of a header that the format requires, and of every row below it.
pub fn under_header(header: Row) -> Vec<RowLayout> {
    let mut layouts = layout(&[header]);
    let headers = layouts.first().map(|header| header.headers.clone()).unwrap_or_default();
    layouts.push(RowLayout { kind: BlockKind::Row, headers });
    layouts
}

/// Returns a row's headers, each after the header of its group of columns if there is one.
fn joined(groups: Option<&[String]>, row: &Row) -> Rc<[String]> {
    let header = |(column, slot): (usize, &Slot)| {
        let own = slot.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let group = groups.and_then(|groups| groups.get(column)).filter(|group| **group != own);
        let whole = group.map_or(own.clone(), |group| format!("{group} {own}"));
        whole.trim().trim_end_matches(':').chars().take(MAX_HEADER_CHARS).collect()
    };
    row.slots.iter().enumerate().map(header).collect()
}
