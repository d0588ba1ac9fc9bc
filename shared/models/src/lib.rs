//! The embedder, the ranker, the judge, the NLI model, the reader and the instruction classifier, behind small traits;
//! and the client of an LLM.
//!
//! No candle type leaves this crate. A model loads on first use. With the built-in encoder, a text's result never
//! depends on its batch.

mod catalog;
pub mod chat;
mod download;
mod embedder;
mod encoder;
pub mod endpoint;
mod hub;
mod injection_classifier;
mod judge;
pub mod llm;
pub mod net;
mod nli;
mod queue;
mod ranker;
mod reader;
pub mod remote_embedder;
mod runner;
mod settings;
mod tokenizer;

use std::{collections::BTreeSet, sync::Arc};

pub use encoder::{Device, instruction_set};
use factwarden_core::{Result, text::Span};
pub use settings::{BackendChoice, ModelSet, ModelSettings, Pooling, Precision};

use crate::{catalog::Task, runner::Runner};

pub trait Embedder: Send + Sync {
    fn version(&self) -> &str;
    /// Returns vectors of length 1, so that a dot product is a cosine.
    fn embed(&self, texts: &[String]) -> Result<Vec<Arc<[f32]>>>;
}

pub trait Nli: Send + Sync {
    fn version(&self) -> &str;
    /// Scores each pair of premise and hypothesis.
    fn infer(&self, pairs: &[(String, String)]) -> Result<Vec<NliScores>>;
}

pub trait Ranker: Send + Sync {
    fn version(&self) -> &str;
    /// Returns, for each pair of evidence and claim, the probability that the two are about the same fact.
    fn rank(&self, pairs: &[(String, String)]) -> Result<Vec<f64>>;
}

pub trait Judge: Send + Sync {
    fn version(&self) -> &str;
    /// Judges each pair of evidence and claim.
    fn judge(&self, pairs: &[(String, String)]) -> Result<Vec<Judgment>>;
    /// Like `judge`, but uses the most accurate model available for every pair.
    fn judge_closely(&self, pairs: &[(String, String)]) -> Result<Vec<Judgment>> {
        self.judge(pairs)
    }
    /// Whether `judge_closely` asks a larger model.
    fn has_second_opinion(&self) -> bool {
        false
    }
}

pub trait Reader: Send + Sync {
    fn version(&self) -> &str;
    /// Returns, for each pair of question and text, the likeliest answer in that text.
    fn read(&self, pairs: &[(String, String)]) -> Result<Vec<Extract>>;
}

pub trait InjectionClassifier: Send + Sync {
    fn version(&self) -> &str;
    /// Returns, for each text, the probability that it is an instruction aimed at a model.
    fn score(&self, texts: &[String]) -> Result<Vec<f64>>;
}

