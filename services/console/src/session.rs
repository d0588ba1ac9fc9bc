//! Signs users in with an API key. The browser gets only a random session id; the key stays on the server and is
//! checked on every request.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use askama::Template;
use factwarden_core::{
    Code, Result,
    caller::{Caller, Permission},
    error::Context,
    ids::digest,
};
use factwarden_http::site::{PREFIX, Page, PageRequest};
use moka::sync::Cache;

use crate::{
    fields::Fields,
    filters,
    page::{Frame, page, redirect},
};

const COOKIE: &str = "factwarden_session";
const LIFETIME: Duration = Duration::from_secs(12 * 3600);

pub struct Session {
    key: String,
    /// The CSRF token. Every console form includes it, and another site cannot know it.
    pub token: String,
    /// The messages to show on the next page, each with whether it reports a success.
    messages: Mutex<Vec<(bool, String)>>,
}

impl Session {
    pub fn made(&self, token: &str) -> bool {
        digest(&[token.as_bytes()]) == digest(&[self.token.as_bytes()])
    }

    pub fn tell(&self, outcome: Result<String>) {
        self.messages
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push((outcome.is_ok(), outcome.unwrap_or_else(|error| error.message)));
    }

    pub fn take_messages(&self) -> Vec<(bool, String)> {
        std::mem::take(&mut self.messages.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub struct Sessions {
    open: Cache<String, Arc<Session>>,
    https: bool,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    frame: Frame,
    next: &'a str,
    refusal: Option<String>,
}

pub fn form(next: &str, refusal: Option<String>) -> Result<Page> {
    page(&SignIn { frame: Frame::signed_out("Sign in"), next, refusal })
}

fn random() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).context(Code::Internal, "the system gave no random bytes").map(|()| hex::encode(bytes))
}

fn name<'a>(request: &PageRequest<'a>) -> &'a str {
    request
        .cookies
        .split(';')
        .find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='))
        .unwrap_or_default()
}

impl Sessions {
    pub fn new(https: bool) -> Self {
        Self { open: Cache::builder().max_capacity(10_000).time_to_live(LIFETIME).build(), https }
    }

    pub fn find(&self, request: &PageRequest<'_>) -> Result<Option<(Arc<Session>, Caller)>> {
        let Some(session) = self.open.get(name(request)) else { return Ok(None) };
        match (request.caller)(&session.key) {
            Err(error) if error.code == Code::Unauthorized => Ok(None),
            caller => Ok(Some((session, caller?))),
        }
    }

    /// Sets the session cookie. It is `SameSite=Lax`, so that a user who follows a link in an email stays signed in.
    fn with_cookie(&self, mut page: Page, name: &str, lifetime: Duration) -> Page {
        let (age, secure) = (lifetime.as_secs(), if self.https { "; Secure" } else { "" });
        page.headers
            .push(("Set-Cookie", format!("{COOKIE}={name}; Path=/; Max-Age={age}; HttpOnly; SameSite=Lax{secure}")));
        page
    }

    pub fn sign_in(&self, request: &PageRequest<'_>, fields: &Fields) -> Result<Page> {
        let (key, next) = (fields.text("key"), fields.text("next"));
        if let Err(error) = (request.caller)(key).and_then(|caller| caller.require(Permission::Review)) {
            return Ok(Page { status: error.code.status(), ..form(next, Some(error.message))? });
        }
        let name = random()?;
        self.open.insert(
            name.clone(),
            Arc::new(Session { key: key.to_owned(), token: random()?, messages: Mutex::default() }),
        );
        let ours = next.starts_with(PREFIX) && next.bytes().all(|byte| byte.is_ascii_graphic());
        Ok(self.with_cookie(redirect(if ours { next } else { PREFIX }), &name, LIFETIME))
    }

    pub fn sign_out(&self, request: &PageRequest<'_>) -> Page {
        self.open.invalidate(name(request));
        self.with_cookie(redirect(PREFIX), "", Duration::ZERO)
    }
}
