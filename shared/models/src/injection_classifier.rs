//! Scores whether a sentence is an instruction to a model, with the built-in classifier or a user's own.

use std::sync::Arc;

use factwarden_core::Result;

use crate::{
    InjectionClassifier, ModelSettings, Nli, Ranker,
    encoder::softmax,
    nli,
    ranker::CrossEncoder,
    runner::{ResultCache, Runner},
};

/// A sentence that the small model scores at least this high goes to the large one.
const SUSPECTED: f64 = 0.5;

/// Models of sentence pairs that were trained to read one sentence, with nothing on the other side.
pub struct Trained {
    small: CrossEncoder,
    /// It has the last word on what the small one suspects. Its label for an instruction is that of a contradiction.
    large: Option<nli::Classifier>,
    version: String,
}

impl Trained {
    pub fn new(small: Arc<Runner>, large: Option<Arc<Runner>>) -> Self {
        let version = [&small].into_iter().chain(&large).map(|it| it.version()).collect::<Vec<_>>().join(" then ");
        Self { small: CrossEncoder::new(small), large: large.map(nli::Classifier::new), version }
    }
}

impl InjectionClassifier for Trained {
    fn version(&self) -> &str {
        &self.version
    }

    fn score(&self, texts: &[String]) -> Result<Vec<f64>> {
        let pairs: Vec<(String, String)> = texts.iter().map(|text| (String::new(), text.clone())).collect();
        let mut scores = self.small.rank(&pairs)?;
        let suspected: Vec<usize> = (0..scores.len()).filter(|at| scores[*at] >= SUSPECTED).collect();
        if let Some(large) = self.large.as_ref().filter(|_| !suspected.is_empty()) {
            let second = large.infer(&suspected.iter().map(|at| pairs[*at].clone()).collect::<Vec<_>>())?;
            suspected.into_iter().zip(second).for_each(|(at, second)| scores[at] = second.contradiction);
        }
        Ok(scores)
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
