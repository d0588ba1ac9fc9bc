//! A text, and the blocks that point into it.

use factwarden_core::text::{Block, ParsedDocument, Span};

#[derive(Default)]
pub struct Extracted {
    pub text: String,
    pub title: Option<String>,
    pub blocks: Vec<Block>,
    pub hidden: Vec<Span>,
    pub pictures: usize,
}

impl Extracted {
    pub fn parsed(self, title: Option<&str>) -> ParsedDocument {
        let unread = match self.pictures {
            0 => Vec::new(),
            1 => vec!["a picture, which is not read; run OCR on it first".to_owned()],
            count => vec![format!("{count} pictures, which are not read; run OCR on them first")],
        };
        let parsed = ParsedDocument::new(self.text, title.or(self.title.as_deref()), self.blocks);
        ParsedDocument { hidden: self.hidden, unread, ..parsed }
    }
}
