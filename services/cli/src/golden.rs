//! The `golden` commands, and how their replies read in a terminal.

use std::path::Path;

use factwarden_api::{self as api, Nothing};
use factwarden_core::{Result, ids::QuestionId, pinned::Pinned};
use factwarden_drift::{Draft, Explanation, GoldenChangeView, GoldenState, GoldenView};
use factwarden_formats::golden::MAX_GOLDEN_BYTES;
use factwarden_report::count;

use crate::{
    arguments::Golden,
    files::{extension, read_up_to},
    guard,
    render::bold,
    target::Target,
    terminal::{Lines, Status, Terminal},
};

pub fn run(target: &Target, terminal: &Terminal, command: Golden) -> Result<Status> {
    match command {
        Golden::Import { file, clear_answers, reason } => {
            import(target, terminal, &file, api::Importing { reason, clear_answers })
        }
        Golden::Pin { statement, topic, reason } => {
            let set = target.call::<api::PinGolden>(api::Pinning { reason }, vec![Pinned { statement, topic }])?;
            if set.iter().any(|golden| golden.approved.is_some()) {
                terminal.remark(
                    "It was pinned before, and an approved change overrules it until that document is withdrawn.",
                );
            } else if set.iter().any(is_off) {
                terminal
                    .remark("It is pinned, but the knowledge base does not say so today; `golden explain` says why.");
            }
            terminal.show_all(&set, question)
        }
        Golden::List => {
            let set = target.call::<api::ListGolden>(Nothing {}, Nothing {})?;
            terminal.show_list(&set, question, "There are no golden questions.")
        }
        Golden::Explain { ids } => explain(target, terminal, ids),
        Golden::Draft { limit } => {
            let drafts = target.call::<api::DraftGolden>(api::Limit { limit: Some(limit) }, Nothing {})?;
            terminal.show_list(&drafts, draft, "No unprotected fact was found that is worth a draft.")
        }
        Golden::Accept { ids, answer, reason } => {
            terminal.show_all(&target.call::<api::AcceptGolden>(api::Accepting { reason, answer }, ids)?, question)
        }
        Golden::Remove { ids, erase, reason } => {
            terminal.show_all(&target.call::<api::RemoveGolden>(api::Removing { reason, erase }, ids)?, |golden| {
                let undo = (!erase).then(|| format!("`golden undo {}` brings it back.", golden.id));
                Lines::default().line(format!("Removed: {}", golden.question)).lines(undo)
            })
        }
        Golden::Undo { ids, reason } => {
            terminal.show_all(&target.call::<api::UndoGolden>(api::Undoing { reason, at: None }, ids)?, question)
        }
        Golden::History { id, limit } => {
            let query = api::OfQuestion { question: id, limit: Some(limit) };
            terminal.show_list(&target.call::<api::GoldenHistory>(query, Nothing {})?, change, "No change is recorded.")
        }
        Golden::Asked { times, promote } => guard::asked(target, terminal, times, promote),
        Golden::Coverage => {
            let documents = target.call::<api::GoldenCoverage>(Nothing {}, Nothing {})?;
            let bare = documents.iter().filter(|document| document.questions == 0).count();
            terminal.remark(format!("Live documents that no question protects: {bare} of {}.", documents.len()));
            terminal.show_all(&documents, |document| {
                Lines::default().lines((document.questions == 0).then_some(&document.document_id.as_str()))
            })
        }
    }
}

fn import(target: &Target, terminal: &Terminal, file: &Path, query: api::Importing) -> Result<Status> {
    let bytes = read_up_to(file, MAX_GOLDEN_BYTES)?;
    let format = if file == Path::new("-") { "jsonl".to_owned() } else { extension(file) };
    let set = factwarden_formats::golden::read(&format, &bytes).map_err(|error| error.at(file.display()))?;
    set.skipped.iter().for_each(|what| terminal.remark(format!("Skipped {what}")));
    let set = target.call::<api::ImportGolden>(query, set.questions)?;
    terminal.remark(format!("Imported {}.", count(set.len(), "golden question")));
    let off = set.iter().filter(|golden| is_off(golden) && golden.supported_by.is_none()).count();
    if off > 0 {
        terminal.remark(format!(
            "For {off} of them the knowledge base gives no answer, or not the expected one; `golden explain` says why."
        ));
    }
    terminal.show_all(&set, |golden| {
        let moved = golden.replaced_baseline.iter().map(|old| {
            let new = golden.baseline.as_deref().unwrap_or("no answer");
            format!("{} now asks about another fact, so its baseline is “{new}” in place of “{old}”.", golden.id)
        });
        Lines::default().lines(moved)
    })
}

fn is_off(golden: &GoldenView) -> bool {
    golden.as_expected == Some(false) || golden.answer.is_none()
}

fn explain(target: &Target, terminal: &Terminal, mut ids: Vec<QuestionId>) -> Result<Status> {
    if ids.is_empty() {
        let set = target.call::<api::ListGolden>(Nothing {}, Nothing {})?;
        ids = set.into_iter().filter(is_off).map(|golden| golden.id).collect();
        terminal.remark(format!("Without the expected answer: {}.", count(ids.len(), "golden question")));
    }
    for question in ids {
        terminal.show(&target.call::<api::ExplainGolden>(api::ByQuestion { question }, Nothing {})?, explanation)?;
    }
    Ok(Status::Done)
}

fn explanation(it: &Explanation) -> Lines {
    let passage = it.document_id.as_ref().zip(it.quote.as_ref());
    Lines::default()
        .headed(bold(), &it.question, format!("  ({})", it.id))
        .line(format!("    {}", it.standing.in_words()))
        .optional("passage", passage.map(|(document, quote)| format!("{document}: {quote}")))
}

fn question(golden: &GoldenView) -> Lines {
    let from = golden.document_id.as_ref().map_or_else(String::new, |document| format!("  ({document})"));
    let support = golden.baseline.as_ref().zip(golden.supported_by.as_ref());
    let doubt = if golden.as_expected == Some(false) && support.is_none() { "  not as expected" } else { "" };
    let overruled = if golden.approved.is_some() { "  overruled" } else { "" };
    Lines::default()
        .headed(bold(), &golden.question, format!("  ({})", golden.id))
        .optional("expected", (!golden.answers.is_empty()).then(|| golden.answers.join(" | ") + overruled))
        .optional("approved", &golden.approved)
        .field("today", format!("{}{from}{doubt}", golden.answer.as_deref().unwrap_or("no answer")))
        .optional("supported by", support.map(|(sentence, document)| format!("{document}: {sentence}")))
        .optional("baseline", golden.baseline.as_ref().filter(|_| golden.moved && support.is_none()))
}

fn draft(draft: &Draft) -> Lines {
    let is_asked = Pinned::of(&draft.question).is_none();
    Lines::default()
        .headed(bold(), &draft.quote, "")
        .optional("topic", &draft.topic)
        .optional("question", is_asked.then_some(&draft.question))
        .optional("answer", draft.answers.iter().filter(|_| is_asked))
        .field("from", draft.document_id.as_str())
}

fn change(change: &GoldenChangeView) -> Lines {
    let rest = format!("{}  {} by {}", change.question_id, change.at.strftime("%Y-%m-%d %H:%M"), change.actor);
    Lines::default()
        .headed(bold(), format!("{:<8}", change.action.to_string().to_uppercase()), rest)
        .optional("before", change.before.as_ref().map(GoldenState::to_string))
        .optional("after", change.after.as_ref().map(GoldenState::to_string))
        .optional("reason", &change.reason)
        .optional("decision", change.decision_id.as_ref().map(ToString::to_string))
}
