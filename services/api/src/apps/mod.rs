//! The routes that ready-made apps call, each in that app's own protocol. See docs/apps.md.

pub mod dify;
pub mod onyx;
pub mod open_webui;

use factwarden_context::RequestContext;
use factwarden_core::{
    decision::{Check, Decision},
    document::State,
};
use factwarden_lifecycle::Flags;

/// An app cannot say who may read a document, so its documents get the access labels of its key.
fn flags(context: &RequestContext<'_>) -> Flags {
    let labels: Vec<&str> = context.caller.labels.iter().map(|label| label.as_str()).collect();
    Flags { access: (!labels.is_empty()).then(|| labels.join(",")), ..Flags::default() }
}

/// Says why a document stays out, and where its decision is. It quotes nothing, because an app shows it to anyone.
fn refusal(context: &RequestContext<'_>, decision: &Decision) -> String {
    let what = match decision.state {
        _ if decision.findings.iter().any(|it| it.check == Check::Error) => {
            "could not check it, so send it again later"
        }
        Some(State::Held) => "holds it for review; send it again once it is approved",
        _ => "keeps it out",
    };
    let server = context.engine.public_url.as_deref().unwrap_or_default().trim_end_matches('/');
    format!("factwarden {what}. The decision: {server}/console/decisions/{}", decision.id)
}
