//! The settings of `[answerer]`.

use serde::Deserialize;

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
            timeout_seconds: 60,
            answer_pointer: "/answer".into(),
            question_field: "question".into(),
            top_k: 5,
        }
    }
}
