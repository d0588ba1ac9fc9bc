//! Writes a table row as one statement, with each column's header in front of its cell.

use factwarden_core::text::{Block, Span};

/// Headers are repeated in every row, so a long one is cut.
pub const MAX_HEADER_CHARS: usize = 60;

#[derive(Default)]
pub struct Table {
    headers: Vec<String>,
    column: usize,
}

impl Table {
    pub fn add_header(&mut self, text: &str) {
        self.headers.push(text.trim().chars().take(MAX_HEADER_CHARS).collect());
    }

    pub fn start_row(&mut self) {
        self.column = 0;
    }

    /// Opens the next cell of `row`. An empty cell is passed over.
    pub fn start_cell(&mut self, row: &mut Block, at: usize, empty: bool) {
        let header = self.headers.get(self.column).filter(|header| !header.is_empty());
        self.column += 1;
        if empty {
            return;
        }
        let here = Span::from(at..at);
        if !row.text.text().is_empty() {
            row.text.trim_end();
            row.text.stand_in("; ", here);
        }
        if let Some(header) = header {
            row.text.stand_in(&format!("{header}: "), here);
        }
    }
}
