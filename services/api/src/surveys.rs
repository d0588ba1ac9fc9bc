//! The two surveys of a whole knowledge base. Neither records or changes anything.

use factwarden_core::caller::Permission::Administer;
use factwarden_http::{Nothing, Route};
use factwarden_verify::{Calibration, Conflict, audit, calibrate};

use crate::{operation::operations, requests::CalibrateQuery};

operations! {
    Audit(_: Nothing, _: Nothing) -> Vec<Conflict>,
        Route::post("/v1/audit", Administer, "The contradictions among the live documents."),
        |context| audit(context);
    Calibrate(query: CalibrateQuery, _: Nothing) -> Calibration,
        Route::post("/v1/calibrate", Administer, "Measures false holds and catches on the live documents, and suggests a threshold."),
        |context| calibrate(context, query.false_holds.unwrap_or(2.0), query.sample.unwrap_or(200));
}
