//! Has each sentence of a document judged or skipped, and gathers the results as signals.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use factwarden_context::RequestContext;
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
use factwarden_retrieval::{
    Corpus, DocumentVersion, Hit, sentence,
    strength::{features, rounded},
};
use jiff::Timestamp;

use crate::{
    detector::{Comparison, Examined, detect},
    evidence_search::{Previous, search},
    llm_judge::consult,
};

/// Claims are judged this many at a time, which bounds memory.
const CLAIMS_AT_ONCE: usize = 256;
/// Evidence is recorded from this strength up, even if the policy ignores it, so a stricter policy can be replayed.
const RECORDED_STRENGTH: f64 = 0.1;
/// A skipped sentence is recorded with this many of its first characters.
const OPENING_CHARS: usize = 60;

pub struct Subject<'a> {
    pub document: &'a Arc<DocumentVersion>,
    /// The version that it replaces, which is evidence like any other.
    pub previous: Option<&'a Arc<DocumentVersion>>,
    /// If set, only the passages at these positions are examined.
    pub only: Option<&'a [usize]>,
}

/// Identifies a difference between a claim and its evidence, so that its approval survives a typo fix elsewhere.
pub fn override_key(evidence: &Evidence, claim: &ClaimSignal) -> String {
    let found = evidence.found.as_ref().unwrap_or(&claim.quote.plain);
    let parts = [claim.quote.document_id.as_str(), found.text(), evidence.quote.plain.text()];
    digest(&parts.map(str::as_bytes))
}

pub fn examine(context: &RequestContext<'_>, subject: &Subject<'_>) -> Result<Signals> {
    context.corpus.catch_up()?;
    let asked = |hit: &Hit| subject.only.is_none_or(|only| only.contains(&hit.at()));
    let passages: Vec<Hit> = subject.document.passages().filter(asked).collect();
    let previous = Previous::new(&context.corpus, subject.document, subject.previous)?;
    let (mut signals, mut unchanged, mut changed) = (Signals::default(), Vec::new(), Vec::new());
    for hit in &passages {
        match (sentence(hit).and_then(skip_reason), previous.unchanged(hit)) {
            // An unchanged passage with links is compared even if it would be skipped, as a target may have changed.
            (reason, Some(old)) if reason.is_none() || !hit.passage().links.is_empty() => {
                unchanged.push((hit.clone(), vec![old]));
            }
            (Some(reason), _) => signals.skipped.push(skipped(hit, reason)),
            (None, _) => changed.push(hit.clone()),
        }
    }
    let mut examined = detect(context.corpus.models, &unchanged)?;
    for claims in changed.chunks(CLAIMS_AT_ONCE) {
        examined.extend(detect(context.corpus.models, &search(&context.corpus, claims, &previous)?)?);
    }
    examined.sort_by_key(|one| one.claim.at());
    if let Some(llm) = &context.engine.llm {
        consult(llm, &mut examined, &mut signals)?;
    }
    record(&context.corpus, context.policy, subject, &examined, &mut signals)?;
    if context.corpus.ledger.head(&context.corpus.tenant)?.change_count == 0 {
        signals.not_checked.push("claims: the knowledge base is empty".to_owned());
    }
    signals.not_checked.extend(uncovered(context.corpus.models.set, &passages));
    Ok(signals)
}

fn skipped(hit: &Hit, reason: SkipReason) -> Skipped {
    let opening: String = hit.passage().text.chars().take(OPENING_CHARS).collect();
    Skipped { reason, span: hit.passage().span, opening: hit.document.excerpt(opening) }
}

fn record(
    corpus: &Corpus<'_>,
    policy: &Policy,
    subject: &Subject<'_>,
    examined: &[Examined],
    signals: &mut Signals,
) -> Result<()> {
    let policy = policy.for_source(&subject.document.version.origin.source).for_notices();
    let versions: Vec<_> = examined.iter().flat_map(|one| &one.comparisons).map(|it| it.evidence.version()).collect();
    let credentials = corpus.ledger.credentials(&corpus.tenant, &versions, Timestamp::now())?;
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
    mark_overridden(corpus, &mut signals.claims)
}

/// The support or the contradiction that a comparison found, with its probability.
struct TakenStance<'a> {
    comparison: &'a Comparison,
    stance: Stance,
    strength: f64,
}

/// Returns the stances whose strength is at least `least`, strongest first, with one of each kind per passage.
fn stances(comparisons: &[Comparison], least: f64) -> Vec<TakenStance<'_>> {
    let both = comparisons.iter().flat_map(|comparison| {
        [(Stance::Contradicts, comparison.conflict), (Stance::Supports, comparison.support)]
            .map(|(stance, strength)| TakenStance { comparison, stance, strength: rounded(strength) })
    });
    let mut stances: Vec<TakenStance<'_>> = both.filter(|it| it.strength > 0.0 && it.strength >= least).collect();
    stances.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    let mut seen = HashSet::new();
    stances.retain(|it| seen.insert((it.comparison.evidence.key(), it.stance == Stance::Supports)));
    stances
}

fn signal(
    claim: &Hit,
    stances: &[TakenStance<'_>],
    credentials: &HashMap<VersionId, Credentials>,
    policy: &Policy,
) -> ClaimSignal {
    let evidence = stances.iter().map(|taken| {
        let Comparison { evidence, method, difference, judge_call, .. } = taken.comparison;
        let alike = |other: &TakenStance<'_>| {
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
            found: difference.map(|it| claim.document.excerpt(&it.found)),
            expected: difference.map(|it| evidence.document.excerpt(&it.expected)),
            overridden: false,
            features: features(
                judge_call.iter().flat_map(|it| [("relevance", it.relevance), ("similarity", evidence.score.into())]),
            ),
            inference: judge_call.as_ref().map(|asked| Inference {
                premise: evidence.document.excerpt(&asked.pair.evidence),
                hypothesis: claim.document.excerpt(&asked.pair.claim),
                entailment: asked.support,
                contradiction: asked.conflict,
            }),
        }
    });
    let (statement, text) = (claim.passage().statement(), &claim.passage().text);
    let values = statement.terms.iter().filter(|term| term.value().is_some());
    ClaimSignal {
        quote: claim.quote(),
        entities: statement
            .entities()
            .iter()
            .map(|name| claim.document.excerpt(statement.span(name).of(text)))
            .collect(),
        values: values.map(|term| claim.document.excerpt(term.span.of(text))).collect(),
        evidence: evidence.collect(),
    }
}

fn mark_overridden(corpus: &Corpus<'_>, claims: &mut [ClaimSignal]) -> Result<()> {
    let keys: Vec<String> =
        claims.iter().flat_map(|claim| claim.evidence.iter().map(|piece| override_key(piece, claim))).collect();
    let approved = corpus.ledger.overridden(&corpus.tenant, &keys)?;
    for (piece, key) in claims.iter_mut().flat_map(|claim| &mut claim.evidence).zip(&keys) {
        piece.overridden = piece.stance == Stance::Contradicts && approved.contains(key);
    }
    Ok(())
}

/// Returns a note for `not_checked` if some sentences are not English, which limits what the models can check.
fn uncovered(set: ModelSet, passages: &[Hit]) -> Option<String> {
    let prose = passages.iter().map(Hit::passage).filter(|passage| passage.asserts());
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
