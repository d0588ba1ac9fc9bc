//! Adding, editing and removing golden questions, accepting today's answers, and undoing any of that.
//!
//! An edit keeps the question's baseline, unless it makes the question one about another fact.

use std::collections::{BTreeMap, HashMap, HashSet};

use factwarden_core::{
    Code, Result,
    caller::Caller,
    decision::{Answer, reason},
    document::State,
    golden::{Golden, Question},
    golden_history::{Cause, GoldenAction, GoldenChange},
    ids::{DocumentId, QuestionId, VersionId},
    pinned::Pinned,
};
use factwarden_retrieval::{Corpus, is_polar};
use factwarden_store::{Change, Writer};
use jiff::Timestamp;

use crate::{
    anchors,
    expected::{has_right_baseline, is_equal, is_right},
    golden_set,
    questions::{GoldenView, views},
    support,
};

const MAX_QUESTIONS: usize = 50_000;

/// Edits the golden set in a caller's name, while holding the tenant's write lock.
pub struct Editor<'a> {
    corpus: &'a Corpus<'a>,
    caller: &'a Caller,
    writer: Writer<'a>,
    known: BTreeMap<QuestionId, Golden>,
    reason: Option<String>,
}

impl<'a> Editor<'a> {
    pub fn open(corpus: &'a Corpus<'a>, caller: &'a Caller, why: Option<&str>) -> Result<Self> {
        let reason = why.map(reason).transpose()?;
        let writer = corpus.ledger.writer(&corpus.tenant)?;
        let known = golden_set::current(corpus, &writer)?.into_iter().map(|golden| (golden.id.clone(), golden));
        Ok(Self { corpus, caller, known: known.collect(), writer, reason })
    }

    /// Adds or updates questions.
    /// An existing question sent without answers keeps its own, unless `clear_answers` is set.
    pub fn import(&self, questions: Vec<Question>, clear_answers: bool) -> Result<Vec<GoldenView>> {
        let mut set = self.gathered(questions)?;
        self.check_room(set.iter().map(|golden| &golden.id))?;
        let mut changed = Vec::new();
        for golden in &mut set {
            let is_unchanged = |known: &&Golden| {
                known.question == golden.question
                    && (known.source.is_some() || golden.source.is_none())
                    && (known.answers == golden.answers || golden.answers.is_empty() && !clear_answers)
            };
            match self.known.get(&golden.id).filter(is_unchanged) {
                Some(known) => *golden = known.clone(),
                None => changed.push(golden),
            }
        }
        let revision = self.ledger_revision()?;
        golden_set::embed(self.corpus.models, &mut changed)?;
        let is_same = self.ask_edited(&mut changed)?;
        for (golden, is_same) in changed.iter_mut().zip(is_same) {
            match self.known.get(&golden.id).filter(|_| is_same) {
                Some(known) => {
                    if golden.answers.is_empty() && !clear_answers {
                        golden.answers.clone_from(&known.answers);
                    }
                    keep_baseline(golden, known, revision);
                    golden.source = golden.source.take().or_else(|| known.source().cloned());
                    // A yes or no says nothing about the fact, so for such a question a live support is searched anew.
                    let is_kept = !is_polar(&golden.question) || support::is_lost(self.corpus, known)?;
                    golden.support = known.support.clone().filter(|_| is_kept && expects_the_same(known, golden));
                }
                None => golden_set::take_baseline(golden, revision),
            }
            golden.source = golden.source().cloned();
        }
        support::refresh(self.corpus, &mut changed)?;
        let golden = changed.into_iter().map(|golden| golden.clone()).collect();
        self.commit(GoldenAction::Edit, Change { golden, ..Change::default() })?;
        let mut views = views(self.corpus, &set)?;
        for (view, golden) in views.iter_mut().zip(&set) {
            let earlier = self.known.get(&view.id).and_then(|known| text(known.baseline.as_ref()));
            let is_replaced = |old: &&str| text(golden.baseline.as_ref()) != Some(old);
            view.replaced_baseline = earlier.filter(is_replaced).map(str::to_owned);
        }
        Ok(views)
    }

