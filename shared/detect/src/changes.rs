//! Finds the facts that an edit adds, changes or removes. A sentence that only moves or is reworded changes no fact.

use std::collections::{HashMap, HashSet, VecDeque};

use factwarden_core::{
    Result,
    text::{ParsedDocument, PassageKind, Statement, cells, lexicon},
};

use crate::{
    Judge, Neighbour, Pair, Sentence, Similarity,
    rules::{copy::has_same_terms, skip_reason},
};

/// A sentence may be split in two, or two may be merged, so each is compared with this many of the other version.
const COMPARED: usize = 2;
/// Sentences whose embeddings are less alike than this are about different things.
const ALIKE: f32 = 0.5;
const LIKELY: f64 = 0.5;
/// A sentence that keeps all the words of another and adds this many says more, whatever the judge finds.
const ADDED_TERMS: usize = 3;

pub struct Edit<'a> {
    pub old: &'a ParsedDocument,
    pub new: &'a ParsedDocument,
    /// The sentences of the new version that are known to contradict one of the old, each with that one.
    pub contradictions: Vec<Changed<'a>>,
    /// Whether a sentence with this text moves to or from another document.
    pub is_moved: &'a dyn Fn(&str) -> bool,
}

/// An added fact has no `before`, and a removed one no `after`.
#[derive(Debug, Clone, Copy)]
pub struct Changed<'a> {
    pub before: Option<Sentence<'a>>,
    pub after: Option<Sentence<'a>>,
}

impl<'a> Changed<'a> {
    pub fn between(before: Sentence<'a>, after: Sentence<'a>) -> Self {
        Self { before: Some(before), after: Some(after) }
    }

    /// Whether both sentences have links, and those lead to different places.
    pub fn is_relinked(&self) -> bool {
        let links = self.before.zip(self.after).map(|(old, new)| (&old.passage().links, &new.passage().links));
        links.is_some_and(|(old, new)| old.iter().any(|it| !new.contains(it)) && new.iter().any(|it| !old.contains(it)))
    }
}

/// Returns the changes in the order of the new version, followed by the removed facts.
pub fn find<'a>(edit: &Edit<'a>, similarity: &dyn Similarity, judge: &dyn Judge) -> Result<Vec<Changed<'a>>> {
    let (mut old, mut new) = (facts(edit.old), facts(edit.new));
    let mut kept = take_equal(&mut old, &mut new, |it| (it.section(), it.text()));
    let mut changes = Vec::new();
    for known in &edit.contradictions {
        let position = |among: &[Sentence<'_>], it: Option<Sentence<'_>>| {
            among.iter().position(|other| Some(other.at()) == it.map(Sentence::at))
        };
        if let Some((before, after)) = position(&old, known.before).zip(position(&new, known.after)) {
            changes.push(Changed::between(old.remove(before), new.remove(after)));
        }
    }
    kept.extend(take_equal(&mut old, &mut new, |it| (None, it.text())));
    changes.extend(kept.into_iter().filter(Changed::is_relinked));
    [&mut old, &mut new].into_iter().for_each(|side| side.retain(|it| !(edit.is_moved)(it.text())));

    let (old, new) = (Side::compare(&old, &new, similarity, judge)?, Side::compare(&new, &old, similarity, judge)?);
    let mut paired = HashSet::new();
    for (at, after) in new.iter().enumerate() {
        match after.nearest.filter(|before| old[*before].nearest == Some(at)) {
            Some(before) => {
                paired.insert(before);
                let change = Changed::between(old[before].sentence, after.sentence);
                let is_reworded = old[before].is_restated && after.is_restated && !change.is_relinked();
                changes.extend((!is_reworded).then_some(change));
            }
            None => {
                changes.extend((!after.is_restated).then_some(Changed { before: None, after: Some(after.sentence) }))
            }
        }
    }
    changes.sort_by_key(|change| change.after.map(Sentence::at));
    let removed = old.iter().enumerate().filter(|(at, before)| !before.is_restated && !paired.contains(at));
    changes.extend(removed.map(|(_, before)| Changed { before: Some(before.sentence), after: None }));
    Ok(changes)
}

/// An item of a list states a fact even if it is a single word. Code, questions and short headings state none.
fn facts(document: &ParsedDocument) -> Vec<Sentence<'_>> {
    let states = |it: &Sentence<'_>| match it.passage().kind {
        PassageKind::Heading => skip_reason(*it).is_none() && it.statement().values().next().is_some(),
        _ => it.passage().asserts(),
    };
    Sentence::all(document).filter(states).collect()
}

