//! Measures how a candidate would change the golden answers. Only the questions whose hits it changes are replayed.

use std::borrow::Cow;

use factwarden_core::{
    Result,
    decision::{Answer, AnswerSignal, Check, Excerpt, Record, Signals},
    golden::{Golden, StoredHit},
    ids::VersionId,
    pinned::Pinned,
    policy::Policy,
};
use factwarden_retrieval::{Corpus, Hit, Overlay, QuestionWithHits, best, read_each, style};
use factwarden_verify::{Candidate, Restated, hubs};

use crate::{
    anchors::{self, Retrieved},
    comparing::compare_answers,
    expected::{is_equal, is_right},
    golden_set::{self, would_retrieve},
    implied::{self, Said},
    readable::{readable, unrestrict},
    restated,
};

pub const NO_QUESTIONS: &str = "golden replay: there are no golden questions";
pub const UNPUBLISHED: &str = "golden replay: your RAG sees only published text";

/// The affected questions, as they would be with the candidate live.
#[derive(Default)]
pub struct Impact {
    pub golden: Vec<Golden>,
    /// Whether some question was not replayed, which leaves the golden set stale once the candidate is published.
    pub partial: bool,
}

impl Impact {
    /// Adds the golden replay to the signals of a candidate that will not be published.
    pub fn replay(corpus: &Corpus<'_>, policy: &Policy, candidate: &Candidate, signals: &mut Signals) {
        Self::unpublished(corpus, policy, &golden_set::read(corpus), candidate, signals);
    }

    pub fn unpublished(
        corpus: &Corpus<'_>,
        policy: &Policy,
        set: &Result<Vec<Golden>>,
        candidate: &Candidate,
        signals: &mut Signals,
    ) -> Self {
        if corpus.answerer.retrieves_for_itself() {
            signals.not_checked.push(UNPUBLISHED.to_owned());
            return Self { partial: true, ..Self::default() };
        }
        Self::measure(corpus, policy, set, candidate, signals)
    }

    /// Adds the replayed questions to `signals`, or the reason why they could not be replayed.
    pub fn measure(
        corpus: &Corpus<'_>,
        policy: &Policy,
        set: &Result<Vec<Golden>>,
        candidate: &Candidate,
        signals: &mut Signals,
    ) -> Self {
        let replayed = set.as_ref().map_err(Clone::clone).and_then(|set| {
            let shown = readable(corpus, set)?;
            signals.not_checked.extend(shown.is_empty().then(|| NO_QUESTIONS.to_owned()));
            let mut impact =
                if shown.is_empty() { Self::default() } else { replay(corpus, policy, &shown, candidate, signals)? };
            if let Cow::Owned(_) = shown {
                impact.partial = true;
                impact.golden.iter_mut().for_each(|golden| unrestrict(golden, set, &candidate.version().id));
            }
            Ok(impact)
        });
        match replayed {
            Ok(impact) => impact,
            Err(error) => {
                signals.errors.push(format!("the golden questions could not be replayed: {error}"));
                Self { partial: true, ..Self::default() }
            }
        }
    }

    /// Updates the baselines when a candidate is published.
    /// A baseline moves if the change was approved or made by its owner, and is set if the question had none.
    pub fn settle(&mut self, record: &Record) {
        let signals = &record.case.signals;
        let certain = record.outcome.reasons.iter().filter(|reason| !reason.doubtful);
        let forgiven = |check| certain.clone().filter(move |reason| reason.check == check && !reason.stops);
        let contradicted: Vec<_> = forgiven(Check::Contradiction)
            .filter_map(|reason| signals.claims.get(reason.signal))
            .map(|claim| claim.quote.plain.text())
            .collect();
        for golden in &mut self.golden {
            let Some((at, signal)) =
                signals.answers.iter().enumerate().find(|(_, signal)| signal.question_id == golden.id)
            else {
                continue;
            };
            // The judge's answer cannot be a baseline, because the nightly run asks the reader.
            let by_reader = signal.alone_compared.as_ref().is_none_or(|compared| compared.inference.is_none());
            let own = (signal.alone.as_ref().filter(|_| by_reader))
                .filter(|own| own.quote.as_ref().is_some_and(|quote| contradicted.contains(&quote.plain.text())));
            match forgiven(Check::Drift).find(|reason| reason.signal == at) {
                // The analyst saw only this document and not the question's hits, so only this version is accepted.
                Some(_) if signal.unretrieved => golden.accepted.push(record.case.version_id.clone()),
                // The candidate's own answer is approved only if the analyst also saw it as a contradicted claim.
                Some(reason) if reason.alone && own.is_none() => golden_set::accept(golden),
                Some(reason) => {
                    golden_set::approve(golden, if reason.alone { own } else { signal.after.as_ref() });
                    golden_set::accept(golden);
                }
                None if golden.baseline.is_none() => {
                    golden.baseline = golden.answer.clone().filter(|answer| is_right(golden, answer))
                }
                None => {}
            }
        }
    }
}

