//! The first boundary ranks only the passages that the user may read, and returns each with its provenance.

use std::sync::LazyLock;

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    decision::Check,
    guard::{Boundary, Locator, LowTrust, Objection, Receipt, Risk, Route},
    ids::{Label, ReceiptId, Source, VersionId},
};
use factwarden_retrieval::{Corpus, Hit};
use factwarden_verify::WindowWords;
use jiff::Timestamp;
use moka::sync::Cache;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Asker,
    disputes::{Dispute, Standing},
    receipts,
};

pub const MAX_LIMIT: usize = 50;
/// At most this many searches are made to replace low-trust hits. After that, fewer passages are returned than asked.
const SEARCHES: usize = 4;

type Key = (VersionId, usize);

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Inquiry {
    /// The user's own words.
    pub question: String,
    #[serde(flatten)]
    pub asker: Asker,
    /// How many passages: 5 by default, and at most 50.
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Passage {
    #[serde(flatten)]
    pub locator: Locator,
    pub text: String,
    pub score: f32,
    /// It still gives a fact that another page has been approved to change. One of its risks names that page.
    #[serde(default)]
    pub outdated: bool,
    pub title: Option<String>,
    /// Its page, row or section.
    pub place: Option<String>,
    pub source: Source,
    /// The source that the policy lets change this document's facts.
    pub owner: Option<Source>,
    pub access: Vec<Label>,
    pub content_hash: String,
    pub parser: String,
    #[schema(value_type = String, format = DateTime)]
    pub received_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Retrieved {
    pub receipt: ReceiptId,
    pub revision: u64,
    /// `answer` if there are passages; else `no_answer` or `deny`.
    pub route: Route,
    pub objections: Vec<Objection>,
    pub passages: Vec<Passage>,
}

pub(crate) struct Found {
    pub hit: Hit,
    pub passage: Passage,
}

pub(crate) fn id(hit: &Hit) -> String {
    format!("{}:{}", hit.version().id, hit.at())
}

/// Whether the risk is an instruction or hidden text.
pub fn is_suspect(risk: &Risk) -> bool {
    matches!(risk.check, Check::Instruction | Check::HiddenText)
}

/// Scans a hit for instructions and hidden text. The result is cached, because a version's text never changes.
pub(crate) fn scan(context: &RequestContext<'_>, hit: &Hit) -> Vec<Risk> {
    static SCANNED: LazyLock<Cache<Key, Vec<Risk>>> = LazyLock::new(|| Cache::new(100_000));
    let risk = |(check, rule): (Check, &str)| Risk { check, rule: rule.to_owned(), passage: None };
    let scanned = || SCANNED.get_with(hit.key(), || factwarden_verify::risks(hit).into_iter().map(risk).collect());
    if context.engine.guard.scan { scanned() } else { Vec::new() }
}

fn describe(context: &RequestContext<'_>, hit: Hit, trust: f64) -> Found {
    let (version, parsed, least) = (hit.version(), hit.parsed(), context.engine.guard.min_trust);
    let standing = [
        (trust < least).then(|| (Check::Trust, format!("its trust is below {least}"))),
        version.queued.then(|| (Check::Drift, "its document waits for review".to_owned())),
    ];
    let risks = standing.into_iter().flatten().map(|(check, rule)| Risk { check, rule, passage: None }).collect();
    let spans = parsed.passages[hit.reach()].iter().map(|passage| passage.span).collect();
    let owners =
        context.policy.owners.iter().filter(|owner| owner.include(&version.document_id, Some(&version.origin.source)));
    let passage = Passage {
        locator: Locator {
            id: id(&hit),
            document_id: version.document_id.clone(),
            version_id: version.id.clone(),
            spans,
            trust,
            risks,
        },
        text: hit.as_written(),
        score: hit.score,
        outdated: false,
        title: parsed.title.clone(),
        place: parsed.place(hit.passage().span.start),
        source: version.origin.source.clone(),
        owner: owners.max_by_key(|owner| owner.prefix.as_ref().map(String::len)).map(|owner| owner.source.clone()),
        access: version.origin.access.clone(),
        content_hash: version.content_hash.clone(),
        parser: version.parser.clone(),
        received_at: version.received_at,
    };
    Found { hit, passage }
}

/// Describes each hit, with its version's trust at the time of the request.
pub(crate) fn describe_all(context: &RequestContext<'_>, hits: Vec<Hit>, at: Timestamp) -> Result<Vec<Found>> {
    let versions: Vec<_> = hits.iter().map(Hit::version).collect();
    let credentials = context.corpus.ledger.credentials(&context.corpus.tenant, &versions, at)?;
    let found = hits.into_iter().map(|hit| {
        let version = hit.version();
        let trust =
            credentials.get(&version.id).map_or(0.0, |it| it.trust(&version.origin.source, context.policy).score);
        describe(context, hit, trust)
    });
    Ok(found.collect())
}

/// Adds the risks of the passages' text: stored conflicts, instructions, hidden text, and rival values for one fact.
pub(crate) fn mark(context: &RequestContext<'_>, found: &mut [Found], disputes: &[Dispute], receipt: &mut Receipt) {
    for dispute in disputes {
        let rival = found.iter().map(|it| &it.hit).find(|hit| hit.shows(&dispute.rival)).unwrap_or(&dispute.rival);
        let risk = dispute.risk(id(rival));
        for Found { passage, .. } in found.iter_mut().filter(|it| it.hit.shows(&dispute.sentence)) {
            passage.locator.risks.push(risk.clone());
            passage.outdated |= dispute.standing == Standing::Outdated;
        }
    }
    let window_words: Vec<WindowWords> = found.iter().map(|it| WindowWords::of(&it.hit)).collect();
    for at in 0..found.len() {
        let (earlier, [one, ..]) = found.split_at_mut(at) else { continue };
        one.passage.locator.risks.extend(scan(context, &one.hit));
        for (other, wording) in earlier.iter_mut().zip(&window_words) {
            let names = |it: &Found, rival: &Found| {
                it.passage.locator.risks.iter().any(|risk| risk.passage == Some(id(&rival.hit)))
            };
            let is_known = names(one, other) || names(other, one);
            if other.hit.version().id != one.hit.version().id && !is_known && wording.conflicts_with(&window_words[at])
            {
                let against = |rival: &Hit| Risk {
                    check: Check::Contradiction,
                    rule: "another passage says otherwise".to_owned(),
                    passage: Some(id(rival)),
                };
                one.passage.locator.risks.push(against(&other.hit));
                other.passage.locator.risks.push(against(&one.hit));
            }
        }
    }
    receipt.passages = found.iter().map(|it| it.passage.locator.clone()).collect();
}

/// Returns the best passages outside the `masked` versions, without the risks that `mark` adds. The receipt records the
/// passages that were left out, or why access was denied.
pub(crate) fn find(
    context: &RequestContext<'_>,
    inquiry: &Inquiry,
    limit: usize,
    mut masked: Vec<VersionId>,
    receipt: &mut Receipt,
) -> Result<Vec<Found>> {
    let access = match inquiry.asker.access(&context.caller, &context.engine.guard) {
        Ok(access) => access,
        Err(objection) => {
            receipt.objections = vec![objection];
            return Ok(Vec::new());
        }
    };
    let (vector, mut kept) = (context.corpus.embed_question(&inquiry.question)?, Vec::new());
    for _ in 0..SEARCHES {
        let hits = context.corpus.distinct_windows(&vector, Some(access.labels()), &masked, limit)?;
        let found = describe_all(context, hits, receipt.at)?.into_iter();
        let guard = &context.engine.guard;
        let low: Vec<Found>;
        (low, kept) =
            found.partition(|it| guard.low_trust == LowTrust::LeaveOut && it.passage.locator.trust < guard.min_trust);
        if low.is_empty() {
            break;
        }
        masked.extend(low.iter().map(|it| it.hit.version().id.clone()));
        receipt.left_out.extend(low.into_iter().map(|it| it.passage.locator));
    }
    receipt.route = if kept.is_empty() { Route::NoAnswer } else { Route::Answer };
    Ok(kept)
}

/// Returns the best passages of the fused search that `verify` uses, which also finds other words for the same thing.
/// Those that `known` already shows are left out, as are those of low trust if the settings say so.
pub(crate) fn find_more(
    context: &RequestContext<'_>,
    inquiry: &Inquiry,
    known: &[Found],
    limit: usize,
    at: Timestamp,
) -> Result<Vec<Found>> {
    let guard = &context.engine.guard;
    let Ok(access) = inquiry.asker.access(&context.caller, guard) else { return Ok(Vec::new()) };
    let corpus = Corpus { labels: Some(access.labels().to_vec()), ..context.corpus.clone() };
    let known: Vec<Hit> = known.iter().map(|it| it.hit.clone()).collect();
    let hits = corpus.find_for_question(&inquiry.question, &known, limit)?;
    let mut found = describe_all(context, hits, at)?;
    found.retain(|it| guard.low_trust != LowTrust::LeaveOut || it.passage.locator.trust >= guard.min_trust);
    Ok(found)
}

pub fn run(context: &RequestContext<'_>, inquiry: &Inquiry, boundary: Boundary) -> Result<Retrieved> {
    let limit = inquiry.limit.unwrap_or(5);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(Code::InvalidRequest.error(format!("the limit must be from 1 to {MAX_LIMIT}")));
    }
    let mut receipt = receipts::open(&context.corpus, &context.caller, boundary, &inquiry.asker, &inquiry.question)?;
    let mut found = find(context, inquiry, limit, Vec::new(), &mut receipt)?;
    let disputes = Dispute::among(context, &inquiry.asker, found.iter().map(|it| &it.hit))?;
    mark(context, &mut found, &disputes, &mut receipt);
    receipts::leave(&context.corpus, &receipt)?;
    let Receipt { id, revision, route, objections, .. } = receipt;
    Ok(Retrieved {
        receipt: id,
        revision,
        route,
        objections,
        passages: found.into_iter().map(|it| it.passage).collect(),
    })
}
