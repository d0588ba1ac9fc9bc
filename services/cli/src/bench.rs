//! `bench`: the models' throughput, the time that each document takes to verify, or what the guard adds to a search.

use std::time::{Duration, Instant};

use factwarden_api::{self as api, Flags, Nothing, Operation, Retrieve, Verify};
use factwarden_context::Engine;
use factwarden_core::{Code, Result, caller::Caller, error::Context, golden::Question};
use factwarden_guard::retrieve::Inquiry;
use factwarden_models::{ModelSettings, Models, NliScores, Precision, dot, instruction_set};
use factwarden_report::count;
use serde::Serialize;

use crate::{
    arguments::{Bench, Model, Paths},
    demo,
    files::{extension, read_up_to},
    inputs::gather,
    settings::Settings,
    target::Target,
    terminal::{Lines, Status, Terminal},
};

const BATCH: usize = 16;
const LEAST_TIME: Duration = Duration::from_secs(3);
const MAX_PAIRS_BYTES: usize = 64 << 20;

type Pair = (String, String);

#[derive(Serialize)]
struct Throughput {
    model: Model,
    version: String,
    instruction_set: &'static str,
    backend: Option<String>,
    sequences_per_second: f64,
    /// Agreement with f32: the lowest cosine similarity for the embedder, or else the share of equal labels or answers.
    against_f32: Option<f64>,
    /// The mean cosine similarity with the f32 embeddings. Only the embedder has one.
    mean_cosine: Option<f64>,
}

#[derive(Serialize)]
pub struct Latency {
    documents: usize,
    median_ms: f64,
    p95_ms: f64,
    total_ms: f64,
}

impl Latency {
    pub fn of(times: impl Iterator<Item = Duration>) -> Self {
        let mut times: Vec<f64> = times.map(|time| time.as_secs_f64() * 1000.0).collect();
        times.sort_by(f64::total_cmp);
        let percentile = |share: usize| {
            times.get((times.len() * share).div_ceil(100).saturating_sub(1)).copied().unwrap_or_default()
        };
        Self { documents: times.len(), median_ms: percentile(50), p95_ms: percentile(95), total_ms: times.iter().sum() }
    }
}

impl std::fmt::Display for Latency {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{}: median {:.0} ms, 95th percentile {:.0} ms",
            count(self.documents, "document"),
            self.median_ms,
            self.p95_ms
        )
    }
}

pub fn run(mut settings: Settings, asked: Bench, terminal: &Terminal) -> Result<Status> {
    settings.model.instruction_set.clone_from(&asked.instruction_set);
    if !asked.paths.is_empty() {
        let latency = latency(&settings, asked, terminal)?;
        return terminal.show_all(&[latency], |it| Lines::default().line(it.to_string()));
    }
    if let Some(file) = &asked.retrieve {
        return terminal.show_all(&[retrieval(settings, file, terminal)?], |it| {
            let line = |name, ms: f64| format!("{ms:>7.2} ms  {name} ({:+.0}%)", 100.0 * (ms / it.bare_ms - 1.0));
            Lines::default().lines([
                format!("{:>7.2} ms  embed and search, the median of {}", it.bare_ms, it.questions),
                line("/v1/search", it.search_ms),
                line("/v1/retrieve", it.retrieve_ms),
            ])
        });
    }
    let pairs = pairs(&asked)?;
    let timed = ModelSettings { uncached: true, single_judge: true, ..settings.model };
    for model in asked.model.map_or(vec![Model::Nli, Model::Embedder, Model::Reader], |only| vec![only]) {
        let models = Models::new(&timed)?;
        let exact = Models::new(&ModelSettings { precision: Precision::F32, ..timed.clone() })?;
        let version = match model {
            Model::Nli => models.nli.version(),
            Model::Embedder => models.embedder.version(),
            Model::Reader => models.reader.version(),
            Model::Ranker => models.ranker.version(),
            Model::Judge => models.judge.version(),
        };
        let sequences_per_second = throughput(&models, model, &pairs)?;
        let agreed = asked.against_f32.then(|| agreement(&models, &exact, model, &pairs)).transpose()?;
        terminal.show(
            &Throughput {
                model,
                version: version.to_owned(),
                instruction_set: instruction_set(&timed)?,
                backend: models.backend(),
                sequences_per_second,
                against_f32: agreed.map(|(against_f32, _)| against_f32),
                mean_cosine: agreed.and_then(|(_, mean_cosine)| mean_cosine),
            },
            |it| {
                let name = it.version.split('@').next().unwrap_or_default();
                let lines = Lines::default().line(format!(
                    "{:>7.1} sequences a second  {name} ({})",
                    it.sequences_per_second,
                    it.backend.as_deref().unwrap_or_default()
                ));
                lines
                    .optional("against f32", it.against_f32.map(|share| format!("{share:.4}")))
                    .optional("mean cosine", it.mean_cosine.map(|mean| format!("{mean:.4}")))
            },
        )?;
    }
    Ok(Status::Done)
}

