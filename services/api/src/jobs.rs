//! The operation that reports on a request which runs as a background job.

use factwarden_core::{
    Code, Result,
    caller::{Caller, Permission, Role},
    ids::JobId,
};
use factwarden_http::{JobView, Nothing, Route};
use factwarden_retrieval::Corpus;
use factwarden_store::Job;

use crate::{operation::operations, requests::ByJob};

operations! {
    ShowJob(path: ByJob, _: Nothing) -> JobView,
        Route::get("/v1/jobs/{id}", Permission::Follow, "A request that was sent with `Prefer: respond-async`."),
        |context| show_job(&context.corpus, &context.caller, &path.id);
}

fn show_job(corpus: &Corpus<'_>, caller: &Caller, id: &JobId) -> Result<JobView> {
    let own = |job: &Job| job.actor == caller.name || caller.role == Role::Admin;
    let job = corpus.ledger.job(&corpus.tenant, id)?.filter(own);
    job.map(JobView::from).ok_or_else(|| Code::NotFound.error(format!("this key has no job {id}")))
}
