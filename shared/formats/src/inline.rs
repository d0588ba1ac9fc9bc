//! Writes text into a block as a reader takes it: struck-out words are not said, and a raised digit is no part of the
//! number before it.

use factwarden_core::{
    pattern,
    text::{Block, BlockKind, Span},
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Look {
    pub struck: bool,
    pub raised: bool,
}

/// Appends text that stands at `span` in the source. It is verbatim there if the lengths are equal.
pub fn write(block: &mut Block, text: &str, span: Span, look: Look) {
    match look.raised.then(|| raised(block.text.text(), text.trim())).flatten() {
        _ if look.struck => block.strike(text, span),
        Some(read) => block.text.stand_in(&read, span),
        None if text.len() == span.end - span.start => block.text.copy(text, span.start),
        None => block.text.stand_in(text, span),
    }
}

/// Returns how some pieces of text are read together, for a header or a cell that is repeated elsewhere.
pub fn as_read<'a>(pieces: impl Iterator<Item = (&'a str, Look)>) -> String {
    let mut block = Block::new(BlockKind::Prose);
    pieces.for_each(|(text, look)| write(&mut block, text, Span::default(), look));
    block.text.text().trim().to_owned()
}

/// Returns how raised digits are read after `before`: as a power, as cents, or else as a footnote's mark.
fn raised(before: &str, text: &str) -> Option<String> {
    let before = before.get(before.floor_char_boundary(before.len().saturating_sub(16))..)?;
    let is_unit = pattern!(r"(?:^|[^\p{L}])(?:[kcdmµ]?m|ft|in|mi|yd|s|[кдсм]?м)$").is_match(before);
    let is_power = is_unit && ["2", "3"].contains(&text)
        || pattern!(r"(?:^|[^0-9.,\p{Sc}])(?:10|2)$").is_match(before) && pattern!("^[-−]?[0-9]{1,2}$").is_match(text);
    if is_power {
        Some(
            text.chars()
                .filter_map(|c| c.to_digit(10).map_or(Some('⁻'), |it| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(it as usize)))
                .collect(),
        )
    } else if pattern!(r"\p{Sc}[0-9,]+$").is_match(before) && pattern!("^[0-9]{2}$").is_match(text) {
        Some(format!(".{text}"))
    } else {
        let is_mark = pattern!(r"^(?:[0-9]{1,3}(?: ?[,–-] ?[0-9]{1,3})*|[a-d])\)?$").is_match(text);
        is_mark.then(|| pattern!("[0-9a-d]+").find_iter(text).map(|mark| format!("[{}]", mark.as_str())).collect())
    }
}
