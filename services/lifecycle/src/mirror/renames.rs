//! Recognises a new file as a vanished one under another name, with or without small edits.

use std::collections::{HashMap, HashSet};

use factwarden_core::{
    Result,
    document::{Document, Version},
    ids::DocumentId,
    text::ParsedDocument,
};
use factwarden_retrieval::Corpus;

/// Two files are one document if they share at least this much of their pairs of neighbouring words.
const MIN_SHARED: f64 = 0.5;
/// A pair of words that more vanished files have than this is boilerplate, and does not show which one is meant.
const COMMON: usize = 50;

fn word_pairs(parsed: &ParsedDocument) -> HashSet<String> {
    let words: Vec<&str> = parsed.passages.iter().flat_map(|passage| passage.text.split_whitespace()).collect();
    words.windows(2).map(|pair| pair.join(" ")).collect()
}

fn file_name(id: &DocumentId) -> Option<&str> {
    id.as_str().rsplit('/').next()
}

/// Returns the vanished version that each renamed file replaces, by the file's id. Each is used at most once.
pub fn pair(corpus: &Corpus<'_>, vanished: &[Version], new: &[&Document]) -> Result<HashMap<DocumentId, Version>> {
    let mut by_hash: HashMap<&String, Vec<&Version>> = HashMap::new();
    vanished.iter().for_each(|version| by_hash.entry(&version.content_hash).or_default().push(version));
    let (mut renames, mut edited) = (HashMap::new(), Vec::new());
    for document in new {
        match by_hash.get_mut(&document.content_hash()).filter(|same| !same.is_empty()) {
            Some(same) => {
                let namesake = same.iter().position(|old| file_name(&old.document_id) == file_name(&document.id));
                renames.insert(document.id.clone(), same.remove(namesake.unwrap_or_default()).clone());
            }
            None => edited.push(*document),
        }
    }
    let mut left: Vec<&Version> = by_hash.into_values().flatten().collect();
    left.sort_by_key(|version| &version.document_id);
    if !left.is_empty() && !edited.is_empty() {
        renames.extend(pair_edited(corpus, &left, &edited)?);
    }
    Ok(renames)
}

struct Match<'a> {
    shared: f64,
    old: &'a Version,
    new: &'a DocumentId,
}

fn pair_edited(corpus: &Corpus<'_>, vanished: &[&Version], new: &[&Document]) -> Result<HashMap<DocumentId, Version>> {
    let (mut holders, mut sizes) = (HashMap::<String, Vec<usize>>::new(), Vec::new());
    for (at, version) in vanished.iter().enumerate() {
        let pairs = word_pairs(&corpus.document((*version).clone())?.parsed);
        sizes.push(pairs.len());
        pairs.into_iter().for_each(|pair| holders.entry(pair).or_default().push(at));
    }
    let mut matches = Vec::new();
    for document in new {
        // A file that cannot be read is reported when it is admitted.
        let Ok(pairs) = factwarden_formats::read(document).map(|parsed| word_pairs(&parsed)) else { continue };
        let mut counts: HashMap<usize, usize> = HashMap::new();
        let telling = pairs.iter().filter_map(|pair| holders.get(pair)).filter(|holders| holders.len() <= COMMON);
        telling.flatten().for_each(|at| *counts.entry(*at).or_default() += 1);
        matches.extend(counts.into_iter().filter_map(|(at, count)| {
            let shared = count as f64 / pairs.len().max(sizes[at]) as f64;
            (shared >= MIN_SHARED).then_some(Match { shared, old: vanished[at], new: &document.id })
        }));
    }
    matches.sort_by(|a, b| {
        b.shared.total_cmp(&a.shared).then((&a.old.document_id, a.new).cmp(&(&b.old.document_id, b.new)))
    });
    let (mut renames, mut taken) = (HashMap::new(), HashSet::new());
    for Match { old, new, .. } in matches {
        if !renames.contains_key(new) && taken.insert(&old.id) {
            renames.insert(new.clone(), old.clone());
        }
    }
    Ok(renames)
}
