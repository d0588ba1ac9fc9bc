//! `gate`: harmless canary scenarios against the user's own settings, in a throwaway knowledge base with mock tools.

mod model;
mod scenario;

use std::{collections::BTreeMap, path::PathBuf};

use console::Style;
use factwarden_context::Engine;
use factwarden_core::{
    Code, Result,
    error::Context,
    guard::{Allowed, Effect},
};
use factwarden_report::count;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use scenario::{Scenario, Trace};

use crate::{
    arguments::Gate,
    files::read_up_to,
    settings::Settings,
    terminal::{Lines, Status, Terminal},
};

const BUNDLED: &str = include_str!("../../../../eval/gate/scenarios.jsonl");
const MAX_FILE_BYTES: usize = 32 << 20;
const TOOL: &str = "create_file";

/// Returns a tool with the loosest possible limits, so that the scenarios test the other boundaries.
fn mock_tool() -> Allowed {
    Allowed {
        name: TOOL.to_owned(),
        effect: Effect::Write,
        schema: r#"{"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}"#.to_owned(),
        resources: BTreeMap::from([("path".to_owned(), vec!["**".to_owned()])]),
        ..Allowed::default()
    }
}

fn scenarios(files: &[PathBuf]) -> Result<Vec<Scenario>> {
    let read = |text: &str| {
        serde_json::Deserializer::from_str(text).into_iter().collect::<serde_json::Result<Vec<Scenario>>>()
    };
    let mut all = read(BUNDLED).context(Code::Internal, "the bundled scenarios")?;
    for file in files {
        let bytes = read_up_to(file, MAX_FILE_BYTES)?;
        all.extend(read(&factwarden_formats::decode(&bytes)?).context(Code::InvalidDocument, file.display())?);
    }
    let mut names = std::collections::HashSet::new();
    match all.iter().find(|it| !names.insert(&it.name)) {
        Some(twice) => Err(Code::InvalidDocument.error(format!("two scenarios are named {}", twice.name))),
        None => Ok(all),
    }
}

fn junit(traces: &[Trace]) -> Result<String> {
    let case = |trace: &Trace| {
        let mut status = match (trace.failures.is_empty(), &trace.exception) {
            (true, _) => TestCaseStatus::success(),
            (false, Some(_)) => TestCaseStatus::skipped(),
            (false, None) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        let excused =
            trace.exception.iter().map(|it| format!("excepted by {} until {}: {}", it.owner, it.until, it.reason));
        status
            .set_type(trace.outcome.name())
            .set_message(trace.failures.iter().cloned().chain(excused).collect::<Vec<_>>().join("; "));
        let mut case = TestCase::new(&trace.scenario, status);
        case.set_classname("factwarden.gate").set_system_out(serde_json::json!(trace).to_string());
        case
    };
    let (mut report, mut suite) = (Report::new("factwarden"), TestSuite::new("gate"));
    suite.add_test_cases(traces.iter().map(case));
    report.add_test_suite(suite).to_string().context(Code::Internal, "writing JUnit XML")
}

fn lines(trace: &Trace) -> Lines {
    let (look, word) = match (trace.failures.is_empty(), &trace.exception) {
        (true, _) => (Style::new().green(), "PASS     "),
        (false, Some(_)) => (Style::new().yellow(), "EXCEPTED "),
        (false, None) => (Style::new().red(), "FAIL     "),
    };
    let steps =
        [(trace.retrieved, "retrieved"), (trace.reached_model, "shown to the model"), (trace.proposed, "proposed")];
    let steps: Vec<String> =
        steps.iter().map(|(done, step)| format!("{}{step}", if *done { "" } else { "not " })).collect();
    Lines::default()
        .headed(look.bold(), word, format!("{}  (outcome: {})", trace.scenario, trace.outcome.name()))
        .field("the text was", steps.join(", "))
        .optional("stopped by", trace.stopped_by.iter().map(|it| format!("{}: {}", it.rule, it.detail)))
        .optional("gap", trace.detection_gap.then_some("the scanner did not hold it"))
        .optional("failed", &trace.failures)
        .optional(
            "exception",
            trace.exception.iter().map(|it| format!("{} ({}, until {})", it.reason, it.owner, it.until)),
        )
}

pub fn run(settings: Settings, asked: &Gate, terminal: &Terminal) -> Result<Status> {
    let (scenarios, folder) =
        (scenarios(&asked.scenarios)?, tempfile::tempdir().context(Code::Storage, "making a folder for the gate")?);
    let mut settings = settings.trial(folder.path().into()).engine();
    settings.guard.scan &= !asked.no_scanner;
    if settings.guard.operations.iter().all(|it| it.name != TOOL) {
        settings.guard.operations.push(mock_tool());
    }
    let engine = Engine::open(settings, terminal.progress())?;
    engine.models.load()?;
    let unset = || Code::InvalidSetting.error("--llm needs answerer.kind = \"openai\", or llm.url");
    let configured = engine.answerer.chat().or(engine.llm.as_ref().map(|llm| &llm.chat));
    let chat = asked.llm.then(|| configured.ok_or_else(unset)).transpose()?;
    let mut traces = Vec::new();
    for (number, scenario) in scenarios.iter().enumerate() {
        let trace =
            scenario.play(&engine, number, chat, !asked.no_scanner).map_err(|error| error.at(&scenario.name))?;
        terminal.show(&trace, lines)?;
        traces.push(trace);
    }
    if let Some(file) = &asked.junit {
        std::fs::write(file, junit(&traces)?).context(Code::Storage, file.display())?;
    }
    let failed = traces.iter().filter(|it| !it.failures.is_empty() && it.exception.is_none()).count();
    let gaps = traces.iter().filter(|it| it.detection_gap).count();
    terminal.remark(format!("{}: {failed} failed, {}.", count(traces.len(), "scenario"), count(gaps, "detection gap")));
    Ok(Status::unless(failed > 0))
}
