//! The `golden` commands, and how their replies read in a terminal.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use factwarden_core::{Result, ids::QuestionId, pinned::Pinned};
use factwarden_drift::{Draft, Explanation, GoldenChangeView, GoldenState, GoldenView, api};
use factwarden_formats::golden::MAX_GOLDEN_BYTES;
use factwarden_http::Nothing;
use factwarden_report::count;

use crate::{
    commands::listed,
    guard,
    inputs::{extension, read_up_to},
    render::bold,
    target::Target,
    terminal::{Lines, Status, Terminal},
};

#[derive(Subcommand)]
pub enum Golden {
    /// Add questions from JSONL, JSON, YAML, CSV, xlsx or a plain list; an edited one keeps its baseline
    Import {
        file: PathBuf,
        /// Let a known question that comes with no answers lose its own
        #[arg(long)]
        clear_answers: bool,
        /// Why, for the golden set's history
        #[arg(long)]
        reason: Option<String>,
    },
    /// Protect a fact by stating it, with no question
    Pin {
        statement: String,
        /// What it is about, if the statement does not say
        #[arg(long)]
        topic: Option<String>,
        /// Why, for the golden set's history
        #[arg(long)]
        reason: Option<String>,
    },
    /// Show the questions, with today's answers
    List,
    /// Show the passage that backs a question's expected answer, or why none does
    Explain {
        /// By default, each question that does not get its expected answer
        #[arg(value_name = "ID")]
        ids: Vec<QuestionId>,
    },
    /// Propose prices, limits, deadlines and permissions to protect; with --json, `golden import` reads them
    Draft {
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
    /// Show what users often ask the guard, and the golden set does not
    Asked {
        /// At least so often
        #[arg(long, default_value_t = 3)]
        times: u64,
        /// Add them, with today's answers as their baseline
        #[arg(long)]
        promote: bool,
    },
    /// Show the documents that no question protects
    Coverage,
    /// Make today's answers the baseline
    Accept {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<QuestionId>,
        /// Refuse unless this is today's answer
        #[arg(long)]
        answer: Option<String>,
        /// Why, for the golden set's history
        #[arg(long)]
        reason: Option<String>,
    },
    /// Remove questions
    Remove {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<QuestionId>,
        /// Take their words out of the history too; this cannot be undone
        #[arg(long)]
        erase: bool,
        /// Why, for the golden set's history
        #[arg(long)]
        reason: Option<String>,
    },
    /// Undo the last edit, acceptance or removal of each question
    Undo {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<QuestionId>,
        /// Why, for the golden set's history
        #[arg(long)]
        reason: Option<String>,
    },
    /// Show who changed the questions and their baselines, and why
    History {
        id: Option<QuestionId>,
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
}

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
            listed(terminal, &set, question, "There are no golden questions.")
        }
        Golden::Explain { ids } => explain(target, terminal, ids),
        Golden::Draft { limit } => {
            let drafts = target.call::<api::DraftGolden>(api::Limit { limit: Some(limit) }, Nothing {})?;
            listed(terminal, &drafts, draft, "No unprotected fact was found that is worth a draft.")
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
            listed(terminal, &target.call::<api::GoldenHistory>(query, Nothing {})?, change, "No change is recorded.")
        }
        Golden::Asked { times, promote } => guard::asked(target, terminal, times, promote),
        Golden::Coverage => {
            let documents = target.call::<api::GoldenCoverage>(Nothing {}, Nothing {})?;
            let bare = documents.iter().filter(|document| document.questions == 0).count();
            terminal.remark(format!("No question protects {bare} of the {}.", count(documents.len(), "live document")));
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
    let off = set.iter().filter(|golden| is_off(golden)).count();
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
    let doubt = if golden.as_expected == Some(false) { "  not as expected" } else { "" };
    let overruled = if golden.approved.is_some() { "  overruled" } else { "" };
    Lines::default()
        .headed(bold(), &golden.question, format!("  ({})", golden.id))
        .optional("expected", (!golden.answers.is_empty()).then(|| golden.answers.join(" | ") + overruled))
        .optional("approved", &golden.approved)
        .field("today", format!("{}{from}{doubt}", golden.answer.as_deref().unwrap_or("no answer")))
        .optional("baseline", golden.baseline.as_ref().filter(|_| golden.moved))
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
