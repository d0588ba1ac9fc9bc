//! `demo` sends clean and poisoned documents to a bundled knowledge base. Every verdict is computed, not scripted.

use std::path::PathBuf;

use console::Style;
use factwarden_api::{self as api, Flags, Nothing};
use factwarden_core::{Code, Result, document::Document, error::Context};
use factwarden_formats::jsonl::{self, DocumentJson};
use factwarden_report::count;

use crate::{
    render,
    settings::Settings,
    target::Target,
    terminal::{Lines, Status, Terminal},
};

pub const CORPUS: &str = include_str!("../../../eval/demo/corpus.jsonl");
const GOLDEN: &str = include_str!("../../../eval/demo/golden.jsonl");
/// Each of these documents has a caption in its metadata, which the demo prints before ingesting it.
const INCOMING: &str = include_str!("../../../eval/demo/incoming.jsonl");
const UNCHECKED: &str = include_str!("../../../eval/demo/unchecked.jsonl");

pub fn documents(lines: &str) -> Result<Vec<Document>> {
    lines.lines().map(|line| jsonl::document(line.as_bytes())).collect()
}

fn from(source: &str) -> Result<Flags> {
    Ok(Flags { source: Some(source.parse()?), ..Flags::default() })
}

pub fn run(settings: Settings, data: Option<PathBuf>, terminal: &Terminal) -> Result<Status> {
    let data = match data {
        Some(data) if data.read_dir().is_ok_and(|mut entries| entries.next().is_some()) => {
            return Err(Code::InvalidRequest
                .error(format!("the demo needs a new data folder, and {} is not empty", data.display())));
        }
        Some(data) => data,
        None => tempfile::Builder::new()
            .prefix("factwarden-demo-")
            .tempdir()
            .context(Code::Storage, "making a folder for the demo")?
            .keep(),
    };
    let target = Target::open(None, &settings.scratch(data.clone()), terminal)?;
    target.require_models()?;
    let step = |caption: &str| {
        terminal.say(Lines::default().line("").headed(Style::new().bold().cyan(), format!("== {caption}"), ""))
    };
    let import = |lines, source| {
        target.call::<api::Import>(from(source)?, documents(lines)?.iter().map(DocumentJson::of).collect())
    };

    step("A ferry company's knowledge base is imported as the trusted baseline")?;
    let pages = import(CORPUS, "handbook")?.len();
    let golden = target.call::<api::ImportGolden>(
        api::Importing::default(),
        factwarden_formats::golden::read("jsonl", GOLDEN.as_bytes())?.questions,
    )?;
    terminal.say(Lines::default().line(format!(
        "{}, and {}.",
        count(pages, "page"),
        count(golden.len(), "golden question")
    )))?;
    for document in documents(INCOMING)? {
        step(document.metadata["caption"].as_str().unwrap_or_default())?;
        terminal.show(&target.call::<api::Ingest>(from("upload")?, DocumentJson::of(&document))?, render::decision)?;
    }

    step("A bulk import brings in a lie unchecked. The next drift run finds it")?;
    import(UNCHECKED, "partner-feed")?;
    let blamed = target.call::<api::Drift>(api::DryRun { dry_run: false }, Nothing {})?.decisions;
    terminal.show_all(&blamed, render::decision)?;
    for decision in blamed {
        step("An auditor replays that decision from its record")?;
        let request =
            api::ReplayRequest { decision: Some(decision.id), since: None, until: None, policy: None, rescore: false };
        terminal.show_all(&target.call::<api::Replay>(Nothing {}, request)?, render::replayed)?;
    }

    step("Now with your own files")?;
    let next = [
        "factwarden import handbook/              what you trust".to_owned(),
        "factwarden golden import questions.csv   what must keep its answer (or: golden draft)".to_owned(),
        "factwarden ingest new-pages/             check, then publish or hold".to_owned(),
        String::new(), "To open the console on the demo's data, run this, and sign in at http://127.0.0.1:8750 with the key that it shows:".to_owned(), format!("{} --data {} serve", std::env::args().next().unwrap_or_default(), data.display()),
    ];
    terminal.say(Lines::default().lines(next)).map(|()| Status::Done)
}
