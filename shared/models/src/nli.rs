//! Natural-language inference: does the premise entail or contradict the hypothesis?

use std::sync::Arc;

use factwarden_core::Result;

use crate::{
    Nli, Odds,
    encoder::softmax,
    runner::{Memory, Runner},
};

pub struct Classifier {
    runner: Arc<Runner>,
    memory: Memory<Odds>,
}

impl Classifier {
    pub fn new(runner: Arc<Runner>) -> Self {
        Self { memory: runner.memory(100_000), runner }
    }
}

impl Nli for Classifier {
    fn version(&self) -> &str {
        self.runner.version()
    }

    fn infer(&self, pairs: &[(String, String)]) -> Result<Vec<Odds>> {
        self.memory.recall(pairs.iter().map(|pair| (pair.0.as_str(), pair.1.as_str())), |pairs| {
            let model = self.runner.model()?;
            let (entailment, contradiction) = (model.head.label("entailment")?, model.head.label("contradiction")?);
            model.run(pairs.iter().copied(), |_, _, first_token| {
                let mut odds = model.head.logits(&first_token);
                softmax(&mut odds);
                Odds { entailment: odds[entailment].into(), contradiction: odds[contradiction].into() }
            })
        })
    }
}
