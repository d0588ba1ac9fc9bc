//! Which operations each of `serve verify`, `serve drift` and `serve guard` offers.

use std::sync::Arc;

use factwarden_context::Engine;
use factwarden_http::Endpoint;

use crate::{
    administration,
    apps::{dify, onyx, open_webui},
    collection, conflicts, decisions, documents, golden, guard, jobs, mirror,
    operation::endpoint,
    review, surveys,
};

/// The services that one process serves.
#[derive(Clone, Copy)]
pub struct Services {
    pub verify: bool,
    pub drift: bool,
    pub guard: bool,
}

impl Services {
    pub fn endpoints(self, engine: &Arc<Engine>) -> Vec<Endpoint> {
        let mut endpoints = Vec::new();
        if self.verify {
            endpoints.push(endpoint::<documents::Verify>(engine));
            endpoints.extend(surveys::endpoints(engine));
        }
        if self.drift {
            endpoints.push(endpoint::<documents::Ingest>(engine));
            endpoints.extend(documents::endpoints(engine));
            endpoints.push(endpoint::<open_webui::Process>(engine));
            endpoints.extend(onyx::endpoints(engine));
            endpoints.extend(mirror::endpoints(engine));
            endpoints.extend(review::endpoints(engine));
            endpoints.extend(conflicts::endpoints(engine));
            endpoints.extend(collection::endpoints(engine));
            endpoints.extend(golden::endpoints(engine));
            endpoints.extend(decisions::endpoints(engine));
            endpoints.extend(administration::endpoints(engine));
        } else if self.verify {
            // A pipeline that only verifies still needs these to act on a decision.
            endpoints.push(endpoint::<decisions::ShowDecision>(engine));
            endpoints.push(endpoint::<documents::ShowLastGood>(engine));
            endpoints.push(endpoint::<collection::ShowCollection>(engine));
        }
        if self.guard {
            endpoints.extend(guard::endpoints(engine));
            endpoints.extend(dify::endpoints(engine));
        }
        endpoints.extend(jobs::endpoints(engine));
        endpoints
    }
}
