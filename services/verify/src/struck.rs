//! Gives a notice for struck-out text that contradicts the knowledge base, since a plain-text loader would serve it.

use std::{collections::HashSet, sync::Arc};

use factwarden_context::RequestContext;
use factwarden_core::{
    Result,
    decision::{Check, Mark, Stance},
    text::{Block, BlockKind, ParsedDocument},
};
use factwarden_retrieval::DocumentVersion;

use crate::{Subject, examine};

/// Returns the earlier wordings as a document of their own, with spans that point at the struck words. Those that the
/// previous version already had are left out.
pub fn wordings(subject: &Subject<'_>) -> Arc<DocumentVersion> {
    let (version, parsed) = (&subject.document.version, &subject.document.parsed);
    let known: HashSet<&String> =
        subject.previous.iter().flat_map(|it| &it.parsed.struck).map(|it| &it.wording).collect();
    let blocks = parsed.struck.iter().filter(|struck| !known.contains(&struck.wording)).map(|struck| {
        let mut block = Block::new(BlockKind::Prose);
        block.text.stand_in(&struck.wording, struck.span);
        block
    });
    let text = if parsed.struck.is_empty() { String::new() } else { parsed.text.clone() };
    Arc::new(DocumentVersion::new(
        version.clone(),
        Arc::new(ParsedDocument::new(text, parsed.title.as_deref(), blocks)),
    ))
}

/// `struck` is what [`wordings`] returns for the subject.
pub fn notices(
    context: &RequestContext<'_>,
    subject: &Subject<'_>,
    struck: &Arc<DocumentVersion>,
) -> Result<Vec<Mark>> {
    let policy = context.policy.for_source(&subject.document.version.origin.source);
    if struck.parsed.passages.is_empty() {
        return Ok(Vec::new());
    }
    let claims = examine(context, &Subject::whole(struck))?.claims.into_iter();
    let marks = claims.filter_map(|claim| {
        let against =
            claim.evidence.iter().find(|piece| piece.stance == Stance::Contradicts && piece.counts(&policy))?;
        let rule = format!(
            "struck-out text, which a plain-text loader would serve, contradicts {}",
            against.quote.document_id
        );
        let (span, place) = (claim.quote.span, subject.document.place(claim.quote.span));
        Some(Mark {
            check: Check::StruckText,
            rule,
            span: Some(span),
            exact: claim.quote.exact,
            shown: claim.quote.plain,
            place,
        })
    });
    Ok(marks.collect())
}
