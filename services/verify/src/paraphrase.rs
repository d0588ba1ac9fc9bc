//! Claims that are worded otherwise than their evidence.
//!
//! An NLI model alone calls sentences about different things contradictory, and a lie with added detail neutral. So a
//! slot of the claim is put to the evidence as a question, the claim is trimmed to what the evidence speaks of, and the
//! model must find it false as it stands and true with the evidence's answer in the slot.

use std::ops::Range;

use factwarden_answer::{
    cloze, sameness,
    strength::{Scorer, features, logit, rounded},
};
use factwarden_core::{
    Result,
    decision::{Features, Method, Sameness, Stance},
    text::{Role, Span, Statement, Term, lexicon},
    values::Relation,
};
use factwarden_models::{Models, Odds};

use crate::pair::{Judged, Pair, SELF_CONTAINED, is_one_of_many};

/// Evidence is worth a model's time from this relevance on; a second piece only from the higher one.
const MIN_RELEVANCE: [f64; 2] = [0.70, 0.95];
/// Each claim of a long document is one more chance of a false hold, so the bar rises with the logarithm of their number.
const RELEVANCE_PER_LENGTH: f64 = 0.085;
const SLOTS: usize = 3;
/// Below this margin the evidence has no answer for a slot.
const MIN_MARGIN: f64 = 2.0;

/// A slot of the claim, and what the evidence has for it.
struct Proposal {
    slot: Range<usize>,
    expected: String,
    margin: f64,
    /// How the two stand as typed values, if they are such.
    relation: Option<Relation>,
}

fn is_known(pair: &Pair<'_>, term: &Term) -> bool {
    pair.evidence.statement().mentions(term) || pair.evidence.context.contains(&term.key)
}

/// The share of the claim's content that the evidence has too.
fn overlap(pair: &Pair<'_>) -> (usize, f64) {
    let content = || pair.claim.statement().content();
    let known = content().filter(|term| is_known(pair, term)).count();
    (known, known as f64 / content().count().max(1) as f64)
}

pub fn relevance(pair: &Pair<'_>) -> f64 {
    let (known, share) = overlap(pair);
    let theirs = pair.alignment.shared() as f64 / pair.evidence.statement().content().count().max(1) as f64;
    if known < 2 || pair.alignment.shared() == 0 || pair.other_instance() {
        0.0
    } else {
        pair.similarity + 0.7 * share + 0.3 * theirs
    }
}

