//! The `audit` command checks each live document against all the others.

use std::{collections::HashSet, sync::Arc};

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{Excerpt, Quote, Signals, Stance},
    document::{State, Version},
    ids::DocumentId,
};
use factwarden_retrieval::{Corpus, DocumentVersion};
use factwarden_store::VersionFilter;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Subject, examine};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Side {
    pub document_id: DocumentId,
    pub place: Option<String>,
    pub text: String,
    /// The words in which it differs from the other side.
    pub value: Option<String>,
}

/// Two live sentences that cannot both be true. Which of them is, the text does not say.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    pub strength: f64,
    pub sides: Vec<Side>,
}

pub(crate) fn live(corpus: &Corpus<'_>) -> Result<Vec<Version>> {
    corpus.ledger.versions(&corpus.tenant, &VersionFilter { state: Some(State::Live), ..Default::default() })
}

/// Examines a document against the rest of the knowledge base. The search leaves out the document's own version.
pub(crate) fn against_the_rest(context: &RequestContext<'_>, document: &Arc<DocumentVersion>) -> Result<Signals> {
    examine(context, &Subject { document, previous: None, only: None })
}

fn side(quote: &Quote, value: &Option<Excerpt>) -> Side {
    let text = |words: &Excerpt| words.text().to_owned();
    let (place, value) = (quote.place.as_ref().map(text), value.as_ref().map(text));
    Side { document_id: quote.document_id.clone(), place, text: text(&quote.plain), value }
}

/// Returns the conflicts between live documents, the strongest first.
pub fn audit(context: &RequestContext<'_>) -> Result<Vec<Conflict>> {
    let (versions, mut seen, mut conflicts) = (live(&context.corpus)?, HashSet::new(), Vec::new());
    let total = versions.len() as u64;
    for (version, done) in versions.into_iter().zip(1..) {
        let policy = context.policy.for_source(&version.origin.source);
        for claim in against_the_rest(context, &context.corpus.document(version)?)?.claims {
            // A difference that an analyst approved is still in the knowledge base, so it is listed too.
            let strong = claim.evidence.iter().filter(|piece| piece.strength >= policy.min_strength);
            for piece in strong.filter(|piece| piece.stance == Stance::Contradicts) {
                let mut pair =
                    [&claim.quote, &piece.quote].map(|quote| (quote.exact.version_id.clone(), quote.span.start));
                pair.sort();
                let sides = vec![side(&claim.quote, &piece.found), side(&piece.quote, &piece.expected)];
                conflicts.extend(seen.insert(pair).then_some(Conflict { strength: piece.strength, sides }));
            }
        }
        (context.corpus.progress)("Auditing", done, total);
    }
    conflicts.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    Ok(conflicts)
}
