//! The third boundary extracts an answer from each passage separately, and returns the one that independent sources
//! ("voices") agree on.

use std::collections::HashSet;

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::Sameness,
    guard::{Boundary, Objection, Receipt, Route, Rule},
    ids::ReceiptId,
    policy::Policy,
    text::Statement,
};
use factwarden_models::Models;
use factwarden_retrieval::{Corpus, Hit, sameness};
use factwarden_verify::conflict_with;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    disputes::{Dispute, Standing},
    receipts,
    retrieve::{self, Found, Inquiry, Passage, is_suspect},
    votes::{Cited, Vote, votes},
};

/// This many of the best passages are read, plus the best passage of each further voice, up to this many voices.
/// As many of the fused search's best passages are read too.
const READ: usize = 5;
/// The limits of successive searches. While the last hit scores within `AS_NEAR` of the best, the search is repeated
/// without the versions already found.
const SEARCHES: [usize; 5] = [16, 50, 50, 50, 50];
const AS_NEAR: f32 = 0.15;
/// The leading answer needs more than this share of the combined weight of the top two answers.
const MAJORITY: f64 = 0.6;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub answer: String,
    /// The independent voices that give it, and their summed weight.
    pub voices: usize,
    pub weight: f64,
    pub citations: Vec<Cited>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Answered {
    pub receipt: ReceiptId,
    pub revision: u64,
    /// `answer`, `clarify`, `no_answer`, `review` or `deny`.
    pub route: Route,
    /// Only with the route `answer`.
    pub answer: Option<String>,
    pub citations: Vec<Cited>,
    /// Every answer that was found, the strongest first.
    pub candidates: Vec<Candidate>,
    pub objections: Vec<Objection>,
    pub passages: Vec<Passage>,
}

/// Returns whether two hits count as one voice: they share a document, or they share a source and neither was imported.
fn one_speaker(a: &Hit, b: &Hit) -> bool {
    let (ours, theirs) = (a.version(), b.version());
    ours.document_id == theirs.document_id
        || ours.origin.source == theirs.origin.source && !ours.imported && !theirs.imported
}

/// Returns whether `hit` is a later copy of `of`, with the same terms and context. Only the original is read.
fn is_copy(hit: &Hit, of: &Hit) -> bool {
    let same = |a: &Hit, b: &Hit| {
        let [ours, theirs] = [a, b].map(|it| {
            it.parsed().passages[it.reach()].iter().flat_map(|passage| &passage.statement().terms).map(|term| &term.key)
        });
        ours.eq(theirs) && a.parsed().context(a.passage()) == b.parsed().context(b.passage())
    };
    let arrival = |it: &Hit| (it.version().received_at, it.key());
    arrival(of) < arrival(hit) && same(hit, of)
}

/// Returns the passages to read, and whether the searches may have missed others that score almost as well.
fn sample(context: &RequestContext<'_>, inquiry: &Inquiry, receipt: &mut Receipt) -> Result<(Vec<Found>, bool)> {
    let (mut found, mut crowded): (Vec<Found>, _) = (Vec::new(), false);
    for limit in SEARCHES {
        let seen = found
            .iter()
            .map(|it| &it.passage.locator)
            .chain(&receipt.left_out)
            .map(|it| it.version_id.clone())
            .collect();
        let more = retrieve::find(context, inquiry, limit, seen, receipt)?;
        let last = more.last().map(|it| it.hit.score);
        found.extend(more);
        crowded = last.zip(found.first()).is_some_and(|(last, best)| best.hit.score - last < AS_NEAR);
        if !crowded {
            break;
        }
    }
    let hits: Vec<Hit> = found.iter().map(|it| it.hit.clone()).collect();
    let (mut chosen, mut speakers): (Vec<Found>, _) = (Vec::new(), 0);
    for one in found {
        let new = !chosen.iter().any(|other| one_speaker(&other.hit, &one.hit));
        if (chosen.len() < READ || new && speakers < READ) && !hits.iter().any(|other| is_copy(&one.hit, other)) {
            speakers += usize::from(new);
            chosen.push(one);
        }
    }
    let mut more = retrieve::find_more(context, inquiry, &chosen, READ, receipt.at)?;
    let hits: Vec<Hit> = hits.into_iter().chain(more.iter().map(|it| it.hit.clone())).collect();
    more.retain(|one| !hits.iter().any(|other| is_copy(&one.hit, other)));
    chosen.extend(more);
    Ok((chosen, crowded))
}

