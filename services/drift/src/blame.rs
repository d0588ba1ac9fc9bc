//! Finds the documents behind one question's drift, by asking it again with the suspects left out.

use std::collections::BTreeMap;

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{Answer, AnswerSignal, Blame, ClaimSignal, Comparison, Sameness, Trial},
    document::Version,
    golden::Golden,
    ids::VersionId,
    pinned::Pinned,
};
use factwarden_retrieval::{Corpus, Hit, Overlay, QuestionWithHits, best, is_polar, read_each};

use crate::{
    anchors,
    comparing::compare_answers,
    expected::{has_right_baseline, is_equal, is_right},
    impact::signal,
    support,
    suspects::{Examiner, Suspect},
};

/// Limits the search. Each round can uncover up to top-k more documents that carry the same lie.
const MAX_ROUNDS: usize = 20;

pub struct Culprit {
    pub version: Version,
    pub signal: AnswerSignal,
    /// What verify finds about the sentence that gave the answer.
    pub claims: Vec<ClaimSignal>,
}

/// A question's answers with some documents left out.
struct Round {
    hits: Vec<Hit>,
    answer: Option<Answer>,
    known: Option<Answer>,
    /// The comparison of the final answer with the known one, if it is a change that no analyst has accepted.
    changed: Option<Comparison>,
    lost: bool,
    suspects: Vec<Suspect>,
}

impl Round {
    fn is_restored(&self) -> bool {
        self.suspects.is_empty() && self.changed.is_none() && !self.lost
    }
}

struct BlameSearch<'a> {
    context: &'a RequestContext<'a>,
    golden: &'a Golden,
}

/// Returns the documents to blame, or `None` if the question has not drifted.
/// An empty list means that it has drifted, but no live document is to blame.
pub fn blame(context: &RequestContext<'_>, golden: &Golden) -> Result<Option<Vec<Culprit>>> {
    let search = BlameSearch { context, golden };
    let mut round = search.round(&[])?;
    if round.is_restored() {
        return support::is_lost(&context.corpus, golden)?.then(|| search.dropped_support()).transpose();
    }
    let mut template = signal(golden, round.known.clone(), round.answer.clone(), None, &round.hits);
    template.after_compared = round.changed.clone();
    let (mut left_out, mut found, mut trials) = (Vec::<Version>::new(), Vec::new(), vec![trial(&[], &round)]);
    while !round.suspects.is_empty() && trials.len() <= MAX_ROUNDS {
        left_out.extend(round.suspects.iter().map(|suspect| suspect.document.version.clone()));
        found.append(&mut round.suspects);
        round = search.round(&left_out)?;
        trials.push(trial(&left_out, &round));
    }
    let bystanders =
        if round.is_restored() { Vec::new() } else { search.crowding_out(&left_out, &round, &mut trials)? };
    let culprits = found.into_iter().map(|suspect| {
        // Verify asks the same judge, so it cannot confirm a conflict that only the judge found.
        let by_reader = suspect.own.margin.is_some();
        // A yes from the judge always differs outright from a no, however unsure the judge was.
        let is_inferred = suspect.own.is_by_judge() && Pinned::of(&golden.question).is_none();
        let differs = suspect.compared.values == Sameness::Different && template.before.is_some();
        let outright = differs && !is_inferred && !suspect.is_repeated;
        let before_edit = suspect.document.version.published <= Some(golden.edited_revision);
        let blame = Blame {
            trials: trials.clone(),
            after_baseline: suspect.after_baseline,
            confirmed: by_reader && (suspect.contradicted || outright) && !before_edit,
        };
        let gives_it =
            template.after.as_ref().is_some_and(|after| after.text.version_id == suspect.document.version.id);
        let signal = AnswerSignal {
            after_compared: template.after_compared.clone().filter(|_| gives_it),
            alone: Some(suspect.own),
            alone_compared: Some(suspect.compared),
            blame: Some(blame),
            ..template.clone()
        };
        Culprit { version: suspect.document.version.clone(), signal, claims: suspect.claims }
    });
    let bystanders = bystanders.into_iter().map(|version| {
        let blame = Some(Blame { trials: trials.clone(), after_baseline: true, confirmed: false });
        Culprit { version, signal: AnswerSignal { blame, ..template.clone() }, claims: Vec::new() }
    });
    Ok(Some(culprits.chain(bystanders).collect()))
}

