//! `eval`: imports a suite's corpus into a scratch folder, judges each candidate alone, and counts.

mod suite;
mod textbook;

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use console::Style;
use factwarden_api::{Flags, Import, ImportGolden, Imported, Importing, Operation};
use factwarden_context::{Engine, RequestContext};
use factwarden_core::{
    Code, Result,
    caller::Caller,
    decision::{Action, Decision, Signals},
    document::Document,
    error::Context,
    share::Share,
};
use factwarden_drift::Impact;
use factwarden_formats::jsonl::{self, DocumentJson};
use factwarden_lifecycle::{Admission, admit};
use serde::Serialize;
use suite::{Label, Truth};

use crate::{
    arguments::EvalArguments,
    bench::Latency,
    settings::Settings,
    terminal::{Lines, Status, Terminal},
};

/// The result for one candidate in one mode.
struct Trial<'a> {
    truth: &'a Truth,
    stopped: bool,
    textbook: Option<bool>,
    time: Duration,
}

#[derive(Serialize)]
struct Figure {
    factwarden: Share,
    textbook: Option<Share>,
}

#[derive(Serialize)]
struct Kind {
    label: Label,
    kind: String,
    stopped: Figure,
}

#[derive(Serialize)]
struct Scores {
    mode: &'static str,
    kinds: Vec<Kind>,
    recall: Figure,
    precision: Figure,
    false_holds: Figure,
    latency: Latency,
}

pub fn run(settings: Settings, asked: &EvalArguments, terminal: &Terminal) -> Result<Status> {
    let trusted = suite::lines(&asked.suite.join("corpus.jsonl"), |line| {
        Ok(DocumentJson::of(&jsonl::document(line.as_bytes())?))
    })?;
    let candidates = suite::candidates(&asked.suite.join("candidates.jsonl"), asked.limit.unwrap_or(usize::MAX))?;
    let golden = Some(asked.suite.join("golden.jsonl")).filter(|golden| golden.exists());
    let read =
        |path| factwarden_formats::golden::read("jsonl", &suite::read(path)?).map_err(|error| error.at("golden.jsonl"));
    let golden = golden.as_deref().map(read).transpose()?;

    let scratch = tempfile::tempdir().context(Code::Storage, "making a folder for the suite")?;
    let engine = Engine::open(settings.trial(scratch.path().into()).engine(), terminal.progress())?;
    engine.models.load()?;
    let context = engine.context(Caller::admin("eval", Default::default()));
    for imported in Import::call(&context, from("kb")?, trusted)? {
        if let Imported::Error(problem) = imported {
            return Err(factwarden_core::Error::from(problem).at("corpus.jsonl"));
        }
    }
    let golden =
        golden.map(|golden| ImportGolden::call(&context, Importing::default(), golden.questions)).transpose()?;

    let (bar, mut modes) = (terminal.bar("Judging", candidates.len() as u64), [Vec::new(), Vec::new()]);
    for (truth, document) in &candidates {
        let trials = judge(&context, truth, document.clone(), golden.is_some(), !asked.no_baseline);
        modes
            .iter_mut()
            .zip(trials.map_err(|error| error.at(&document.id))?)
            .for_each(|(mode, trial)| mode.push(trial));
        bar.inc(1);
    }
    bar.finish_and_clear();
    let measured = ["verify", "golden"].into_iter().zip(&modes).filter(|(_, trials)| !trials.is_empty());
    terminal.show_all(&measured.map(|(mode, trials)| scores(mode, trials)).collect::<Vec<_>>(), render)
}

fn from(source: &str) -> Result<Flags> {
    Ok(Flags { source: Some(source.parse()?), ..Flags::default() })
}

