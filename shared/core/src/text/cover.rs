//! Checks whether a set of chunks was made by splitting a given text.

use aho_corasick::AhoCorasick;

fn squashed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Whether every chunk occurs in the text, and together they cover all its words. Order and white space are ignored.
pub fn is_cut_from<'a>(chunks: impl IntoIterator<Item = &'a str>, text: &str) -> bool {
    let (text, mut chunks) = (squashed(text), chunks.into_iter().map(squashed).collect::<Vec<_>>());
    chunks.retain(|chunk| !chunk.is_empty());
    chunks.sort();
    chunks.dedup();
    let Ok(searcher) = AhoCorasick::new(&chunks) else { return false };
    let (mut seen, mut reach) = (vec![false; chunks.len()], vec![0u32; text.len()]);
    for found in searcher.find_overlapping_iter(&text) {
        seen[found.pattern().as_usize()] = true;
        reach[found.start()] = reach[found.start()].max(found.end() as u32);
    }
    // Only letters and digits must be covered, because a text splitter may drop a separator such as a row of dashes.
    let mut end = 0;
    let whole = text.char_indices().all(|(at, c)| {
        end = end.max(reach[at] as usize);
        at < end || !c.is_alphanumeric()
    });
    whole && seen.iter().all(|seen| *seen)
}
