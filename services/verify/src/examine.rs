//! Has each sentence of a document judged or skipped, and gathers the results as signals.

use std::collections::{HashMap, HashSet};

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{ClaimSignal, Evidence, Inference, Signals, SkipReason, Skipped, Stance},
    ids::VersionId,
    policy::Policy,
    text::lexicon,
    trust::Credentials,
};
use factwarden_detect::rules::skip_reason;
use factwarden_models::ModelSet;
use factwarden_retrieval::{
    Corpus, Hit, sentence,
    strength::{features, rounded},
};
use jiff::Timestamp;

use crate::{
    Batch, Subject,
    detector::{Comparison, Examined, detect},
    evidence_search::{Previous, search, search_arriving},
    llm_judge::consult,
    overrides::mark_overridden,
};

/// Claims are judged this many at a time, which bounds memory.
const CLAIMS_AT_ONCE: usize = 256;
/// Evidence is recorded from this strength up, even if the policy ignores it, so a stricter policy can be replayed.
const RECORDED_STRENGTH: f64 = 0.1;
/// A skipped sentence is recorded with this many of its first characters.
const OPENING_CHARS: usize = 60;
pub const EMPTY: &str = "claims: the knowledge base is empty";

pub fn examine(context: &RequestContext<'_>, subject: &Subject<'_>) -> Result<Signals> {
    context.corpus.catch_up()?;
    let only: Option<HashSet<&usize>> = subject.only.map(|only| only.iter().collect());
    let asked = |hit: &Hit| only.as_ref().is_none_or(|only| only.contains(&hit.at()));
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
        let mut judged = detect(context.corpus.models, &search(&context.corpus, subject, claims, &previous)?)?;
        if let Some(batch) = subject.batch {
            // The batch's own passages are ranked apart, so that many of them cannot crowd out the live evidence.
            let arriving = detect(context.corpus.models, &search_arriving(&context.corpus, batch, claims)?)?;
            for (one, more) in judged.iter_mut().zip(arriving) {
                signals.contradicts_dropped_text |= discount_leaving(context.policy, subject, batch, one);
                one.comparisons.extend(more.comparisons);
            }
        }
        examined.extend(judged);
    }
    examined.sort_by_key(|one| one.claim.at());
    if let Some(llm) = &context.engine.llm {
        consult(llm, &mut examined, &mut signals)?;
    }
    record(&context.corpus, context.policy, subject, &examined, &mut signals)?;
    if context.corpus.ledger.head(&context.corpus.tenant)?.change_count == 0 && subject.batch.is_none() {
        signals.not_checked.push(EMPTY.to_owned());
    }
    signals.not_checked.extend(uncovered(context.corpus.models.set, &passages));
    Ok(signals)
}

/// A sentence that another document of the batch drops will not be there to support the claim. It still counts against
/// a claim that nothing else supports, so that a fact cannot change unnoticed by moving to another page.
/// Returns whether such a sentence does count against this claim.
fn discount_leaving(policy: &Policy, subject: &Subject<'_>, batch: &Batch, examined: &mut Examined) -> bool {
    let least = policy.for_source(&subject.document.version.origin.source).min_strength;
    let is_supported = examined.comparisons.iter().any(|it| it.support >= least && !batch.is_leaving(&it.evidence));
    let mut is_contradicted = false;
    for it in
        examined.comparisons.iter_mut().filter(|it| batch.is_leaving(&it.evidence) && !subject.replaces(&it.evidence))
    {
        (it.support, it.conflict) = (0.0, if is_supported { 0.0 } else { it.conflict });
        is_contradicted |= it.conflict >= least;
    }
    is_contradicted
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
    let policy_of_source = policy.for_source(&subject.document.version.origin.source);
    let policy = policy_of_source.for_notices();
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
    mark_overridden(corpus, &policy_of_source, &mut signals.claims)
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
        repeats: 0,
    }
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
            "language: the reader knows only English, so {foreign} sentences are checked only against expected answers"
        )),
    }
}