fn pairs(asked: &Bench) -> Result<Vec<Pair>> {
    let Some(path) = &asked.pairs else {
        let parsed_documents =
            demo::documents(demo::CORPUS)?.iter().map(factwarden_formats::read).collect::<Result<Vec<_>>>()?;
        let texts: Vec<&String> =
            parsed_documents.iter().flat_map(|parsed| &parsed.passages).map(|passage| &passage.text).collect();
        return Ok(texts.windows(3).map(|three| (three[0].clone(), format!("{} {}", three[1], three[2]))).collect());
    };
    let bytes = read_up_to(path, MAX_PAIRS_BYTES)?;
    let pairs = serde_json::Deserializer::from_slice(&bytes)
        .into_iter()
        .collect::<serde_json::Result<Vec<Pair>>>()
        .context(Code::InvalidDocument, path.display())?;
    if pairs.is_empty() {
        Err(Code::InvalidDocument.error(format!("{} has no pairs", path.display())))
    } else {
        Ok(pairs)
    }
}

/// The embedder takes the first text of each pair.
fn firsts(pairs: &[Pair]) -> Vec<String> {
    pairs.iter().map(|(first, _)| first.clone()).collect()
}

fn throughput(models: &Models, model: Model, pairs: &[Pair]) -> Result<f64> {
    let run = |batch: &[Pair]| match model {
        Model::Nli => models.nli.infer(batch).map(drop),
        Model::Embedder => models.embedder.embed(&firsts(batch)).map(drop),
        Model::Reader => models.reader.read(batch).map(drop),
        Model::Ranker => models.ranker.rank(batch).map(drop),
        Model::Judge => models.judge.judge(batch).map(drop),
    };
    pairs.chunks(BATCH).take(2).try_for_each(run)?;
    let (start, mut done) = (Instant::now(), 0);
    while start.elapsed() < LEAST_TIME {
        pairs.chunks(BATCH).try_for_each(run)?;
        done += pairs.len();
    }
    Ok(done as f64 / start.elapsed().as_secs_f64())
}

