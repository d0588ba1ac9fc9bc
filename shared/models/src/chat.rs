//! Calls a model on another server: JSON over HTTP, and OpenAI's chat completions on top of that.

use std::time::Duration;

use factwarden_core::{Code, Result, error::Context, ids::digest, pattern, text::Captures};
use moka::sync::Cache;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub struct Endpoint {
    url: String,
    key: Option<String>,
    agent: ureq::Agent,
}

impl Endpoint {
    /// `setting` is the name of the setting that holds the address, for error messages.
    pub fn new(setting: &str, url: &str, key: Option<String>, timeout_seconds: u64) -> Result<Self> {
        if !pattern!("^https?://.").is_match(url) {
            return Err(Code::InvalidSetting.error(format!("{setting} must be set to an http:// or https:// address")));
        }
        let agent = crate::net::agent(Some(Duration::from_secs(timeout_seconds.clamp(1, 3600))));
        Ok(Self { url: url.to_owned(), key, agent })
    }

    /// Returns the address without its credentials or query, because it is written into records.
    pub fn address(&self) -> String {
        let bare = |found: &Captures<'_>| if found[0].starts_with("//") { "//" } else { "" };
        pattern!(r"//[^/@]*@|[?#].*").replace_all(&self.url, bare).into_owned()
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Value> {
        let base = if path.is_empty() { &self.url } else { self.url.trim_end_matches('/') };
        let mut request = self.agent.post(format!("{base}{path}"));
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let mut response = request.send_json(body).context(Code::Unreachable, self.address())?;
        if !response.status().is_success() {
            return Err(Code::Unreachable.error(format!("{} answered {}", self.address(), response.status())));
        }
        response.body_mut().read_json().context(Code::Unreachable, self.address())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: String,
    pub content: String,
}

impl Message {
    pub fn new(role: &str, content: &str) -> Self {
        Self { role: role.to_owned(), content: content.to_owned() }
    }
}

/// Writes one line of JSON that no chat template can mistake for its own markup. Servers match role tokens such as
/// `<|im_start|>` and `[INST]` anywhere, so brackets and invisible characters inside strings are escaped.
pub fn quoted(data: &Value) -> String {
    let escape =
        |found: &Captures<'_>| found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
    let inside = |string: &Captures<'_>| {
        pattern!(r"[<>\[\]\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Co}]").replace_all(&string[0], escape).into_owned()
    };
    pattern!(r#""(?:[^"\\]|\\.)*""#).replace_all(&data.to_string(), inside).into_owned()
}

pub struct Chat {
    endpoint: Endpoint,
    model: String,
    /// Replies are cached by the hash of the request, so that the same texts get the same reply.
    replies: Cache<String, Value>,
}

impl Chat {
    pub fn new(table: &str, endpoint: Endpoint, model: &str) -> Result<Self> {
        if model.is_empty() {
            return Err(Code::InvalidSetting.error(format!("{table}.model must name the chat model")));
        }
        Ok(Self { endpoint, model: model.to_owned(), replies: Cache::new(10_000) })
    }

    pub fn name(&self) -> String {
        format!("openai {} at {}", self.model, self.endpoint.address())
    }

    /// Documents reach the model only inside `data`, as JSON strings.
    pub fn ask<T>(
        &self,
        instruction: &str,
        data: &Value,
        options: Value,
        read: impl Fn(&str, Option<f64>) -> Result<T>,
    ) -> Result<T> {
        self.converse(&[Message::new("system", instruction), Message::new("user", &quoted(data))], options, read)
    }

    /// `options` are further fields of the request. `read` gets the reply's text and its mean probability; a reply that
    /// it refuses is not remembered.
    pub fn converse<T>(
        &self,
        messages: &[Message],
        mut options: Value,
        read: impl Fn(&str, Option<f64>) -> Result<T>,
    ) -> Result<T> {
        options["model"] = self.model.as_str().into();
        options["temperature"] = 0.into();
        options["messages"] = json!(messages);
        let key = digest(&[options.to_string().as_bytes()]);
        let reply = self.replies.get(&key).map_or_else(|| self.endpoint.post("/chat/completions", &options), Ok)?;
        let choice = &reply["choices"][0];
        let missing = || Code::Unreachable.error("the reply has no choices[0].message.content");
        let tokens = choice["logprobs"]["content"].as_array().into_iter().flatten();
        let logprobs: Vec<f64> = tokens.filter_map(|token| token["logprob"].as_f64()).collect();
        let confidence =
            (!logprobs.is_empty()).then(|| (logprobs.iter().sum::<f64>() / logprobs.len() as f64).exp().min(1.0));
        let result = read(choice["message"]["content"].as_str().ok_or_else(missing)?.trim(), confidence)?;
        self.replies.insert(key, reply);
        Ok(result)
    }
}
