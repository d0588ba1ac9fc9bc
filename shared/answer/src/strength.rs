//! Turns measurements into a strength from 0 to 1, by logistic weights that `eval/fit.py` writes.

use std::{collections::HashMap, sync::LazyLock};

use factwarden_core::decision::Features;

#[derive(Debug, Clone, Copy)]
pub enum Scorer {
    /// Another answer to a golden question.
    Golden,
    /// A document's answer to its own question, against the knowledge base's.
    Probe,
    /// A claim that is its evidence but for a few words.
    NearCopy,
    /// A claim that is worded otherwise than its evidence.
    Paraphrase,
}

impl Scorer {
    pub fn strength(self, features: &Features) -> f64 {
        #[expect(clippy::expect_used, reason = "the file is part of the source")]
        static WEIGHTS: LazyLock<HashMap<String, Features>> =
            LazyLock::new(|| serde_json::from_str(include_str!("weights.json")).expect("valid weights"));
        let name = match self {
            Self::Golden => "golden",
            Self::NearCopy => "near_copy",
            Self::Probe => "probe",
            Self::Paraphrase => "paraphrase",
        };
        let value =
            |feature: &String| if feature == "bias" { 1.0 } else { features.get(feature).copied().unwrap_or_default() };
        let sum: f64 = WEIGHTS[name].iter().map(|(feature, weight)| weight * value(feature)).sum();
        rounded(1.0 / (1.0 + (-sum).exp()))
    }
}

pub fn features<'a>(measured: impl IntoIterator<Item = (&'a str, f64)>) -> Features {
    measured
        .into_iter()
        .filter(|(_, value)| *value != 0.0)
        .map(|(name, value)| (name.to_owned(), rounded(value)))
        .collect()
}

/// Spreads a probability out, up to a point: a model's 0.999 says no more than its 0.998.
pub fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln().clamp(-6.0, 6.0)
}

pub fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}
