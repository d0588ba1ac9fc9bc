//! The two surveys of a whole knowledge base. Neither changes a document.

use factwarden_context::RequestContext;
use factwarden_core::{Result, caller::Permission::Administer};
use factwarden_http::{Nothing, Route};
use factwarden_lifecycle::{
    audit::{self, AuditStep},
    conflicts::{self, Conflict, ConflictState},
};
use factwarden_verify::{Calibration, calibrate};

use crate::{
    operation::operations,
    requests::{CalibrateQuery, UnderPath},
};

operations! {
    Audit(query: UnderPath, _: Nothing) -> Vec<Conflict>,
        Route::post("/v1/audit", Administer, "Audits what has changed, and gives the open conflicts, the strongest first."),
        |context| audit_all(context, &query.path.unwrap_or_default());
    AuditSome(query: UnderPath, _: Nothing) -> AuditStep,
        Route::post("/v1/audit/step", Administer, "Audits the next few documents, and says how many remain."),
        |context| audit::step(context, &query.path.unwrap_or_default(), &|| ());
    Calibrate(query: CalibrateQuery, _: Nothing) -> Calibration,
        Route::post("/v1/calibrate", Administer, "Measures false holds and catches on the live documents, and suggests a threshold."),
        |context| calibrate(context, query.false_holds.unwrap_or(2.0), query.sample.unwrap_or(200));
}

fn audit_all(context: &RequestContext<'_>, prefix: &str) -> Result<Vec<Conflict>> {
    while audit::step(context, prefix, &|| ())?.remaining > 0 {}
    let is_under = |it: &Conflict| it.sides.iter().any(|side| side.document_id.as_str().starts_with(prefix));
    let mut open = conflicts::list(context, |it| it.state == ConflictState::Open && is_under(it))?;
    open.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    Ok(open)
}
