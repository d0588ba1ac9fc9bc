//! The cascade: finds each claim's evidence, has it judged, and gathers the stances as signals.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use factwarden_answer::{Edition, Knowledge, Located, short_answer};
use factwarden_core::{
    Result,
    decision::{ClaimSignal, Evidence, Method, Signals, Stance},
    ids::{VersionId, digest},
    policy::Policy,
    text::{PassageKind, lexicon},
    trust::Credentials,
};
use factwarden_models::{ModelSet, dot};
use jiff::Timestamp;

use crate::{
    clauses,
    consult::Consultant,
    definition, near_copy,
    pair::{Judged, Pair, Setting},
    paraphrase, probe,
};

/// Passages are judged this many at a time, which bounds memory.
const PASSAGES_AT_ONCE: usize = 256;
/// Of a claim's weaker evidence, this much is recorded, for a replay under a stricter policy.
const WEAK_KEPT: usize = 3;

pub struct Subject<'a> {
    pub edition: &'a Arc<Edition>,
    /// The version that it replaces, which is evidence like any other.
    pub previous: Option<&'a Arc<Edition>>,
    /// Only these passages, by number.
    pub only: Option<&'a [usize]>,
}

/// Names a difference between a claim and its evidence, so that an approval of it outlasts a typo fix.
pub fn override_key(evidence: &Evidence, claim: &ClaimSignal) -> String {
    let found = evidence.found.as_ref().unwrap_or(&claim.quote.plain);
    let parts = [claim.quote.document_id.as_str(), found.text(), evidence.quote.plain.text()];
    digest(&parts.map(str::as_bytes))
}

pub fn examine(knowledge: &Knowledge<'_>, subject: &Subject<'_>) -> Result<Signals> {
    knowledge.catch_up()?;
    let asked = |place: &Located| subject.only.is_none_or(|only| only.contains(&place.at()));
    let checkable = |place: &Located| place.passage().asserts() || place.passage().kind == PassageKind::Question;
    let places: Vec<Located> = subject.edition.passages().filter(|place| checkable(place) && asked(place)).collect();
    let (mut judged, changed, dropped) = compare_versions(subject, &places);
    let dropped_vectors = knowledge.embed(&dropped)?;
    let mut consultant = knowledge.engine.llm.as_ref().map(Consultant::new);
    for places in changed.chunks(PASSAGES_AT_ONCE) {
        let mut neighbours = knowledge.neighbours(places, std::slice::from_ref(&subject.edition.version.id))?;
        // The sentences that the new version drops are the likeliest evidence, whether or not they are still live.
        for (vector, found) in knowledge.embed(places)?.iter().zip(&mut neighbours).filter(|_| !dropped.is_empty()) {
            let scored = dropped
                .iter()
                .zip(&dropped_vectors)
                .filter_map(|(old, its)| Located::new(&old.edition, old.at(), dot(vector, its)));
            found.extend(scored.min_by(Located::order).filter(|old| !found.iter().any(|hit| hit.is(old))));
            found.sort_by(Located::order);
        }
        judged.extend(cascade(knowledge, places, &neighbours, consultant.as_mut())?);
    }
    let versions: Vec<_> = judged.iter().map(|one| one.evidence.version()).collect();
    let credentials = knowledge.ledger.credentials(&knowledge.tenant, &versions, Timestamp::now())?;
    let mut by_claim: BTreeMap<usize, Vec<Judged>> = BTreeMap::new();
    judged.into_iter().for_each(|one| by_claim.entry(one.claim).or_default().push(one));
    let is_claim =
        |place: &&Located| place.passage().asserts() && place.passage().statement().content().nth(1).is_some();
    let claims_without_evidence =
        places.iter().filter(is_claim).filter(|place| !by_claim.contains_key(&place.at())).count();
    let claims = by_claim.into_iter().filter_map(|(at, judged)| {
        Some(signal(&Located::new(subject.edition, at, 0.0)?, judged, &credentials, knowledge.policy))
    });
    let mut claims: Vec<ClaimSignal> = claims.collect();
    mark_overridden(knowledge, &mut claims)?;
    let empty = knowledge.ledger.head(&knowledge.tenant)?.change_count == 0;
    let empty = empty.then(|| "claims: the knowledge base is empty".to_owned());
    let (consultations, unasked) = consultant.map(Consultant::finish).unwrap_or_default();
    let not_checked = empty.into_iter().chain(uncovered(knowledge.models.set, &places)).chain(unasked).collect();
    Ok(Signals { claims, claims_without_evidence, consultations, not_checked, ..Signals::default() })
}

