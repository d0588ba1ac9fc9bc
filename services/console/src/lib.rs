//! The analysts' pages, rendered on the server, with no script and no outside asset.
//!
//! A page calls the same operations as the API, with the rights of the key that signed in. Templates escape all text.

mod conflicts;
mod decision;
mod decisions;
mod fields;
mod filters;
mod findings;
mod golden;
mod guard;
mod history;
mod notes;
mod overview;
mod page;
mod page_context;
mod queue;
mod replay;
mod ruling;
mod session;
mod sign_in;
mod sources;
mod texts;
mod trial;

use std::sync::Arc;

use factwarden_context::Engine;
use factwarden_core::{Code, Error, Result, caller::Permission};
use factwarden_http::site::{PREFIX, Page, PageRequest, Site};
use jiff::SignedDuration;

use crate::{
    fields::Fields,
    notes::Unsent,
    page::{FAILURE_TITLE, Frame, address, failure},
    page_context::PageContext,
    session::Session,
    sign_in::SignIn,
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
    sign_in: SignIn,
}

impl Console {
    /// `https` says whether users reach the console over HTTPS, and `lifetime` how long they stay signed in.
    pub fn new(engine: Arc<Engine>, https: bool, lifetime: SignedDuration) -> Self {
        Self { engine, sign_in: SignIn { https, lifetime } }
    }

    fn route(&self, request: &PageRequest<'_>) -> Result<Page> {
        let path = request.path.strip_prefix(PREFIX).unwrap_or_default().trim_matches('/');
        let (ledger, query) = (&*self.engine.ledger, Fields::read(request.query.as_bytes())?);
        let fields = if request.post { Fields::read(request.body)? } else { query.clone() };
        let is_own_form = session::is_own_form(request, fields.text("token"));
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
            (false, "sign-in") => return sign_in::form(fields.text("next"), "", None),
            (true, "sign-in") => return self.sign_in.start(ledger, request, &fields),
            (true, "sign-out") if is_own_form => return self.sign_in.end(ledger, request),
            _ => {}
        }
        let Some((session, caller)) = Session::find(ledger, request)? else { return sign_in::ask(request, &fields) };
        caller.require(Permission::Review)?;
        if request.post && !is_own_form {
            return Err(Code::Forbidden.error("this form is not from your present session; open the page again"));
        }
        let context = PageContext { request: self.engine.context(caller), session, fields, query };
        let page = || {
            let page = dispatch(&context, request.post, path);
            page.unwrap_or_else(|error| failure(context.frame("none", FAILURE_TITLE), &error))
        };
        match request.post {
            true => context.session.submit(Unsent::new(address(request), context.fields.pairs()), request.body, page),
            false => context.session.show(page),
        }
    }
}

fn dispatch(context: &PageContext<'_>, post: bool, path: &str) -> Result<Page> {
    match (post, path.split('/').collect::<Vec<_>>().as_slice()) {
        (false, [""]) => overview::show(context),
        (false, ["queue"]) => queue::show(context),
        (true, ["queue"]) => ruling::act_on_ticked(context),
        (false, ["decisions"]) => decisions::show(context),
        (false, ["decisions", id]) => decision::show(context, id.parse()?),
        (true, ["decisions", id]) if context.fields.holds("action", "replay") => replay::show(context, id.parse()?),
        (true, ["decisions", id]) => ruling::act(context, id.parse()?),
        (false, ["conflicts"]) => conflicts::show(context),
        (true, ["conflicts"]) => conflicts::act(context),
        (false, ["document"]) => history::show(context),
        (false, ["version"]) => history::version(context),
        (false, ["golden"]) => golden::show(context),
        (true, ["golden"]) => golden::act(context),
        (false, ["actions"]) => guard::actions(context),
        (true, ["actions"]) => guard::act(context),
        (false, ["requests"]) => guard::requests(context),
        (false, ["sources"]) => sources::show(context),
        (false, ["source"]) => sources::one(context),
        (_, ["try"]) => trial::show(context, post),
        _ => Err(Code::NotFound.error("there is no such page")),
    }
}

fn with_headers(mut page: Page) -> Page {
    page.headers.extend(HEADERS.map(|(name, value)| (name, value.to_owned())));
    page
}

impl Site for Console {
    fn answer(&self, request: &PageRequest<'_>) -> Page {
        let _running = self.engine.activity.begin();
        self.route(request).map_or_else(|error| self.refusal(&error), with_headers)
    }

    fn refusal(&self, error: &Error) -> Page {
        let advice =
            "the form is too large; go back and shorten the text, or check it with `factwarden verify --dry-run`";
        let too_large = (error.code == Code::TooLarge).then(|| error.code.error(format!("{error}, so {advice}")));
        with_headers(failure(Frame::signed_out(FAILURE_TITLE), too_large.as_ref().unwrap_or(error)))
    }
}
