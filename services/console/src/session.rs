//! A signed-in user's session. The browser has only a random secret. The rest is in the ledger, so that a session survives
//! a restart and holds in every process, and its key is checked on every request.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use factwarden_core::{Code, Result, caller::Caller, error::Context, ids::digest};
use factwarden_http::site::{Page, PageRequest};
use factwarden_store::{Ledger, StoredSession};

use crate::{
    notes::{Message, Notes, Unsent},
    page::redirect,
};

pub const COOKIE: &str = "factwarden_session";
/// A form that is sent twice waits this long for its first sending to finish, and looks this often.
const REPEAT_WAIT: Duration = Duration::from_secs(120);
const REPEAT_PAUSE: Duration = Duration::from_millis(50);

pub struct Session<'a> {
    ledger: &'a Ledger,
    stored: StoredSession,
    /// The CSRF token. Every console form includes it, and another site cannot know it.
    pub token: String,
    notes: RefCell<Notes>,
}

/// Returns the secret in the request's cookie, which is empty if there is none.
pub fn secret<'a>(request: &PageRequest<'a>) -> &'a str {
    let mut cookies = request.cookies.split(';');
    cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('=')).unwrap_or_default()
}

pub fn hash(secret: &str) -> String {
    digest(&[secret.as_bytes()])
}

fn token(secret: &str) -> String {
    digest(&[b"token", secret.as_bytes()])
}

/// Whether a form's token belongs to the request's cookie. It does even after the session has ended.
pub fn is_own_form(request: &PageRequest<'_>, sent_token: &str) -> bool {
    // Hashes are compared, so that the time taken says nothing about the token.
    !secret(request).is_empty() && hash(sent_token) == hash(&token(secret(request)))
}

impl<'a> Session<'a> {
    /// Returns `None` if the session has ended, or its key was revoked.
    pub fn find(ledger: &'a Ledger, request: &PageRequest<'_>) -> Result<Option<(Self, Caller)>> {
        let secret = secret(request);
        let Some(stored) = ledger.session(&hash(secret))? else { return Ok(None) };
        let caller = match request.keys.referenced(&stored.key_reference, secret) {
            Err(error) if error.code == Code::Unauthorized => return Ok(None),
            caller => caller?,
        };
        let notes = serde_json::from_str(&stored.notes).context(Code::Storage, "the session")?;
        Ok(Some((Self { ledger, stored, token: token(secret), notes: RefCell::new(notes) }, caller)))
    }

    pub fn tell(&self, outcome: Result<String>) {
        self.add(Message::of(outcome));
    }

    pub fn add(&self, message: Message) {
        self.notes.borrow_mut().messages.push(message);
    }

    pub fn take_notes(&self) -> Notes {
        self.notes.take()
    }

    /// Shows a page, and forgets the notes that it showed.
    pub fn show(&self, page: impl FnOnce() -> Page) -> Result<Page> {
        let had_notes = *self.notes.borrow() != Notes::default();
        let page = page();
        if had_notes || !self.stored.location.is_empty() {
            self.store(String::new(), String::new())?;
        }
        Ok(page)
    }

    /// Carries out a form once. If it is sent again before another page is shown, as by a double click, it only leads to
    /// where it led the first time.
    pub fn submit(&self, form: Unsent, body: &[u8], carry_out: impl FnOnce() -> Page) -> Result<Page> {
        let (form_hash, started) = (digest(&[form.address.as_bytes(), body]), Instant::now());
        while !self.ledger.claim_form(&self.stored.hash, &form_hash)? {
            let Some(now) = self.ledger.session(&self.stored.hash)? else { return Ok(redirect(&form.address)) };
            if !now.location.is_empty() {
                return Ok(redirect(&now.location));
            } else if started.elapsed() > REPEAT_WAIT {
                self.store(String::new(), String::new())?;
                return Err(
                    Code::Busy.error("this form was sent before, and has not finished; look before you send it again")
                );
            }
            std::thread::sleep(REPEAT_PAUSE);
        }
        let earlier = self.notes.borrow().messages.len();
        let page = carry_out();
        let Some((_, location)) = page.headers.iter().find(|(name, _)| *name == "Location") else {
            return self.store(String::new(), String::new()).map(|()| page);
        };
        let is_refused = self.notes.borrow().messages.iter().skip(earlier).all(|message| !message.is_success);
        self.notes.borrow_mut().unsent = Some(form).filter(|form| is_refused && form.has_typing());
        self.store(form_hash, location.clone()).map(|()| page)
    }

    fn store(&self, form_hash: String, location: String) -> Result<()> {
        let notes = serde_json::to_string(&*self.notes.borrow()).context(Code::Internal, "writing the session")?;
        self.ledger.update_session(&StoredSession { form_hash, location, notes, ..self.stored.clone() })
    }
}
