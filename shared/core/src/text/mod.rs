//! Splits a document's text into passages, and a passage into the terms that claims are compared by.

mod alias;
mod cover;
pub mod lexicon;
mod lines;
mod mapped;
mod parsed;
mod rows;
mod struck;
mod terms;
pub(crate) mod tokens;

pub use alias::Alias;
pub use cover::is_cut_from;
pub use lines::LineIndex;
pub use mapped::{Mapped, Span};
pub use parsed::{Block, BlockKind, ParsedDocument, Passage, PassageKind};
pub use rows::{Cell, cells};
pub use struck::Struck;
pub use terms::{Role, Statement, Term};

/// Raise this whenever the same bytes would give other passages or terms. The index is then rebuilt.
pub const EXTRACTOR: &str = "4";

/// Compiles a pattern that is written in the source, once.
#[macro_export]
macro_rules! pattern {
    ($source:expr) => {{
        #[allow(clippy::expect_used, reason = "the pattern is a constant")]
        static PATTERN: std::sync::LazyLock<$crate::text::Regex> =
            std::sync::LazyLock::new(|| $crate::text::Regex::new($source).expect("a valid pattern"));
        &*PATTERN
    }};
}
pub use regex::{Captures, Regex};
