//! The verify service's two surveys of a knowledge base. Neither records or changes anything.

use factwarden_core::caller::Permission::Administer;
use factwarden_http::{Nothing, Route, operations};
use serde::{Deserialize, Serialize};

use crate::{Calibration, Conflict, audit, calibrate};

operations! {
    Audit(_: Nothing, _: Nothing) -> Vec<Conflict>,
        Route::post("/v1/audit", Administer, "The contradictions among the live documents."),
        |knowledge| audit::audit(knowledge);
    Calibrate(query: CalibrateQuery, _: Nothing) -> Calibration,
        Route::post("/v1/calibrate", Administer, "Measures false holds and catches on the live documents, and suggests a threshold."),
        |knowledge| calibrate::calibrate(knowledge, query.false_holds.unwrap_or(2.0), query.sample.unwrap_or(200));
}

#[derive(Serialize, Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CalibrateQuery {
    /// The share of honest documents that may be held, in percent. 2 by default.
    pub false_holds: Option<f64>,
    /// How many documents to try. 200 by default.
    pub sample: Option<usize>,
}