struct Replayed<'a> {
    golden: &'a Golden,
    hits: Vec<Hit>,
    anchors: Vec<StoredHit>,
    /// The question's hits in the candidate.
    own: Vec<Hit>,
    /// The question's hits in the version that the candidate replaces.
    replaced: Vec<Hit>,
}

fn affected<'a>(corpus: &Corpus<'_>, set: &'a [Golden], candidate: &Candidate) -> Result<Vec<Replayed<'a>>> {
    let vectors = candidate.document.vectors(corpus.models)?;
    let (id, previous) = (&candidate.version().id, candidate.previous.as_ref());
    let masked = previous.map(|previous| previous.version.id.clone()).into_iter().chain([id.clone()]).collect();
    let overlay = Overlay { masked, added: vec![candidate.document.clone()] };
    let mut replayed = Vec::new();
    for golden in set {
        let masks = |hit: &&StoredHit| previous.is_some_and(|previous| previous.version.id == hit.version_id);
        let replaced: Vec<Hit> =
            golden.hits.iter().filter(masks).filter_map(|hit| Hit::new(previous?, hit.passage, hit.score)).collect();
        let gave_answer = |answer: &Answer| previous.is_some_and(|it| it.version.id == answer.text.version_id);
        let batch = candidate.batch.as_ref().filter(|_| golden.answer.as_ref().is_some_and(gave_answer));
        let Retrieved { hits, anchors } = if let Some(batch) = batch.filter(|_| !replaced.is_empty()) {
            // The answer may have moved to another document of the batch.
            anchors::retrieve(corpus, golden, &batch.overlay)?
        } else if !replaced.is_empty() {
            anchors::retrieve(corpus, golden, &overlay)?
        } else if would_retrieve(corpus, golden, vectors)? {
            let nearest = corpus.merge(corpus.load_hits(&golden.hits)?, &golden.vector, &overlay.added)?;
            anchors::extend(corpus, golden, nearest, &overlay)?
        } else {
            continue;
        };
        let own = hits.iter().filter(|hit| hit.version().id == *id).cloned().collect();
        replayed.push(Replayed { golden, hits, anchors, own, replaced });
    }
    Ok(replayed)
}

fn replay(
    corpus: &Corpus<'_>,
    policy: &Policy,
    set: &[Golden],
    candidate: &Candidate,
    signals: &mut Signals,
) -> Result<Impact> {
    let (models, answerer) = (corpus.models, corpus.answerer);
    let replayed = affected(corpus, set, candidate)?;
    let is_new = |hit: &&Hit| {
        candidate
            .previous
            .iter()
            .flat_map(|previous| &previous.parsed.passages)
            .all(|old| old.text != hit.passage().text)
    };
    signals.marks.extend(hubs(
        replayed.iter().flat_map(|one| one.own.iter().filter(is_new).map(|hit| (hit, &one.golden.vector[..]))),
    ));
    let asked = replayed.iter().flat_map(|one| {
        [&one.own, &one.replaced].map(|hits| QuestionWithHits { question: &one.golden.question, hits })
    });
    let read = read_each(models, &asked.collect::<Vec<_>>())?;
    // The reader reads each hit separately and takes the best answer.
    // So if the hit that gave the current answer is still retrieved, only the candidate's hits need to be read.
    let still_there = |one: &Replayed<'_>| {
        let gives = |hit: &Hit, answer: &Answer| {
            hit.version().id == answer.text.version_id
                && answer.window.as_ref().is_some_and(|window| window.text() == hit.window())
        };
        answerer.is_reader()
            && one.replaced.is_empty()
            && one.golden.answer.as_ref().is_none_or(|answer| one.hits.iter().any(|hit| gives(hit, answer)))
    };
    let asked = replayed
        .iter()
        .filter(|one| !still_there(one))
        .map(|one| QuestionWithHits { question: &one.golden.question, hits: &one.hits });
    let mut answers = answerer.answer(models, &asked.collect::<Vec<_>>())?.into_iter();
    let (mut impact, mut measured) = (Impact::default(), Vec::new());
    for (one, read) in replayed.iter().zip(read.chunks_exact(2)) {
        let golden = one.golden;
        let after = match still_there(one) {
            true => Ok(best(golden.answer.iter().chain(&read[0]).cloned())),
            false => answers.next().unwrap_or(Ok(None)),
        };
        match after {
            Ok(after) => {
                // An answer that the replaced version already gave is not a change.
                let is_new =
                    |own: &&Answer| !read[1].iter().any(|old| is_equal(golden, own.text.text(), old.text.text()));
                let alone = best(read[0].iter().filter(is_new).cloned());
                impact.golden.push(Golden {
                    hits: one.hits.iter().map(Hit::stored).collect(),
                    anchors: one.anchors.clone(),
                    answer: after.clone(),
                    ..golden.clone()
                });
                measured.push((golden, &one.hits[..], signal(golden, golden.answer.clone(), after, alone, &one.hits)));
            }
            Err(error) => {
                impact.partial = true;
                signals.errors.push(format!("golden question {}: {error}", golden.id));
            }
        }
    }
    weigh(corpus, &candidate.version().id, &mut measured)?;
    let previous = candidate.previous.as_ref().map(|previous| &*previous.parsed);
    // A supporting sentence in the replaced version must be searched for again once the candidate is in the index.
    let mut supports = set.iter().flat_map(|golden| &golden.support);
    impact.partial |= supports.any(|support| Some(&support.text.version_id) == candidate.version().replaces.as_ref());
    let mut near = implied::near(corpus, set, candidate)?;
    let restated = Restated::among(&signals.claims);
    for (golden, hits, signal) in &mut measured {
        let restated = restated::for_question(golden, &restated);
        if let Some((own, compared)) = signal.alone.as_ref().zip(signal.alone_compared.as_mut()) {
            restated::weigh(restated, own, compared);
        }
        let own = hits.iter().filter(|hit| hit.version().id == candidate.version().id).cloned();
        let own: Vec<Hit> = own.chain(near.remove(&golden.id).map(|(_, near)| near).unwrap_or_default()).collect();
        implied::judge(corpus, policy, golden, Said { sentences: &own, previous, restated }, signal)?;
        signals.not_checked.extend(implied::not_checked(golden));
    }
    signals.answers = measured.into_iter().map(|(.., signal)| signal).collect();
    for (golden, own) in near.into_values() {
        let today = signal(golden, golden.answer.clone(), golden.answer.clone(), None, &[]);
        let mut signal = AnswerSignal { unretrieved: true, style: None, ..today };
        let said = Said { sentences: &own, previous, restated: restated::for_question(golden, &restated) };
        implied::judge(corpus, policy, golden, said, &mut signal)?;
        if signal.alone.is_some() {
            impact.golden.push(golden.clone());
            signals.answers.push(signal);
        }
    }
    add_sources(corpus, policy, &mut signals.answers).map(|()| impact)
}

