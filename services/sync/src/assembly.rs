//! Reassembles a document from its chunks, and checks whether those chunks were cut from a known text.

use std::collections::BTreeSet;

use factwarden_core::{
    Code, Result,
    adoption::Mapping,
    document::{Document, Format, MAX_DOCUMENT_BYTES},
    ids::{DocumentId, Label, Source, digest},
    text::is_cut_from,
};
use factwarden_store::CollectionPoint;
use serde_json::{Value, json};

use crate::layout::Chunk;

pub struct Assembly {
    pub document: Document,
    pub source: Source,
    pub access: Vec<Label>,
    pub chunks: Vec<StoredChunk>,
}

/// A chunk as the collection has it.
#[derive(Debug, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct StoredChunk {
    pub text: String,
    #[schema(value_type = Option<Object>)]
    pub metadata: Value,
}

/// Hashes one point's id and payload.
pub fn mark(id: &str, payload: &Value) -> String {
    format!("{:.32}", digest(&[id.as_bytes(), payload.to_string().as_bytes()]))
}

/// Hashes the marks of a document's points. The mapping is included, so that changing it makes a sync read them again.
pub fn fingerprint(mapping: &Mapping, mut marks: Vec<String>) -> String {
    marks.sort();
    digest(&[json!(mapping).to_string().as_bytes(), marks.concat().as_bytes()])
}

/// Joins chunks into one text. If they have start offsets, overlaps are removed and split sentences are rejoined.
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

/// Joins several names into one that matches none of them.
fn together(names: impl IntoIterator<Item = impl ToString>) -> String {
    names.into_iter().map(|name| name.to_string()).collect::<Vec<_>>().join(" + ").chars().take(200).collect()
}

/// Returns the labels that may read every chunk. If the chunks share none, it returns a label that nobody holds.
fn readers(chunks: impl Iterator<Item = Vec<Label>>) -> Result<Vec<Label>> {
    let sets: Vec<BTreeSet<Label>> = chunks.filter(|labels| !labels.is_empty()).map(BTreeSet::from_iter).collect();
    let all: BTreeSet<&Label> = sets.iter().flatten().collect();
    let common: Vec<Label> =
        all.iter().copied().filter(|label| sets.iter().all(|set| set.contains(label))).cloned().collect();
    Ok(if common.is_empty() && !all.is_empty() { vec![together(all).parse()?] } else { common })
}

impl Assembly {
    pub fn new(mapping: &Mapping, id: &DocumentId, points: &[CollectionPoint]) -> Result<Self> {
        let mut chunks: Vec<_> =
            points.iter().map(|point| (point.id().parse::<u64>().ok(), Chunk::new(mapping, point.payload()))).collect();
        // The text is the last sort key, so that chunks with no position keep their order when their ids change.
        chunks.sort_by_cached_key(|(number, chunk)| (chunk.order(), *number, chunk.text().map(str::to_owned)));
        let texts: Vec<_> = chunks.iter().filter_map(|(_, chunk)| Some((chunk.start(), chunk.text()?))).collect();
        if texts.iter().map(|(_, text)| text.len()).sum::<usize>() > 4 * MAX_DOCUMENT_BYTES {
            return Err(
                factwarden_formats::too_large("the document", MAX_DOCUMENT_BYTES).at("is --document-field right?")
            );
        }
        let (_, first) = chunks.first().ok_or_else(|| Code::NotFound.error("its points are gone"))?;
        // Chunks from different sources get a combined source rather than an error, so that the document is checked.
        let source = together(chunks.iter().map(|(_, chunk)| chunk.source()).collect::<BTreeSet<_>>());
        let source = if chunks.iter().all(|(_, chunk)| chunk.source() == first.source()) {
            first.source()
        } else {
            source.parse()?
        };
        let access = readers(chunks.iter().map(|(_, chunk)| chunk.access()))?;
        let markdown = id.as_str().to_lowercase().ends_with(".md");
        let document =
            Document::new(id.clone(), if markdown { Format::Markdown } else { Format::Text }, joined(&texts));
        Ok(Self {
            document: Document { metadata: first.metadata(), ..document },
            source,
            access,
            chunks: chunks
                .iter()
                .filter_map(|(_, it)| {
                    Some(StoredChunk { text: it.text()?.to_owned(), metadata: it.own_metadata().clone() })
                })
                .collect(),
        })
    }

    /// Returns whether the chunks were cut from `text`: each one occurs in it, and together they cover all of it.
    pub fn is_cut_from(&self, text: &str) -> bool {
        is_cut_from(self.chunks.iter().map(|chunk| chunk.text.as_str()), text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{is_cut_from, joined};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]
        #[test]
        fn overlapping_chunks_give_their_text_back(text in "[a-cя ]{1,80}x", size in 2usize..20, overlap in 0usize..10) {
            let letters: Vec<char> = text.chars().collect();
            let starts = (0..letters.len()).step_by(size.saturating_sub(overlap).max(1));
            let cut: Vec<(usize, String)> = starts.map(|at| (at, letters.iter().skip(at).take(size).collect())).collect();
            prop_assert_eq!(&joined(&cut.iter().map(|(at, chunk)| (Some(*at), chunk.as_str())).collect::<Vec<_>>()), &text);

            let mut chunks: Vec<String> =
                cut.into_iter().map(|(_, chunk)| chunk).filter(|it| !it.trim().is_empty()).collect();
            let covers = |chunks: &[String], text: &str| is_cut_from(chunks.iter().map(String::as_str), text);
            let longer = format!("{text} z");
            prop_assert!(covers(&chunks, &text) && !covers(&chunks, &longer));
            chunks.push("z".to_owned());
            prop_assert!(!covers(&chunks, &text));
        }
    }
}
