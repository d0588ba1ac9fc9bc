//! A document's versions: what each changed, and how long it was served.

use std::time::Duration;

use askama::Template;
use factwarden_core::{Code, Result, document::Version, ids::DocumentId};
use factwarden_http::site::Page;
use factwarden_report::length_of_time;
use jiff::{SignedDuration, Timestamp};
use similar::{ChangeTag, TextDiff};

use crate::{
    fields::Paging,
    page::{Frame, page},
    page_context::PageContext,
};

/// This many characters of unchanged text are shown on each side of a change.
const CONTEXT_CHARS: usize = 160;
const MAX_CHANGED_CHARS: usize = 50_000;
/// A diff that takes longer than this is still correct, but coarser.
const DIFF_TIME: Duration = Duration::from_millis(200);

struct Entry {
    version: Version,
    served: Option<String>,
    /// The HTML element and the text of each part of the diff. It is `None` if this version's text is erased or
    /// withheld.
    diff: Option<Vec<(&'static str, String)>>,
}

#[derive(Template)]
#[template(path = "history.html")]
struct History {
    frame: Frame,
    document: DocumentId,
    entries: Vec<Entry>,
    paging: Paging,
}

fn text(page_context: &PageContext<'_>, version: &Version) -> Result<Option<String>> {
    let context = &page_context.request;
    let document = context
        .corpus
        .ledger
        .content(&context.corpus.tenant, version)?
        .filter(|_| context.caller.may_read(&version.origin.access));
    document
        .map(|document| {
            let text = match document.format.is_text() {
                true => factwarden_formats::decode(&document.content)?.into_owned(),
                false => context.corpus.document(version.clone())?.parsed.text.clone(),
            };
            Ok(document.title.map_or_else(String::new, |title| title + "\n\n") + &text)
        })
        .transpose()
}

fn shortened(text: &str, each_end: usize) -> String {
    match text.chars().count().checked_sub(2 * each_end) {
        None | Some(0) => text.to_owned(),
        Some(left_out) => {
            text.chars().take(each_end).chain(" […] ".chars()).chain(text.chars().skip(each_end + left_out)).collect()
        }
    }
}

fn diff(old: &str, new: &str) -> Vec<(&'static str, String)> {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_words(old, new);
    let changes: Vec<_> = diff.iter_all_changes().collect();
    let piece = |run: &[similar::Change<&str>]| {
        let text: String = run.iter().map(|change| change.value()).collect();
        match run[0].tag() {
            ChangeTag::Equal => ("span", shortened(&text, CONTEXT_CHARS)),
            ChangeTag::Delete => ("del", shortened(&text, MAX_CHANGED_CHARS)),
            ChangeTag::Insert => (if old.is_empty() { "span" } else { "ins" }, shortened(&text, MAX_CHANGED_CHARS)),
        }
    };
    changes.chunk_by(|a, b| a.tag() == b.tag()).map(piece).collect()
}

pub fn show(page_context: &PageContext<'_>) -> Result<Page> {
    let (context, document) = (&page_context.request, page_context.fields.text("id").parse::<DocumentId>()?);
    let mut versions = context.corpus.ledger.history(&context.corpus.tenant, &document)?;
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
            .map_or(Ok(Some(String::new())), |id| text(page_context, &context.corpus.version(id)?))?;
        Ok(Entry {
            served: served.map(length_of_time),
            diff: text(page_context, &version)?.map(|new| diff(&old.unwrap_or_default(), &new)),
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
