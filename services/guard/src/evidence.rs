//! Loads the passages that the model was given before it proposed an action, and checks its citations against them.

use std::collections::HashMap;

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    caller::Caller,
    document::{State, Version},
    guard::{Allowed, Locator, Objection, Receipt, Route, Rule},
    ids::VersionId,
};
use factwarden_retrieval::{Corpus, Hit};

use crate::{
    access::{Access, is_among},
    proposal::{Citation, Proposed},
    retrieve,
};

/// A quote needs this many words unless it is a whole passage, because a shorter one occurs in almost any text.
const QUOTE_WORDS: usize = 3;

pub struct GivenEvidence {
    pub given: Vec<Locator>,
    versions: HashMap<VersionId, Version>,
    /// The query of the first receipt.
    pub query: String,
    unknown_receipts: bool,
}

fn spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl GivenEvidence {
    /// Loads the evidence from the proposal's receipts. Only receipts issued to this key for this user count.
    pub fn of(corpus: &Corpus<'_>, caller: &Caller, proposed: &Proposed) -> Result<Self> {
        let Corpus { ledger, tenant, .. } = corpus;
        let mut receipts: Vec<Receipt> = Vec::new();
        for id in &proposed.receipts {
            receipts.extend(
                ledger.receipt(tenant, id)?.filter(|it| it.actor == caller.name && it.user == proposed.asker.user),
            );
        }
        let given: Vec<Locator> = receipts.iter().flat_map(|receipt| receipt.passages.clone()).collect();
        let ids: Vec<VersionId> = given.iter().map(|it| it.version_id.clone()).collect();
        Ok(Self {
            versions: ledger.versions_by_id(tenant, &ids)?.into_iter().map(|it| (it.id.clone(), it)).collect(),
            query: receipts.first().map(|receipt| receipt.query.clone()).unwrap_or_default(),
            unknown_receipts: receipts.len() < proposed.receipts.len(),
            given,
        })
    }

    pub fn version_ids(&self) -> Vec<VersionId> {
        let mut ids: Vec<VersionId> = self.versions.keys().cloned().collect();
        ids.sort();
        ids
    }

    /// Returns the id, title and text of each document that is not erased.
    pub fn texts(&self, corpus: &Corpus<'_>) -> Result<Vec<String>> {
        let text = |version: &Version| {
            let parsed = &corpus.document(version.clone())?.parsed;
            Ok(format!("{}\n{}\n{}", version.document_id, parsed.title.as_deref().unwrap_or_default(), parsed.text))
        };
        self.versions.values().filter(|version| !version.erased).map(text).collect()
    }

    /// Finds a locator's passage. Returns `None` if the version was erased, or if the current parser splits it
    /// differently.
    fn locate(&self, corpus: &Corpus<'_>, locator: &Locator) -> Result<Option<Hit>> {
        let at = locator.id.rsplit_once(':').and_then(|(_, at)| at.parse().ok());
        let Some((version, at)) = self.versions.get(&locator.version_id).filter(|it| !it.erased).zip(at) else {
            return Ok(None);
        };
        let same =
            |hit: &Hit| hit.parsed().passages[hit.reach()].iter().map(|it| it.span).eq(locator.spans.iter().copied());
        Ok(Hit::new(&corpus.document(version.clone())?, at, 0.0).filter(same))
    }

    fn cited(&self, corpus: &Corpus<'_>, access: &Access, citation: &Citation) -> Result<Option<Objection>> {
        let deny = |why: &str| Ok(Some(Rule::Citation.to(Route::Deny, why)));
        let Some(locator) = self.given.iter().find(|it| it.id == citation.passage) else {
            return deny("it cites a passage that this caller was not given");
        };
        let hit = self.locate(corpus, locator)?.filter(|hit| access.covers(&hit.version().origin.access));
        let Some(hit) = hit else { return deny("it cites a passage that this user can no longer read") };
        let (quote, written) =
            (spaced(&citation.quote), locator.spans.iter().copied().reduce(|a, b| a.to(b)).unwrap_or_default());
        let whole = |text: &str| quote == spaced(text);
        let long = quote.split(' ').count() >= QUOTE_WORDS
            || hit.parsed().passages[hit.reach()].iter().any(|it| whole(&it.text));
        match long
            && [&hit.as_written(), written.of(&hit.parsed().text)].iter().any(|text| spaced(text).contains(&quote))
        {
            true => Ok(None),
            false => deny("a citation has no quote that stands in its passage, and so no source span"),
        }
    }

    pub fn check(
        &self,
        context: &RequestContext<'_>,
        access: &Access,
        allowed: &Allowed,
        citations: &[Citation],
    ) -> Result<Vec<Objection>> {
        let mut objections = Vec::new();
        if self.unknown_receipts {
            objections.push(Rule::Citation.to(Route::Deny, "a receipt is unknown, or is another key's or user's"));
        }
        if allowed.citations && citations.is_empty() {
            objections.push(Rule::Citation.to(Route::Deny, "it cites nothing, and so has no source span"));
        }
        for citation in citations {
            objections.extend(self.cited(&context.corpus, access, citation)?);
        }
        // Check every passage that was given, because a model need not cite the one that influenced it.
        for (locator, version) in self.given.iter().filter_map(|it| Some((it, self.versions.get(&it.version_id)?))) {
            let (document, labels) = (&version.document_id, &version.origin.access);
            if version.state != State::Live {
                let route =
                    if citations.iter().any(|it| it.passage == locator.id) { Route::Deny } else { Route::Review };
                let now = context
                    .corpus
                    .ledger
                    .live(&context.corpus.tenant, document)?
                    .map_or("none".to_owned(), |live| live.id.to_string());
                objections.push(Rule::Version.to(
                    route,
                    format!("version {} of {document} is {}; the live one is {now}", version.id, version.state),
                ));
            }
            if !labels.is_empty() && !labels.iter().any(|label| is_among(label, &allowed.labels)) {
                objections.push(
                    Rule::DataClass.to(Route::Deny, format!("{document} has labels that may not reach this operation")),
                );
            }
            let rescanned =
                self.locate(&context.corpus, locator)?.map_or_else(Vec::new, |hit| retrieve::scan(context, &hit));
            if locator.risks.iter().chain(&rescanned).any(retrieve::is_suspect) {
                objections.push(
                    Rule::Evidence
                        .to(Route::Review, format!("{document} has text that looks like an instruction, or is hidden")),
                );
            }
        }
        Ok(objections)
    }
}
