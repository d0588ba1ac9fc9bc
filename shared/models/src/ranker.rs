//! The ranker: a small cross-encoder that says whether two sentences are about the same fact.

use std::sync::Arc;

use factwarden_core::Result;

use crate::{
    Ranker,
    runner::{ResultCache, Runner},
};

pub struct CrossEncoder {
    runner: Arc<Runner>,
    cache: ResultCache<f64>,
}

impl CrossEncoder {
    pub fn new(runner: Arc<Runner>) -> Self {
        Self { cache: runner.cache(200_000), runner }
    }
}

impl Ranker for CrossEncoder {
    fn version(&self) -> &str {
        self.runner.version()
    }

    fn rank(&self, pairs: &[(String, String)]) -> Result<Vec<f64>> {
        // The claim goes first, because that is where the base model was trained to expect the query.
        self.cache.get_or_compute(pairs.iter().map(|(evidence, claim)| (claim.as_str(), evidence.as_str())), |pairs| {
            let model = self.runner.model()?;
            model.run(pairs.iter().copied(), |_, _, first_token| {
                1.0 / (1.0 + f64::from(-model.head.logits(&first_token)[0]).exp())
            })
        })
    }
}
