//! The guard's pages: actions that wait for a person, incidents, and the requests that were given a document.

use std::collections::HashSet;

use askama::Template;
use factwarden_api::{self as api, Nothing, Operation, Reason};
use factwarden_core::{
    Code, Result,
    guard::{Action, ActionState, Receipt},
    ids::ActionId,
};
use factwarden_guard::receipts::ReceiptFilter;
use factwarden_http::site::Page;
use serde_json::Value;

use crate::{
    fields::Paging,
    page::{Frame, link, page, redirect},
    page_context::PageContext,
};

const RECEIPTS_A_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "actions.html")]
struct Actions {
    frame: Frame,
    actions: Vec<Action>,
    /// The actions that the key may rule on, because it may read their evidence.
    open_to_key: HashSet<ActionId>,
    paging: Paging,
}

/// Formats JSON with invisible and text-reordering characters escaped, so that an analyst sees exactly what they
/// approve.
fn exactly(value: &Value) -> String {
    let hidden = factwarden_core::pattern!(r"[\p{Cf}\p{Zl}\p{Zp}\p{Co}]");
    hidden
        .replace_all(&format!("{value:#}"), |found: &factwarden_core::text::Captures<'_>| {
            found[0].escape_unicode().to_string()
        })
        .into_owned()
}

pub fn actions(page_context: &PageContext<'_>) -> Result<Page> {
    let list = |state| api::ListActions::call(&page_context.request, api::InState { state }, Nothing {});
    let mut all = [list(Some(ActionState::Incident))?, list(Some(ActionState::Waiting))?].concat();
    all.extend(list(None)?.into_iter().filter(|it| !matches!(it.state, ActionState::Incident | ActionState::Waiting)));
    let (actions, paging) = page_context.fields.page_of("actions", all)?;
    let may_see = |id: &ActionId| {
        api::ShowAction::call(&page_context.request, api::ByAction { id: id.clone() }, Nothing {}).is_ok()
    };
    let open_to_key = actions.iter().map(|action| action.id.clone()).filter(may_see).collect();
    page(&Actions { frame: page_context.frame("actions", "Actions"), actions, open_to_key, paging })
}

pub fn act(page_context: &PageContext<'_>) -> Result<Page> {
    let call = match page_context.fields.text("action") {
        "approve" => api::ApproveAction::call,
        "refuse" => api::RefuseAction::call,
        "close" => api::CloseIncident::call,
        _ => return Err(Code::InvalidRequest.error("choose an action")),
    };
    let (id, reason) = (page_context.fields.text("id").parse()?, page_context.fields.text("reason").to_owned());
    let ruled = call(&page_context.request, api::ByAction { id }, Reason { reason });
    page_context.session.tell(ruled.map(|action| format!("{} is now {}.", action.operation, action.state)));
    Ok(redirect(&link("actions", &[])))
}

#[derive(Template)]
#[template(path = "requests.html")]
struct Requests {
    frame: Frame,
    of_a_version: bool,
    receipts: Vec<Receipt>,
    paging: Paging,
}

pub fn requests(page_context: &PageContext<'_>) -> Result<Page> {
    let (version, until) = (page_context.fields.parsed("version")?, page_context.fields.parsed("until")?);
    let filter = ReceiptFilter { version, until, limit: Some(RECEIPTS_A_PAGE as u64), ..Default::default() };
    let (of_a_version, receipts) =
        (filter.version.is_some(), api::ListReceipts::call(&page_context.request, filter, Nothing {})?);
    let older = |last: &Receipt| {
        link("requests", &[("version", page_context.fields.text("version")), ("until", &last.at.to_string())])
    };
    let paging = Paging { earlier: None, later: receipts.get(RECEIPTS_A_PAGE - 1).map(older) };
    page(&Requests { frame: page_context.frame("actions", "Requests"), of_a_version, receipts, paging })
}
