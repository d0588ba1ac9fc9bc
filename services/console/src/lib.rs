//! The analysts' pages, rendered on the server, with no script and no outside asset.
//!
//! A page calls the same operations as the API, with the rights of the key that signed in. Templates escape all text.

mod decision;
mod desk;
mod filters;
mod golden;
mod guard;
mod history;
mod overview;
mod queue;
mod session;
mod sources;

use std::sync::Arc;

use factwarden_answer::Engine;
use factwarden_core::{Code, Result, caller::Permission};
use factwarden_http::site::{PREFIX, Page, Site, Visit};

use crate::{
    desk::{Desk, Fields, failure, redirect},
    session::Sessions,
};

/// Even text that escaped its escaping could run no script, load nothing and post nowhere else.
const HEADERS: [(&str, &str); 4] = [
    (
        "Content-Security-Policy",
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
];

pub struct Console {
    engine: Arc<Engine>,
    sessions: Sessions,
}

impl Console {
    /// `https` keeps the session's cookie off plain connections.
    pub fn new(engine: Arc<Engine>, https: bool) -> Self {
        Self { engine, sessions: Sessions::new(https) }
    }

    fn route(&self, visit: &Visit<'_>) -> Result<Page> {
        let path = visit.path.strip_prefix(PREFIX).unwrap_or_default().trim_matches('/');
        let fields = Fields::read(if visit.post { visit.body } else { visit.query.as_bytes() })?;
        match (visit.post, path) {
            (true, _) if visit.cross_site => return Err(Code::Forbidden.error("this form was sent from another site")),
            (false, "style.css") => {
                return Ok(Page {
                    status: 200,
                    headers: vec![("Content-Type", "text/css".to_owned())],
                    body: include_str!("../templates/style.css").to_owned(),
                });
            }
            (false, "sign-in") => return session::form(fields.text("next"), None),
            (true, "sign-in") => return self.sessions.sign_in(visit, &fields),
            _ => {}
        }
        let Some((session, caller)) = self.sessions.find(visit)? else {
            let back = if visit.post { PREFIX.to_owned() } else { format!("{}?{}", visit.path, visit.query) };
            return Ok(redirect(&desk::link("sign-in", &[("next", back.trim_end_matches('?'))])));
        };
        caller.require(Permission::Review)?;
        if visit.post && !session.made(fields.text("token")) {
            return Err(Code::Forbidden.error("this form is not from your present session; open the page again"));
        }
        let desk = Desk { knowledge: self.engine.knowledge(caller), session, fields };
        let page = match (visit.post, path.split('/').collect::<Vec<_>>().as_slice()) {
            (false, [""]) => overview::show(&desk),
            (false, ["queue"]) => queue::show(&desk),
            (true, ["queue"]) => queue::act(&desk),
            (false, ["decisions"]) => queue::decisions(&desk),
            (false, ["decisions", id]) => id.parse().and_then(|id| decision::show(&desk, id)),
            (true, ["decisions", id]) => id.parse().and_then(|id| decision::act(&desk, id)),
            (false, ["document"]) => history::show(&desk),
            (false, ["golden"]) => golden::show(&desk),
            (true, ["golden"]) => golden::act(&desk),
            (false, ["actions"]) => guard::actions(&desk),
            (true, ["actions"]) => guard::act(&desk),
            (false, ["requests"]) => guard::requests(&desk),
            (false, ["sources"]) => sources::show(&desk),
            (_, ["try"]) => decision::try_document(&desk, visit.post),
            (true, ["sign-out"]) => Ok(self.sessions.sign_out(visit)),
            _ => Err(Code::NotFound.error("there is no such page")),
        };
        Ok(page.unwrap_or_else(|error| failure(Some(&desk), &error)))
    }
}

impl Site for Console {
    fn answer(&self, visit: &Visit<'_>) -> Page {
        let mut page = self.route(visit).unwrap_or_else(|error| failure(None, &error));
        page.headers.extend(HEADERS.map(|(name, value)| (name, value.to_owned())));
        page
    }
}
