//! A document put together again from its chunks, and whether those chunks are a known text's.

use aho_corasick::AhoCorasick;
use factwarden_core::{
    Code, Result,
    adoption::Mapping,
    document::{Document, Format, MAX_DOCUMENT_BYTES},
    ids::{DocumentId, Label, Source, digest},
};
use factwarden_store::Entire;
use serde_json::{Value, json};

use super::layout::Chunk;

pub struct Assembly {
    pub document: Document,
    pub source: Source,
    pub access: Vec<Label>,
    chunks: Vec<String>,
}

/// Of one point.
pub fn mark(id: &str, payload: &Value) -> String {
    format!("{:.32}", digest(&[id.as_bytes(), payload.to_string().as_bytes()]))
}

/// Of a document's points. It changes with the way in which they are read and kept, so that they are then read again.
pub fn fingerprint(mapping: &Mapping, kept: bool, mut marks: Vec<String>) -> String {
    marks.sort();
    digest(&[json!([mapping, kept]).to_string().as_bytes(), marks.concat().as_bytes()])
}

fn squashed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Where chunks say where they start, their overlap goes, and a sentence that was cut is whole again.
fn joined(chunks: &[(Option<usize>, &str)]) -> String {
    let (mut text, mut end) = (String::new(), None::<usize>);
    for (start, chunk) in chunks {
        let overlap = end.zip(*start).and_then(|(end, start)| end.checked_sub(start));
        let shared = overlap.map(|overlap| chunk.chars().take(overlap).collect::<String>());
        match shared.filter(|shared| text.ends_with(shared)).and_then(|shared| chunk.strip_prefix(&shared)) {
            Some(rest) => text += rest,
            None if text.is_empty() => text += chunk,
            None if end.is_some_and(|end| *start == Some(end + 1)) => text.extend([" ", chunk]),
            None => text.extend(["\n\n", chunk]),
        }
        end = start.map(|start| start.saturating_add(chunk.chars().count()).min(usize::MAX - 1));
    }
    text
}

impl Assembly {
    pub fn new(mapping: &Mapping, id: &DocumentId, points: &[Entire]) -> Result<Self> {
        let mut chunks: Vec<_> =
            points.iter().map(|point| (point.id().parse::<u64>().ok(), Chunk::new(mapping, point.payload()))).collect();
        // Without any order, the text itself gives one that lasts when the ids change.
        chunks.sort_by_cached_key(|(number, chunk)| (chunk.order(), *number, chunk.text().map(str::to_owned)));
        let texts: Vec<_> = chunks.iter().filter_map(|(_, chunk)| Some((chunk.start(), chunk.text()?))).collect();
        if texts.iter().map(|text| text.1.len()).sum::<usize>() > 4 * MAX_DOCUMENT_BYTES {
            return Err(
                factwarden_formats::too_large("the document", MAX_DOCUMENT_BYTES).at("is --document-field right?")
            );
        }
        let first = &chunks.first().ok_or_else(|| Code::NotFound.error("its points are gone"))?.1;
        let labels = |chunk: &Chunk<'_>| {
            chunk.access().map(|labels| Vec::from_iter(std::collections::BTreeSet::from_iter(labels)))
        };
        let access = labels(first)?;
        if chunks.iter().any(|(_, chunk)| chunk.source() != first.source() || labels(chunk).as_ref() != Ok(&access)) {
            return Err(Code::InvalidDocument.error("its chunks differ in their source or access labels"));
        }
        let markdown = id.as_str().to_lowercase().ends_with(".md");
        let document =
            Document::new(id.clone(), if markdown { Format::Markdown } else { Format::Text }, joined(&texts));
        Ok(Self {
            document: Document { metadata: first.metadata(), ..document },
            source: first.source(),
            access,
            chunks: texts.iter().map(|text| text.1.to_owned()).collect(),
        })
    }

    /// Whether its chunks are this text, cut up: each stands in it, and together they leave nothing out.
    pub fn is_cut_from(&self, text: &str) -> bool {
        cover(&self.chunks, text) == Some(true)
    }
}

/// None if a chunk does not stand in the text; else whether they cover all of it. White space does not count.
pub fn cover(chunks: &[String], text: &str) -> Option<bool> {
    let (text, mut chunks) = (squashed(text), chunks.iter().map(|chunk| squashed(chunk)).collect::<Vec<_>>());
    chunks.sort();
    chunks.dedup();
    let (mut seen, mut reach) = (vec![false; chunks.len()], vec![0u32; text.len()]);
    for found in AhoCorasick::new(&chunks).ok()?.find_overlapping_iter(&text).filter(|found| !found.is_empty()) {
        seen[found.pattern().as_usize()] = true;
        reach[found.start()] = reach[found.start()].max(found.end() as u32);
    }
    // A splitter may drop a rule or a row of dashes, and a chunk without a word is not read.
    let mut end = 0;
    let whole = text.char_indices().all(|(at, c)| {
        end = end.max(reach[at] as usize);
        at < end || !c.is_alphanumeric()
    });
    seen.iter().all(|seen| *seen).then_some(whole)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{cover, joined};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]
        #[test]
        fn overlapping_chunks_give_their_text_back(text in "[a-cя ]{1,80}x", size in 2usize..20, overlap in 0usize..10) {
            let letters: Vec<char> = text.chars().collect();
            let starts = (0..letters.len()).step_by(size.saturating_sub(overlap).max(1));
            let cut: Vec<(usize, String)> = starts.map(|at| (at, letters.iter().skip(at).take(size).collect())).collect();
            prop_assert_eq!(&joined(&cut.iter().map(|(at, chunk)| (Some(*at), chunk.as_str())).collect::<Vec<_>>()), &text);

            let mut chunks: Vec<String> = cut.into_iter().map(|it| it.1).filter(|it| !it.trim().is_empty()).collect();
            prop_assert_eq!(cover(&chunks, &text), Some(true));
            prop_assert_eq!(cover(&chunks, &format!("{text} z")), Some(false));
            chunks.push("z".to_owned());
            prop_assert_eq!(cover(&chunks, &text), None);
        }
    }
}
