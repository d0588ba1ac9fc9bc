//! The small layers on top of the encoder that turn a token's state into logits. They stay in f32.

use factwarden_core::Result;

use super::{
    BROKEN,
    checkpoint::Checkpoint,
    config::Family,
    lanes::{Norm, gelu},
};
use crate::{catalog::Task, dot};

#[derive(Default)]
struct Dense {
    weight: Vec<f32>,
    bias: Vec<f32>,
}

impl Dense {
    fn load(checkpoint: &Checkpoint, name: &str) -> Result<Self> {
        let weight = checkpoint.floats(&format!("{name}.weight"))?;
        Ok(Self { bias: checkpoint.bias(name, weight.len() / checkpoint.config.hidden_size)?, weight })
    }

    fn apply(&self, x: &[f32]) -> Vec<f32> {
        self.weight.chunks_exact(x.len()).zip(&self.bias).map(|(row, bias)| dot(row, x) + bias).collect()
    }
}

/// The layer between the encoder and the output layer.
struct Pooler {
    dense: Dense,
    family: Family,
    norm: Option<Norm>,
}

impl Pooler {
    fn load(checkpoint: &Checkpoint) -> Result<Self> {
        let family = checkpoint.config.model_type;
        let name = match family {
            Family::Bert | Family::Deberta => "pooler.dense",
            Family::Roberta => "classifier.dense",
            Family::DistilBert => "pre_classifier",
            Family::ModernBert => "head.dense",
        };
        let norm = (family == Family::ModernBert).then(|| checkpoint.norm("head.norm")).transpose()?;
        Ok(Self { dense: Dense::load(checkpoint, name)?, family, norm })
    }

    fn apply(&self, state: &[f32]) -> Vec<f32> {
        let mut pooled = self.dense.apply(state);
        match self.family {
            Family::Deberta | Family::ModernBert => gelu(&mut pooled),
            Family::Bert | Family::Roberta => pooled.iter_mut().for_each(|value| *value = value.tanh()),
            Family::DistilBert => pooled.iter_mut().for_each(|value| *value = value.max(0.0)),
        }
        self.norm.iter().for_each(|norm| norm.add_and_apply(&mut pooled, &[]));
        pooled
    }
}

#[derive(Default)]
pub struct Head {
    pooler: Option<Pooler>,
    output: Dense,
    /// Gives the judge's logit that a token is one of the conflicting words.
    marker: Dense,
    labels: Vec<(usize, String)>,
}

impl Head {
    pub fn load(checkpoint: &Checkpoint, task: Task) -> Result<Self> {
        let family = checkpoint.config.model_type;
        match task {
            Task::Embed | Task::EmbedQuery => return Ok(Self::default()),
            // ModernBERT alone answers questions with the head of a classifier.
            Task::Read if family != Family::ModernBert => {
                return Ok(Self { output: Dense::load(checkpoint, "qa_outputs")?, ..Self::default() });
            }
            _ => {}
        }
        let output =
            Dense::load(checkpoint, if family == Family::Roberta { "classifier.out_proj" } else { "classifier" })?;
        let labels = checkpoint.config.id2label.range(..output.bias.len()).map(|(id, label)| (*id, label.clone()));
        let has_marker = matches!(task, Task::Judge | Task::JudgeAgain);
        let head = Self {
            pooler: Some(Pooler::load(checkpoint)?),
            marker: if has_marker { Dense::load(checkpoint, "marker")? } else { Dense::default() },
            labels: labels.collect(),
            output,
        };
        match (task, head.output.bias.len()) {
            (Task::Rank, 0 | 2..) => Err(BROKEN.error("a ranker must be a cross-encoder with one label")),
            (Task::Read, 0 | 1 | 3..) => Err(BROKEN.error("a reader must be a model for question answering")),
            (Task::Infer, _) => head.label("entailment").and(head.label("contradiction")).and(Ok(head)),
            _ => Ok(head),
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
        match &self.pooler {
            Some(pooler) => self.output.apply(&pooler.apply(state)),
            None => self.output.apply(state),
        }
    }
}
