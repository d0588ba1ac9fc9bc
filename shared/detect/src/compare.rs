//! Compares claims with their candidates. Copies are settled in code, the ranker picks the relevant ones among the
//! other candidates, and the judge reads those.

use std::collections::HashSet;

use factwarden_core::{Result, decision::Method};

use crate::{
    Claim, Compared, Input, Judge, JudgeCall, Judgment, Pair, Ranker, Sentence,
    diff::Diff,
    marks,
    rules::{
        changed_value, copy, disputed_value, edited_copy, equal_values, other_name, redefined_term, same_document,
        table_row, wrong_context,
    },
};

/// The ranker first scores this many of a claim's candidates. If one reaches [`PROMISING`], it goes on to [`RANKED`].
const RANKED_FIRST: usize = 4;
const PROMISING: f64 = 0.1;
const RANKED: usize = 20;
/// The search and the ranker make different mistakes, so both count: a candidate's relevance is raised if its search
/// rank is better than this, and lowered if it is worse.
const NEUTRAL_RANK: f64 = 3.0;
/// The judge reads up to this many of the most relevant candidates, if they reach [`MIN_RELEVANCE`].
const JUDGED: usize = 5;
const MIN_RELEVANCE: f64 = 0.25;
/// The judge also reads up to this many near-copies, whatever their relevance.
const NEAR_COPIES: usize = 2;
/// A claim is disputed if it has both support and a conflict of at least this probability.
const DISPUTED: f64 = 0.5;

/// A candidate that was not settled in code, and so goes to the models.
struct Open<'a> {
    claim: usize,
    candidate: usize,
    /// Its position in search order among the claim's unsettled candidates, counted from 1.
    rank: usize,
    input: Input<'a>,
    diff: Option<Diff<'a>>,
    relevance: f64,
}

/// Returns the comparisons for each claim. A claim has none if no candidate is about the same fact.
pub fn compare<'a>(claims: &[Claim<'a>], ranker: &dyn Ranker, judge: &dyn Judge) -> Result<Vec<Vec<Compared<'a>>>> {
    let inputs: Vec<Input<'a>> = claims.iter().map(|claim| claim.sentence.input()).collect();
    let pair = |open: &Open<'_>| Pair { evidence: open.input.text.clone(), claim: inputs[open.claim].text.clone() };
    let mut results: Vec<Vec<Compared<'a>>> = claims.iter().map(copy::settle).collect();
    for (claim, settled) in claims.iter().zip(&mut results) {
        settled.extend(table_row::settle(claim, settled));
    }

    let ranked_by_model = |mut open: Vec<Open<'a>>| -> Result<Vec<Open<'a>>> {
        let ranked = ranker.rank(&open.iter().map(pair).collect::<Vec<_>>())?;
        open.iter_mut().zip(ranked).for_each(|(open, ranked)| open.relevance = relevance(ranked, open.rank));
        Ok(open)
    };
    let (first, mut later): (Vec<Open<'a>>, _) = (claims.iter().zip(&results).enumerate())
        .flat_map(|(at, (claim, copies))| to_rank(at, claim, copies))
        .partition(|open| open.rank <= RANKED_FIRST || open.diff.is_some());
    let mut open = ranked_by_model(first)?;
    let promising: HashSet<usize> = open.iter().filter(|it| it.relevance >= PROMISING).map(|it| it.claim).collect();
    later.retain(|open| promising.contains(&open.claim));
    open.extend(ranked_by_model(later)?);
    open.sort_by(|a, b| a.claim.cmp(&b.claim).then(b.relevance.total_cmp(&a.relevance)));

    let picked: Vec<&Open<'a>> = open.chunk_by(|a, b| a.claim == b.claim).flat_map(to_judge).collect();
    let pairs: Vec<Pair> = picked.iter().map(|open| pair(open)).collect();
    let mut judgments = judge.judge(&pairs)?;
    check_disputed_support(&picked, &pairs, &mut judgments, judge)?;
    for ((open, pair), judgment) in picked.into_iter().zip(pairs).zip(judgments) {
        let mut compared = judged(&inputs[open.claim], open, pair, &judgment);
        open.diff.iter().try_for_each(|diff| edited_copy::apply(diff, &mut compared, judge))?;
        wrong_context::apply(claims[open.claim].sentence, &mut compared, judge)?;
        table_row::apply(claims[open.claim].sentence, &mut compared);
        results[open.claim].push(compared);
    }
    for (claim, compared) in claims.iter().zip(&mut results) {
        redefined_term::apply(claim.sentence, compared, judge)?;
        disputed_value::apply(compared);
        same_document::apply(claim.sentence, compared);
    }
    Ok(results)
}