    pub fn pin(&self, statements: &[Pinned]) -> Result<Vec<GoldenView>> {
        self.import(statements.iter().map(Pinned::question).collect::<Result<_>>()?, false)
    }

    /// Makes today's answers the baseline. If `seen` is given, it fails unless that is still today's answer.
    pub fn accept(&self, ids: &[QuestionId], seen: Option<&str>) -> Result<Vec<GoldenView>> {
        let mut set = self.chosen(ids)?;
        for golden in &mut set {
            let today = golden.answer.clone();
            let text = text(today.as_ref());
            if seen.is_some_and(|seen| !seen.split_whitespace().eq(text.unwrap_or_default().split_whitespace())) {
                let now = text.map_or_else(|| "has no answer".to_owned(), |text| format!("has the answer “{text}”"));
                let message = format!("nothing was accepted, because “{}” {now} now", golden.question);
                return Err(Code::Conflict.error(message));
            }
            // Accepting that the support is gone must not make the reader's stray answer the right one.
            match support::is_lost(self.corpus, golden)? {
                true => golden.baseline = today,
                false => golden_set::approve(golden, today.as_ref()),
            }
            golden_set::accept(golden);
        }
        support::refresh(self.corpus, &mut set.iter_mut().collect::<Vec<_>>())?;
        self.commit(GoldenAction::Accept, Change { golden: set.clone(), ..Change::default() })?;
        views(self.corpus, &set)
    }

    /// Removes questions. With `erase`, their text is also erased from the history, even if they were removed earlier.
    pub fn remove(&self, ids: &[QuestionId], erase: bool) -> Result<Vec<GoldenView>> {
        let mut present = Vec::new();
        for id in ids {
            if !erase || self.known.contains_key(id) || self.last_change(id)?.is_none() {
                present.push(id.clone());
            }
        }
        let set = self.chosen(&present)?;
        let change = Change {
            golden_removed: set.iter().map(|golden| golden.id.clone()).collect(),
            golden_erased: if erase { ids.to_vec() } else { Vec::new() },
            ..Change::default()
        };
        self.commit(GoldenAction::Remove, change)?;
        views(self.corpus, &set)
    }

    /// Restores each question to its state before its last change.
    /// If `seen` is given, it fails unless the last change was made at that time.
    pub fn undo(&self, ids: &[QuestionId], seen: Option<Timestamp>) -> Result<Vec<GoldenView>> {
        let mut set = BTreeMap::new();
        for id in ids {
            set.insert(id, self.before_last_change(id, seen)?);
        }
        self.check_room(set.keys().copied())?;
        let mut set: Vec<Golden> = set.into_values().collect();
        let (revision, mut restored) = (self.ledger_revision()?, Vec::from_iter(&mut set));
        golden_set::embed(self.corpus.models, &mut restored)?;
        self.ask(&mut restored)?;
        let withdrawn = golden_set::withdrawn(self.corpus, set.iter().flat_map(Golden::quoted))?;
        for golden in &mut set {
            golden.edited_revision = revision;
            golden_set::drop_withdrawn(golden, &withdrawn, revision);
        }
        support::refresh(self.corpus, &mut set.iter_mut().collect::<Vec<_>>())?;
        self.commit(GoldenAction::Undo, Change { golden: set.clone(), ..Change::default() })?;
        views(self.corpus, &set)
    }

    fn last_change(&self, id: &QuestionId) -> Result<Option<GoldenChange>> {
        Ok(self.corpus.ledger.golden_history(&self.corpus.tenant, Some(id), 1)?.pop())
    }

