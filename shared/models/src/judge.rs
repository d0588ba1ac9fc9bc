//! The judge: does the evidence support the claim, conflict with it, or speak of something else?

use std::sync::Arc;

use factwarden_core::{Result, text::Span};

use crate::{
    Judge, Judgment, Nli, NliScores,
    encoder::softmax,
    runner::{ResultCache, Runner},
};

/// The default NLI model with its trained delta, which also marks the conflicting words.
pub struct Trained {
    runner: Arc<Runner>,
    cache: ResultCache<Judgment>,
}

impl Trained {
    pub fn new(runner: Arc<Runner>) -> Self {
        Self { cache: runner.cache(10_000), runner }
    }
}

impl Judge for Trained {
    fn version(&self) -> &str {
        self.runner.version()
    }

    fn judge(&self, pairs: &[(String, String)]) -> Result<Vec<Judgment>> {
        let inputs = pairs.iter().map(|(evidence, claim)| (evidence.as_str(), claim.as_str()));
        self.cache.get_or_compute(inputs, |pairs| {
            let model = self.runner.model()?;
            let (entailment, contradiction) = (model.head.label("entailment")?, model.head.label("contradiction")?);
            model.run(pairs.iter().copied(), |_, encoding, states| {
                let mut scores = model.head.logits(&states[..model.width]);
                softmax(&mut scores);
                let sides = encoding.get_sequence_ids();
                let marks = |side: usize| {
                    let tokens = states.chunks_exact(model.width).zip(encoding.get_offsets()).zip(&sides);
                    let own = tokens.filter(|(_, its_side)| **its_side == Some(side));
                    own.map(|((state, (start, end)), _)| (Span::from(*start..*end), model.head.mark(state))).collect()
                };
                Judgment {
                    scores: NliScores {
                        entailment: scores[entailment].into(),
                        contradiction: scores[contradiction].into(),
                    },
                    evidence_marks: marks(0),
                    claim_marks: marks(1),
                }
            })
        })
    }
}

/// A small judge reads every pair, and a large one reads again the few in which it suspects a conflict.
pub struct SecondOpinion {
    small: Arc<dyn Judge>,
    large: Arc<dyn Judge>,
    version: String,
}

impl SecondOpinion {
    /// The large judge is asked when the small one's probability of a conflict is at least this.
    const SUSPICION: f64 = 0.1;

    pub fn new(small: Arc<dyn Judge>, large: Arc<dyn Judge>) -> Self {
        Self { version: format!("{}, then {}", small.version(), large.version()), small, large }
    }
}

impl Judge for SecondOpinion {
    fn version(&self) -> &str {
        &self.version
    }

    fn judge(&self, pairs: &[(String, String)]) -> Result<Vec<Judgment>> {
        let mut judgments = self.small.judge(pairs)?;
        let (suspects, again): (Vec<&mut Judgment>, Vec<_>) = (judgments.iter_mut().zip(pairs))
            .filter(|(judgment, _)| judgment.scores.contradiction >= Self::SUSPICION)
            .map(|(judgment, pair)| (judgment, pair.clone()))
            .unzip();
        suspects.into_iter().zip(self.large.judge(&again)?).for_each(|(first, second)| *first = second);
        Ok(judgments)
    }

    fn judge_closely(&self, pairs: &[(String, String)]) -> Result<Vec<Judgment>> {
        self.large.judge(pairs)
    }

    fn has_second_opinion(&self) -> bool {
        true
    }
}

/// Uses a user's own NLI model as the judge, without a trained delta. It marks no conflicting words.
pub struct Untrained(pub Arc<dyn Nli>);

impl Judge for Untrained {
    fn version(&self) -> &str {
        self.0.version()
    }

    fn judge(&self, pairs: &[(String, String)]) -> Result<Vec<Judgment>> {
        Ok(self.0.infer(pairs)?.into_iter().map(|scores| Judgment { scores, ..Judgment::default() }).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use factwarden_core::Result;

    use super::SecondOpinion;
    use crate::{Judge, Judgment, NliScores};

    /// Reads its probability of a conflict from one side of each pair.
    struct Reads(fn(&(String, String)) -> &String);

    impl Judge for Reads {
        fn version(&self) -> &str {
            "fake"
        }

        fn judge(&self, pairs: &[(String, String)]) -> Result<Vec<Judgment>> {
            let scores =
                pairs.iter().map(|pair| NliScores { entailment: 0.0, contradiction: self.0(pair).parse().unwrap() });
            Ok(scores.map(|scores| Judgment { scores, ..Judgment::default() }).collect())
        }
    }

    #[test]
    fn the_large_judge_decides_the_suspected_pairs_and_reads_no_others() {
        let judge = SecondOpinion::new(Arc::new(Reads(|(evidence, _)| evidence)), Arc::new(Reads(|(_, claim)| claim)));
        let pairs = [("0.9", "0.1"), ("0.001", "unread"), ("0.3", "0.8")].map(|(a, b)| (a.to_owned(), b.to_owned()));
        let conflicts: Vec<f64> = judge.judge(&pairs).unwrap().iter().map(|it| it.scores.contradiction).collect();
        assert_eq!(conflicts, [0.1, 0.001, 0.8]);
    }
}
