//! The fourth boundary decides in code, without a model, whether a proposed action may be carried out.

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    guard::{Action, ActionState, Allowed, Boundary, Details, Effect, Objection, Receipt, Route, Rule},
    ids::{ActionId, ReceiptId, digest},
};
use factwarden_retrieval::Corpus;
use factwarden_store::Lock;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    access::Access,
    approval,
    bounds::{self, Mentions},
    evidence::GivenEvidence,
    proposal::{MAX_PROPOSAL_BYTES, Proposal, Proposed, hash},
    receipts, secrets,
};

const MAX_RECEIPTS: usize = 50;
const MAX_CITATIONS: usize = 100;
const MAX_NAME_CHARS: usize = 100;
const MAX_LIST_ITEMS: usize = 1000;
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Ruled {
    pub receipt: ReceiptId,
    /// `allow`, `review` or `deny`. Carry it out only on `allow`.
    pub route: Route,
    /// To send with the proposal again after a review, and to report the effect to.
    pub action: Option<ActionId>,
    pub objections: Vec<Objection>,
}

fn route(objections: &[Objection]) -> Route {
    [Route::Deny, Route::Review]
        .into_iter()
        .find(|route| objections.iter().any(|it| it.route == *route))
        .unwrap_or(Route::Allow)
}

/// Collects the objections to a proposal. Every check runs, even if an earlier one has objected.
fn objections(
    context: &RequestContext<'_>,
    proposed: &Proposed,
    allowed: &Allowed,
    access: &Access,
    evidence: &GivenEvidence,
    request: &str,
) -> Result<Vec<Objection>> {
    let most = context.engine.guard.max_effect.min(proposed.max_effect.unwrap_or_default());
    let mentions =
        Mentions { request, own_words: proposed.request.is_some(), documents: evidence.texts(&context.corpus)? };
    let mut all = bounds::check(allowed, &proposed.proposal.arguments, &mentions)?;
    all.extend(
        (!access.covers(&allowed.roles)).then(|| Rule::Entitlement.to(Route::Deny, "the user has none of its roles")),
    );
    all.extend((allowed.effect > most).then(|| {
        Rule::Effect.to(Route::Deny, format!("its effect is {}, and at most {most} is allowed", allowed.effect))
    }));
    all.extend(evidence.check(context, access, allowed, &proposed.proposal.citations)?);
    all.extend(
        (allowed.effect == Effect::ExternalWrite)
            .then(|| Rule::Approval.to(Route::Review, "an external write needs a person's approval")),
    );
    let mut distinct: Vec<Objection> = Vec::new();
    all.into_iter().for_each(|it| distinct.extend((!distinct.contains(&it)).then_some(it)));
    Ok(distinct)
}

/// Records an action that is allowed or needs review, unless the user has reached the hourly limit.
fn record(
    corpus: &Corpus<'_>,
    proposed: &Proposed,
    allowed: &Allowed,
    evidence: &GivenEvidence,
    receipt: &mut Receipt,
) -> Result<()> {
    let Corpus { ledger, tenant, .. } = corpus;
    let rate_key = digest(&[json!([receipt.actor, receipt.user, allowed.name]).to_string().as_bytes()]);
    let lock = ledger.lock(tenant, Lock::Actions)?;
    if ledger.actions_since(tenant, &rate_key, receipt.at - SignedDuration::from_hours(1))? >= allowed.per_hour.into() {
        receipt
            .objections
            .push(Rule::Rate.to(Route::Deny, format!("the user has had the {} that an hour allows", allowed.per_hour)));
    }
    let state = match route(&receipt.objections) {
        Route::Allow => ActionState::Allowed,
        Route::Review => ActionState::Waiting,
        _ => return Ok(()),
    };
    let (id, Proposal { arguments, citations, .. }) = (ActionId::generate(), &proposed.proposal);
    let quotes = citations.iter().map(|citation| citation.quote.clone()).collect();
    let action = Action {
        arguments_hash: hash(&id, arguments),
        id,
        at: receipt.at,
        state,
        actor: receipt.actor.clone(),
        user: receipt.user.clone(),
        operation: allowed.name.clone(),
        effect: allowed.effect,
        versions: evidence.version_ids(),
        objections: receipt.objections.clone(),
        rulings: Vec::new(),
        details: Some(Details { request: receipt.query.clone(), arguments: arguments.clone(), quotes, observed: None }),
    };
    receipt.action = Some(action.id.clone());
    lock.confirm()?;
    ledger.add_action(tenant, &action, &rate_key)
}

pub fn check(context: &RequestContext<'_>, proposed: &Proposed) -> Result<Ruled> {
    let (proposal, policy) = (&proposed.proposal, &context.engine.guard);
    let lists =
        proposal.arguments.as_object().into_iter().flat_map(|fields| fields.values()).filter_map(Value::as_array);
    let long_list = { lists }.any(|list| list.len() > MAX_LIST_ITEMS);
    if proposed.receipts.len() > MAX_RECEIPTS
        || proposal.citations.len() > MAX_CITATIONS
        || long_list
        || json!(proposal).to_string().len() > MAX_PROPOSAL_BYTES
    {
        return Err(Code::TooLarge.error(format!("a proposal may have 1 MiB, {MAX_CITATIONS} citations, {MAX_RECEIPTS} receipts, and lists of {MAX_LIST_ITEMS} items")));
    }
    let evidence = GivenEvidence::of(&context.corpus, &context.caller, proposed)?;
    let request = proposed.request.clone().unwrap_or_else(|| evidence.query.clone());
    let mut receipt = receipts::open(&context.corpus, &context.caller, Boundary::Act, &proposed.asker, &request)?;
    receipt.operation = Some(secrets::blanked(&proposal.operation).chars().take(MAX_NAME_CHARS).collect());
    receipt.passages = evidence.given.clone();
    match (
        proposed.asker.access(&context.caller, policy),
        policy.operations.iter().find(|it| it.name == proposal.operation),
    ) {
        (Err(objection), _) => receipt.objections.push(objection),
        (_, None) => receipt.objections.push(Rule::Operation.to(Route::Deny, "it is not among guard.operations")),
        (Ok(access), Some(allowed)) => {
            receipt.objections = objections(context, proposed, allowed, &access, &evidence, &request)?;
            match &proposed.action {
                None => record(&context.corpus, proposed, allowed, &evidence, &mut receipt)?,
                Some(id) => approval::redeem(&context.corpus, id, proposal, &evidence.version_ids(), &mut receipt)?,
            }
        }
    }
    receipt.route = route(&receipt.objections);
    receipts::leave(&context.corpus, &receipt)?;
    Ok(Ruled { receipt: receipt.id, route: receipt.route, action: receipt.action, objections: receipt.objections })
}