/// `claims` holds, for each claim, its pairs.
pub fn judge(models: &Models, claims: &[&[Pair<'_>]]) -> Result<Vec<Judged>> {
    let mut pairs: Vec<&Pair<'_>> = Vec::new();
    let length = claims.first().map_or(0.0, |pairs| (pairs[0].claim.place.reading().passages.len() as f64).ln());
    for claim in claims {
        let mut ranked: Vec<(f64, &Pair<'_>)> = claim.iter().map(|pair| (relevance(pair), pair)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        pairs.extend(
            ranked
                .iter()
                .zip(MIN_RELEVANCE)
                .filter(|(found, least)| found.0 >= least + RELEVANCE_PER_LENGTH * length)
                .map(|(found, _)| found.1),
        );
    }
    let asked: Vec<(String, String)> =
        pairs.iter().map(|pair| (pair.evidence.premise(), pair.claim.text().to_owned())).collect();
    let (mut judged, mut open) = (Vec::new(), Vec::new());
    for ((pair, asked), odds) in pairs.into_iter().zip(&asked).zip(models.nli.infer(&asked)?) {
        let inference = Some(pair.inference(asked, odds));
        if odds.entailment > 0.6 && !has_clash(pair) && !has_new_name(pair) {
            judged.push(Judged {
                inference,
                ..pair.judged(Stance::Supports, Method::Inference, rounded(odds.entailment))
            });
        } else {
            open.push((pair, odds, inference));
        }
    }
    let proposals = propose(models, &open.iter().map(|one| one.0).collect::<Vec<_>>())?;
    let repairs = open.iter().zip(&proposals).filter_map(|(one, proposal)| Some(repair(one.0, proposal.as_ref()?)));
    let repairs = models.nli.infer(&repairs.flatten().collect::<Vec<_>>())?;
    let mut repairs = repairs.chunks_exact(2);
    // A true contradiction holds both ways; two sentences about different things often seem to in one only.
    let reversed = open
        .iter()
        .filter(|one| one.1.contradiction >= 0.5)
        .map(|one| (one.0.claim.premise(), one.0.evidence.text().to_owned()));
    let mut reversed = models.nli.infer(&reversed.collect::<Vec<_>>())?.into_iter();
    let restored = open.iter().zip(&proposals).filter(|(one, _)| one.1.contradiction >= 0.5);
    let restored = restored.filter_map(|(one, proposal)| Some(restore(one.0, proposal.as_ref()?)));
    let restored = models.nli.infer(&restored.flatten().collect::<Vec<_>>())?;
    let mut restored = restored.chunks_exact(2);
    for ((pair, odds, inference), proposal) in open.into_iter().zip(proposals) {
        let mut measured = measure(pair, odds, length);
        if odds.contradiction >= 0.5
            && let Some(back) = reversed.next()
        {
            let both = back.contradiction.min(odds.contradiction);
            measured.extend(features([
                ("contradicts_back", (logit(both) - 3.0).max(0.0)),
                ("contradicts_back_shared", both * overlap(pair).1),
            ]));
        }
        let mut difference = None;
        if let Some((proposal, repair)) = proposal.and_then(|proposal| Some((proposal, repairs.next()?))) {
            measured.extend(measure_repair(pair, &proposal, repair[0], repair[1]));
            if odds.contradiction >= 0.5
                && let Some(both_ways) = restored.next()
            {
                let still = both_ways[0].contradiction.max(both_ways[1].contradiction);
                measured.extend(features([("restored_contradicts", still)]));
            }
            if proposal.is_one_of_many(pair) && overlap(pair).0 < SELF_CONTAINED {
                continue;
            }
            difference =
                Some((pair.claim.statement().span(&proposal.slot).of(pair.claim.text()).to_owned(), proposal.expected));
        } else if odds.contradiction < 0.5 {
            continue;
        }
        let contradiction = pair.judged(Stance::Contradicts, Method::Inference, Scorer::Paraphrase.strength(&measured));
        judged.push(Judged { difference, features: measured, inference, ..contradiction });
    }
    Ok(judged)
}

fn relation(ours: &Term, theirs: &Term) -> Option<Relation> {
    Some(ours.value()?.against(theirs.value()?))
}

/// A value of the claim that the evidence lacks, and gives otherwise.
pub fn has_clash(pair: &Pair<'_>) -> bool {
    let theirs = || pair.alignment.evidence.unmatched().map(|(_, term)| term);
    let mut ours = pair.claim.statement().terms.iter().filter(|term| !is_known(pair, term));
    ours.any(|ours| theirs().any(|theirs| relation(ours, theirs) == Some(Relation::Conflicts)))
}

fn has_new_name(pair: &Pair<'_>) -> bool {
    pair.claim.statement().terms.iter().any(|term| term.is_name() && !pair.evidence.nearby.contains(&term.key))
}

/// The values, names and runs of words that the evidence lacks; first those with the most known words around them.
fn slots(pair: &Pair<'_>) -> Vec<Range<usize>> {
    let statement = pair.claim.statement();
    let terms = &statement.terms;
    let new = |at: &usize| terms[*at].is_content() && !is_known(pair, &terms[*at]);
    let values = (0..terms.len()).filter(|at| terms[*at].value().is_some() && new(at)).map(|at| (3.0, at..at + 1));
    let names = statement
        .entities()
        .into_iter()
        .filter(|name| name.clone().any(|at| new(&at) && !pair.evidence.nearby.contains(&terms[at].key)));
    let mut slots: Vec<(f64, Range<usize>)> = values.chain(names.map(|name| (2.0, name))).collect();
    let word = |at: &usize| terms[*at].role == Role::Word && new(at) && !pair.evidence.nearby.contains(&terms[*at].key);
    for start in (0..terms.len()).filter(|at| word(at) && (*at == 0 || !word(&(at - 1)))) {
        let end = (start..terms.len())
            .find(|at| !word(at) || terms[*at].phrase != terms[start].phrase)
            .unwrap_or(terms.len());
        // A run that ends its phrase is an object; one in the middle is mostly a verb or an adjective.
        if terms.get(end).is_none_or(|next| next.phrase != terms[start].phrase) || terms[start].capital {
            slots.push((0.0, start.max(end.saturating_sub(2))..end));
        }
    }
    for (rank, slot) in &mut slots {
        *rank += known_around(pair, slot);
    }
    slots.sort_by(|a, b| b.0.total_cmp(&a.0));
    slots.into_iter().take(SLOTS).map(|(_, slot)| slot).collect()
}

/// The claim's terms that the evidence has too, each counting less the further it is from the slot.
fn known_around(pair: &Pair<'_>, slot: &Range<usize>) -> f64 {
    let terms = pair.claim.statement().terms.iter().enumerate();
    let known = terms.filter(|(at, term)| !slot.contains(at) && term.is_content() && is_known(pair, term));
    known.map(|(at, _)| 0.8f64.powi(at.abs_diff(slot.start).min(at.abs_diff(slot.end - 1)) as i32)).sum()
}

/// For each pair, the slot that the evidence most surely fills otherwise.
fn propose(models: &Models, pairs: &[&Pair<'_>]) -> Result<Vec<Option<Proposal>>> {
    let slots = pairs.iter().enumerate().flat_map(|(at, pair)| slots(pair).into_iter().map(move |slot| (at, slot)));
    // The reader knows only English.
    let typed: Vec<_> = slots.collect();
    let read: Vec<_> = typed.iter().filter(|(at, _)| !lexicon::is_cyrillic(pairs[*at].claim.text())).cloned().collect();
    let question = |(at, slot): &(usize, Range<usize>)| {
        let pair = pairs[*at];
        let (text, slot) = trimmed(pair, slot, false);
        let statement = Statement::of(&text);
        let inside = |term: &Term| term.span.start < slot.end && slot.start < term.span.end;
        let terms = statement.terms.iter().position(inside).zip(statement.terms.iter().rposition(inside));
        (
            terms.map_or_else(|| text.clone(), |(first, last)| cloze(&text, &statement, &(first..last + 1))),
            pair.evidence.premise(),
        )
    };
    let questions: Vec<(String, String)> = read.iter().map(question).collect();
    let extracts = models.reader.read(&questions)?;
    let answers = read
        .into_iter()
        .zip(extracts.iter().zip(&questions))
        .map(|((at, slot), (extract, asked))| (at, slot, extract.span.of(&asked.1).to_owned(), extract.margin));
    // Where the reader finds nothing, a value of the same type will do.
    let by_type = typed.into_iter().filter_map(|(at, slot)| {
        let (pair, ours) = (pairs[at], &pairs[at].claim.statement().terms[slot.start]);
        let (_, theirs) = pair
            .alignment
            .evidence
            .unmatched()
            .find(|(_, theirs)| relation(ours, theirs) == Some(Relation::Conflicts))?;
        Some((at, slot, theirs.span.of(pair.evidence.text()).to_owned(), MIN_MARGIN))
    });
    let mut best: Vec<Option<Proposal>> = pairs.iter().map(|_| None).collect();
    for (at, slot, answer, margin) in answers.chain(by_type) {
        if let Some(proposal) = Proposal::new(pairs[at], slot, &answer, margin)
            && best[at].as_ref().is_none_or(|best| proposal.rank() > best.rank())
        {
            best[at] = Some(proposal);
        }
    }
    Ok(best)
}

impl Proposal {
    /// None if the answer is no rival to what stands in the slot.
    fn new(pair: &Pair<'_>, slot: Range<usize>, answer: &str, margin: f64) -> Option<Self> {
        let (claim, theirs) = (pair.claim.statement(), Statement::of(answer));
        let ours = &claim.terms[slot.start];
        if margin < MIN_MARGIN || theirs.content().all(|term| claim.mentions(term)) || theirs.terms.len() > 10 {
            return None;
        }
        if ours.value().is_some() {
            let mut related = theirs.terms.iter().filter_map(|term| Some((term, relation(ours, term)?)));
            let (term, relation) =
                related.find(|(term, relation)| *relation != Relation::Unrelated && !claim.mentions(term))?;
            let rival = matches!(relation, Relation::Conflicts | Relation::Shifted);
            return rival.then(|| Self {
                slot,
                expected: term.span.of(answer).to_owned(),
                margin,
                relation: Some(relation),
            });
        }
        let found = claim.span(&slot).of(pair.claim.text());
        let alike = !ours.is_name() || theirs.content().any(|term| term.capital);
        (alike && sameness("", found, answer) != Sameness::Equal).then(|| Self {
            slot,
            expected: answer.to_owned(),
            margin,
            relation: None,
        })
    }

    fn is_one_of_many(&self, pair: &Pair<'_>) -> bool {
        self.relation.is_none() && is_one_of_many(&pair.claim.statement().terms[..self.slot.start])
    }

    fn rank(&self) -> f64 {
        self.margin + if self.relation.is_some() { 3.0 } else { 0.0 }
    }
}

/// The claim without the phrases that the evidence says nothing of, and if `closely`, without such words either.
/// Returns where the slot then stands.
fn trimmed(pair: &Pair<'_>, slot: &Range<usize>, closely: bool) -> (String, Span) {
    let (text, terms) = (pair.claim.text(), &pair.claim.statement().terms);
    let known = |term: &Term| term.is_content() && (is_known(pair, term) || pair.evidence.nearby.contains(&term.key));
    let phrase_counts = |phrase: usize| {
        let content = || terms.iter().filter(|term| term.phrase == phrase && term.is_content());
        phrase == terms[slot.start].phrase
            || content().next().is_some() && 3 * content().filter(|term| known(term)).count() >= content().count()
    };
    let needed = |at: &usize| slot.contains(at) || known(&terms[*at]) && phrase_counts(terms[*at].phrase);
    let last = (0..terms.len()).rfind(needed).unwrap_or(slot.start).max(slot.end - 1);
    let last =
        if closely { last } else { terms.iter().rposition(|term| term.phrase == terms[last].phrase).unwrap_or(last) };
    let (mut kept, mut place, mut previous) = (String::new(), Span::default(), None::<usize>);
    for (at, term) in terms.iter().enumerate().take(last + 1).filter(|(_, term)| phrase_counts(term.phrase)) {
        // The word that leads into the slot is often its verb.
        let leads_in = at < slot.start && terms[at + 1..slot.start].iter().all(|term| !term.is_content());
        if closely && term.is_content() && !slot.contains(&at) && !known(term) && !leads_in {
            continue;
        }
        match previous {
            Some(previous) if previous + 1 == at => {
                kept += Span::from(terms[previous].span.end..term.span.start).of(text)
            }
            Some(_) => kept.push(' '),
            None => {}
        }
        place.start = if at == slot.start { kept.len() } else { place.start };
        kept += term.span.of(text);
        place.end = if slot.contains(&at) { kept.len() } else { place.end };
        previous = Some(at);
    }
    (kept + ".", place)
}

/// The trimmed claim as it stands, and with the evidence's answer.
fn repair(pair: &Pair<'_>, proposal: &Proposal) -> [(String, String); 2] {
    let (text, slot) = trimmed(pair, &proposal.slot, true);
    let repaired = slot.replace(&text, &proposal.expected);
    [(pair.evidence.premise(), text), (pair.evidence.premise(), repaired)]
}

/// The whole claim with the evidence's answer, against the evidence both ways. If they still seem to conflict, they speak
/// of different things, which trimming hides: "staging needs one reviewer", "production needs two".
fn restore(pair: &Pair<'_>, proposal: &Proposal) -> [(String, String); 2] {
    let claim = pair.claim;
    let text = claim.statement().span(&proposal.slot).replace(claim.text(), &proposal.expected);
    let premise = claim.place.reading().in_context(claim.place.passage(), &text);
    [(pair.evidence.premise(), text), (premise, pair.evidence.text().to_owned())]
}

fn measure(pair: &Pair<'_>, odds: Odds, length: f64) -> Features {
    let (claim, evidence) = (pair.claim, pair.evidence);
    let (known, share) = overlap(pair);
    let mut measured = pair.measure();
    measured.extend(features([
        ("contradicts", logit(odds.contradiction)),
        ("contradicts_surely", (logit(odds.contradiction) - 3.0).max(0.0)),
        ("contradicts_shared", odds.contradiction * share),
        ("contradicts_clash", odds.contradiction * f64::from(has_clash(pair))),
        ("entails", logit(odds.entailment)),
        ("claim_shared", share),
        ("evidence_shared", pair.alignment.shared() as f64 / evidence.statement().content().count().max(1) as f64),
        ("words_added", (claim.statement().content().count() as f64 - known as f64).ln_1p()),
        ("words_shared", (known as f64).ln()),
        ("value_clash", has_clash(pair).into()),
        ("negation_differs", ((claim.statement().negations() > 0) != (evidence.statement().negations() > 0)).into()),
        ("length", length),
    ]));
    measured
}

fn measure_repair(pair: &Pair<'_>, proposal: &Proposal, as_it_stands: Odds, repaired: Odds) -> Features {
    let terms = &pair.claim.statement().terms;
    let expected = Statement::of(&proposal.expected);
    let stands_in = |place: &factwarden_answer::Located, term: &Term| {
        place.reading().around(place.at(), 8, 8).any(|(_, passage)| passage.statement().mentions(term))
    };
    let mut others =
        terms.iter().enumerate().filter(|(at, term)| !proposal.slot.contains(at) && term.value().is_some());
    features([
        ("repaired", 1.0),
        ("margin", proposal.margin.min(14.0)),
        ("trimmed_contradicts", logit(as_it_stands.contradiction)),
        ("trimmed_entails", logit(as_it_stands.entailment)),
        ("repaired_entails", logit(repaired.entailment)),
        ("repaired_contradicts", logit(repaired.contradiction)),
        ("turns", as_it_stands.contradiction.min(repaired.entailment)),
        ("slot_value", (proposal.relation == Some(Relation::Conflicts)).into()),
        ("slot_shifted", (proposal.relation == Some(Relation::Shifted)).into()),
        ("slot_name", terms[proposal.slot.start].is_name().into()),
        ("slot_opens", terms[..proposal.slot.start].iter().all(|term| !term.is_content()).into()),
        ("one_of_many", proposal.is_one_of_many(pair).into()),
        ("known_around", known_around(pair, &proposal.slot)),
        (
            "found_near_evidence",
            terms[proposal.slot.clone()]
                .iter()
                .filter(|term| term.is_content())
                .all(|term| stands_in(&pair.evidence.place, term))
                .into(),
        ),
        ("expected_near_claim", expected.content().all(|term| stands_in(&pair.claim.place, term)).into()),
        ("other_new_value", others.any(|(_, term)| !is_known(pair, term)).into()),
    ])
}
