//! Groups conflicts by fact, and puts first the facts that people ask about.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use factwarden_core::{Result, ids::VersionId};
use factwarden_retrieval::{Corpus, Hit};
use jiff::Timestamp;

use super::view::{Conflict, Shown};

/// This many of the guard's latest requests are counted.
const REQUESTS: u64 = 1000;

pub(super) fn by_fact(corpus: &Corpus<'_>, mut shown: Vec<Shown>) -> Result<Vec<Conflict>> {
    if !shown.is_empty() {
        count_askers(corpus, &mut shown)?;
    }
    shown.sort_by(|Shown { conflict: a, .. }, Shown { conflict: b, .. }| {
        let asked = |it: &Conflict| Reverse((it.golden_questions, it.requests));
        asked(a).cmp(&asked(b)).then(b.strength.total_cmp(&a.strength)).then(a.id.cmp(&b.id))
    });
    let mut with_sentence: HashMap<(VersionId, usize), Vec<usize>> = HashMap::new();
    for (at, one) in shown.iter().enumerate() {
        one.sentences.iter().for_each(|sentence| with_sentence.entry(sentence.key()).or_default().push(at));
    }
    let (mut ordered, mut listed) = (Vec::new(), HashSet::new());
    for (first, Shown { conflict: leader, .. }) in shown.iter().enumerate() {
        let mut linked = vec![first];
        while let Some(at) = linked.pop() {
            if listed.insert(at) {
                ordered.push(Conflict { fact: leader.id.clone(), ..shown[at].conflict.clone() });
                let sharing = shown[at].sentences.iter().filter_map(|sentence| with_sentence.remove(&sentence.key()));
                linked.extend(sharing.flatten().rev());
            }
        }
    }
    Ok(ordered)
}

fn count_askers(corpus: &Corpus<'_>, shown: &mut [Shown]) -> Result<()> {
    let (mut golden, hidden) = (corpus.ledger.golden(&corpus.tenant)?, corpus.hidden_versions()?);
    golden.retain(|golden| !golden.quoted().any(|version| hidden.contains(version)));
    let receipts = corpus.ledger.receipts(&corpus.tenant, None, Timestamp::UNIX_EPOCH, Timestamp::MAX, REQUESTS)?;
    for Shown { conflict, sentences } in shown {
        let in_version = |version: &VersionId| sentences.iter().find(|it| it.version().id == *version);
        let retrieving = golden.iter().filter(|golden| {
            golden.hits.iter().any(|hit| {
                let window = |it: &Hit| Hit::new(&it.document, hit.passage, 0.0).is_some_and(|hit| hit.shows(it));
                in_version(&hit.version_id).is_some_and(window)
            })
        });
        conflict.golden_questions = retrieving.count();
        let given = receipts.iter().filter(|receipt| {
            let mut passages = receipt.passages.iter();
            passages
                .any(|given| in_version(&given.version_id).is_some_and(|it| given.spans.contains(&it.passage().span)))
        });
        conflict.requests = given.count();
    }
    Ok(())
}
