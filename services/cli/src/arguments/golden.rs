//! The arguments of the `golden` commands.

use std::path::PathBuf;

use clap::Subcommand;
use factwarden_core::ids::QuestionId;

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
