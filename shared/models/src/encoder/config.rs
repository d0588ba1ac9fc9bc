//! What a model's `config.json` says of its family and its sizes.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::attention::WIDE;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Family {
    #[serde(rename = "bert")]
    Bert,
    #[serde(rename = "roberta", alias = "xlm-roberta", alias = "camembert")]
    Roberta,
    #[serde(rename = "deberta-v2")]
    Deberta,
    #[serde(rename = "distilbert")]
    DistilBert,
    #[serde(rename = "modernbert")]
    ModernBert,
}

/// The aliases are DistilBERT's names.
#[derive(Debug, Deserialize)]
pub struct Config {
    pub model_type: Family,
    #[serde(alias = "dim")]
    pub hidden_size: usize,
    #[serde(alias = "hidden_dim")]
    pub intermediate_size: usize,
    #[serde(alias = "n_heads")]
    pub num_attention_heads: usize,
    #[serde(alias = "n_layers")]
    pub num_hidden_layers: usize,
    pub max_position_embeddings: usize,
    #[serde(default)]
    hidden_act: String,
    layer_norm_eps: Option<f32>,
    norm_eps: Option<f32>,
    #[serde(default)]
    pub pad_token_id: usize,
    #[serde(default)]
    pub type_vocab_size: usize,
    #[serde(default)]
    pub id2label: BTreeMap<usize, String>,
    #[serde(default)]
    pub position_buckets: isize,
    #[serde(default)]
    share_att_key: bool,
    #[serde(default)]
    conv_kernel_size: usize,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
    #[serde(default)]
    norm_bias: bool,
    #[serde(default)]
    classifier_pooling: String,
}

impl Config {
    pub fn epsilon(&self) -> f32 {
        self.norm_eps.or(self.layer_norm_eps).unwrap_or(1e-12)
    }

    /// Whether a classifier reads the mean of the tokens' states, and not the first token's.
    pub fn classifies_the_mean(&self) -> bool {
        self.classifier_pooling == "mean"
    }

    pub fn fits_builtin_encoder(&self) -> bool {
        let head_size = self.hidden_size.checked_div(self.num_attention_heads).unwrap_or_default();
        let is_known = match self.model_type {
            Family::Bert | Family::Roberta => true,
            Family::Deberta => self.share_att_key && self.position_buckets > 0,
            Family::DistilBert | Family::ModernBert => false,
        };
        is_known && self.hidden_act == "gelu" && head_size > 0 && head_size.is_multiple_of(WIDE)
    }

    /// Names a part of the model that no backend computes, if it has one.
    pub fn unsupported_part(&self) -> Option<&'static str> {
        match self.model_type {
            _ if self.num_attention_heads == 0 => Some("no attention heads"),
            Family::Deberta if self.conv_kernel_size > 0 => Some("a convolution layer"),
            Family::ModernBert if self.attention_bias || self.mlp_bias || self.norm_bias => {
                Some("biases in its layers")
            }
            _ => None,
        }
    }
}
