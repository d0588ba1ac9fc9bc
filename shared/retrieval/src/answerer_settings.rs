//! The settings of `[answerer]`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Reader,
    /// An OpenAI-compatible chat endpoint, which is given the retrieved passages.
    Openai,
    /// The user's own RAG, which retrieves for itself.
    Rag,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AnswererSettings {
    pub kind: Kind,
    pub url: String,
    pub model: String,
    /// Sent as a bearer token.
    pub key: Option<String>,
    /// Further headers of each request, such as Azure's `api-key`.
    pub headers: BTreeMap<String, String>,
    /// Fields that are added to each chat request, or replace factwarden's own.
    pub parameters: Map<String, Value>,
    /// Fields that are left out of each chat request.
    pub drop_parameters: Vec<String>,
    pub timeout_seconds: u64,
    /// A JSON pointer to the answer in a RAG's reply.
    pub answer_pointer: String,
    /// The field of the request to a RAG that holds the question.
    pub question_field: String,
    /// The number of passages that a question retrieves.
    pub top_k: usize,
}

impl Default for AnswererSettings {
    fn default() -> Self {
        Self {
            kind: Kind::default(),
            url: String::new(),
            model: String::new(),
            key: None,
            headers: BTreeMap::new(),
            parameters: Map::new(),
            drop_parameters: Vec::new(),
            timeout_seconds: 60,
            answer_pointer: "/answer".into(),
            question_field: "question".into(),
            top_k: 5,
        }
    }
}