/// Returns the stances of the unchanged passages, the passages that are new, and the old ones that are gone.
fn compare_versions(subject: &Subject<'_>, places: &[Located]) -> (Vec<Judged>, Vec<Located>, Vec<Located>) {
    let Some(previous) = subject.previous else { return (Vec::new(), places.to_vec(), Vec::new()) };
    // A sentence that leans on its neighbour is unchanged only if that neighbour is.
    let key = |place: &Located| {
        let after =
            Located::new(&place.edition, place.at() + 1, 0.0).filter(|_| place.passage().kind == PassageKind::Question);
        (Setting::of(place.clone()).premise(), after.map(|next| next.passage().text.clone()))
    };
    let mut old: HashMap<_, (Located, bool)> = previous.passages().map(|place| (key(&place), (place, false))).collect();
    let (mut judged, mut changed) = (Vec::new(), Vec::new());
    for place in places {
        match old.get_mut(&key(place)) {
            Some((known, kept)) => {
                *kept = true;
                let (claim, evidence) = (Setting::of(place.clone()), Setting::of(known.clone()));
                judged.extend(place.passage().asserts().then(|| near_copy::copy(&Pair::new(&claim, &evidence, 1.0))));
            }
            None => changed.push(place.clone()),
        }
    }
    let mut dropped: Vec<Located> =
        old.into_values().filter(|(place, kept)| !kept && place.passage().asserts()).map(|old| old.0).collect();
    dropped.sort_by(Located::order);
    (judged, changed, dropped)
}