/// Records which source gave each earlier answer, because an owner may change only the answers of pages that it owns.
pub(crate) fn add_sources(corpus: &Corpus<'_>, policy: &Policy, signals: &mut [AnswerSignal]) -> Result<()> {
    for signal in signals.iter_mut().filter(|_| !policy.owners.is_empty()) {
        let quoted = signal.before.iter().filter_map(|before| Some(before.quote.as_ref()?.exact.version_id.clone()));
        let version = corpus.ledger.versions_by_id(&corpus.tenant, &quoted.collect::<Vec<_>>())?.pop();
        signal.before_source = version.map(|version| version.origin.source);
    }
    Ok(())
}

/// Builds the signal for a question's answers before and after, with the comparisons still empty.
pub(crate) fn signal(
    golden: &Golden,
    before: Option<Answer>,
    after: Option<Answer>,
    alone: Option<Answer>,
    hits: &[Hit],
) -> AnswerSignal {
    // A drafted question or a pinned statement repeats a document, so it is erased and withheld with that document.
    let is_pinned = Pinned::of(&golden.question).is_some();
    let stated_in = golden.baseline.as_ref().filter(|_| is_pinned).map(|baseline| &baseline.text.version_id);
    let pinned = golden.source().or(stated_in).map(|source| Excerpt::new(source, &golden.question));
    let expects_a_quote = golden.approved.is_some() || pinned.is_some() && !is_pinned;
    AnswerSignal {
        question_id: golden.id.clone(),
        question: if pinned.is_some() { String::new() } else { golden.question.clone() },
        pinned,
        // An approved or drafted answer is a document's text, and `expected` cannot be erased, so it is left out here.
        expected: if expects_a_quote { Vec::new() } else { golden.answers.clone() },
        before_wrong: before.as_ref().is_some_and(|before| !is_right(golden, before)),
        style: before.as_ref().zip(after.as_ref()).map(|(before, after)| style(before.text.text(), after.text.text())),
        before,
        before_source: None,
        after,
        after_compared: None,
        alone,
        alone_compared: None,
        unretrieved: false,
        passages: hits.iter().map(Hit::quote).collect(),
        blame: None,
    }
}

fn weigh(corpus: &Corpus<'_>, candidate: &VersionId, measured: &mut [(&Golden, &[Hit], AnswerSignal)]) -> Result<()> {
    let changed = |signal: &AnswerSignal| signal.after != signal.before;
    let asked = measured.iter().flat_map(|(golden, hits, signal)| {
        let new = signal.after.iter().filter(|_| changed(signal)).chain(&signal.alone);
        new.map(|new| (*golden, *hits, new, signal.before.as_ref()))
    });
    let mut compared = compare_answers(corpus, &asked.collect::<Vec<_>>())?.into_iter();
    for (golden, _, signal) in measured {
        signal.after_compared = signal.after.as_ref().filter(|_| changed(signal)).and_then(|_| compared.next());
        signal.alone_compared = signal.alone.as_ref().and_then(|_| compared.next());
        // The candidate is not to blame for an answer from another document that an analyst has accepted.
        if signal.after.as_ref().is_some_and(|after| {
            after.text.version_id != *candidate && golden.accepted.contains(&after.text.version_id)
        }) {
            signal.after_compared = None;
        }
    }
    Ok(())
}
