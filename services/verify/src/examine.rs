//! Has each sentence of a document judged or skipped, and gathers the results as signals.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use factwarden_answer::{
    Edition, Knowledge, Located, sentence,
    strength::{features, rounded},
};
use factwarden_core::{
    Result,
    decision::{ClaimSignal, Evidence, Inference, Signals, SkipReason, Skipped, Stance},
    ids::{VersionId, digest},
    policy::Policy,
    text::lexicon,
    trust::Credentials,
};
use factwarden_detect::rules::skip_reason;
use factwarden_models::ModelSet;
use jiff::Timestamp;

use crate::{
    candidates::{Previous, search},
    consult::consult,
    detector::{Comparison, Examined, detect},
};

/// Claims are judged this many at a time, which bounds memory.
const CLAIMS_AT_ONCE: usize = 256;
/// Evidence too weak for the policy is recorded from this strength on, for a replay under a stricter one.
const RECORDED_STRENGTH: f64 = 0.1;
/// A skipped sentence is recorded with this many of its first characters.
const OPENING_CHARS: usize = 60;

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
    let places: Vec<Located> = subject.edition.passages().filter(asked).collect();
    let previous = Previous::new(knowledge, subject.edition, subject.previous)?;
    let (mut signals, mut unchanged, mut changed) = (Signals::default(), Vec::new(), Vec::new());
    for place in &places {
        match (sentence(place).and_then(skip_reason), previous.unchanged(place)) {
            // Even a label's link may have been swapped.
            (reason, Some(old)) if reason.is_none() || !place.passage().links.is_empty() => {
                unchanged.push((place.clone(), vec![old]));
            }
            (Some(reason), _) => signals.skipped.push(skipped(place, reason)),
            (None, _) => changed.push(place.clone()),
        }
    }
    let mut examined = detect(knowledge.models, &unchanged)?;
    for claims in changed.chunks(CLAIMS_AT_ONCE) {
        examined.extend(detect(knowledge.models, &search(knowledge, claims, &previous)?)?);
    }
    examined.sort_by_key(|one| one.claim.at());
    if let Some(llm) = &knowledge.engine.llm {
        consult(llm, &mut examined, &mut signals)?;
    }
    record(knowledge, subject, &examined, &mut signals)?;
    if knowledge.ledger.head(&knowledge.tenant)?.change_count == 0 {
        signals.not_checked.push("claims: the knowledge base is empty".to_owned());
    }
    signals.not_checked.extend(uncovered(knowledge.models.set, &places));
    Ok(signals)
}

fn skipped(place: &Located, reason: SkipReason) -> Skipped {
    let opening: String = place.passage().text.chars().take(OPENING_CHARS).collect();
    Skipped { reason, span: place.passage().span, opening: place.edition.words(opening) }
}

fn record(
    knowledge: &Knowledge<'_>,
    subject: &Subject<'_>,
    examined: &[Examined],
    signals: &mut Signals,
) -> Result<()> {
    let policy = knowledge.policy.for_source(&subject.edition.version.origin.source).for_notices();
    let versions: Vec<_> = examined.iter().flat_map(|one| &one.comparisons).map(|it| it.evidence.version()).collect();
    let credentials = knowledge.ledger.credentials(&knowledge.tenant, &versions, Timestamp::now())?;
    for one in examined {
        match one.comparisons.is_empty() {
            true => signals.skipped.push(skipped(&one.claim, SkipReason::NoEvidence)),
            false => signals.judged += 1,
        }
        let stances = stances(&one.comparisons, RECORDED_STRENGTH.min(policy.min_strength));
        // A heading or a question counts as a claim only once it meets evidence.
        match stances.is_empty() {
            true => signals.claims_without_evidence += usize::from(one.claim.passage().asserts()),
            false => signals.claims.push(signal(&one.claim, &stances, &credentials, &policy)),
        }
    }
    signals.skipped.sort_by_key(|it| it.span.start);
    mark_overridden(knowledge, &mut signals.claims)
}

/// One side of a comparison, with its probability.
struct Taken<'a> {
    comparison: &'a Comparison,
    stance: Stance,
    strength: f64,
}

/// The stances of at least some strength, the strongest first, and each once for a passage.
fn stances(comparisons: &[Comparison], least: f64) -> Vec<Taken<'_>> {
    let both = comparisons.iter().flat_map(|comparison| {
        [(Stance::Contradicts, comparison.conflict), (Stance::Supports, comparison.support)]
            .map(|(stance, strength)| Taken { comparison, stance, strength: rounded(strength) })
    });
    let mut stances: Vec<Taken<'_>> = both.filter(|it| it.strength > 0.0 && it.strength >= least).collect();
    stances.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    let mut seen = HashSet::new();
    stances.retain(|it| seen.insert((it.comparison.evidence.key(), it.stance == Stance::Supports)));
    stances
}

fn signal(
    claim: &Located,
    stances: &[Taken<'_>],
    credentials: &HashMap<VersionId, Credentials>,
    policy: &Policy,
) -> ClaimSignal {
    let evidence = stances.iter().map(|taken| {
        let Comparison { evidence, method, difference, asked, .. } = taken.comparison;
        let alike = |other: &Taken<'_>| {
            evidence.passage().statement().is_worded_like(other.comparison.evidence.passage().statement())
        };
        let difference = difference.as_ref().filter(|_| taken.stance == Stance::Contradicts);
        let (version, known) = (evidence.version(), credentials.get(&evidence.version().id));
        Evidence {
            quote: evidence.quote(),
            source: version.origin.source.clone(),
            imported: version.imported,
            wording: stances.iter().position(alike).unwrap_or_default(),
            trust: known.map_or(0.0, |known| known.trust(&version.origin.source, policy).score),
            credentials: known.cloned(),
            stance: taken.stance,
            method: *method,
            strength: taken.strength,
            found: difference.map(|it| claim.edition.words(&it.found)),
            expected: difference.map(|it| evidence.edition.words(&it.expected)),
            overridden: false,
            features: features(
                asked.iter().flat_map(|it| [("relevance", it.relevance), ("similarity", evidence.score.into())]),
            ),
            inference: asked.as_ref().map(|asked| Inference {
                premise: evidence.edition.words(&asked.pair.evidence),
                hypothesis: claim.edition.words(&asked.pair.claim),
                entailment: asked.support,
                contradiction: asked.conflict,
            }),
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
    let prose = places.iter().map(Located::passage).filter(|passage| passage.asserts());
    let foreign = prose.filter(|passage| !lexicon::may_be_english(&passage.text)).count();
    match set {
        _ if foreign == 0 => None,
        ModelSet::English => Some(format!(
            "language: {foreign} sentences are not English, so only near-copies of them are found; set FACTWARDEN_MODELS=multilingual"
        )),
        ModelSet::Multilingual => Some(format!(
            "language: the reader knows only English, so {foreign} sentences can answer no golden question"
        )),
    }
}
