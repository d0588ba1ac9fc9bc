//! Stores and looks up the receipt of each request.

use std::collections::HashSet;

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    caller::Caller,
    guard::{Boundary, Receipt, Route},
    ids::{DocumentId, ReceiptId, VersionId},
};
use factwarden_retrieval::Corpus;
use factwarden_store::VersionFilter;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Asker, secrets};

const MAX_QUERY_BYTES: usize = 10_000;
const MAX_LISTED: u64 = 10_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReceiptFilter {
    /// Those that were given any version of it.
    #[param(value_type = Option<String>)]
    pub document: Option<DocumentId>,
    #[param(value_type = Option<String>)]
    pub version: Option<VersionId>,
    #[param(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
    /// Before this moment. The `at` of the last receipt gives the next page.
    #[param(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
    /// 100 by default, and at most 10000.
    pub limit: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Frequent {
    pub question: String,
    pub times: u64,
}

/// Starts a receipt. Its route is `Deny` until a boundary sets another.
pub(crate) fn open(
    corpus: &Corpus<'_>,
    caller: &Caller,
    boundary: Boundary,
    asker: &Asker,
    query: &str,
) -> Result<Receipt> {
    if query.len() > MAX_QUERY_BYTES {
        return Err(Code::InvalidRequest.error(format!("the user's request may have {MAX_QUERY_BYTES} bytes")));
    }
    Ok(Receipt {
        id: ReceiptId::generate(),
        at: Timestamp::now(),
        boundary,
        actor: caller.name.clone(),
        role: caller.role,
        user: asker.user.clone(),
        roles: asker.roles.clone(),
        purpose: asker.purpose.clone(),
        revision: corpus.ledger.head(&corpus.tenant)?.revision,
        query: secrets::blanked(query),
        passages: Vec::new(),
        left_out: Vec::new(),
        objections: Vec::new(),
        route: Route::Deny,
        operation: None,
        action: None,
    })
}

/// Removes a question's case and punctuation, so that repeats of it are counted together.
fn as_counted(question: &str) -> String {
    question
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Stores the receipt. A boundary returns nothing to its caller unless this succeeds.
pub(crate) fn leave(corpus: &Corpus<'_>, receipt: &Receipt) -> Result<()> {
    let question = factwarden_core::golden::Question::new(receipt.query.clone(), Vec::new());
    let counts =
        receipt.boundary != Boundary::Act && receipt.route != Route::Deny && !receipt.query.contains(secrets::BLANK);
    let counted = if counts && question.validate().is_ok() { as_counted(&receipt.query) } else { String::new() };
    corpus.ledger.add_receipt(&corpus.tenant, receipt, counted)
}

/// Lists the receipts that match the filter, newest first. They say nothing of passages that the key may not read.
pub fn list(corpus: &Corpus<'_>, filter: ReceiptFilter) -> Result<Vec<Receipt>> {
    let hidden = corpus.hidden_versions()?;
    let mut receipts = matching(corpus, filter, &hidden)?;
    for receipt in &mut receipts {
        receipt.left_out.retain(|passage| !hidden.contains(&passage.version_id));
        if receipt.passages.extract_if(.., |passage| hidden.contains(&passage.version_id)).count() > 0 {
            receipt.objections.clear();
            receipt.passages.iter_mut().for_each(|passage| passage.risks.retain(|risk| risk.passage.is_none()));
        }
    }
    Ok(receipts)
}

fn matching(corpus: &Corpus<'_>, filter: ReceiptFilter, hidden: &HashSet<VersionId>) -> Result<Vec<Receipt>> {
    let Corpus { ledger, tenant, .. } = corpus;
    let (since, until) = (filter.since.unwrap_or_default(), filter.until.unwrap_or(Timestamp::MAX));
    let limit = filter.limit.unwrap_or(100).min(MAX_LISTED);
    let mut versions = match (filter.version, filter.document) {
        (None, None) => return ledger.receipts(tenant, None, since, until, limit),
        (Some(version), _) => vec![corpus.version(&version)?],
        (None, document) => ledger.versions(tenant, &VersionFilter { document, ..Default::default() })?,
    };
    versions.retain(|version| !hidden.contains(&version.id));
    if versions.is_empty() {
        return Err(Code::NotFound.error("there is no such document"));
    }
    let mut receipts = Vec::new();
    for version in versions.iter().filter(|version| version.published.is_some()) {
        receipts.extend(ledger.receipts(tenant, Some(&version.id), since, until, limit)?);
    }
    receipts.sort_by(|a, b| (b.at, &b.id).cmp(&(a.at, &a.id)));
    receipts.dedup_by(|a, b| a.id == b.id);
    receipts.truncate(limit as usize);
    Ok(receipts)
}

/// Returns the questions that users asked at least `times` times and that are not in the golden set.
pub fn frequent(corpus: &Corpus<'_>, times: u64, limit: usize) -> Result<Vec<Frequent>> {
    let Corpus { ledger, tenant, .. } = corpus;
    let golden: HashSet<String> = ledger.golden(tenant)?.iter().map(|it| as_counted(&it.question)).collect();
    let asked = ledger.frequent(tenant, times, (limit + golden.len()) as u64)?.into_iter();
    let new = asked.filter(|(receipt, _)| !golden.contains(&as_counted(&receipt.query)));
    Ok(new.take(limit).map(|(receipt, times)| Frequent { question: receipt.query, times }).collect())
}

pub fn expire(context: &RequestContext<'_>, now: Timestamp) -> Result<()> {
    context
        .corpus
        .ledger
        .forget_receipts(now - SignedDuration::from_hours(24 * i64::from(context.engine.guard.keep_days)))
}