/// Returns the values of [`Throughput::against_f32`] and [`Throughput::mean_cosine`].
fn agreement(ours: &Models, exact: &Models, model: Model, pairs: &[Pair]) -> Result<(f64, Option<f64>)> {
    let label = |scores: &NliScores| {
        let most = scores.entailment.max(scores.contradiction);
        (most > 1.0 - scores.entailment - scores.contradiction).then_some(scores.entailment == most)
    };
    let same = match model {
        Model::Nli => {
            ours.nli.infer(pairs)?.iter().zip(exact.nli.infer(pairs)?).filter(|(a, b)| label(a) == label(b)).count()
        }
        Model::Judge => {
            let judged = ours.judge.judge(pairs)?.into_iter().zip(exact.judge.judge(pairs)?);
            judged.filter(|(a, b)| label(&a.scores) == label(&b.scores)).count()
        }
        Model::Ranker => {
            let ranked = ours.ranker.rank(pairs)?.into_iter().zip(exact.ranker.rank(pairs)?);
            ranked.filter(|(a, b)| (*a >= 0.5) == (*b >= 0.5)).count()
        }
        Model::Reader => ours
            .reader
            .read(pairs)?
            .iter()
            .zip(exact.reader.read(pairs)?)
            .filter(|(a, b)| a.span == b.span || a.margin.max(b.margin) < 0.0)
            .count(),
        Model::Embedder => {
            let vectors = ours.embedder.embed(&firsts(pairs))?.into_iter().zip(exact.embedder.embed(&firsts(pairs))?);
            let cosines: Vec<f64> = vectors.map(|(a, b)| f64::from(dot(&a, &b))).collect();
            let mean = cosines.iter().sum::<f64>() / cosines.len() as f64;
            return Ok((cosines.into_iter().fold(1.0, f64::min), Some(mean)));
        }
    };
    Ok((same as f64 / pairs.len() as f64, None))
}

/// Times the verification of each document, after loading the models and the index. Caches start empty and are not
/// cleared between documents.
fn latency(settings: &Settings, asked: Bench, terminal: &Terminal) -> Result<Latency> {
    let (target, paths) =
        (Target::open(None, settings, terminal)?, Paths { paths: asked.paths, root: ".".into(), ..Paths::default() });
    target.require_models()?;
    target.call::<api::Find>(api::SearchQuery { question: "warm".to_owned(), limit: None }, Nothing {})?;
    let mut times = Vec::new();
    let (inputs, _) = gather(&paths, terminal)?;
    for input in inputs {
        let (flags, start) = (Flags { dry_run: true, golden: asked.golden, ..Flags::default() }, Instant::now());
        input
            .document
            .and_then(|document| target.call::<Verify>(flags, document))
            .map_err(|error| error.at(&input.place))?;
        times.push(start.elapsed());
    }
    Ok(Latency::of(times.into_iter()))
}

#[derive(Serialize)]
struct Retrieval {
    questions: usize,
    bare_ms: f64,
    search_ms: f64,
    retrieve_ms: f64,
}

/// Times each question as a bare search, a ledger-checked search and a guarded retrieval, with model caches off. The
/// retrievals store real receipts.
fn retrieval(mut settings: Settings, file: &std::path::Path, terminal: &Terminal) -> Result<Retrieval> {
    let questions = factwarden_formats::golden::read(&extension(file), &read_up_to(file, MAX_PAIRS_BYTES)?)?.questions;
    settings.model.uncached = true;
    let engine = Engine::open(settings.engine(), terminal.progress())?;
    let context = engine.context(Caller::admin("bench", settings.tenant));
    let mut times: [Vec<Duration>; 3] = Default::default();
    // Warm up first, because a running server would already have these documents parsed and cached.
    questions.iter().try_for_each(|it| context.corpus.search(&it.question, None, 5).map(drop))?;
    for (at, Question { question, .. }) in questions.iter().enumerate() {
        for way in (0..3).map(|way| (way + at) % 3) {
            let start = Instant::now();
            match way {
                0 => context.corpus.bare_search(question, 5).map(drop),
                1 => context.corpus.search(question, None, 5).map(drop),
                _ => Retrieve::call(&context, Nothing {}, Inquiry { question: question.clone(), ..Inquiry::default() })
                    .map(drop),
            }?;
            times[way].push(start.elapsed());
        }
    }
    let [bare_ms, search_ms, retrieve_ms] = times.map(|times| Latency::of(times.into_iter()).median_ms);
    Ok(Retrieval { questions: questions.len(), bare_ms, search_ms, retrieve_ms })
}
