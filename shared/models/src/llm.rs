//! The optional LLM that judges doubtful claims.

use std::collections::BTreeMap;

use factwarden_core::{Code, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    chat::{Chat, Parameters},
    endpoint::{Connection, Endpoint},
};

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LlmSettings {
    /// The address of an OpenAI-compatible endpoint. Without it, no LLM is used.
    pub url: String,
    pub model: String,
    pub key: Option<String>,
    /// Further headers of each request, such as Azure's `api-key`.
    pub headers: BTreeMap<String, String>,
    /// Fields that are added to each chat request, or replace factwarden's own.
    pub parameters: Map<String, Value>,
    /// Fields that are left out of each chat request.
    pub drop_parameters: Vec<String>,
    pub timeout_seconds: u64,
    /// The most calls that one document may cause.
    pub max_calls: usize,
    /// A claim goes to the LLM unless the judge gives one of its three answers at least this probability.
    pub min_certainty: f64,
}

impl Default for LlmSettings {
    fn default() -> Self {
        Self {
            url: String::new(),
            model: String::new(),
            key: None,
            headers: BTreeMap::new(),
            parameters: Map::new(),
            drop_parameters: Vec::new(),
            timeout_seconds: 60,
            max_calls: 20,
            min_certainty: 0.9,
        }
    }
}

pub struct Llm {
    pub chat: Chat,
    pub max_calls: usize,
    pub min_certainty: f64,
}

impl Llm {
    pub fn new(settings: LlmSettings) -> Result<Option<Self>> {
        if settings.url.is_empty() && settings.model.is_empty() {
            return Ok(None);
        }
        let LlmSettings { url, key, headers, timeout_seconds, max_calls, min_certainty, .. } = settings;
        if !(0.0..=1.0).contains(&min_certainty) {
            return Err(
                Code::InvalidSetting.error(format!("llm.min_certainty is {min_certainty}; it must be from 0 to 1"))
            );
        }
        let endpoint = Endpoint::new("llm.url", Connection { url, key, headers, timeout_seconds })?;
        let parameters = Parameters { added: settings.parameters, dropped: settings.drop_parameters };
        Ok(Some(Self { chat: Chat::new("llm", endpoint, &settings.model, parameters)?, max_calls, min_certainty }))
    }
}