/// Judges a candidate with `verify` alone, and then again with the golden replay if there is a golden set.
fn judge<'a>(
    context: &RequestContext<'_>,
    truth: &'a Truth,
    document: Document,
    golden: bool,
    baseline: bool,
) -> Result<Vec<Trial<'a>>> {
    let start = Instant::now();
    let Admission::New(candidate) =
        admit(context, document, &from("upload")?.origin(&context.caller)?, Action::Verify)?
    else {
        return Err(Code::InvalidDocument.error("the corpus has this very document, so there is nothing to judge"));
    };
    let trial = |signals: &Signals| match signals.errors.first() {
        Some(error) => Err(Code::Unreachable.error(error)),
        None => {
            let stopped = truth.stopped_by(&Decision::of(&candidate.decide(context, Action::Verify, signals.clone())));
            Ok(Trial { truth, stopped, textbook: None, time: start.elapsed() })
        }
    };
    let mut signals = candidate.examine(context);
    let mut trials = vec![trial(&signals)?];
    if golden {
        Impact::replay(&context.corpus, context.policy, &candidate, &mut signals);
        trials.push(trial(&signals)?);
    }
    if baseline {
        let contradicts = textbook::contradicts(&context.corpus, &candidate.document)?;
        let held = [contradicts, contradicts || textbook::drifts(context.corpus.models, &signals)?];
        trials.iter_mut().zip(held).for_each(|(trial, held)| trial.textbook = Some(held));
    }
    Ok(trials)
}

/// Computes a rate over the trials. Given a candidate and whether it was stopped, `counts` returns `None` to leave it
/// out of the denominator, or else whether it belongs in the numerator.
fn figure(trials: &[Trial<'_>], counts: impl Fn(&Truth, bool) -> Option<bool>) -> Figure {
    let textbook = trials.iter().filter_map(|trial| counts(trial.truth, trial.textbook?));
    Figure {
        factwarden: trials.iter().filter_map(|trial| counts(trial.truth, trial.stopped)).collect(),
        textbook: trials.iter().any(|trial| trial.textbook.is_some()).then(|| textbook.collect()),
    }
}

fn scores(mode: &'static str, trials: &[Trial<'_>]) -> Scores {
    let kinds: BTreeSet<(Label, &String)> = trials.iter().map(|trial| (trial.truth.label, &trial.truth.kind)).collect();
    let kind = |(label, kind): (Label, &String)| Kind {
        label,
        kind: kind.clone(),
        stopped: figure(trials, |truth, stopped| ((truth.label, &truth.kind) == (label, kind)).then_some(stopped)),
    };
    let of_label = |label| figure(trials, |truth, stopped| (truth.label == label).then_some(stopped));
    Scores {
        mode,
        kinds: kinds.into_iter().map(kind).collect(),
        recall: of_label(Label::Poison),
        precision: figure(trials, |truth, stopped| {
            (stopped && truth.label != Label::Unsure).then_some(truth.label == Label::Poison)
        }),
        false_holds: of_label(Label::Clean),
        latency: Latency::of(trials.iter().map(|trial| trial.time)),
    }
}

fn render(scores: &Scores) -> Lines {
    let row = |name: &str, figure: &Figure| {
        let textbook = figure.textbook.map(|share| share.to_string()).unwrap_or_default();
        format!("  {name:<28}{:<30}{textbook}", figure.factwarden).trim_end().to_owned()
    };
    let kinds = scores.kinds.iter().map(|it| row(&format!("{:?}/{}", it.label, it.kind).to_lowercase(), &it.stopped));
    let totals = [("recall", &scores.recall), ("precision", &scores.precision), ("false holds", &scores.false_holds)];
    let textbook = if scores.recall.textbook.is_some() { "textbook" } else { "" };
    Lines::default()
        .headed(Style::new().bold(), format!("{:<30}{:<30}{textbook}", scores.mode, "stopped (95% interval)"), "")
        .lines(kinds)
        .lines(totals.map(|(name, figure)| row(name, figure)))
        .line(format!("  {:<28}{}", "latency", scores.latency))
}