    fn before_last_change(&self, id: &QuestionId, seen: Option<Timestamp>) -> Result<Golden> {
        let unknown = || Code::NotFound.error(format!("the golden question {id} has no recorded change"));
        let last = self.last_change(id)?.ok_or_else(unknown)?;
        let refusal = match (last.cause.action, last.before) {
            _ if seen.is_some_and(|seen| seen != last.at) => "it has been changed again since",
            (GoldenAction::Follow, _) => "its baseline last moved with a document; roll back or restore that document",
            (GoldenAction::Undo, _) => "its last change has been undone already",
            (GoldenAction::Add, _) => "it was last added to the set; `golden remove` takes it out",
            (_, None) => "it was erased",
            (_, Some(mut before)) => {
                // Versions that analysts have accepted since the change stay accepted.
                let accepted = self.known.get(id).into_iter().flat_map(|known| &known.accepted);
                let is_later = |it: &&VersionId| last.after.iter().all(|after| !after.accepted.contains(it));
                before.accepted.extend(accepted.filter(is_later).cloned());
                return Ok(before);
            }
        };
        Err(Code::Conflict.error(format!("nothing was undone for the golden question {id}: {refusal}")))
    }

    /// Merges the entries into one question per id, with all their answers.
    /// An entry without an id is matched to an existing question by its wording.
    fn gathered(&self, questions: Vec<Question>) -> Result<Vec<Golden>> {
        let by_words: HashMap<&str, &QuestionId> =
            self.known.values().map(|golden| (golden.question.as_str(), &golden.id)).collect();
        let mut set: BTreeMap<QuestionId, Golden> = BTreeMap::new();
        for question in questions {
            question.validate()?;
            let words = question.question.trim();
            let made = question.made_id(|id| self.known.get(id).is_some_and(|known| known.question != words))?;
            let namesake = by_words.get(words).filter(|_| !self.known.contains_key(&made)).map(|id| (*id).clone());
            let id = question.id.clone().or(namesake).unwrap_or(made);
            let golden = set.entry(id.clone()).or_insert_with(|| Golden::new(id.clone(), words));
            if golden.question != words {
                return Err(Code::InvalidDocument.error(format!("two different questions have the id {id}")));
            }
            if let Some(document) = &question.document_id {
                golden.source = self.published_version(document)?;
            }
            for answer in question.answers.iter().map(|answer| answer.trim().to_owned()) {
                golden.answers.extend(Some(answer).filter(|it| !it.is_empty() && !golden.answers.contains(it)));
            }
            golden.validate()?;
        }
        Ok(set.into_values().collect())
    }

    /// Returns a document's live version or, if it has none now, its last published one.
    fn published_version(&self, document: &DocumentId) -> Result<Option<VersionId>> {
        let versions = self.corpus.ledger.history(&self.corpus.tenant, document)?.into_iter();
        let published = versions.filter(|version| version.published.is_some() && !version.erased);
        Ok(published.max_by_key(|version| (version.state == State::Live, version.published)).map(|version| version.id))
    }