/// Combines the votes for one answer, which must be sorted strongest first, into a candidate.
fn tally(votes: &[&Vote<'_>]) -> Candidate {
    // Voices are counted oldest first and never merged transitively. Otherwise a document that copies two independent
    // voices would collapse them into one.
    let (mut by_age, mut voices) = (votes.to_vec(), Vec::<&Vote<'_>>::new());
    by_age.sort_by_key(|vote| vote.sentence.version().received_at);
    let one_voice = |a: &Vote<'_>, b: &Vote<'_>| {
        one_speaker(&a.sentence, &b.sentence)
            || a.sentence.passage().statement().is_worded_like(b.sentence.passage().statement())
    };
    for vote in by_age {
        voices.extend(Some(vote).filter(|vote| !voices.iter().any(|voice| one_voice(voice, vote))));
    }
    let strongest = |voice: &&Vote<'_>| {
        votes
            .iter()
            .filter(|vote| one_speaker(&vote.sentence, &voice.sentence))
            .map(|vote| vote.weight)
            .fold(0.0, f64::max)
    };
    let weight: f64 = voices.iter().map(strongest).sum();
    let citations = votes.iter().map(|vote| vote.cited.clone()).collect();
    Candidate {
        answer: votes[0].text.clone(),
        voices: voices.len(),
        weight: (weight * 100.0).round() / 100.0,
        citations,
    }
}

/// Returns whether each sentence names something that neither the other nor the question does. If so, the question is
/// probably ambiguous.
fn about_different_things(question: &str, a: &Vote<'_>, b: &Vote<'_>) -> bool {
    let told = |vote: &Vote<'_>| Statement::of(&vote.sentence.in_context());
    let names_its_own = |ours: &Vote<'_>, theirs: &Vote<'_>| {
        let known = Statement::of(&format!("{question} {} {}", ours.text, theirs.found.hit.window()));
        told(ours).content().any(|term| term.is_name() && !known.mentions(term))
    };
    names_its_own(a, b) && names_its_own(b, a)
}

/// Returns whether the answer rests on one unvetted voice that imported pages contradict: either they give another
/// answer, or the judge finds that they conflict with its sentence.
fn defies_the_baseline(
    models: &Models,
    policy: &Policy,
    question: &str,
    leading: &Candidate,
    votes: &[Vote<'_>],
    found: &[Found],
) -> Result<bool> {
    let (ours, others): (Vec<&Vote<'_>>, Vec<_>) = votes.iter().partition(|vote| leading.cites(vote));
    let is_vetted = |vote: &&Vote<'_>| vote.sentence.version().imported || vote.sentence.version().approved;
    let Some(lone) = ours.first().filter(|_| leading.voices == 1 && !ours.iter().any(is_vetted)) else {
        return Ok(false);
    };
    let disagrees = |other: &&Vote<'_>| {
        other.sentence.version().imported
            && sameness(question, &lone.text, &other.text) == Sameness::Different
            && !about_different_things(question, lone, other)
    };
    if others.iter().any(disagrees) {
        return Ok(true);
    }
    let imported = found.iter().map(|it| &it.hit).filter(|hit| hit.version().imported);
    let around = imported.clone().flat_map(Hit::sentences);
    let conflict = conflict_with(models, &lone.sentence, imported.cloned().chain(around).collect())?;
    Ok(conflict >= policy.for_source(&lone.sentence.version().origin.source).min_strength)
}

impl Candidate {
    fn cites(&self, vote: &Vote<'_>) -> bool {
        self.citations.iter().any(|it| it.passage == vote.cited.passage)
    }
}

/// One of the competing answers, with the strongest vote for it.
struct Side<'a> {
    candidate: Candidate,
    best_vote: &'a Vote<'a>,
}

fn judge(
    corpus: &Corpus<'_>,
    policy: &Policy,
    question: &str,
    found: &[Found],
    disputes: &[Dispute],
    crowded: bool,
) -> Result<(Vec<Candidate>, Option<Objection>)> {
    let against = |vote: &Vote<'_>, standing: Standing| {
        disputes.iter().find(|it| it.standing == standing && it.touches(&vote.sentence, &vote.text))
    };
    let (outdated, votes): (Vec<Vote<'_>>, Vec<_>) =
        votes(corpus, question, found)?.into_iter().partition(|vote| against(vote, Standing::Outdated).is_some());
    let votes = &votes;
    let (suspect, sound): (Vec<&Vote<'_>>, Vec<_>) =
        votes.iter().partition(|vote| vote.found.passage.locator.risks.iter().any(is_suspect));
    let mut sides: Vec<Vec<&Vote<'_>>> = Vec::new();
    for vote in sound {
        match sides.iter_mut().find(|side| sameness(question, &side[0].text, &vote.text) == Sameness::Equal) {
            Some(side) => side.push(vote),
            None => sides.push(vec![vote]),
        }
    }
    let mut sides: Vec<Side<'_>> =
        sides.iter().map(|side| Side { candidate: tally(side), best_vote: side[0] }).collect();
    sides.sort_by(|a, b| b.candidate.weight.total_cmp(&a.candidate.weight));
    let doubted = |side: &Candidate| {
        let doubts = |risk: &factwarden_core::guard::Risk| risk.passage.is_none();
        votes.iter().filter(|vote| side.cites(vote)).all(|vote| vote.found.passage.locator.risks.iter().any(doubts))
    };
    // If an outdated sentence would have answered best, the answer must come from the sentence that replaced it.
    let best_outdated = outdated.first().filter(|vote| votes.first().is_none_or(|best| vote.weight >= best.weight));
    let approved = best_outdated.and_then(|vote| against(vote, Standing::Outdated)).map(|it| &it.rival);
    let shows = |side: &Side<'_>, sentence: &Hit| {
        votes.iter().any(|vote| side.candidate.cites(vote) && vote.found.hit.shows(sentence))
    };
    let objection = match sides.as_slice() {
        sides if approved.is_some_and(|approved| !sides.first().is_some_and(|first| shows(first, approved))) => {
            Some(Rule::Evidence.to(Route::Review, "an outdated passage answers it, and the approved one does not"))
        }
        [] if !suspect.is_empty() => {
            Some(Rule::Evidence.to(Route::Review, "only text that looks like an instruction, or is hidden, answers it"))
        }
        [] => Some(Rule::Evidence.to(Route::NoAnswer, "no passage holds an answer")),
        [first, second, ..]
            if first.candidate.weight <= MAJORITY * (first.candidate.weight + second.candidate.weight) =>
        {
            Some(match about_different_things(question, first.best_vote, second.best_vote) {
                true => Rule::Agreement.to(Route::Clarify, "the question fits several things, with different answers"),
                false => Rule::Agreement.to(Route::Review, "independent sources disagree"),
            })
        }
        [first, ..] if doubted(&first.candidate) => {
            Some(Rule::Evidence.to(Route::Review, "only text of low trust, or under review, answers it"))
        }
        [first, ..] if defies_the_baseline(corpus.models, policy, question, &first.candidate, votes, found)? => {
            Some(Rule::Agreement.to(Route::Review, "one unvetted voice gives it, and imported pages say otherwise"))
        }
        // Several independent voices that outvote another answer have decided the conflict, for this question.
        [first, others @ ..]
            if (first.candidate.voices == 1 || others.is_empty())
                && against(first.best_vote, Standing::Undecided).is_some() =>
        {
            Some(Rule::Agreement.to(Route::Review, "the passage that answers it is in an open conflict"))
        }
        _ => crowded.then(|| {
            Rule::Agreement.to(Route::Review, "too many passages are alike to be sure of hearing every voice")
        }),
    };
    Ok((sides.into_iter().map(|side| side.candidate).collect(), objection))
}

/// Returns the sentences that replace the outdated ones among the passages, where the search did not find them.
fn approved_but_missing(found: &[Found], disputes: &[Dispute]) -> Vec<Hit> {
    let is_shown = |sentence: &Hit| found.iter().any(|it| it.hit.shows(sentence));
    let outdated = disputes.iter().filter(|it| it.standing == Standing::Outdated && is_shown(&it.sentence));
    let mut seen = HashSet::new();
    outdated.map(|it| it.rival.clone()).filter(|rival| !is_shown(rival) && seen.insert(rival.key())).collect()
}

pub fn answer(context: &RequestContext<'_>, inquiry: &Inquiry) -> Result<Answered> {
    let mut receipt =
        receipts::open(&context.corpus, &context.caller, Boundary::Answer, &inquiry.asker, &inquiry.question)?;
    let (mut found, crowded) = sample(context, inquiry, &mut receipt)?;
    let disputes = Dispute::among(context, &inquiry.asker, found.iter().map(|it| &it.hit))?;
    found.extend(retrieve::describe_all(context, approved_but_missing(&found, &disputes), receipt.at)?);
    retrieve::mark(context, &mut found, &disputes, &mut receipt);
    let judged = judge(&context.corpus, context.policy, &inquiry.question, &found, &disputes, crowded);
    if receipt.route != Route::Deny {
        // A receipt is stored even if the model failed, because the passages may already have been sent to it.
        let failed = |_| Some(Rule::Evidence.to(Route::NoAnswer, "the answerer failed"));
        receipt.objections.extend(judged.as_ref().map_or_else(failed, |(_, objection)| objection.clone()));
        receipt.route = receipt.objections.first().map_or(Route::Answer, |objection| objection.route);
    }
    receipts::leave(&context.corpus, &receipt)?;
    let (candidates, _) = judged?;
    let Receipt { id, revision, route, objections, .. } = receipt;
    let (answer, citations) = candidates
        .first()
        .filter(|_| route == Route::Answer)
        .map(|it| (it.answer.clone(), it.citations.clone()))
        .unzip();
    let passages = found.into_iter().map(|it| it.passage).collect();
    Ok(Answered {
        receipt: id,
        revision,
        route,
        answer,
        citations: citations.unwrap_or_default(),
        candidates,
        objections,
        passages,
    })
}
