//! Runs the recorded models again on the recorded texts, to show that the signals were what the models gave.

use factwarden_core::{
    Code, Result,
    decision::{Answer, AnswerSignal, Excerpt, Record},
};
use factwarden_models::{Models, NliScores, dot};
use factwarden_retrieval::is_polar;
use serde::{Deserialize, Serialize};

/// Scores may differ by this much, because processors round differently and one without int8 instructions uses f32.
const TOLERANCE: f64 = 0.1;

#[derive(Debug, Clone, Default, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Rescored {
    /// Inferences, answers and distances that were computed again.
    pub computed: usize,
    /// Those that could not be: the text is erased, another server answered, or the judge gave a yes or no.
    pub skipped: usize,
    pub differences: Vec<String>,
}

pub fn rescore(models: &Models, record: &Record) -> Result<Rescored> {
    let recorded = &record.models;
    let versions = [
        ("embedder", &recorded.embedder, models.embedder.version()),
        ("nli", &recorded.nli, models.nli.version()),
        ("reader", &recorded.reader, models.reader.version()),
    ];
    if let Some((setting, then, now)) = versions.iter().find(|(_, then, now)| then != now) {
        let also =
            if *setting == "embedder" { ", with its model.embedder_pooling and model.embedder_prefix" } else { "" };
        return Err(Code::Conflict.error(format!(
            "the decision was made with {then}, and {now} is in use; set model.{setting} to the recorded one{also}"
        )));
    }
    if let Some(then) = recorded.judge.as_ref().filter(|then| *then != models.judge.version()) {
        return Err(Code::Conflict.error(format!(
            "the decision was made with the judge {then}, and {} is in use; rescore it with the release and the model settings that made it",
            models.judge.version()
        )));
    }
    let mut rescored = Rescored::default();
    let signals = &record.case.signals;
    let of_claims = signals.claims.iter().flat_map(|claim| &claim.evidence).flat_map(|piece| &piece.inference);
    let of_answers = signals.answers.iter().flat_map(|signal| &signal.alone_compared).flat_map(|it| &it.inference);
    for inference in of_claims.chain(of_answers) {
        let Some((premise, hypothesis)) = inference.premise.readable().zip(inference.hypothesis.readable()) else {
            rescored.skipped += 1;
            continue;
        };
        let pair = (premise.to_owned(), hypothesis.to_owned());
        let gap_to = |scores: NliScores| {
            (scores.contradiction - inference.contradiction).abs().max((scores.entailment - inference.entailment).abs())
        };
        let pairs = std::slice::from_ref(&pair);
        let mut gap = gap_to(match recorded.judge {
            Some(_) => models.judge.judge(pairs)?[0].scores,
            None => models.nli.infer(pairs)?[0],
        });
        // Support for a disputed claim was scored with `judge_closely`, so the recorded scores may come from that.
        if gap > TOLERANCE && recorded.judge.is_some() {
            gap = gap.min(gap_to(models.judge.judge_closely(pairs)?[0].scores));
        }
        rescored.note(gap <= TOLERANCE, || format!("the inference on {hypothesis:?} differs by {gap:.2}"));
    }
    signals.answers.iter().try_for_each(|signal| rescored.question(models, signal))?;
    Ok(rescored)
}

impl Rescored {
    fn note(&mut self, same: bool, difference: impl FnOnce() -> String) {
        self.computed += 1;
        self.differences.extend((!same).then(difference));
    }

    fn question(&mut self, models: &Models, signal: &AnswerSignal) -> Result<()> {
        let question = signal.question();
        for answer in [&signal.before, &signal.after, &signal.alone].into_iter().flatten() {
            match answer.window.as_ref().and_then(Excerpt::readable) {
                Some(window) => {
                    let now = read(models, question, window, answer.text.text())?;
                    self.note(now == answer.text.text(), || {
                        format!("{question:?} is now answered {now:?}, not {:?}", answer.text.text())
                    });
                }
                None => self.skipped += 1,
            }
        }
        let words = |answer: &Option<Answer>| answer.as_ref()?.text.readable().map(str::to_owned);
        for (new, compared) in [(&signal.after, &signal.after_compared), (&signal.alone, &signal.alone_compared)] {
            let Some(then) = compared.as_ref().and_then(|compared| compared.distance) else { continue };
            let Some(texts) = words(new).zip(words(&signal.before)) else {
                self.skipped += 1;
                continue;
            };
            let vectors = models.embedder.embed(&<[String; 2]>::from(texts))?;
            let now = f64::from(1.0 - dot(&vectors[0], &vectors[1]));
            self.note((now - then).abs() <= TOLERANCE, || {
                format!("the distance for {question:?} is now {now:.2}, not {then:.2}")
            });
        }
        Ok(())
    }
}

/// Asks the model that gave the `recorded` answer. Which questions count as asking for a yes or no depends on the release.
fn read(models: &Models, question: &str, window: &str, recorded: &str) -> Result<String> {
    if is_polar(question) && matches!(recorded, "yes" | "no") {
        let scores = models.nli.infer(&[(window.to_owned(), factwarden_retrieval::statement(question, "yes"))])?[0];
        return Ok(if scores.entailment > scores.contradiction { "yes" } else { "no" }.to_owned());
    }
    Ok(models.reader.read(&[(question.to_owned(), window.to_owned())])?[0].span.of(window).to_owned())
}
