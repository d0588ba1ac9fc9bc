//! Where an operation runs: on a data folder in this process, or on a server.

use std::time::Duration;

use factwarden_api::Operation;
use factwarden_context::{Engine, RequestContext};
use factwarden_core::{Code, Error, Result, caller::Caller, error::Context, pattern};
use factwarden_http::{Method, Problem};
use factwarden_store::DataFolder;
use serde_json::Value;

use crate::{settings::Settings, terminal::Terminal};

/// The client retries a busy server for this many seconds.
const PATIENCE: usize = 120;

pub enum Target {
    Local(Box<Engine>, Caller),
    Remote(Remote),
}

pub struct Remote {
    url: String,
    key: String,
    agent: ureq::Agent,
}

/// If a server is using the data folder, adds the command that does the same through that server.
fn advised(error: Error, settings: &Settings) -> Error {
    let url = DataFolder::server_url(&settings.engine().data).filter(|_| error.code == Code::DataInUse);
    let Some(url) = url else { return error };
    let quoted = |word: String| match pattern!(r"^[\w./:=@,+-]+$").is_match(&word) {
        true => word,
        false => format!("'{}'", word.replace('\'', r"'\''")),
    };
    let (mut given, mut words) = (std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()), Vec::new());
    // The server decides the data folder, and the key decides the tenant.
    while let Some(word) = given.next() {
        match word.as_str() {
            "--data" | "--tenant" => drop(given.next()),
            _ if word.starts_with("--data=") || word.starts_with("--tenant=") => {}
            _ => words.push(quoted(word)),
        }
    }
    error.code.error(format!(
        "{error}, a server. Put one of its keys in FACTWARDEN_KEY, and run: factwarden --url {url} {}",
        words.join(" ")
    ))
}

impl Target {
    pub fn open(url: Option<&str>, settings: &Settings, terminal: &Terminal) -> Result<Self> {
        let Some(url) = url else {
            let user = std::env::var("USER").or_else(|_| std::env::var("USERNAME"));
            let actor = user.map_or_else(|_| "the command line".to_owned(), |user| format!("{user} (command line)"));
            let engine =
                Engine::open(settings.engine(), terminal.progress()).map_err(|error| advised(error, settings))?;
            return Ok(Self::Local(engine.into(), Caller::admin(actor, settings.tenant.clone())));
        };
        let key = std::env::var("FACTWARDEN_KEY")
            .map_err(|_| Code::Unauthorized.error("with --url, put your key in FACTWARDEN_KEY"))?;
        let url = format!("{}{}", if url.contains("://") { "" } else { "http://" }, url.trim_end_matches('/'));
        Ok(Self::Remote(Remote {
            agent: factwarden_models::net::agent(&url, None),
            url,
            key: format!("Bearer {}", key.trim()),
        }))
    }

    /// Loads the models up front, so that a missing model gives one error instead of holding every document.
    pub fn require_models(&self) -> Result<()> {
        match self {
            Self::Local(engine, caller) => engine.corpus(caller.tenant.clone()).require_models(),
            Self::Remote(_) => Ok(()),
        }
    }

    pub fn call<O: Operation>(&self, query: O::Query, body: O::Body) -> Result<O::Reply> {
        match self {
            Self::Local(engine, caller) => O::call(&engine.context(caller.clone()), query, body),
            Self::Remote(remote) => remote.call::<O>(&query, &body),
        }
    }
}

/// Something that runs operations: a command's target, or the context of a server's own background task.
pub trait Operations {
    fn call<O: Operation>(&self, query: O::Query, body: O::Body) -> Result<O::Reply>;
}

impl Operations for Target {
    fn call<O: Operation>(&self, query: O::Query, body: O::Body) -> Result<O::Reply> {
        Target::call::<O>(self, query, body)
    }
}

impl Operations for RequestContext<'_> {
    fn call<O: Operation>(&self, query: O::Query, body: O::Body) -> Result<O::Reply> {
        O::call(self, query, body)
    }
}

impl Remote {
    fn call<O: Operation>(&self, query: &O::Query, body: &O::Body) -> Result<O::Reply> {
        let query = serde_json::to_value(query).context(Code::Internal, "writing the query")?;
        let given = query.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let pairs: Vec<_> = given.filter(|(name, _)| *name != "id").map(|(name, value)| (name, text(value))).collect();
        let url = format!("{}{}", self.url, O::ROUTE.path.replace("{id}", &text(&query["id"])));
        let send = || match O::ROUTE.method != Method::Get {
            true => self.agent.post(&url).query_pairs(pairs.clone()).header("Authorization", &self.key).send_json(body),
            false => self.agent.get(&url).query_pairs(pairs.clone()).header("Authorization", &self.key).call(),
        };
        let mut response = send();
        for _ in 0..PATIENCE {
            if !response.as_ref().is_ok_and(|response| response.status() == Code::Busy.status()) {
                break;
            }
            std::thread::sleep(Duration::from_secs(1));
            response = send();
        }
        let response = response.context(Code::Unreachable, format!("cannot reach {}", self.url))?;
        let (status, body) = (response.status(), std::io::BufReader::new(response.into_body().into_reader()));
        let foreign = format!("{url} answered {status}, but not as factwarden does");
        match status.is_success() {
            true => serde_json::from_reader(body).context(Code::Unreachable, foreign),
            false => Err(serde_json::from_reader::<_, Problem>(body).context(Code::Unreachable, foreign)?.into()),
        }
    }
}
