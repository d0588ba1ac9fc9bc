//! The operations on the golden set, and the drift run.

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    caller::Permission::{Administer, Review},
    golden::{Question, Run},
    ids::QuestionId,
    pinned::Pinned,
};
use factwarden_drift::{
    Coverage, Draft, Editor, Explanation, GoldenChangeView, GoldenView, coverage, draft, explain, questions,
};
use factwarden_http::{Nothing, Repeat::Harmless, Route};
use factwarden_lifecycle::{Sweep, run_drift, sources};
use factwarden_sync as sync;
use jiff::Timestamp;

use crate::{
    operation::operations,
    requests::{Accepting, ByQuestion, DryRun, Importing, Limit, OfQuestion, Pinning, Removing, Undoing},
};

operations! {
    Drift(query: DryRun, _: Nothing) -> Sweep,
        Route::post("/v1/drift", Administer, "Replays the golden set against its baseline, blames, and rolls back or queues.").job(Harmless),
        |context| sync_and_run_drift(context, query.dry_run);
    ListGolden(_: Nothing, _: Nothing) -> Vec<GoldenView>,
        Route::get("/v1/golden", Review, "The golden questions, with their answers."),
        |context| questions::list(&context.corpus);
    ImportGolden(query: Importing, questions: Vec<Question>) -> Vec<GoldenView>,
        Route::post("/v1/golden", Administer, "Adds or edits golden questions. A new one takes today's answer as its baseline."),
        |context| Editor::open(&context.corpus, &context.caller, query.reason.as_deref())?.import(questions, query.clear_answers);
    PinGolden(query: Pinning, statements: Vec<Pinned>) -> Vec<GoldenView>,
        Route::post("/v1/golden/pin", Administer, "Adds facts to the golden set as plain statements, with no question."),
        |context| Editor::open(&context.corpus, &context.caller, query.reason.as_deref())?.pin(&statements);
    RemoveGolden(query: Removing, ids: Vec<QuestionId>) -> Vec<GoldenView>,
        Route::post("/v1/golden/remove", Administer, "Removes golden questions."),
        |context| Editor::open(&context.corpus, &context.caller, query.reason.as_deref())?.remove(&ids, query.erase);
    AcceptGolden(query: Accepting, ids: Vec<QuestionId>) -> Vec<GoldenView>,
        Route::post("/v1/golden/accept", Administer, "Makes today's answers the baseline."),
        |context| Editor::open(&context.corpus, &context.caller, query.reason.as_deref())?.accept(&ids, query.answer.as_deref());
    UndoGolden(query: Undoing, ids: Vec<QuestionId>) -> Vec<GoldenView>,
        Route::post("/v1/golden/undo", Administer, "Undoes the last edit, acceptance or removal of each question."),
        |context| Editor::open(&context.corpus, &context.caller, query.reason.as_deref())?.undo(&ids, query.at);
    GoldenHistory(query: OfQuestion, _: Nothing) -> Vec<GoldenChangeView>,
        Route::get("/v1/golden/history", Review, "Who changed the golden set, and why; the newest first."),
        |context| questions::history(&context.corpus, query.question.as_ref(), query.limit.unwrap_or(50));
    ExplainGolden(query: ByQuestion, _: Nothing) -> Explanation,
        Route::get("/v1/golden/explain", Review, "The passage that backs a question's expected answer, or why none does."),
        |context| explain(&context.corpus, &query.question);
    DraftGolden(query: Limit, _: Nothing) -> Vec<Draft>,
        Route::get("/v1/golden/draft", Review, "Proposes facts that are worth protecting, the most retrieved first."),
        |context| draft(context, query.limit.unwrap_or(50));
    GoldenCoverage(_: Nothing, _: Nothing) -> Vec<Coverage>,
        Route::get("/v1/golden/coverage", Review, "How many questions each live document answers."),
        |context| coverage(&context.corpus, &context.caller);
}

/// Syncs and then runs drift. A failed run is recorded too, so that the report does not show the previous run's result.
fn sync_and_run_drift(context: &RequestContext<'_>, dry_run: bool) -> Result<Sweep> {
    let at = Timestamp::now();
    let sync_failure = if dry_run { None } else { sync::sync_before_drift(context)? };
    let mut swept =
        run_drift(context, dry_run).map(|sweep| Sweep { run: Run { at, sync_failure, ..sweep.run }, ..sweep });
    if !dry_run {
        sync::published(context, swept.iter_mut().flat_map(|sweep| &mut sweep.decisions));
        let failed = |error: &factwarden_core::Error| Run { at, failure: Some(error.to_string()), ..Run::default() };
        context
            .corpus
            .ledger
            .record_run(&context.corpus.tenant, &swept.as_ref().map_or_else(failed, |sweep| sweep.run.clone()))?;
        sources::recompute_if_due(context, at)?;
        sources::count_rulings(context, swept.iter().flat_map(|sweep| &sweep.decisions))?;
    }
    swept
}
