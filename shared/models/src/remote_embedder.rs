//! An embedder behind an OpenAI-compatible endpoint. Its vectors have whatever length the server gives them.

use std::sync::Arc;

use factwarden_core::{Code, Result, error::Context};
use serde::Deserialize;
use serde_json::json;

use crate::{Embedder, endpoint::Endpoint};

const TEXTS_A_REQUEST: usize = 32;

pub struct RemoteEmbedder {
    endpoint: Endpoint,
    model: String,
    version: String,
}

#[derive(Deserialize)]
struct Embedding {
    /// Gemini leaves it out when it is 0.
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl RemoteEmbedder {
    pub fn new(endpoint: Endpoint, model: &str) -> Self {
        Self { version: format!("openai {model} at {}", endpoint.address()), endpoint, model: model.to_owned() }
    }
}

impl Embedder for RemoteEmbedder {
    fn version(&self) -> &str {
        &self.version
    }

    fn embed(&self, texts: &[String]) -> Result<Vec<Arc<[f32]>>> {
        let mut vectors = Vec::new();
        for texts in texts.chunks(TEXTS_A_REQUEST) {
            let reply = self.endpoint.post("/embeddings", &json!({"model": self.model, "input": texts}))?;
            let mut found = Vec::<Embedding>::deserialize(&reply["data"]).context(Code::Unreachable, &self.version)?;
            found.sort_by_key(|one| one.index);
            if !found.iter().map(|one| one.index).eq(0..texts.len()) {
                return Err(Code::Unreachable.error(format!("{} did not give one vector for each text", self.version)));
            }
            vectors.extend(found.into_iter().map(|one| one.embedding.into()));
        }
        Ok(vectors)
    }
}
