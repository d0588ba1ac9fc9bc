//! Posts JSON to a model on another server.

use std::{collections::BTreeMap, time::Duration};

use factwarden_core::{Code, Result, error::Context, pattern, text::Captures};
use serde_json::Value;
use ureq::http::{HeaderName, HeaderValue};

use crate::net;

/// An error repeats this much of the server's own message.
const MAX_MESSAGE_CHARS: usize = 300;

/// How to reach a server.
#[derive(Default)]
pub struct Connection {
    pub url: String,
    /// It is sent as a bearer token.
    pub key: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub timeout_seconds: u64,
}

pub struct Endpoint {
    connection: Connection,
    agent: ureq::Agent,
}

impl Endpoint {
    /// `setting` is the name of the setting that holds the address, for error messages.
    pub fn new(setting: &str, connection: Connection) -> Result<Self> {
        if !pattern!("^https?://.").is_match(&connection.url) {
            return Err(Code::InvalidSetting.error(format!("{setting} must be set to an http:// or https:// address")));
        }
        for (name, value) in &connection.headers {
            let what = format!("the header {name:?} for {setting}");
            HeaderName::try_from(name).context(Code::InvalidSetting, &what)?;
            HeaderValue::try_from(value).context(Code::InvalidSetting, &what)?;
        }
        let timeout = Duration::from_secs(connection.timeout_seconds.clamp(1, 3600));
        Ok(Self { agent: net::agent(&connection.url, Some(timeout)), connection })
    }

    /// Returns the address without its credentials or query, because it is written into records.
    pub fn address(&self) -> String {
        let bare = |found: &Captures<'_>| if found[0].starts_with("//") { "//" } else { "" };
        pattern!(r"//[^/@]*@|[?#].*").replace_all(&self.connection.url, bare).into_owned()
    }

    /// Adds a path to the address, in front of any query. Users often give an address that already has it.
    fn url(&self, path: &str) -> String {
        let url = &self.connection.url;
        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        match path {
            "" => url.clone(),
            _ => format!("{}{path}{query}", base.trim_end_matches('/').trim_end_matches(path)),
        }
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Value> {
        let Connection { key, headers, .. } = &self.connection;
        let sent = net::with_retries(|| {
            let bearer = key.iter().map(|key| ("Authorization".to_owned(), format!("Bearer {key}")));
            let request = self.agent.post(self.url(path));
            bearer
                .chain(headers.clone())
                .fold(request, |request, (name, value)| request.header(name, value))
                .send_json(body)
        })?;
        let mut response = sent.context(Code::Unreachable, self.address())?;
        if response.status().is_success() {
            return response.body_mut().read_json().context(Code::Unreachable, self.address());
        }
        let message = self.message(&response.body_mut().read_to_string().unwrap_or_default());
        let said = if message.is_empty() { message } else { format!(": {message}") };
        Err(Code::Unreachable.error(format!("{} answered {}{said}", self.address(), response.status())))
    }

    /// Finds the message in an error's body. The rest of a JSON body is left out, since it may repeat the request.
    fn message(&self, body: &str) -> String {
        let places = ["/error/message", "/0/error/message", "/error", "/message", "/detail"];
        let mut message = match serde_json::from_str::<Value>(body) {
            Ok(json) => places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or_default().to_owned(),
            Err(_) => body.to_owned(),
        };
        // A short value, such as a version number, is no secret and would match by chance.
        let Connection { url, key, headers, .. } = &self.connection;
        let in_url = pattern!(r"=([^&]+)|:([^:/@]+)@").captures_iter(url).filter_map(|it| it.get(1).or(it.get(2)));
        let secrets = key.iter().chain(headers.values()).map(String::as_str).chain(in_url.map(|it| it.as_str()));
        for secret in secrets.filter(|it| it.len() >= 8) {
            message = message.replace(secret, "[secret]");
        }
        message.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MAX_MESSAGE_CHARS).collect()
    }
}