fn cascade(
    knowledge: &Knowledge<'_>,
    places: &[Located],
    neighbours: &[Vec<Located>],
    consultant: Option<&mut Consultant<'_>>,
) -> Result<Vec<Judged>> {
    let (claims, questions): (Vec<_>, Vec<_>) =
        places.iter().zip(neighbours.iter().map(Vec::as_slice)).partition(|(place, _)| place.passage().asserts());
    let bare =
        |place: &Located| place.at().checked_sub(1).and_then(|before| short_answer(place.reading(), before)).is_some();
    let claims: Vec<_> = claims
        .into_iter()
        .filter(|(place, _)| !bare(place))
        .map(|(place, hits)| (Setting::of(place.clone()), hits))
        .collect();
    let mut settings: HashMap<(VersionId, usize), Setting> = HashMap::new();
    for hit in claims.iter().flat_map(|claim| claim.1).filter(|hit| hit.passage().asserts()) {
        settings.entry(hit.key()).or_insert_with(|| Setting::of(hit.clone()));
    }
    let pairs = claims.iter().flat_map(|(claim, hits)| {
        hits.iter().filter_map(|hit| Some(Pair::new(claim, settings.get(&hit.key())?, hit.score)))
    });
    let mut pairs: Vec<Pair<'_>> = pairs.collect();
    // A copy that drops the asides aligns better with its evidence when that drops them too.
    let bare: HashMap<_, Setting> =
        settings.iter().filter_map(|(key, setting)| Some((key, setting.without_asides()?))).collect();
    let closest = pairs.iter().map(|pair| {
        let with = |evidence| Pair::new(pair.claim, evidence, pair.similarity as f32);
        let bare = bare.get(&pair.evidence.place.key()).filter(|_| !pair.claim.text().contains('(')).map(with);
        bare.filter(|bare| bare.alignment.shared() >= pair.alignment.shared()).unwrap_or_else(|| with(pair.evidence))
    });
    let (mut judged, forms) = near_copy::judge(knowledge.models, &closest.collect::<Vec<_>>())?;
    // Taken alone, another subject's filling of a form looks like a contradiction.
    pairs.retain(|pair| !forms.contains(&pair.key()));
    let settled: HashSet<usize> = judged.iter().filter(|one| one.strength >= 0.5).map(|one| one.claim).collect();
    let by_claim = pairs.chunk_by(|a, b| a.claim.place.at() == b.claim.place.at());
    let open: Vec<&[Pair<'_>]> = by_claim.filter(|pairs| !settled.contains(&pairs[0].claim.place.at())).collect();
    judged.extend(paraphrase::judge(knowledge.models, &open)?);
    consultant.map(|consultant| consultant.review(&open, &mut judged)).transpose()?;
    let settled: HashSet<usize> = judged.iter().filter(|one| one.strength >= 0.5).map(|one| one.claim).collect();
    let open: Vec<_> = open.into_iter().filter(|pairs| !settled.contains(&pairs[0].claim.place.at())).collect();
    judged.extend(definition::judge(knowledge.models, &open)?);
    let open = claims.iter().filter(|(claim, _)| !settled.contains(&claim.place.at()));
    judged.extend(clauses::judge(knowledge, &open.map(|(claim, hits)| (claim, *hits)).collect::<Vec<_>>())?);
    judged.extend(probe::judge(knowledge.models, &questions)?);
    Ok(judged)
}

fn signal(
    claim: &Located,
    mut judged: Vec<Judged>,
    credentials: &HashMap<VersionId, Credentials>,
    policy: &Policy,
) -> ClaimSignal {
    // A document that states the claim does not also deny it: its other sentence is about something else.
    // Nor does a model's doubt outweigh the very same words.
    let supporters: Vec<(VersionId, Method)> = judged
        .iter()
        .filter(|one| one.stance == Stance::Supports)
        .map(|one| (one.evidence.version().id.clone(), one.method))
        .collect();
    judged.retain(|one| {
        let outweighs = |(version, method): &(VersionId, Method)| {
            *version == one.evidence.version().id && (*method == Method::Alignment || one.method != Method::Alignment)
        };
        one.stance == Stance::Supports || !supporters.iter().any(outweighs)
    });
    judged.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    judged.truncate(judged.iter().filter(|one| one.strength >= 0.5).count() + WEAK_KEPT);
    let alike =
        |a: &Judged, b: &Judged| a.evidence.passage().statement().is_worded_like(b.evidence.passage().statement());
    let wordings: Vec<usize> =
        judged.iter().map(|one| judged.iter().position(|other| alike(one, other)).unwrap_or_default()).collect();
    let evidence = judged.into_iter().zip(wordings).map(|(one, wording)| {
        let (found, expected) = one.difference.unzip();
        let (version, known) = (one.evidence.version(), credentials.get(&one.evidence.version().id));
        Evidence {
            quote: one.evidence.quote(),
            source: version.origin.source.clone(),
            imported: version.imported,
            wording,
            trust: known.map_or(0.0, |known| known.trust(&version.origin.source, policy).score),
            credentials: known.cloned(),
            stance: one.stance,
            method: one.method,
            strength: one.strength,
            found: found.map(|found| claim.edition.words(found)),
            expected: expected.map(|expected| one.evidence.edition.words(expected)),
            overridden: false,
            features: one.features,
            inference: one.inference,
        }
    });
    let (statement, text) = (claim.passage().statement(), &claim.passage().text);
    let values = statement.terms.iter().filter(|term| term.value().is_some());
    ClaimSignal {
        quote: claim.quote(),
        entities: statement.entities().iter().map(|name| claim.edition.words(statement.span(name).of(text))).collect(),
        values: values.map(|term| claim.edition.words(term.span.of(text))).collect(),
        evidence: evidence.collect(),
    }
}

fn mark_overridden(knowledge: &Knowledge<'_>, claims: &mut [ClaimSignal]) -> Result<()> {
    let keys: Vec<String> =
        claims.iter().flat_map(|claim| claim.evidence.iter().map(|piece| override_key(piece, claim))).collect();
    let approved = knowledge.ledger.overridden(&knowledge.tenant, &keys)?;
    for (piece, key) in claims.iter_mut().flat_map(|claim| &mut claim.evidence).zip(&keys) {
        piece.overridden = piece.stance == Stance::Contradicts && approved.contains(key);
    }
    Ok(())
}

/// Says so if the English models met sentences that are not English.
fn uncovered(set: ModelSet, places: &[Located]) -> Option<String> {
    let foreign = places.iter().filter(|place| !lexicon::may_be_english(&place.passage().text)).count();
    match set {
        _ if foreign == 0 => None,
        ModelSet::English => Some(format!(
            "language: {foreign} sentences are not English, so only near-copies of them are found; set FACTWARDEN_MODELS=multilingual"
        )),
        ModelSet::Multilingual => {
            Some(format!("language: the reader knows only English, so {foreign} sentences were checked without it"))
        }
    }
}
