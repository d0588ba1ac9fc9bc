//! Sentence embeddings: the mean of the tokens' states, or the first token's, scaled to length 1.

use std::sync::{Arc, OnceLock};

use factwarden_core::{Result, pattern};
use serde_json::Value;

use crate::{
    Embedder, ModelSettings, Pooling, dot,
    hub::{Location, USAGE_FILES},
    runner::{ResultCache, Runner},
};

pub struct Pooled {
    runner: Arc<Runner>,
    settings: ModelSettings,
    usage: OnceLock<Usage>,
    cache: ResultCache<Arc<[f32]>>,
}

/// How the model is meant to be used.
struct Usage {
    pooling: Pooling,
    prefix: String,
    /// The model's version, with the pooling and the prefix if they are not the plain ones: they change its vectors.
    version: String,
}

impl Usage {
    fn of(location: &Location, settings: &ModelSettings) -> Result<Self> {
        let mut version = location.version.clone();
        let Some(name) = &settings.embedder else {
            return Ok(Self { pooling: Pooling::Mean, prefix: String::new(), version });
        };
        let pooling = settings.embedder_pooling.map_or_else(|| stated_pooling(location), Ok)?;
        let prefix = settings.embedder_prefix.clone().map_or_else(|| stated_prefix(location, name), Ok)?;
        if pooling == Pooling::Cls {
            version += ", first token";
        }
        if !prefix.is_empty() {
            version += &format!(", after {prefix:?}");
        }
        Ok(Self { pooling, prefix, version })
    }
}

/// Reads the pooling from the file that sentence-transformers saves, in its older form or its newer one.
fn stated_pooling(location: &Location) -> Result<Pooling> {
    let config = location.usage_file(USAGE_FILES[0])?;
    let fields = config.as_object().into_iter().flatten();
    let modes = fields.filter_map(|(name, value)| match value {
        Value::Bool(true) => name.strip_prefix("pooling_mode_"),
        _ if name == "pooling_mode" => Some(value.as_str().unwrap_or("several")),
        _ => None,
    });
    match modes.collect::<Vec<_>>()[..] {
        [] | ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
        ["cls" | "cls_token"] => Ok(Pooling::Cls),
        ref other => {
            eprintln!(
                "Warning: model.embedder asks for the pooling {}, and gets the mean. Set model.embedder_pooling to accept that.",
                other.join(" and ")
            );
            Ok(Pooling::Mean)
        }
    }
}

/// E5 asks for a prefix only in its card. That one is not added unasked, because an adopted collection may lack it.
fn stated_prefix(location: &Location, name: &str) -> Result<String> {
    let config = location.usage_file(USAGE_FILES[1])?;
    let prefix = config["default_prompt_name"].as_str().and_then(|prompt| config["prompts"][prompt].as_str());
    if prefix.is_none() && pattern!(r"(?i)\be5-(small|base|large)").is_match(name) {
        eprintln!(r#"Warning: E5 works best with model.embedder_prefix = "query: ". Set it to that, or to ""."#);
    }
    Ok(prefix.unwrap_or_default().to_owned())
}

impl Pooled {
    pub fn new(runner: Arc<Runner>, settings: &ModelSettings) -> Self {
        Self { cache: runner.cache(30_000), runner, settings: settings.clone(), usage: OnceLock::new() }
    }

    fn usage(&self) -> Result<&Usage> {
        let find = || Usage::of(&self.runner.location, &self.settings).map(|usage| self.usage.get_or_init(|| usage));
        self.usage.get().map_or_else(find, Ok)
    }
}

impl Embedder for Pooled {
    fn version(&self) -> &str {
        // If the usage is unknown, `embed` fails too, so no vector is stored under this version.
        self.usage().map_or(self.runner.version(), |usage| &usage.version)
    }

    fn embed(&self, texts: &[String]) -> Result<Vec<Arc<[f32]>>> {
        self.cache.get_or_compute(texts.iter().map(|text| (text.as_str(), "")), |texts| {
            let (Usage { pooling, prefix, .. }, model) = (self.usage()?, self.runner.model()?);
            let pooled_tokens = if *pooling == Pooling::Cls { 1 } else { usize::MAX };
            model.run(texts.iter().map(|(text, _)| format!("{prefix}{text}")), |_, _, states| {
                let mut sum = vec![0.0; model.width];
                for token in states.chunks_exact(model.width).take(pooled_tokens) {
                    sum.iter_mut().zip(token).for_each(|(sum, value)| *sum += value);
                }
                let length = dot(&sum, &sum).sqrt().max(f32::MIN_POSITIVE);
                sum.iter().map(|value| value / length).collect()
            })
        })
    }
}