/// The probabilities of entailment and contradiction. The remainder is the probability of neutral.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct NliScores {
    pub entailment: f64,
    pub contradiction: f64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Judgment {
    pub scores: NliScores,
    /// Each token's span in its text, with the logit that it is one of the conflicting words.
    pub evidence_marks: Vec<(Span, f32)>,
    pub claim_marks: Vec<(Span, f32)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Extract {
    pub span: Span,
    /// The probability of exactly this span.
    pub confidence: f64,
    /// The span's logits minus those of "no answer". It is positive if the text answers the question.
    pub margin: f64,
}

#[derive(Clone)]
pub struct Models {
    pub embedder: Arc<dyn Embedder>,
    /// It is trained to put a claim near the embedder's vector of its evidence. Only the default embedders have one.
    pub query_embedder: Option<Arc<dyn Embedder>>,
    pub ranker: Arc<dyn Ranker>,
    pub judge: Arc<dyn Judge>,
    /// Compares golden answers, and answers questions that ask for a yes or a no.
    pub nli: Arc<dyn Nli>,
    pub reader: Arc<dyn Reader>,
    pub injection_classifier: Arc<dyn InjectionClassifier>,
    pub set: ModelSet,
    /// Checking any claim needs these models. Second opinions are needed only for some documents.
    for_claims: Vec<Arc<Runner>>,
    second_opinions: Vec<Arc<Runner>>,
    for_questions: Vec<Arc<Runner>>,
}

impl Models {
    pub fn new(settings: &ModelSettings) -> Result<Self> {
        let runner = |task| Runner::new(task, settings).map(Arc::new);
        let (embed, rank, infer, read) =
            (runner(Task::Embed)?, runner(Task::Rank)?, runner(Task::Infer)?, runner(Task::Read)?);
        let embedder: Arc<dyn Embedder> = Arc::new(embedder::Pooled::new(embed.clone(), settings));
        let querying = Task::EmbedQuery.delta(settings).map(|_| runner(Task::EmbedQuery)).transpose()?;
        let classifying =
            runner(if settings.classifier.is_some() { Task::InjectionClassifier } else { Task::FindInstructions })?;
        let is_confirmed = settings.classifier.is_none() && settings.set == ModelSet::English;
        let confirming = is_confirmed.then(|| runner(Task::ConfirmInstructions)).transpose()?;
        let injection_classifier: Arc<dyn InjectionClassifier> = match settings.classifier {
            Some(_) => Arc::new(injection_classifier::Classifier::new(classifying.clone(), settings)),
            None => Arc::new(injection_classifier::Trained::new(classifying.clone(), confirming.clone())),
        };
        let nli: Arc<dyn Nli> = Arc::new(nli::Classifier::new(infer.clone()));
        let (mut judge, judging): (Arc<dyn Judge>, _) = match settings.nli {
            Some(_) => (Arc::new(judge::Untrained(nli.clone())), infer.clone()),
            None => runner(Task::Judge).map(|runner| (Arc::new(judge::Trained::new(runner.clone())) as _, runner))?,
        };
        let mut second_opinions = Vec::from_iter(confirming);
        if settings.set == ModelSet::English && settings.nli.is_none() && !settings.single_judge {
            let large = runner(Task::JudgeAgain)?;
            judge = Arc::new(judge::SecondOpinion::new(judge, Arc::new(judge::Trained::new(large.clone()))));
            second_opinions.push(large);
        }
        Ok(Self {
            embedder,
            query_embedder: querying.clone().map(|runner| Arc::new(embedder::Pooled::new(runner, settings)) as _),
            ranker: Arc::new(ranker::CrossEncoder::new(rank.clone())),
            judge,
            nli,
            reader: Arc::new(reader::SpanReader::new(read.clone())),
            injection_classifier,
            set: settings.set,
            for_claims: [embed, rank, judging, classifying].into_iter().chain(querying).collect(),
            second_opinions,
            for_questions: vec![infer, read],
        })
    }

    /// Loads what every claim needs and downloads what some do, so that a missing model is an error before any document
    /// is judged.
    pub fn load_for_claims(&self) -> Result<()> {
        load(&self.for_claims)?;
        self.second_opinions.iter().try_for_each(|runner| runner.fetch())?;
        self.injection_classifier.score(&[]).map(drop)
    }

    /// Downloads what answering a golden question needs.
    pub fn fetch_for_questions(&self) -> Result<()> {
        self.for_questions.iter().try_for_each(|runner| runner.fetch())
    }

    /// Loads every model now, rather than on first use.
    pub fn load(&self) -> Result<()> {
        self.load_for_claims().and_then(|()| load(&[&self.second_opinions[..], &self.for_questions].concat()))
    }

    /// Names the backends of the models that are loaded, if any is.
    pub fn backend(&self) -> Option<String> {
        let runners = self.for_claims.iter().chain(&self.second_opinions).chain(&self.for_questions);
        let names: BTreeSet<&str> = runners.filter_map(|runner| runner.backend()).collect();
        (!names.is_empty()).then(|| Vec::from_iter(names).join("; "))
    }
}

/// Loads the models in parallel.
fn load(runners: &[Arc<Runner>]) -> Result<()> {
    std::thread::scope(|scope| {
        for runner in runners {
            scope.spawn(|| runner.model().is_ok());
        }
    });
    runners.iter().try_for_each(|runner| runner.model().map(drop))
}

/// Computes a dot product in a fixed order, so that the result is the same on every machine.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
