//! A decision's replay, as recorded and under another policy.

use askama::Template;
use factwarden_api::{self as api, Nothing, Operation};
use factwarden_core::{Code, Result, ids::DecisionId, policy::Policy};
use factwarden_http::site::Page;
use factwarden_lifecycle::replay::Replayed;

use crate::{
    filters,
    page::{Frame, page},
    page_context::PageContext,
};

#[derive(Template)]
#[template(path = "replay.html")]
struct ReplayPage {
    frame: Frame,
    recorded: Replayed,
    /// A heading, a policy and a result for each of the two replays: as recorded, and under the other policy.
    sides: [(&'static str, Policy, Replayed); 2],
}

pub fn show(page_context: &PageContext<'_>, id: DecisionId) -> Result<Page> {
    let (context, fields) = (&page_context.request, &page_context.fields);
    let record = context.corpus.ledger.record(&context.corpus.tenant, &id)?;
    let today = context.policy.for_source(&record.case.origin.source);
    let other = Policy {
        contradiction_ratio: fields.parsed("contradiction_ratio")?.unwrap_or(today.contradiction_ratio),
        min_strength: fields.parsed("min_strength")?.unwrap_or(today.min_strength),
        thresholds: Vec::new(),
        drift_distance: fields.parsed("drift_distance")?.unwrap_or(today.drift_distance),
        on_blame: fields.parsed("on_blame")?.unwrap_or(today.on_blame),
        ..today
    };
    let under = |policy| {
        let request =
            api::ReplayRequest { decision: Some(id.clone()), since: None, until: None, policy, rescore: false };
        api::Replay::call(context, Nothing {}, request)?
            .pop()
            .ok_or_else(|| Code::Internal.error("the replay gave nothing"))
    };
    let (recorded, otherwise) = (under(None)?, under(Some(other.clone()))?);
    // A replay changes nothing, so its reason goes to the log and not to the ledger.
    tracing::info!(decision = %id, by = ?context.caller.name, reason = ?fields.text("reason"), "replayed");
    let sides = [("As recorded", record.policy, recorded.clone()), ("Under another policy", other, otherwise)];
    page(&ReplayPage {
        frame: page_context.frame("decisions", format!("Replay of {}", recorded.document_id)),
        recorded,
        sides,
    })
}
