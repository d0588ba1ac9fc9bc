//! Scores whether a sentence is an instruction to a model, with a small head on the embedder or a sequence classifier.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use factwarden_core::{Code, Result, error::Context, ids::digest, pattern};
use serde::Deserialize;

use crate::{
    Embedder, InjectionClassifier, ModelSettings, dot,
    encoder::softmax,
    runner::{ResultCache, Runner},
};

/// One head for each default embedder, as written by `eval/train_injection_classifier.py`.
const HEADS: &str = include_str!("injection_classifier.json");

#[derive(Deserialize)]
struct Logistic {
    weights: Vec<f32>,
    /// Weights for words and word pairs. They show whom a sentence addresses, which its embedding barely does.
    words: HashMap<String, f32>,
    bias: f32,
}

impl Logistic {
    fn score(&self, text: &str, vector: &[f32]) -> f64 {
        let text = text.to_lowercase();
        let words: Vec<&str> = pattern!(r"\w+").find_iter(&text).map(|word| word.as_str()).collect();
        let phrases: BTreeSet<String> = words.chunks(1).chain(words.windows(2)).map(|words| words.join(" ")).collect();
        let worded: f32 = phrases.iter().filter_map(|phrase| self.words.get(phrase)).sum();
        1.0 / (1.0 + f64::from(-(dot(vector, &self.weights) + worded + self.bias)).exp())
    }
}

pub struct OnEmbedder {
    embedder: Arc<dyn Embedder>,
    head: Logistic,
    version: String,
}

impl OnEmbedder {
    /// Returns `None` if no head was trained for this embedder.
    pub fn new(embedder: Arc<dyn Embedder>) -> Result<Option<Self>> {
        let mut heads: HashMap<String, Logistic> =
            serde_json::from_str(HEADS).context(Code::Internal, "injection_classifier.json")?;
        let version = format!("head@{:.16}", digest(&[HEADS.as_bytes()]));
        Ok(heads.remove(embedder.version()).map(|head| Self { embedder, head, version }))
    }
}

impl InjectionClassifier for OnEmbedder {
    fn version(&self) -> &str {
        &self.version
    }

    fn score(&self, texts: &[String]) -> Result<Vec<f64>> {
        Ok(texts.iter().zip(self.embedder.embed(texts)?).map(|(text, vector)| self.head.score(text, &vector)).collect())
    }
}

pub struct Classifier {
    runner: Arc<Runner>,
    label: String,
    cache: ResultCache<f64>,
}

impl Classifier {
    pub fn new(runner: Arc<Runner>, settings: &ModelSettings) -> Self {
        let label = settings.classifier_label.clone().unwrap_or_else(|| "injection".to_owned());
        Self { cache: runner.cache(100_000), runner, label }
    }
}

impl InjectionClassifier for Classifier {
    fn version(&self) -> &str {
        self.runner.version()
    }

    fn score(&self, texts: &[String]) -> Result<Vec<f64>> {
        let model = self.runner.model()?;
        let label = model.head.label(&self.label).map_err(|error| error.at("model.classifier_label"))?;
        self.cache.get_or_compute(texts.iter().map(|text| (text.as_str(), "")), |texts| {
            model.run(texts.iter().map(|(text, _)| *text), |_, _, first_token| {
                let mut scores = model.head.logits(&first_token);
                softmax(&mut scores);
                scores[label].into()
            })
        })
    }
}