    fn check_room<'b>(&self, ids: impl Iterator<Item = &'b QuestionId>) -> Result<()> {
        if self.known.len() + ids.filter(|id| !self.known.contains_key(id)).count() > MAX_QUESTIONS {
            return Err(Code::TooLarge.error(format!("a golden set may have {MAX_QUESTIONS} questions")));
        }
        Ok(())
    }

    fn ledger_revision(&self) -> Result<u64> {
        Ok(self.corpus.ledger.head(&self.corpus.tenant)?.revision)
    }

    fn ask(&self, questions: &mut [&mut Golden]) -> Result<()> {
        golden_set::ask_again(self.corpus, questions)?.into_iter().collect()
    }

    /// Gives new and edited questions today's answers, and returns for each whether it is still about its known fact.
    /// That is settled at the known anchors, since a new search could find a wrong page that has arrived meanwhile.
    fn ask_edited(&self, questions: &mut [&mut Golden]) -> Result<Vec<bool>> {
        let mut edited = Vec::new();
        for golden in questions.iter_mut() {
            let Some(known) = self.known.get(&golden.id) else { continue };
            golden.anchors.clone_from(&known.anchors);
            edited.push(&mut **golden);
        }
        self.ask(&mut edited)?;
        let is_same = |golden: &&mut Golden| self.known.get(&golden.id).is_some_and(|it| is_same_fact(it, golden));
        let is_same: Vec<bool> = questions.iter().map(is_same).collect();
        let mut to_search = Vec::new();
        for (golden, is_same) in questions.iter_mut().zip(&is_same) {
            if !is_same || !self.known.get(&golden.id).is_some_and(has_right_baseline) {
                golden.anchors.clear();
                to_search.push(&mut **golden);
            }
        }
        anchors::search(self.corpus, to_search.iter_mut().map(|golden| &mut **golden))?;
        self.ask(&mut to_search).map(|()| is_same)
    }

    fn chosen(&self, ids: &[QuestionId]) -> Result<Vec<Golden>> {
        if let Some(id) = ids.iter().find(|id| !self.known.contains_key(id)) {
            return Err(Code::NotFound.error(format!("there is no golden question {id}")));
        }
        let ids: HashSet<&QuestionId> = ids.iter().collect();
        Ok(self.known.values().filter(|golden| ids.contains(&golden.id)).cloned().collect())
    }

    fn commit(&self, action: GoldenAction, change: Change) -> Result<()> {
        let actor = self.caller.name.clone();
        let change = Change {
            golden_edited: !change.golden.is_empty() || !change.golden_removed.is_empty(),
            golden_cause: Some(Cause { action, actor, reason: self.reason.clone(), decision_id: None }),
            golden_current: Some(golden_set::stamp(self.corpus)),
            ..change
        };
        self.writer.commit(change).map(drop)
    }
}

fn text(answer: Option<&Answer>) -> Option<&str> {
    answer.map(|answer| answer.text.text())
}

/// Whether the edited question, which has just been asked, is still about the fact that `known` has a baseline for.
fn is_same_fact(known: &Golden, edited: &Golden) -> bool {
    let is_expected =
        |answer: &Option<Answer>| !edited.answers.is_empty() && answer.as_ref().is_some_and(|it| is_right(edited, it));
    let expects_the_baseline = is_expected(&known.baseline);
    let expects_the_support = support::as_baseline(known).is_some() && expects_the_same(known, edited);
    if is_expected(&edited.answer) && !expects_the_baseline {
        return false;
    }
    // All true pinned statements get the same answer, so only the supporting passage can tell two of them apart.
    if Pinned::of(&edited.question).is_some() && known.question != edited.question {
        let source = |golden: &Golden| golden.answer.as_ref().and_then(|answer| answer.quote.clone());
        return known.approved.is_none() && source(known) == source(edited);
    }
    let gets_the_same_answer = match (text(known.answer.as_ref()), text(edited.answer.as_ref())) {
        (Some(before), Some(now)) => is_equal(edited, before, now),
        (before, now) => before == now,
    };
    // Two questions that expect the same answer are about the same fact, unless that answer is only a yes or a no.
    known.question == edited.question
        || gets_the_same_answer
        || (expects_the_baseline || expects_the_support) && !is_polar(&edited.question)
}

/// Whether the edit keeps all the expected answers, which it also does by giving none.
fn expects_the_same(known: &Golden, edited: &Golden) -> bool {
    edited.answers.is_empty() || known.answers.iter().all(|answer| edited.answers.contains(answer))
}

fn keep_baseline(edited: &mut Golden, known: &Golden, revision: u64) {
    edited.baseline.clone_from(&known.baseline);
    (edited.baseline_revision, edited.edited_revision) = (known.baseline_revision, revision);
    edited.accepted.clone_from(&known.accepted);
    // A question that never had an answer has no baseline to keep.
    if known.baseline.is_none() && known.answer.is_none() && known.support.is_none() {
        edited.baseline = edited.answer.clone().filter(|answer| is_right(edited, answer));
    }
    // An approved answer overrules the typed ones until someone replaces those.
    let only_adds = !known.answers.is_empty() && known.answers.iter().all(|answer| edited.answers.contains(answer));
    edited.approved = known.approved.clone().filter(|_| edited.answers.is_empty() || only_adds);
}
