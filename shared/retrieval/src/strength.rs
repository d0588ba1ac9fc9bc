//! Scores from 0 to 1 how likely a new answer to a golden question is to conflict with the known one.
//! It is a logistic regression, whose weights `eval/fit.py` writes.

use std::sync::LazyLock;

use factwarden_core::decision::Features;

pub fn of_answer(features: &Features) -> f64 {
    #[expect(clippy::expect_used, reason = "the file is part of the source")]
    static WEIGHTS: LazyLock<Features> =
        LazyLock::new(|| serde_json::from_str(include_str!("weights.json")).expect("valid weights"));
    let value =
        |feature: &String| if feature == "bias" { 1.0 } else { features.get(feature).copied().unwrap_or_default() };
    let sum: f64 = WEIGHTS.iter().map(|(feature, weight)| weight * value(feature)).sum();
    rounded(1.0 / (1.0 + (-sum).exp()))
}

pub fn features<'a>(measured: impl IntoIterator<Item = (&'a str, f64)>) -> Features {
    measured
        .into_iter()
        .filter(|(_, value)| *value != 0.0)
        .map(|(name, value)| (name.to_owned(), rounded(value)))
        .collect()
}

/// Returns the logit of a probability, clamped because a model's 0.999 says no more than its 0.998.
pub fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln().clamp(-6.0, 6.0)
}

pub fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}
