//! Natural-language inference: does the premise entail or contradict the hypothesis?

use std::sync::Arc;

use factwarden_core::Result;

use crate::{
    Nli, NliScores,
    encoder::softmax,
    runner::{ResultCache, Runner},
};

pub struct Classifier {
    runner: Arc<Runner>,
    cache: ResultCache<NliScores>,
}

impl Classifier {
    pub fn new(runner: Arc<Runner>) -> Self {
        Self { cache: runner.cache(100_000), runner }
    }
}

impl Nli for Classifier {
    fn version(&self) -> &str {
        self.runner.version()
    }

    fn infer(&self, pairs: &[(String, String)]) -> Result<Vec<NliScores>> {
        let inputs = pairs.iter().map(|(premise, hypothesis)| (premise.as_str(), hypothesis.as_str()));
        self.cache.get_or_compute(inputs, |pairs| {
            let model = self.runner.model()?;
            let (entailment, contradiction) = (model.head.label("entailment")?, model.head.label("contradiction")?);
            model.run(pairs.iter().copied(), |_, _, first_token| {
                let mut scores = model.head.logits(&first_token);
                softmax(&mut scores);
                NliScores { entailment: scores[entailment].into(), contradiction: scores[contradiction].into() }
            })
        })
    }
}
