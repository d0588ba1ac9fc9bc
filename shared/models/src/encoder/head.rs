//! The small layers on top of the encoder that turn a token's state into logits. They stay in f32.

use factwarden_core::Result;

use super::{
    checkpoint::{BROKEN, Checkpoint, Family},
    lanes::gelu,
};
use crate::{catalog::Job, dot};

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
    /// Which logit is which: NLI models order their labels differently.
    pub entailment: usize,
    pub contradiction: usize,
}

impl Head {
    pub fn load(checkpoint: &Checkpoint, job: Job) -> Result<Self> {
        match job {
            Job::Embed => Ok(Self::default()),
            Job::Read => Ok(Self { output: Dense::load(checkpoint, "qa_outputs")?, ..Self::default() }),
            Job::Infer => {
                let family = checkpoint.config.model_type;
                let (pooler, output) = match family {
                    Family::Roberta => ("classifier.dense", "classifier.out_proj"),
                    Family::Bert | Family::Deberta => ("pooler.dense", "classifier"),
                };
                let output = Dense::load(checkpoint, output)?;
                let label = |name: &str| {
                    let mut labels = checkpoint.config.id2label.iter().filter(|(id, _)| **id < output.bias.len());
                    let found = labels.find(|(_, label)| label.eq_ignore_ascii_case(name));
                    found
                        .map(|(id, _)| *id)
                        .ok_or_else(|| BROKEN.error(format!("its id2label has no {name:?}, so it is not an NLI model")))
                };
                let (entailment, contradiction) = (label("entailment")?, label("contradiction")?);
                Ok(Self { pooler: Some((Dense::load(checkpoint, pooler)?, family)), output, entailment, contradiction })
            }
        }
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
