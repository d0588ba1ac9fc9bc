//! Sentence embeddings: the mean of the tokens' states, scaled to length 1.

use std::sync::Arc;

use factwarden_core::Result;

use crate::{
    Embedder, dot,
    runner::{ResultCache, Runner},
};

pub struct MeanPooled {
    runner: Arc<Runner>,
    cache: ResultCache<Arc<[f32]>>,
}

impl MeanPooled {
    pub fn new(runner: Arc<Runner>) -> Self {
        Self { cache: runner.cache(30_000), runner }
    }
}

impl Embedder for MeanPooled {
    fn version(&self) -> &str {
        self.runner.version()
    }

    fn embed(&self, texts: &[String]) -> Result<Vec<Arc<[f32]>>> {
        self.cache.get_or_compute(texts.iter().map(|text| (text.as_str(), "")), |texts| {
            let model = self.runner.model()?;
            model.run(texts.iter().map(|(text, _)| *text), |_, _, states| {
                let mut sum = vec![0.0; model.width];
                for token in states.chunks_exact(model.width) {
                    sum.iter_mut().zip(token).for_each(|(sum, value)| *sum += value);
                }
                let length = dot(&sum, &sum).sqrt().max(f32::MIN_POSITIVE);
                sum.iter().map(|value| value / length).collect()
            })
        })
    }
}
