//! The guard's pages: actions that wait for a person, incidents, and the requests that were given a document.

use askama::Template;
use factwarden_core::{
    Code, Result,
    guard::{Action, ActionState, Receipt},
};
use factwarden_guard::{api, receipts::ReceiptFilter};
use factwarden_http::{Nothing, Operation, Reason, site::Page};
use serde_json::Value;

use crate::desk::{Desk, Frame, Paging, link, page, redirect};

const RECEIPTS_A_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "actions.html")]
struct Actions {
    frame: Frame,
    actions: Vec<Action>,
    paging: Paging,
}

/// A person approves exactly this, so what is invisible or reorders the text is spelled out.
fn exactly(value: &Value) -> String {
    let hidden = factwarden_core::pattern!(r"[\p{Cf}\p{Zl}\p{Zp}\p{Co}]");
    hidden
        .replace_all(&format!("{value:#}"), |found: &factwarden_core::text::Captures<'_>| {
            found[0].escape_unicode().to_string()
        })
        .into_owned()
}

pub fn actions(desk: &Desk<'_>) -> Result<Page> {
    let list = |state| api::ListActions::call(&desk.knowledge, api::InState { state }, Nothing {});
    let mut all = [list(Some(ActionState::Incident))?, list(Some(ActionState::Waiting))?].concat();
    all.extend(list(None)?.into_iter().filter(|it| !matches!(it.state, ActionState::Incident | ActionState::Waiting)));
    let (actions, paging) = desk.fields.page_of("actions", all)?;
    page(&Actions { frame: desk.frame("actions", "Actions"), actions, paging })
}

pub fn act(desk: &Desk<'_>) -> Result<Page> {
    let call = match desk.fields.text("action") {
        "approve" => api::ApproveAction::call,
        "refuse" => api::RefuseAction::call,
        "close" => api::CloseIncident::call,
        _ => return Err(Code::InvalidRequest.error("choose an action")),
    };
    let (id, reason) = (desk.fields.text("id").parse()?, desk.fields.text("reason").to_owned());
    let ruled = call(&desk.knowledge, api::ByAction { id }, Reason { reason });
    desk.session.tell(ruled.map(|action| format!("{} is now {}.", action.operation, action.state)));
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

pub fn requests(desk: &Desk<'_>) -> Result<Page> {
    let (version, until) = (desk.fields.parsed("version")?, desk.fields.parsed("until")?);
    let filter = ReceiptFilter { version, until, limit: Some(RECEIPTS_A_PAGE as u64), ..Default::default() };
    let (of_a_version, receipts) =
        (filter.version.is_some(), api::ListReceipts::call(&desk.knowledge, filter, Nothing {})?);
    let older =
        |last: &Receipt| link("requests", &[("version", desk.fields.text("version")), ("until", &last.at.to_string())]);
    let paging = Paging { earlier: None, later: receipts.get(RECEIPTS_A_PAGE - 1).map(older) };
    page(&Requests { frame: desk.frame("actions", "Requests"), of_a_version, receipts, paging })
}
