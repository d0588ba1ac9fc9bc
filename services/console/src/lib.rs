//! The analysts' pages, rendered on the server, with no script and no outside asset.
//!
//! A page calls the same operations as the API, with the rights of the key that signed in. Templates escape all text.

mod conflicts;
mod decision;
mod fields;
mod filters;
mod golden;
mod guard;
mod history;
mod overview;
mod page;
mod page_context;
mod queue;
mod session;
mod sources;

use std::sync::Arc;

use factwarden_context::Engine;
use factwarden_core::{Code, Result, caller::Permission};
use factwarden_http::site::{PREFIX, Page, PageRequest, Site};

use crate::{
    fields::Fields,
    page::{FAILURE_TITLE, Frame, failure, redirect},
    page_context::PageContext,
    session::Sessions,
};

/// With these headers, even text that slipped past HTML escaping could not run scripts, load from other sites or post
/// forms to them.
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
    /// If `https` is set, the session cookie is marked `Secure`, so that browsers never send it over plain HTTP.
    pub fn new(engine: Arc<Engine>, https: bool) -> Self {
        Self { engine, sessions: Sessions::new(https) }
    }

    fn route(&self, request: &PageRequest<'_>) -> Result<Page> {
        let path = request.path.strip_prefix(PREFIX).unwrap_or_default().trim_matches('/');
        let fields = Fields::read(if request.post { request.body } else { request.query.as_bytes() })?;
        match (request.post, path) {
            (true, _) if request.cross_site => {
                return Err(Code::Forbidden.error("this form was sent from another site"));
            }
            (false, "style.css") => {
                return Ok(Page {
                    status: 200,
                    headers: vec![("Content-Type", "text/css".to_owned())],
                    body: include_str!("../templates/style.css").to_owned(),
                });
            }
            (false, "sign-in") => return session::form(fields.text("next"), None),
            (true, "sign-in") => return self.sessions.sign_in(request, &fields),
            _ => {}
        }
        let Some((session, caller)) = self.sessions.find(request)? else {
            let back = if request.post { PREFIX.to_owned() } else { format!("{}?{}", request.path, request.query) };
            return Ok(redirect(&page::link("sign-in", &[("next", back.trim_end_matches('?'))])));
        };
        caller.require(Permission::Review)?;
        if request.post && !session.made(fields.text("token")) {
            return Err(Code::Forbidden.error("this form is not from your present session; open the page again"));
        }
        let page_context = PageContext { request: self.engine.context(caller), session, fields };
        let page = match (request.post, path.split('/').collect::<Vec<_>>().as_slice()) {
            (false, [""]) => overview::show(&page_context),
            (false, ["queue"]) => queue::show(&page_context),
            (true, ["queue"]) => queue::act(&page_context),
            (false, ["decisions"]) => queue::decisions(&page_context),
            (false, ["decisions", id]) => id.parse().and_then(|id| decision::show(&page_context, id)),
            (true, ["decisions", id]) => id.parse().and_then(|id| decision::act(&page_context, id)),
            (false, ["conflicts"]) => conflicts::show(&page_context),
            (true, ["conflicts"]) => conflicts::act(&page_context),
            (false, ["document"]) => history::show(&page_context),
            (false, ["golden"]) => golden::show(&page_context),
            (true, ["golden"]) => golden::act(&page_context),
            (false, ["actions"]) => guard::actions(&page_context),
            (true, ["actions"]) => guard::act(&page_context),
            (false, ["requests"]) => guard::requests(&page_context),
            (false, ["sources"]) => sources::show(&page_context),
            (_, ["try"]) => decision::try_document(&page_context, request.post),
            (true, ["sign-out"]) => Ok(self.sessions.sign_out(request)),
            _ => Err(Code::NotFound.error("there is no such page")),
        };
        Ok(page.unwrap_or_else(|error| failure(page_context.frame("none", FAILURE_TITLE), &error)))
    }
}

impl Site for Console {
    fn answer(&self, request: &PageRequest<'_>) -> Page {
        let _running = self.engine.activity.begin();
        let mut page = self.route(request).unwrap_or_else(|error| failure(Frame::signed_out(FAILURE_TITLE), &error));
        page.headers.extend(HEADERS.map(|(name, value)| (name, value.to_owned())));
        page
    }
}
