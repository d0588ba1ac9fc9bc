//! A document's versions: what each changed, how long it was served, and its whole text.

use askama::Template;
use factwarden_core::{
    Code, Result,
    document::Version,
    ids::{DecisionId, DocumentId, VersionId},
    text::Span,
};
use factwarden_http::site::Page;
use factwarden_report::length_of_time;
use jiff::{SignedDuration, Timestamp};

use crate::{
    fields::Paging,
    page::{Frame, page},
    page_context::PageContext,
    texts::{self, Piece},
};

struct Entry {
    version: Version,
    served: Option<String>,
    decision: DecisionId,
    /// This is `None` if the version's text is erased.
    diff: Option<Vec<Piece>>,
}

#[derive(Template)]
#[template(path = "history.html")]
struct History {
    frame: Frame,
    document: DocumentId,
    entries: Vec<Entry>,
    paging: Paging,
}

pub fn show(page_context: &PageContext<'_>) -> Result<Page> {
    let (context, document) = (&page_context.request, page_context.fields.text("id").parse::<DocumentId>()?);
    let mut versions = context.corpus.ledger.history(&context.corpus.tenant, &document)?;
    let hidden = context.corpus.hidden_versions()?;
    versions.retain(|version| !hidden.contains(&version.id));
    if versions.is_empty() {
        return Err(Code::NotFound.error(format!("there is no document {document}")));
    }
    versions.reverse();
    let (versions, paging) = page_context.fields.page_of("document", versions)?;
    let (ledger, now) = (context.corpus.ledger, Timestamp::now());
    let publications =
        ledger.publications(&context.corpus.tenant, &versions.iter().map(|it| &it.id).collect::<Vec<_>>())?;
    let entry = |version: Version| {
        let turns: Vec<Timestamp> =
            publications.iter().filter(|(id, _, _)| *id == version.id).map(|(_, _, at)| *at).collect();
        let served = turns
            .chunks(2)
            .map(|spell| spell.get(1).unwrap_or(&now).duration_since(spell[0]))
            .reduce(SignedDuration::saturating_add);
        let old = version
            .replaces
            .as_ref()
            .map_or(Ok(Some(String::new())), |id| texts::as_sent(context, &context.corpus.version(id)?))?;
        Ok(Entry {
            served: served.map(length_of_time),
            decision: ledger.own_decision(&version.id)?.unwrap_or_else(|| version.decision_id.clone()),
            diff: texts::as_sent(context, &version)?.map(|new| texts::difference(&old.unwrap_or_default(), &new)),
            version,
        })
    };
    page(&History {
        frame: page_context.frame("decisions", &document),
        entries: versions.into_iter().map(entry).collect::<Result<_>>()?,
        document,
        paging,
    })
}

#[derive(Template)]
#[template(path = "version.html")]
struct VersionPage {
    frame: Frame,
    version: Version,
    title: Option<String>,
    text: Vec<Piece>,
}

pub fn version(page_context: &PageContext<'_>) -> Result<Page> {
    let (context, fields) = (&page_context.request, &page_context.fields);
    let id: VersionId = fields.text("id").parse()?;
    let version = context.corpus.version(&id)?;
    let unknown = || Code::NotFound.error(format!("there is no version {id} whose text this key may read"));
    let parsed = texts::read(context, &version)?.ok_or_else(unknown)?;
    let span =
        fields.parsed("start")?.zip(fields.parsed("end")?).map(|(start, end): (usize, usize)| Span::from(start..end));
    let (frame, text) =
        (page_context.frame("decisions", &version.document_id), texts::marked(&parsed.text, Vec::from_iter(span)));
    page(&VersionPage { frame, version, title: parsed.title.clone(), text })
}
