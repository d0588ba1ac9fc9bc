//! "Try it": what would happen to a pasted text.

use askama::Template;
use factwarden_api::Flags;
use factwarden_core::{Result, decision::Decision, document::Document};
use factwarden_http::site::Page;
use factwarden_lifecycle::verify;

use crate::{
    fields::Fields,
    filters,
    findings::{self, Shown},
    page::{Frame, page},
    page_context::PageContext,
};

#[derive(Template)]
#[template(path = "try.html")]
struct TryPage<'a> {
    frame: Frame,
    fields: &'a Fields,
    tried: Option<(Decision, Vec<Shown>)>,
}

/// Checks a pasted text as a dry run. Analysts may not submit documents, but this reveals no more than a search does.
pub fn show(page_context: &PageContext<'_>, sent: bool) -> Result<Page> {
    let fields = &page_context.fields;
    let judge = || {
        let (id, format) = ("(your text)".parse()?, fields.parsed("format")?.unwrap_or_default());
        let document = Document { title: fields.parsed("title")?, ..Document::new(id, format, fields.text("text")) };
        verify(&page_context.request, document, &Flags { dry_run: true, golden: true, ..Flags::default() })
    };
    let decision =
        sent.then(judge).and_then(|judged| judged.map_err(|error| page_context.session.tell(Err(error))).ok());
    let shown = decision.as_ref().map(|decision| findings::of(&page_context.request, decision)).transpose()?;
    page(&TryPage { frame: page_context.frame("try", "Try a document"), fields, tried: decision.zip(shown) })
}
