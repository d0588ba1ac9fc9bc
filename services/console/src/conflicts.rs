//! The conflicts, each with its two sentences side by side, and what an analyst can say about them.

use askama::Template;
use factwarden_api::{self as api, ByConflict, Keeping, Nothing, Operation, Reason, WithSettled};
use factwarden_core::{Code, Result};
use factwarden_http::site::Page;
use factwarden_lifecycle::conflicts::{Conflict, ConflictState};

use crate::{
    fields::Paging,
    filters,
    findings::marked,
    page::{Frame, link, page, redirect},
    page_context::PageContext,
};

#[derive(Template)]
#[template(path = "conflicts.html")]
struct Conflicts {
    frame: Frame,
    conflicts: Vec<Conflict>,
    total: usize,
    /// Whether the page shows the dismissed and closed conflicts, and not the others.
    settled: bool,
    /// The position of the page's first conflict in the whole list.
    from: String,
    paging: Paging,
}

pub fn show(page_context: &PageContext<'_>) -> Result<Page> {
    let (fields, settled) = (&page_context.fields, page_context.fields.holds("show", "settled"));
    let mut all = api::ListConflicts::call(&page_context.request, WithSettled { all: true }, Nothing {})?;
    all.retain(|conflict| conflict.is_unsettled() != settled);
    let (total, (conflicts, paging)) = (all.len(), fields.page_of("conflicts", all)?);
    let (frame, from) = (page_context.frame("conflicts", "Conflicts"), fields.text("from").to_owned());
    page(&Conflicts { frame, conflicts, total, settled, from, paging })
}

pub fn act(page_context: &PageContext<'_>) -> Result<Page> {
    let (context, fields) = (&page_context.request, &page_context.fields);
    let (id, reason) = (ByConflict { id: fields.text("id").parse()? }, fields.text("reason").to_owned());
    let ruled = match (fields.parsed("keep")?, fields.text("action")) {
        (Some(keep), _) => api::ResolveConflict::call(context, id, Keeping { keep, reason }),
        (None, "dismiss") => api::DismissConflict::call(context, id, Reason { reason }),
        (None, "undo") => api::UndoConflictRuling::call(context, id, Reason { reason }),
        _ => Err(Code::InvalidRequest.error("choose an action")),
    };
    page_context.session.tell(ruled.map(|conflict| format!("Conflict {} is now {}.", conflict.id, conflict.state)));
    Ok(redirect(&link("conflicts", &[("show", fields.text("show")), ("from", fields.text("from"))])))
}