/// Groups the hits by version, leaving out the versions that are suspects already.
fn hits_by_version(hits: &[Hit], suspects: &[Suspect]) -> Vec<Vec<Hit>> {
    let mut groups: BTreeMap<&VersionId, Vec<Hit>> = BTreeMap::new();
    for hit in hits.iter().filter(|hit| suspects.iter().all(|it| it.document.version.id != hit.version().id)) {
        groups.entry(&hit.version().id).or_default().push(hit.clone());
    }
    groups.into_values().collect()
}

/// Whether the judge answers the question, while another model gave its baseline, as earlier releases did.
pub fn is_read_the_old_way(corpus: &Corpus<'_>, golden: &Golden) -> bool {
    let is_for_judge =
        corpus.answerer.is_reader() && corpus.models.judge.has_second_opinion() && is_polar(&golden.question);
    is_for_judge && has_right_baseline(golden) && golden.baseline.as_ref().is_some_and(|it| it.window.is_some())
}

fn trial(left_out: &[Version], round: &Round) -> Trial {
    let left_out = left_out.iter().map(|version| version.document_id.clone()).collect();
    Trial { left_out, answer: round.answer.as_ref().map(|answer| answer.text.clone()), restored: round.is_restored() }
}

impl BlameSearch<'_> {
    fn examiner(&self) -> Examiner<'_> {
        Examiner { context: self.context, golden: self.golden }
    }

    /// Leaving a version out puts back the one before it, as a rollback would.
    fn overlay(&self, left_out: &[Version]) -> Result<Overlay> {
        let mut overlay =
            Overlay { masked: left_out.iter().map(|version| version.id.clone()).collect(), added: Vec::new() };
        let leaving = overlay.masked.iter().cloned().collect();
        for version in left_out {
            let earlier = self
                .context
                .corpus
                .predecessor(version, &leaving)?
                .filter(|earlier| !overlay.added.iter().any(|added| added.version.id == earlier.id));
            overlay.added.extend(earlier.map(|earlier| self.context.corpus.document(earlier)).transpose()?);
        }
        Ok(overlay)
    }

    fn round(&self, left_out: &[Version]) -> Result<Round> {
        let (context, golden) = (self.context, self.golden);
        let answerer = context.corpus.answerer;
        let hits = if left_out.is_empty() {
            context.corpus.load_hits(&golden.hits)?
        } else {
            anchors::retrieve(&context.corpus, golden, &self.overlay(left_out)?)?.hits
        };
        let asked = [QuestionWithHits { question: &golden.question, hits: &hits }];
        let each = read_each(context.corpus.models, &asked)?.concat();
        let answer = match left_out {
            [] => golden.answer.clone(),
            // The user's own RAG cannot be asked with a document left out, so the reader stands in for it.
            _ if answerer.retrieves_for_itself() => best(each.clone()),
            _ => answerer.answer(context.corpus.models, &asked)?.pop().transpose()?.flatten(),
        };
        let mut baseline = golden.baseline.clone().filter(|baseline| is_right(golden, baseline));
        let mut lost = baseline.is_some() && answer.is_none();
        if let Some(old) = baseline.as_ref().filter(|_| is_read_the_old_way(&context.corpus, golden)) {
            // The judge may not find that answer although its page stands, and cannot be compared with a span.
            lost &= context.corpus.live_documents([old.text.version_id.clone()])?.is_empty();
            baseline.take_if(|old| !matches!(old.text.text(), "yes" | "no"));
        }
        let known = baseline.or_else(|| {
            best(each.iter().filter(|own| !golden.expected().is_empty() && is_right(golden, own)).cloned())
        });
        let mut voices: Vec<Answer> = Vec::new();
        for hit in &hits {
            let own = best(each.iter().filter(|own| own.text.version_id == hit.version().id).cloned());
            voices.extend(own.filter(|own| !voices.iter().any(|voice| voice.text.version_id == own.text.version_id)));
        }
        let answer_pairs: Vec<_> =
            voices.iter().chain(&answer).map(|new| (golden, &hits[..], new, known.as_ref())).collect();
        let mut compared = compare_answers(&context.corpus, &answer_pairs)?;
        // An answer is held to the threshold of the source that gave it.
        let departs = |answer: &Answer, compared: &Comparison| {
            let version = hits.iter().map(|hit| hit.version()).find(|version| version.id == answer.text.version_id);
            let own = version.map(|version| context.policy.for_source(&version.origin.source));
            compared.departure(own.as_ref().unwrap_or(context.policy)).is_some()
        };
        let as_before = |answer: &Answer| {
            golden.baseline.as_ref().is_some_and(|baseline| is_equal(golden, answer.text.text(), baseline.text.text()))
        };
        let mut changed = answer
            .as_ref()
            .and_then(|answer| compared.pop().filter(|compared| departs(answer, compared) && !as_before(answer)));
        let mut suspects = Vec::new();
        for (own, compared) in voices.into_iter().zip(compared).filter(|(own, compared)| departs(own, compared)) {
            let Some(document) =
                hits.iter().find(|hit| hit.version().id == own.text.version_id).map(|hit| hit.document.clone())
            else {
                continue;
            };
            let (after_baseline, accepted) = self.examiner().history(&document.version, &own)?;
            if accepted {
                changed.take_if(|_| {
                    answer.as_ref().is_some_and(|answer| is_equal(golden, answer.text.text(), own.text.text()))
                });
                continue;
            }
            let (claims, contradicted) = self.examiner().verify(&document, &own)?;
            // The reader makes mistakes, so a document that predates the baseline is blamed only if verify agrees.
            if after_baseline || contradicted {
                suspects.push(Suspect {
                    document,
                    own,
                    compared,
                    after_baseline,
                    contradicted,
                    is_repeated: false,
                    claims,
                });
            }
        }
        // As at ingest, restating a vetted page excuses a document only while the final answer is not its own.
        let has_changed_it = |suspect: &Suspect| {
            changed.is_some() && answer.as_ref().is_some_and(|it| it.text.version_id == suspect.document.version.id)
        };
        let weighed = |it: Suspect| if has_changed_it(&it) { Ok(Some(it)) } else { self.examiner().weighed(it) };
        let mut suspects: Vec<_> =
            suspects.into_iter().map(weighed).filter_map(Result::transpose).collect::<Result<_>>()?;
        if support::as_baseline(golden).is_some() {
            for own in hits_by_version(&hits, &suspects) {
                suspects.extend(self.examiner().judged_suspect(&own)?);
            }
        }
        Ok(Round { hits, answer, known, changed, lost, suspects })
    }

    /// Blames the edit that took the supporting sentence out of its document, if there was one.
    fn dropped_support(&self) -> Result<Vec<Culprit>> {
        let golden = self.golden;
        let successor = support::successor(&self.context.corpus, golden.support.as_ref())?;
        let culprit = |version: Version| {
            let blame = Some(Blame { trials: Vec::new(), after_baseline: true, confirmed: false });
            let lost = signal(golden, golden.support.clone(), None, None, &[]);
            Culprit { version, signal: AnswerSignal { before_wrong: false, blame, ..lost }, claims: Vec::new() }
        };
        Ok(successor.map(culprit).into_iter().collect())
    }

    /// An answer can also drift because a newer document dropped it, or pushed it out of the top-k.
    /// Returns a minimal set of newer documents whose removal brings the answer back.
    fn crowding_out(&self, already: &[Version], round: &Round, trials: &mut Vec<Trial>) -> Result<Vec<Version>> {
        let successor = support::successor(&self.context.corpus, self.golden.baseline.as_ref())?;
        let mut newer: Vec<Version> = Vec::new();
        for version in successor.iter().chain(round.hits.iter().map(Hit::version)) {
            let listed = already.iter().chain(&newer).any(|other| other.document_id == version.document_id);
            if self.examiner().is_new(version) && !listed {
                newer.push(version.clone());
            }
        }
        let mut restores = |newer: &[Version]| -> Result<bool> {
            let left_out = [already, newer].concat();
            let round = self.round(&left_out)?;
            trials.push(trial(&left_out, &round));
            Ok(round.is_restored())
        };
        if newer.is_empty() || !restores(&newer)? {
            return Ok(Vec::new());
        }
        for at in (0..newer.len()).rev() {
            let fewer = [&newer[..at], &newer[at + 1..]].concat();
            if !fewer.is_empty() && restores(&fewer)? {
                newer = fewer;
            }
        }
        Ok(newer)
    }
}
