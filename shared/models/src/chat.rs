//! Asks a model at an endpoint that speaks OpenAI's chat completions.

use factwarden_core::{Code, Result, ids::digest, pattern, text::Captures};
use moka::sync::Cache;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::endpoint::Endpoint;

/// A reply that was cut off is asked for again with this many more tokens, since a reasoning model thinks first.
/// They are not asked for at once, because a server with a short context would refuse the request.
const REASONING_TOKENS: u64 = 8192;

/// What the settings change in each request, for servers that refuse the usual fields.
#[derive(Default)]
pub struct Parameters {
    pub added: Map<String, Value>,
    pub dropped: Vec<String>,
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
    parameters: Parameters,
    /// Replies are cached by the hash of the request, so that the same texts get the same reply.
    replies: Cache<String, Value>,
}

impl Chat {
    pub fn new(table: &str, endpoint: Endpoint, model: &str, parameters: Parameters) -> Result<Self> {
        if model.is_empty() {
            return Err(Code::InvalidSetting.error(format!("{table}.model must name the chat model")));
        }
        Ok(Self { endpoint, model: model.to_owned(), parameters, replies: Cache::new(10_000) })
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
        let reply = self.replies.get(&key).map_or_else(|| self.complete(options), Ok)?;
        let (text, confidence) = answer(&reply["choices"][0])?;
        let result = read(text, confidence)?;
        self.replies.insert(key, reply);
        Ok(result)
    }

    fn complete(&self, mut options: Value) -> Result<Value> {
        let first = self.adapted(&options);
        let reply = self.endpoint.post("/chat/completions", &first)?;
        options["max_tokens"] = (options["max_tokens"].as_u64().unwrap_or_default() + REASONING_TOKENS).into();
        match self.adapted(&options) {
            roomier if reply["choices"][0]["finish_reason"] == "length" && roomier != first => {
                self.endpoint.post("/chat/completions", &roomier)
            }
            _ => Ok(reply),
        }
    }

    fn adapted(&self, options: &Value) -> Value {
        let mut fields = options.as_object().cloned().unwrap_or_default();
        fields.retain(|name, _| !self.parameters.dropped.contains(name));
        fields.extend(self.parameters.added.clone());
        fields.into()
    }
}

/// Returns a choice's text without its reasoning, and its mean probability. A reply that is unfinished or empty is an
/// error, because taking it for "no answer" would blame a document for the model's failure.
fn answer(choice: &Value) -> Result<(&str, Option<f64>)> {
    let failed = |why: &str| Err(Code::Unreachable.error(why));
    match choice["finish_reason"].as_str() {
        Some("length") => return failed("the model's reply was cut off; raise max_tokens in the setting `parameters`"),
        Some("content_filter") => return failed("the server's content filter stopped the reply"),
        _ => {}
    }
    let Some(content) = choice["message"]["content"].as_str() else {
        return failed("the reply has no choices[0].message.content");
    };
    // Some chat templates write the opening tag themselves, so only the closing one is looked for.
    let thought = content.split_once("</think>");
    let text = thought.map_or(content, |(_, after)| after).trim();
    if text.is_empty() || text.starts_with("<think>") {
        return failed("the model's reply has no text besides its reasoning");
    }
    let tokens = choice["logprobs"]["content"].as_array().filter(|_| thought.is_none()).into_iter().flatten();
    let logprobs: Vec<f64> = tokens.filter_map(|token| token["logprob"].as_f64()).collect();
    let mean = (!logprobs.is_empty()).then(|| logprobs.iter().sum::<f64>() / logprobs.len() as f64);
    Ok((text, mean.map(|mean| mean.exp().min(1.0))))
}
