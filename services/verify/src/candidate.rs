//! A version that is not yet decided, and all the checks of its own text.

use std::sync::Arc;

use factwarden_context::RequestContext;
use factwarden_core::{
    Error,
    adoption::ASSEMBLED,
    decision::{Action, Case, Provenance, Record, Signals},
    document::{Document, Version},
    ids::{DecisionId, VersionId},
    text::{LineIndex, Passage, PassageKind, is_cut_from},
};
use factwarden_retrieval::DocumentVersion;
use jiff::Timestamp;

use crate::{
    Batch, Subject,
    changes::changes,
    examine,
    recheck::{near_new_passages, recheck},
    repeats,
    scan::scan,
    struck,
};

/// This many blocks of code are named under `not_checked`. All of them are among the skipped sentences.
const CODE_BLOCKS: usize = 20;

fn failed(error: Error) -> String {
    format!("the claims could not be checked: {error}")
}

pub struct Candidate {
    /// The bytes and metadata as they were sent.
    pub original: Document,
    pub document: Arc<DocumentVersion>,
    /// The live version that it would replace.
    pub previous: Option<Arc<DocumentVersion>>,
    pub provenance: Vec<Provenance>,
    /// The decision that gave this version its present state, if it has one.
    pub follows: Option<DecisionId>,
    /// An earlier version of the document that had the same content.
    pub reverts_to: Option<VersionId>,
    /// The documents that change together with it.
    pub batch: Option<Arc<Batch>>,
}

impl Candidate {
    pub fn version(&self) -> &Version {
        &self.document.version
    }

    /// Whether this is the whole text that the adopted previous version's chunks were cut from.
    /// Chunking loses order and splits sentences, so a comparison by sentence would report false changes.
    fn is_the_adopted_text(&self) -> bool {
        let adopted =
            |it: &&Arc<DocumentVersion>| it.version.imported && it.version.origin.batch.as_str().starts_with(ASSEMBLED);
        let same = |it: &Arc<DocumentVersion>| {
            it.parsed.title == self.document.parsed.title
                && is_cut_from(it.parsed.text.split("\n\n"), &self.document.parsed.text)
        };
        self.previous.as_ref().filter(adopted).is_some_and(same)
    }

    fn subject(&self) -> Subject<'_> {
        Subject { previous: self.previous.as_ref(), batch: self.batch.as_deref(), ..Subject::whole(&self.document) }
    }

    /// A check that fails is recorded as an error, which holds the document.
    pub fn examine(&self, context: &RequestContext<'_>) -> Signals {
        let adopted = self.is_the_adopted_text();
        let subject = Subject { only: adopted.then_some(&[]), ..self.subject() };
        let examined = examine(context, &subject).and_then(|signals| {
            let mut own =
                context.corpus.ledger.credentials(&context.corpus.tenant, &[self.version()], Timestamp::now())?;
            let changes = match adopted {
                true => Vec::new(),
                false => changes(context.corpus.models, &subject, &signals.claims, self.original.format.has_lines())?,
            };
            Ok(Signals { credentials: own.remove(&self.version().id), changes, ..signals })
        });
        let mut signals =
            examined.unwrap_or_else(|error| Signals { errors: vec![failed(error)], ..Signals::default() });
        signals.not_checked.extend(adopted.then(|| "claims: it is the text that was adopted, in one piece".to_owned()));
        signals.provenance = self.provenance.clone();
        signals.not_checked.extend(self.document.parsed.unread.iter().map(|what| format!("text: {what}")));
        if self.original.signature.is_some()
            && !self.version().signed
            && !self.provenance.contains(&Provenance::BadSignature)
        {
            signals.not_checked.push("signature: the source has no registered key".to_owned());
        }
        let wordings = struck::wordings(&subject);
        scan(context.corpus.models, context.policy, &subject, &wordings, &self.original, &mut signals);
        match struck::notices(context, &subject, &wordings) {
            Ok(notices) => signals.marks.extend(notices),
            Err(error) if signals.errors.is_empty() => signals.errors.push(failed(error)),
            Err(_) => {}
        }
        signals.not_checked.extend(self.code_lines());
        self.with_lineage(signals)
    }

    /// Updates what [`Self::examine`] found for each candidate, after these versions went live or stopped being live.
    pub fn examine_again(context: &RequestContext<'_>, examined: Vec<(&Self, &mut Signals)>, changed: &[VersionId]) {
        if changed.is_empty() {
            return;
        }
        let documents: Vec<&DocumentVersion> = examined.iter().map(|(candidate, _)| &*candidate.document).collect();
        let near = near_new_passages(&context.corpus, &documents, changed);
        for (at, (candidate, signals)) in examined.into_iter().enumerate() {
            if signals.errors.is_empty() && !candidate.is_the_adopted_text() {
                let near = near.as_ref().map_err(Clone::clone);
                let rechecked =
                    near.and_then(|near| recheck(context, &candidate.subject(), changed, &near[at], signals));
                signals.errors.extend(rechecked.err().map(failed));
            }
        }
    }

    /// Says where the document has code, which is scanned for instructions but not checked for claims.
    fn code_lines(&self) -> Option<String> {
        let (parsed, lines) = (&self.document.parsed, LineIndex::new(&self.document.parsed.text));
        let is_code = |(at, passage): &(usize, &Passage)| {
            let heads_table = parsed.passages.get(at + 1).is_some_and(|next| next.kind == PassageKind::Row);
            self.original.format.has_lines() && passage.kind == PassageKind::Code && !heads_table
        };
        let mut code: Vec<&Passage> = parsed.passages.iter().enumerate().filter(is_code).map(|(_, it)| it).collect();
        code.dedup_by_key(|passage| passage.block);
        let starts: Vec<String> =
            code.iter().take(CODE_BLOCKS).map(|it| lines.line(it.span.start).to_string()).collect();
        let more =
            if code.len() > CODE_BLOCKS { format!(", and {} more", code.len() - CODE_BLOCKS) } else { String::new() };
        (!starts.is_empty()).then(|| format!("code: the blocks that start at line {}{more}", starts.join(", ")))
    }

    /// Adds to the signals whether the version renames its document, or reverts it.
    pub fn with_lineage(&self, signals: Signals) -> Signals {
        let earlier_id = self.previous.as_ref().map(|previous| previous.version.document_id.clone());
        let renamed_from = earlier_id.filter(|id| *id != self.version().document_id);
        Signals { renamed_from, reverts_to: self.reverts_to.clone(), ..signals }
    }

    pub fn decide(&self, context: &RequestContext<'_>, action: Action, signals: Signals) -> Record {
        let signals = Signals { claims: repeats::merged(signals.claims), ..signals };
        Record { follows: self.follows.clone(), ..context.decide(Case::about(self.version(), action, signals)) }
    }
}