/// Removes the sentences that have the same key in both versions, and returns them in pairs.
fn take_equal<'a>(
    old: &mut Vec<Sentence<'a>>,
    new: &mut Vec<Sentence<'a>>,
    key: fn(Sentence<'a>) -> (Option<&'a str>, &'a str),
) -> Vec<Changed<'a>> {
    let mut waiting: HashMap<_, VecDeque<Sentence<'a>>> = HashMap::new();
    old.drain(..).for_each(|before| waiting.entry(key(before)).or_default().push_back(before));
    let mut pairs = Vec::new();
    new.retain(|after| {
        let before = waiting.get_mut(&key(*after)).and_then(VecDeque::pop_front);
        pairs.extend(before.map(|before| Changed::between(before, *after)));
        before.is_none()
    });
    old.extend(waiting.into_values().flatten());
    old.sort_by_key(|before| before.at());
    pairs
}

/// A sentence that only one version has, compared with those that only the other has.
struct Side<'a> {
    sentence: Sentence<'a>,
    /// The position of the other version's most similar sentence, if any is alike.
    nearest: Option<usize>,
    /// Whether the other version says the same.
    is_restated: bool,
}

impl<'a> Side<'a> {
    fn compare(
        ours: &[Sentence<'a>],
        theirs: &[Sentence<'a>],
        similarity: &dyn Similarity,
        judge: &dyn Judge,
    ) -> Result<Vec<Self>> {
        let texts = |side: &[Sentence<'a>]| side.iter().map(|it| it.text()).collect::<Vec<_>>();
        let neighbours = match ours.is_empty() || theirs.is_empty() {
            true => vec![Vec::new(); ours.len()],
            false => similarity.nearest(&texts(ours), &texts(theirs), COMPARED)?,
        };
        let (mut sides, mut asked, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
        for (sentence, neighbours) in ours.iter().copied().zip(neighbours) {
            let nearest = neighbours.first().filter(|it| it.cosine >= ALIKE).map(|it| it.at);
            let is_copy = nearest.is_some_and(|at| is_same_but_for_form(sentence, theirs[at]));
            if let Some(nearest) = nearest.filter(|_| !is_copy) {
                let evidence = evidence(theirs, nearest, &neighbours);
                if may_restate(&evidence, sentence) {
                    asked.push(sides.len());
                    pairs.push(Pair { evidence, claim: sentence.input_without_context().text });
                }
            }
            sides.push(Self { sentence, nearest, is_restated: is_copy });
        }
        for (at, judgment) in asked.into_iter().zip(judge.judge(&pairs)?) {
            sides[at].is_restated = judgment.support >= LIKELY;
        }
        Ok(sides)
    }
}

/// Whether the two have the same terms, or one is the other as a table's row. A row's headers only name its cells.
fn is_same_but_for_form(a: Sentence<'_>, b: Sentence<'_>) -> bool {
    let (row, prose) = match [a, b].map(|it| it.passage().kind == PassageKind::Row) {
        [true, false] => (a, b),
        [false, true] => (b, a),
        _ => return has_same_terms(a, b),
    };
    let cells = cells(row.text()).into_iter().map(|cell| cell.text);
    let (cells, said) = (Statement::of(&cells.collect::<Vec<_>>().join(", ")), Statement::of(&prose.input().text));
    let in_row = Statement::of(&row.input().text);
    let left_out = prose.statement().content().filter(|term| !in_row.mentions(term)).count();
    let has_same_sign = row.statement().negations() == prose.statement().negations();
    cells.content().all(|term| said.mentions(term))
        && left_out < ADDED_TERMS
        && has_same_sign
        && may_restate(&row.input().text, prose)
}

/// Returns the judge's input for the nearest sentence, joined with the second nearest if the two stand side by side.
fn evidence(theirs: &[Sentence<'_>], nearest: usize, neighbours: &[Neighbour]) -> String {
    let (nearest, others) = (theirs[nearest], neighbours.iter().map(|it| theirs[it.at]));
    let same_paragraph = |it: &Sentence<'_>| it.passage().block == nearest.passage().block;
    match others.filter(same_paragraph).find(|it| it.at().abs_diff(nearest.at()) == 1) {
        Some(earlier) if earlier.at() < nearest.at() => nearest.input_with(None, Some(earlier)).text,
        Some(later) => later.input_with(None, Some(nearest)).text,
        None => nearest.input().text,
    }
}

/// Rules out what the judge overlooks: a value, a name, an exception or a whole clause that the evidence lacks.
fn may_restate(evidence: &str, sentence: Sentence<'_>) -> bool {
    let (theirs, ours) = (Statement::of(evidence), sentence.statement());
    let makes_exception =
        |text: &str| text.split(|c: char| !c.is_alphabetic()).any(|word| lexicon::is_exception(&word.to_lowercase()));
    let missing: Vec<_> = ours.content().filter(|term| !theirs.mentions(term)).collect();
    let last = Statement::of(evidence.rsplit('|').next().unwrap_or_default());
    let only_adds = missing.len() >= ADDED_TERMS && last.content().all(|term| ours.mentions(term));
    let lacks_exception =
        makes_exception(sentence.text()) && !makes_exception(evidence) && theirs.negations() <= ours.negations();
    !missing.iter().any(|term| term.value().is_some() || term.is_name()) && !only_adds && !lacks_exception
}
