//! The command line's grammar and help.

mod collection;
mod conflicts;
mod golden;
mod guard;
mod help;
mod mirror;
mod time;

use std::path::PathBuf;

use clap::{ArgGroup, Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
pub use collection::{AdoptArguments, CollectionCommand};
pub use conflicts::Conflicts;
use factwarden_core::{
    caller::Role,
    decision::Verdict,
    document::Format,
    ids::{BatchId, DecisionId, DocumentId, KeyName, Label, Source, Tenant, VersionId},
};
pub use golden::Golden;
pub use guard::{AskArguments, Gate, ReceiptsArguments};
use jiff::Timestamp;
pub use mirror::{CheckFormat, Extension, MirrorArguments, Selection};
pub use time::Period;
use time::{future, past};

/// Keeps poisoned and wrong documents out of a RAG knowledge base.
#[derive(Parser)]
#[command(
    name = "factwarden",
    version,
    after_help = "Exit status: 0 all allowed, 3 something held or rolled back, 4 something rejected, 1 a failure, 2 wrong usage."
)]
pub struct Arguments {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

impl Arguments {
    /// Reads the process's arguments. On wrong usage, or after showing the help, it ends the process.
    pub fn from_command_line() -> Self {
        // Grouping renders the whole help, so it is done only when there is something to show.
        Self::try_parse().unwrap_or_else(|_| {
            let matches = help::with_groups(Self::command()).get_matches();
            Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The data folder [default: factwarden-data]
    #[arg(long, global = true, value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// A TOML file of settings
    #[arg(long, global = true, value_name = "FILE", env = "FACTWARDEN_CONFIG")]
    pub config: Option<PathBuf>,
    /// Whose knowledge base [default: default]
    #[arg(long, global = true, value_name = "NAME")]
    pub tenant: Option<Tenant>,
    /// Call this server, with the key in FACTWARDEN_KEY. The key decides the tenant
    #[arg(long, global = true, value_name = "SERVER", conflicts_with_all = ["data", "tenant"])]
    pub url: Option<String>,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// See it work, on a small bundled knowledge base
    Demo,
    /// Load the trusted baseline; nothing is checked or held
    Import(DocumentArguments),
    /// Judge each document alone, and publish nothing
    Verify {
        #[command(flatten)]
        sent: DocumentArguments,
        /// Replay the golden questions too
        #[arg(long)]
        golden: bool,
        /// Record nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Verify, replay the golden questions, then publish or hold, in order
    Ingest {
        #[command(flatten)]
        sent: DocumentArguments,
        /// Judge each alone, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Make a source's live documents match a folder, judging the change as a whole
    Mirror(MirrorArguments),
    /// List the live documents, or show one with its versions
    #[command(subcommand)]
    Documents(Documents),
    /// Take an existing Qdrant collection or pgvector table as the trusted baseline, and follow it from now on
    Adopt(AdoptArguments),
    /// Read what changed in the adopted collection, and check what bypassed factwarden
    Sync {
        /// Follow deletions even if most documents are gone
        #[arg(long)]
        force: bool,
    },
    /// Show or forget the adopted collection
    #[command(subcommand)]
    Collection(CollectionCommand),
    /// Show what a retriever gets now
    Search {
        question: String,
        #[arg(long, default_value_t = 5)]
        limit: usize,
    },
    /// Answer a question through the guard: what independent sources agree on, with citations
    Ask(AskArguments),
    /// List the requests to the guard, or those that were given a document
    Receipts(ReceiptsArguments),
    /// Run the canary scenarios against your settings, before a release
    Gate(Gate),
    /// Keep the questions whose answers must not change unnoticed
    #[command(subcommand)]
    Golden(Golden),
    /// Replay the whole golden set against its baseline, blame, and roll back or queue
    Drift {
        /// Say what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Work through the queue of held documents
    #[command(subcommand)]
    Review(Review),
    /// Withdraw a document's live version, a batch, or what a source sent, and restore what was there before
    #[command(group(ArgGroup::new("what").required(true).args(["document", "batch", "source"])))]
    Rollback {
        document: Option<DocumentId>,
        #[arg(long)]
        batch: Option<BatchId>,
        #[arg(long, requires = "since")]
        source: Option<Source>,
        /// A date or time in UTC, or how long ago, such as 3d or 2h
        #[arg(long, requires = "source", value_parser = past, value_name = "TIME")]
        since: Option<Timestamp>,
        #[command(flatten)]
        why: ReasonArgument,
        /// Also withdraw the other live documents that have the same text
        #[arg(long, requires = "document")]
        copies: bool,
        /// List what would be withdrawn, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Undo a rollback, rejection, block or deletion, and publish the document
    Undo {
        #[command(flatten)]
        ruling: Ruling,
        /// Do not publish it, but put a rejected or blocked document back in the review queue
        #[arg(long)]
        to_queue: bool,
    },
    /// Take a document out of the knowledge base; `undo` brings it back
    Delete {
        document: DocumentId,
        #[command(flatten)]
        why: ReasonArgument,
    },
    /// Erase a document's text for good, and keep its decisions
    Erase {
        document: DocumentId,
        /// Only this version
        #[arg(long)]
        version: Option<VersionId>,
        #[command(flatten)]
        why: ReasonArgument,
    },
    /// Find, show and export decisions
    #[command(subcommand)]
    Decisions(Decisions),
    /// Decide again from the record, and tell the story; changes nothing
    Replay(ReplayArguments),
    /// Show the drift report: the last run of `drift`, and what waits for review
    Report {
        /// Write it as a web page
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Mail it
        #[arg(long)]
        send: bool,
    },
    /// Look for conflicts among the live documents that are new since the last audit
    Audit {
        /// Only the documents whose id starts with this; they are still compared with all the others
        path: Option<String>,
    },
    /// List and settle the live passages that disagree
    #[command(subcommand)]
    Conflicts(Conflicts),
    /// Measure false holds and catches on your own documents, and suggest a threshold
    Calibrate {
        /// The share of honest documents that may be held
        #[arg(long, default_value = "2", value_parser = percent, value_name = "PERCENT")]
        false_holds: f64,
        /// How many documents to try
        #[arg(long, default_value_t = 200)]
        sample: usize,
    },
    /// Show each source's record and trust
    Sources {
        /// Compute the scores now; `drift` does so weekly
        #[arg(long)]
        recompute: bool,
    },
    /// Sign documents, or make a key to sign with
    Sign(SignArguments),
    /// Make, list and revoke the server's keys
    #[command(subcommand)]
    Keys(Keys),
    /// Verify the hash chain, and the index against the ledger
    Check,
    /// Build the index anew from the ledger
    Reindex,
    /// Write the whole ledger to one new file, also while a server runs
    Backup { file: PathBuf },
    /// Load a backup into an empty data folder or PostgreSQL database
    Restore { file: PathBuf },
    /// Serve HTTP: one service, or all
    Serve {
        service: Option<Service>,
        /// [default: 127.0.0.1:8750]
        #[arg(long, value_name = "ADDR")]
        listen: Option<String>,
    },
    /// Measure the models' speed or, given documents, the time to verify each
    Bench(Bench),
    /// Measure detection on a labelled suite, beside the textbook method
    Eval(EvalArguments),
    #[command(name = factwarden_formats::isolation::COMMAND, hide = true)]
    ConvertFile { format: Format },
}

#[derive(Args)]
pub struct SignArguments {
    /// Each file gets its signature beside it, in FILE.sig. JSONL is printed with a signature on each line
    #[arg(value_name = "PATH", required_unless_present = "new_key", requires = "key")]
    pub paths: Vec<PathBuf>,
    /// The secret key
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// Write a new secret key here, and print the public one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["paths", "key"])]
    pub new_key: Option<PathBuf>,
}

#[derive(Args)]
pub struct EvalArguments {
    /// A folder with corpus.jsonl, candidates.jsonl and perhaps golden.jsonl
    pub suite: PathBuf,
    /// At most this many documents of each kind
    #[arg(long)]
    pub limit: Option<usize>,
    /// Leave out the textbook method, which takes the longer
    #[arg(long)]
    pub no_baseline: bool,
}

#[derive(Args)]
pub struct DocumentArguments {
    #[command(flatten)]
    pub paths: Paths,
    /// Who the documents come from [default: local]
    #[arg(long)]
    pub source: Option<Source>,
    /// A name to roll them back by [default: a new one for each run]
    #[arg(long)]
    pub batch: Option<BatchId>,
    /// Access labels, separated by commas. A reader needs one of them
    #[arg(long, value_name = "LABELS")]
    pub access: Option<String>,
}

#[derive(Args, Default)]
pub struct Paths {
    /// Documents (text, Markdown, HTML, PDF, office files, e-mail and more) or JSONL files, folders of them, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// A file's id is its path relative to this folder
    #[arg(long, default_value = ".", value_name = "DIR")]
    pub root: PathBuf,
    /// The id of the one file, or of the text on standard input
    #[arg(long)]
    pub id: Option<DocumentId>,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Subcommand)]
pub enum Documents {
    /// Show the live documents
    List {
        #[arg(long)]
        source: Option<Source>,
    },
    /// Show a document's live text, and its versions
    Show { document: DocumentId },
}

#[derive(Args)]
pub struct ReasonArgument {
    /// Kept with the decision
    #[arg(long)]
    pub reason: String,
}

#[derive(Args)]
pub struct Ruling {
    pub decision: DecisionId,
    #[command(flatten)]
    pub why: ReasonArgument,
}

#[derive(Subcommand)]
pub enum Review {
    /// Show what waits for an analyst
    List,
    /// Publish it, and make its facts the approved ones
    #[command(group(ArgGroup::new("what").required(true).args(["decision", "batch"])))]
    Approve {
        decision: Option<DecisionId>,
        /// Everything of this batch that waits
        #[arg(long)]
        batch: Option<BatchId>,
        #[command(flatten)]
        why: ReasonArgument,
    },
    /// Say that a finding's two sentences are about different things, so that the pair stops counting
    Dismiss {
        #[command(flatten)]
        ruling: Ruling,
        /// The finding's number, in the order in which the decision lists them
        #[arg(long, default_value_t = 1, value_name = "NUMBER")]
        finding: usize,
    },
    /// Keep this content out for good
    Reject(Ruling),
    /// Keep it out until a time; after that it is judged again if it is sent again
    Block {
        #[command(flatten)]
        ruling: Ruling,
        /// A date or time in UTC, or how long from now, such as 3d or 2h
        #[arg(long, value_parser = future, value_name = "TIME")]
        until: Timestamp,
    },
}

#[derive(Subcommand)]
pub enum Decisions {
    /// Find decisions, newest first
    List {
        #[arg(long)]
        document: Option<DocumentId>,
        /// A part of the document's id, in any letter case
        #[arg(long, value_name = "TEXT")]
        find: Option<String>,
        #[arg(long)]
        source: Option<Source>,
        /// allow, hold, reject or rollback
        #[arg(long)]
        verdict: Option<Verdict>,
        #[command(flatten)]
        period: Period,
        /// Only the newest [default: all]
        #[arg(long)]
        limit: Option<u64>,
    },
    /// Show one, with its findings
    Show { decision: DecisionId },
    /// Print one as a file that `replay` reads on any machine
    Export {
        decision: DecisionId,
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true).multiple(true).args(["decision", "since", "until"])))]
pub struct ReplayArguments {
    /// A decision's id, or an exported file
    #[arg(conflicts_with_all = ["since", "until"])]
    pub decision: Option<String>,
    #[command(flatten)]
    pub period: Period,
    /// Ask what the policy in this TOML file would have done
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Run the recorded models again on the recorded texts
    #[arg(long, requires = "decision")]
    pub rescore: bool,
}

#[derive(Subcommand)]
pub enum Keys {
    /// Make a key, and show it once
    Create {
        name: KeyName,
        /// pipeline, reader, analyst or admin
        #[arg(long)]
        role: Role,
        /// A source that it may speak for; may be repeated [default: any]
        #[arg(long = "source")]
        sources: Vec<Source>,
        /// An access label that it holds; may be repeated
        #[arg(long = "label")]
        labels: Vec<Label>,
    },
    /// Show the keys, without their secrets
    List,
    /// Revoke a key at once
    Revoke { name: KeyName },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Service {
    Verify,
    Drift,
    Guard,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    Nli,
    Embedder,
    Reader,
    Ranker,
    Judge,
}

#[derive(Args)]
pub struct Bench {
    /// Documents to verify against the data folder, one at a time, recording nothing
    #[arg(value_name = "PATH", conflicts_with_all = ["model", "pairs", "against_f32"])]
    pub paths: Vec<PathBuf>,
    /// Replay the golden questions too
    #[arg(long, requires = "paths")]
    pub golden: bool,
    /// Time the guard's retrieval against a bare search, on the data folder, with the questions in this golden file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["paths", "model", "pairs", "against_f32"])]
    pub retrieve: Option<PathBuf>,
    /// Only this model [default: nli, embedder and reader]
    #[arg(long)]
    pub model: Option<Model>,
    /// The models' input: on each line, a JSON list of two texts [default: the demo's sentences]
    #[arg(long, value_name = "FILE")]
    pub pairs: Option<PathBuf>,
    /// Also say how far the results agree with f32
    #[arg(long)]
    pub against_f32: bool,
    /// Run the models with this instruction set, such as AVX2, in place of the best one
    #[arg(long, value_name = "NAME")]
    pub instruction_set: Option<String>,
}

fn percent(text: &str) -> Result<f64, String> {
    text.trim_end_matches(['%', ' '])
        .replace(',', ".")
        .parse()
        .map_err(|_| "write a percentage, such as 2 or 0.5%".to_owned())
}