/// Selects the candidates for the ranker: the top ones that no copy has settled, and the first near-copies at any rank.
fn to_rank<'a>(at: usize, claim: &Claim<'a>, copies: &[Compared<'a>]) -> Vec<Open<'a>> {
    let is_settled = |number: usize, evidence: Sentence<'a>| {
        copies.iter().any(|copy| {
            copy.candidate == number
                || same_document::is_silenced(claim.sentence, copy, evidence)
                || table_row::is_other_row(copy, evidence)
        })
    };
    let unsettled = claim.candidates.iter().enumerate().filter(|(number, evidence)| !is_settled(*number, **evidence));
    let mut open = Vec::new();
    let mut near_copies = 0;
    for (rank, (candidate, evidence)) in (1..).zip(unsettled) {
        let diff = Diff::of(claim.sentence, *evidence);
        near_copies += usize::from(diff.is_some());
        if rank <= RANKED || diff.is_some() && near_copies <= NEAR_COPIES {
            let input = evidence.glossed_input(other_name::gloss(claim.sentence, *evidence).as_deref());
            open.push(Open { claim: at, candidate, rank, input, diff, relevance: 0.0 });
        }
    }
    open
}

/// Combines the ranker's probability with the candidate's rank in the search.
fn relevance(ranked: f64, rank: usize) -> f64 {
    let weighed = ranked * (NEUTRAL_RANK / rank as f64).sqrt();
    weighed / (weighed + 1.0 - ranked)
}

/// Selects the candidates for the judge. `ranked` holds one claim's candidates, the most relevant first.
fn to_judge<'b, 'a>(ranked: &'b [Open<'a>]) -> Vec<&'b Open<'a>> {
    let mut picked = Vec::new();
    let mut near_copies = 0;
    for (rank, open) in ranked.iter().enumerate() {
        near_copies += usize::from(open.diff.is_some());
        let is_relevant = rank < JUDGED && open.relevance >= MIN_RELEVANCE;
        if is_relevant || open.diff.is_some() && near_copies <= NEAR_COPIES {
            picked.push(open);
        }
    }
    picked
}

/// Support can outweigh a conflict, so where a claim has both, the support is judged again with `judge_closely`.
fn check_disputed_support(
    picked: &[&Open<'_>],
    pairs: &[Pair],
    judgments: &mut [Judgment],
    judge: &dyn Judge,
) -> Result<()> {
    let conflicting = picked.iter().zip(&*judgments).filter(|(_, it)| it.conflict >= DISPUTED);
    let claims: HashSet<usize> = conflicting.map(|(open, _)| open.claim).collect();
    let disputed: Vec<usize> = (0..picked.len())
        .filter(|at| judgments[*at].support >= DISPUTED && claims.contains(&picked[*at].claim))
        .collect();
    let closer = judge.judge_closely(&disputed.iter().map(|at| pairs[*at].clone()).collect::<Vec<_>>())?;
    disputed.into_iter().zip(closer).for_each(|(at, judgment)| judgments[at] = judgment);
    Ok(())
}

fn judged<'a>(claim: &Input<'a>, open: &Open<'a>, pair: Pair, judgment: &Judgment) -> Compared<'a> {
    let candidate = open.input.sentence.of;
    let (evidence, difference) = match (&open.diff, marks::marked(claim, &open.input, judgment)) {
        (Some(diff), _) if diff.edits.len() == 1 => (candidate, Some(diff.difference())),
        (_, Some((evidence, difference))) => (evidence, Some(difference)),
        (_, None) => (candidate, marks::clashing_values(claim.sentence.of, candidate)),
    };
    let (support, conflict) = (judgment.support, judgment.conflict);
    let mut compared = Compared {
        candidate: open.candidate,
        evidence,
        method: Method::Inference,
        support,
        conflict,
        difference,
        judge_call: Some(JudgeCall { pair, relevance: open.relevance, support, conflict }),
    };
    open.diff.iter().for_each(|diff| changed_value::apply(diff, &mut compared));
    equal_values::apply(claim.sentence.of, &mut compared);
    // A near-copy about another fact is judged only for its edit. Its support is dropped, as it could hide a conflict.
    if open.relevance < MIN_RELEVANCE {
        compared.support = 0.0;
    }
    compared
}
