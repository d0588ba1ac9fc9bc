//! Claims that differ from their evidence only once both are cut into clauses, and pronouns and aliases are resolved.
//!
//! Resolving can be wrong, so the bar is high: the same subject, scope and words but for one value or name, and the NLI
//! model's agreement.

use std::collections::{BTreeSet, HashMap};

use factwarden_answer::{Knowledge, Located};
use factwarden_core::{
    Result,
    decision::{Method, Stance},
    ids::VersionId,
    text::{Alias, Clause, Statement, renamed},
};

use crate::{
    near_copy,
    pair::{Judged, Pair, Setting},
};

const MIN_CONTRADICTION: f64 = 0.9;
const STRENGTH: f64 = 0.9;
/// For one claim.
const MAX_SEARCHES: usize = 2;
const MAX_READ: usize = 3;

/// The aliases that the evidence's documents give, without those that they give to different things.
fn known(hits: &[Located]) -> Vec<&Alias> {
    let documents: HashMap<_, _> = hits.iter().map(|hit| (&hit.version().id, hit.reading())).collect();
    let mut names: HashMap<&str, Option<&Alias>> = HashMap::new();
    for alias in documents.values().flat_map(|reading| reading.aliases()) {
        names.entry(&alias.other).or_insert(Some(alias)).take_if(|first| !first.name.eq_ignore_ascii_case(&alias.name));
    }
    let mut aliases: Vec<&Alias> = names.into_values().flatten().collect();
    aliases.sort_by_key(|alias| &alias.other);
    aliases
}

/// A document's own aliases go first.
fn resolved(place: &Located, clauses: &[Clause], known: &[&Alias]) -> Vec<Clause> {
    let name = |text: &String| {
        let aliases = place.reading().aliases().iter().chain(known.iter().copied());
        aliases.fold(
            text.clone(),
            |text, it| if text.contains(&it.other) { renamed(&text, &it.other, &it.name) } else { text },
        )
    };
    clauses
        .iter()
        .map(|it| Clause { scope: name(&it.scope), subject: name(&it.subject), predicate: name(&it.predicate) })
        .collect()
}

fn keys(text: &str) -> BTreeSet<String> {
    Statement::of(text).content().map(|term| term.key.clone()).collect()
}

/// A clause's subject under each name that the claim itself does not use, since evidence may use that one.
fn searches(claim: &Setting, clauses: &[Clause], known: &[&Alias]) -> Vec<String> {
    let names = clauses.iter().flat_map(|clause| {
        let aliases = claim.place.reading().aliases().iter().chain(known.iter().copied());
        let others = aliases
            .filter(|it| clause.subject.contains(&it.name))
            .map(|it| renamed(&clause.subject, &it.name, &it.other));
        [clause.subject.clone()].into_iter().chain(others).map(|subject| Clause { subject, ..clause.clone() })
    });
    names.filter(|it| !claim.text().contains(&it.subject)).map(|it| it.text()).take(MAX_SEARCHES).collect()
}

/// Whether nothing in it had to be resolved.
fn stands_in(clause: &Clause, sentence: &str) -> bool {
    sentence.contains(&clause.subject) && sentence.contains(&clause.predicate)
}

/// `claims` are those that nothing has settled, each with its evidence.
pub fn judge(knowledge: &Knowledge<'_>, claims: &[(&Setting, &[Located])]) -> Result<Vec<Judged>> {
    let mut cut: HashMap<(VersionId, usize), Vec<Clause>> = HashMap::new();
    let (mut judged, mut doubtful) = (Vec::new(), Vec::new());
    for (claim, hits) in claims {
        let (place, known) = (&claim.place, known(hits));
        let ours = resolved(place, &place.reading().clauses(place.at()), &known);
        if ours.is_empty() {
            continue;
        }
        let mut evidence = hits.to_vec();
        for hit in knowledge.near(&searches(claim, &ours, &known), std::slice::from_ref(&place.version().id))?.concat()
        {
            evidence.extend(Some(hit).filter(|hit| !evidence.iter().any(|seen| seen.is(hit))));
        }
        let (most, named): (_, Vec<_>) =
            (doubtful.len() + MAX_READ, ours.iter().map(|it| (keys(&it.subject), keys(&it.scope))).collect());
        for hit in evidence.iter().filter(|hit| hit.passage().asserts()) {
            let theirs = resolved(hit, cut.entry(hit.key()).or_insert_with(|| hit.reading().clauses(hit.at())), &known);
            for theirs in theirs {
                let about = (keys(&theirs.subject), keys(&theirs.scope));
                for (own, _) in ours.iter().zip(&named).filter(|(_, named)| **named == about && !about.0.is_empty()) {
                    let texts = (theirs.text(), own.text());
                    if texts.0 == hit.passage().text && texts.1 == claim.text() {
                        continue;
                    }
                    let (whole, sentence) = (Setting::of(hit.clone()), *claim);
                    // Such a pair has been weighed already, with all of its setting.
                    let weighed = || {
                        stands_in(own, sentence.text())
                            && stands_in(&theirs, whole.text())
                            && near_copy::has_one_edit(&Pair::new(sentence, &whole, hit.score))
                    };
                    let (evidence, claim) = (whole.worded(&texts.0), claim.worded(&texts.1));
                    let pair = Pair::new(&claim, &evidence, hit.score);
                    match near_copy::one_difference(&pair) {
                        Some(None) if ours.len() == 1 => {
                            judged.push(pair.judged(Stance::Supports, Method::Alignment, 1.0))
                        }
                        Some(difference @ Some(_)) if doubtful.len() < most && !weighed() => {
                            doubtful.push((
                                Judged { difference, ..pair.judged(Stance::Contradicts, Method::Alignment, STRENGTH) },
                                place,
                                texts,
                            ));
                        }
                        _ => {}
                    }
                }
            }
        }
    }
    let asked: Vec<_> = doubtful.iter().map(|it| it.2.clone()).collect();
    for ((one, place, texts), odds) in doubtful.into_iter().zip(knowledge.models.nli.infer(&asked)?) {
        let inference = Some(crate::pair::inference(place, &one.evidence, &texts, odds));
        judged.extend((odds.contradiction >= MIN_CONTRADICTION).then_some(Judged { inference, ..one }));
    }
    Ok(judged)
}
