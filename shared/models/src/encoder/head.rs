//! The small layers on top of the encoder that turn a token's state into logits. They stay in f32.

use factwarden_core::Result;

use super::{
    BROKEN,
    checkpoint::{Checkpoint, Family},
    lanes::gelu,
};
use crate::{catalog::Task, dot};

#[derive(Default)]
struct Dense {
    weight: Vec<f32>,
    bias: Vec<f32>,
}

impl Dense {
    fn load(checkpoint: &Checkpoint, name: &str) -> Result<Self> {
        Ok(Self {
            weight: checkpoint.floats(&format!("{name}.weight"))?,
            bias: checkpoint.floats(&format!("{name}.bias"))?,
        })
    }

    fn apply(&self, x: &[f32]) -> Vec<f32> {
        self.weight.chunks_exact(x.len()).zip(&self.bias).map(|(row, bias)| dot(row, x) + bias).collect()
    }
}

#[derive(Default)]
pub struct Head {
    pooler: Option<(Dense, Family)>,
    output: Dense,
    /// Gives the judge's logit that a token is one of the conflicting words.
    marker: Dense,
    labels: Vec<(usize, String)>,
}

impl Head {
    pub fn load(checkpoint: &Checkpoint, task: Task) -> Result<Self> {
        match task {
            Task::Embed | Task::EmbedQuery => Ok(Self::default()),
            Task::Read => Ok(Self { output: Dense::load(checkpoint, "qa_outputs")?, ..Self::default() }),
            Task::Infer
            | Task::Rank
            | Task::Judge
            | Task::JudgeAgain
            | Task::FindInstructions
            | Task::ConfirmInstructions
            | Task::InjectionClassifier => {
                let family = checkpoint.config.model_type;
                let (pooler, output) = match family {
                    Family::Roberta => ("classifier.dense", "classifier.out_proj"),
                    Family::Bert | Family::Deberta => ("pooler.dense", "classifier"),
                };
                let output = Dense::load(checkpoint, output)?;
                let mut labels =
                    checkpoint.config.id2label.iter().map(|(id, label)| (*id, label.clone())).collect::<Vec<_>>();
                labels.retain(|(id, _)| *id < output.bias.len());
                labels.sort();
                let marker = if matches!(task, Task::Judge | Task::JudgeAgain) {
                    Dense::load(checkpoint, "marker")?
                } else {
                    Dense::default()
                };
                let head = Self { pooler: Some((Dense::load(checkpoint, pooler)?, family)), output, marker, labels };
                if task == Task::Rank && head.output.bias.len() != 1 {
                    return Err(BROKEN.error("a ranker must be a cross-encoder with one label"));
                }
                if task == Task::Infer {
                    head.label("entailment").and(head.label("contradiction"))?;
                }
                Ok(head)
            }
        }
    }

    /// Finds the position of a label's logit, since models order their labels differently.
    pub fn label(&self, name: &str) -> Result<usize> {
        let found = self.labels.iter().find(|(_, label)| label.eq_ignore_ascii_case(name));
        let names = || self.labels.iter().map(|(_, label)| label.as_str()).collect::<Vec<_>>();
        found
            .map(|(position, _)| *position)
            .ok_or_else(|| BROKEN.error(format!("its id2label has no {name:?}, only {:?}", names())))
    }

    pub fn mark(&self, state: &[f32]) -> f32 {
        self.marker.apply(state).first().copied().unwrap_or_default()
    }

    pub fn logits(&self, state: &[f32]) -> Vec<f32> {
        let Some((pooler, family)) = &self.pooler else { return self.output.apply(state) };
        let mut pooled = pooler.apply(state);
        match family {
            Family::Deberta => gelu(&mut pooled),
            Family::Bert | Family::Roberta => pooled.iter_mut().for_each(|value| *value = value.tanh()),
        }
        self.output.apply(&pooled)
    }
}
