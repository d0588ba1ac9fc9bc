//! The golden set: its questions, drafts of more, and what it leaves unprotected.

use askama::Template;
use factwarden_core::{Code, Result, golden::Question, ids::DocumentId};
use factwarden_drift::{Draft, GoldenView, api};
use factwarden_http::{Nothing, Operation, site::Page};

use crate::desk::{Desk, Fields, Frame, Paging, link, page, redirect};

const DRAFTS: usize = 10;
const UNPROTECTED_SHOWN: usize = 30;

#[derive(Template)]
#[template(path = "golden.html")]
struct GoldenPage<'a> {
    frame: Frame,
    fields: &'a Fields,
    total: usize,
    questions: Vec<GoldenView>,
    paging: Paging,
    /// None unless they were asked for.
    drafts: Option<Vec<Draft>>,
    protected: usize,
    documents: usize,
    unprotected: Vec<DocumentId>,
}

pub fn show(desk: &Desk<'_>) -> Result<Page> {
    let (knowledge, fields) = (&desk.knowledge, &desk.fields);
    let mut set = api::ListGolden::call(knowledge, Nothing {}, Nothing {})?;
    let total = set.len();
    set.retain(|golden| golden.question.to_lowercase().contains(&fields.text("find").to_lowercase()));
    set.sort_by_key(|golden| (golden.answer == golden.baseline, golden.as_expected != Some(false)));
    let (questions, paging) = fields.page_of("golden", set)?;
    let coverage = api::GoldenCoverage::call(knowledge, Nothing {}, Nothing {})?;
    let unprotected =
        || coverage.iter().filter(|document| document.questions == 0).map(|document| document.document_id.clone());
    page(&GoldenPage {
        frame: desk.frame("golden", "Golden set"),
        fields,
        total,
        questions,
        paging,
        drafts: (fields.text("drafts") == "yes")
            .then(|| api::DraftGolden::call(knowledge, api::Limit { limit: Some(DRAFTS) }, Nothing {}))
            .transpose()?,
        protected: coverage.len() - unprotected().count(),
        documents: coverage.len(),
        unprotected: unprotected().take(UNPROTECTED_SHOWN).collect(),
    })
}

pub fn act(desk: &Desk<'_>) -> Result<Page> {
    let (knowledge, fields, id) = (&desk.knowledge, &desk.fields, desk.fields.parsed("id")?);
    let (done, how) = match fields.text("action") {
        "save" => {
            let question = Question {
                id,
                question: fields.text("question").to_owned(),
                answers: fields.text("answers").lines().map(str::to_owned).collect(),
            };
            (api::ImportGolden::call(knowledge, Nothing {}, vec![question]), "Saved")
        }
        "accept" => (
            api::AcceptGolden::call(knowledge, Nothing {}, id.into_iter().collect()),
            "Today's answer is now the baseline of",
        ),
        "remove" => (api::RemoveGolden::call(knowledge, Nothing {}, id.into_iter().collect()), "Removed"),
        _ => return Err(Code::InvalidRequest.error("choose an action")),
    };
    desk.session.tell(done.map(|set| set.iter().map(|golden| format!("{how} “{}”", golden.question)).collect()));
    Ok(redirect(&link("golden", &[("drafts", fields.text("drafts"))])))
}
