//! Signs users in with an API key, and out again. A form that was sent after its session ended waits for the sign-in.

use askama::Template;
use factwarden_core::{Code, Result, caller::Permission, error::Context};
use factwarden_http::site::{PREFIX, Page, PageRequest};
use factwarden_store::{Ledger, StoredSession};
use jiff::{SignedDuration, Timestamp};

use crate::{
    fields::Fields,
    filters,
    notes::{Message, Notes, Unsent},
    page::{Frame, address, link, page, redirect},
    session::{self, COOKIE},
};

/// The cookie outlives its session by this much, so that a form which comes too late can still be told from a forged one.
const COOKIE_GRACE: SignedDuration = SignedDuration::from_hours(7 * 24);
const ENDED: &str = "Your session had ended, so the form was not carried out.";

pub struct SignIn {
    /// If this is set, the cookie is marked `Secure`, so that browsers never send it over plain HTTP.
    pub https: bool,
    pub lifetime: SignedDuration,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    frame: Frame,
    next: &'a str,
    /// The body of the form that waits for the sign-in, if one does.
    unsent: &'a str,
    refusal: Option<String>,
}

pub fn form(next: &str, unsent: &str, refusal: Option<String>) -> Result<Page> {
    page(&SignInPage { frame: Frame::signed_out("Sign in"), next, unsent, refusal })
}

/// Answers a request that has no session.
pub fn ask(request: &PageRequest<'_>, fields: &Fields) -> Result<Page> {
    if !request.post {
        return Ok(redirect(&link("sign-in", &[("next", &address(request))])));
    }
    let unsent = std::str::from_utf8(request.body).ok().filter(|_| session::is_own_form(request, fields.text("token")));
    let advice = if unsent.is_some() { "Sign in, and you can send it again" } else { "Sign in, and fill it in again" };
    let shown = form(&address(request), unsent.unwrap_or_default(), Some(format!("{ENDED} {advice}")))?;
    Ok(Page { status: Code::Unauthorized.status(), ..shown })
}

fn random() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).context(Code::Internal, "the system gave no random bytes").map(|()| hex::encode(bytes))
}

impl SignIn {
    /// Sets the session cookie. It is `SameSite=Lax`, so that a user who follows a link in an email stays signed in.
    fn with_cookie(&self, mut page: Page, secret: &str, age: SignedDuration) -> Page {
        let (age, secure) = (age.as_secs(), if self.https { "; Secure" } else { "" });
        page.headers
            .push(("Set-Cookie", format!("{COOKIE}={secret}; Path=/; Max-Age={age}; HttpOnly; SameSite=Lax{secure}")));
        page
    }

    pub fn start(&self, ledger: &Ledger, request: &PageRequest<'_>, fields: &Fields) -> Result<Page> {
        let (secret, next, unsent) = (random()?, fields.text("next"), fields.text("unsent"));
        let key_reference = request.keys.reference(fields.text("key"), &secret);
        let caller = request.keys.referenced(&key_reference, &secret);
        if let Err(error) = caller.and_then(|caller| caller.require(Permission::Review)) {
            return Ok(Page { status: error.code.status(), ..form(next, unsent, Some(error.message))? });
        }
        let is_ours = next.starts_with(PREFIX) && next.bytes().all(|byte| byte.is_ascii_graphic());
        let (next, mut notes) = (if is_ours { next } else { PREFIX }, Notes::default());
        if !unsent.is_empty() {
            notes.messages.push(Message::of(Err(Code::Unauthorized.error("your session had ended."))));
            notes.unsent = Some(Unsent::new(next.to_owned(), Fields::read(unsent.as_bytes())?.pairs()));
        }
        let notes = serde_json::to_string(&notes).context(Code::Internal, "writing the session")?;
        let stored = StoredSession { hash: session::hash(&secret), key_reference, notes, ..StoredSession::default() };
        ledger.start_session(&stored, Timestamp::now() + self.lifetime)?;
        Ok(self.with_cookie(redirect(next), &secret, self.lifetime + COOKIE_GRACE))
    }

    pub fn end(&self, ledger: &Ledger, request: &PageRequest<'_>) -> Result<Page> {
        ledger.end_session(&session::hash(session::secret(request)))?;
        Ok(self.with_cookie(redirect(PREFIX), "", SignedDuration::ZERO))
    }
}
