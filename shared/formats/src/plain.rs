//! Parses plain text, which may have wrapped paragraphs or one statement on each line.

use factwarden_core::{
    pattern,
    text::{Block, BlockKind, lexicon},
};

/// A line shorter than this was ended by its writer, not by wrapping.
const WRAPPED_CHARS: usize = 55;

pub fn blocks(text: &str) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut previous = "";
    for found in pattern!(r"([^\r\n]*)(?:\r\n|\r|\n|$)").captures_iter(text).filter_map(|groups| groups.get(1)) {
        let line = found.as_str();
        let bullet = pattern!(r"^\s*(?:[-*•]|[0-9]{1,2}[.)])\s+").find(line).map_or(0, |bullet| bullet.end());
        if !line.trim().is_empty() {
            if bullet > 0 || starts_anew(previous, line.trim_start()) {
                blocks.push(Block::new(BlockKind::prose(usize::from(bullet > 0))));
            }
            if let Some(block) = blocks.last_mut() {
                block.text.copy(line.get(bullet..).unwrap_or_default(), found.start() + bullet);
                block.text.stand_in(" ", (found.end()..found.end()).into());
            }
        }
        previous = line.trim();
    }
    blocks
}

fn starts_anew(previous: &str, line: &str) -> bool {
    let last_word = previous.rsplit(' ').next().unwrap_or_default();
    let runs_on = previous.ends_with([',', '.', '?', '!']) || lexicon::is_function_word(last_word);
    previous.is_empty() || line.starts_with(char::is_uppercase) && previous.chars().count() < WRAPPED_CHARS && !runs_on
}
