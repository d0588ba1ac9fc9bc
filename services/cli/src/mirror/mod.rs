//! `mirror`: follows a folder, or checks a change to one.

mod annotations;
mod folder;
mod git;
mod github;
mod sarif;

use factwarden_api::MirrorQuery;
use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    decision::{Action, Check, Decision, Verdict},
    error::Context,
};
use factwarden_report::count;
use folder::Sent;

use crate::{
    arguments::{CheckFormat, MirrorArguments},
    render,
    scheduled_mirror::ScheduledMirror,
    settings::Settings,
    target::Target,
    terminal::{Status, Terminal},
};

/// With `--against`, the commit's files are kept in this folder of the data folder, apart from the knowledge base.
const GIT_BASE: &str = "git-base";

pub fn run(url: Option<&str>, mut settings: Settings, asked: MirrorArguments, terminal: &Terminal) -> Result<Status> {
    if url.is_some() && (asked.owner || asked.against.is_some()) {
        return Err(Code::InvalidRequest.error(
            "--against and --owner work on this machine only; leave out --url, or set policy.owners on the server",
        ));
    }
    if terminal.json && asked.format.is_some() {
        return Err(Code::InvalidRequest.error("choose either --json or --format"));
    }
    if asked.owner {
        settings.add_owner(asked.source.clone().unwrap_or_default());
    }
    let MirrorArguments { force, dry_run, import, .. } = asked;
    let query = MirrorQuery { source: asked.source.clone(), access: asked.access.clone(), dry_run, force, import };
    let sent = match &asked.against {
        Some(reference) => against_commit(settings, &asked, reference, query, terminal)?,
        None => folder::mirror(&Target::open(url, &settings, terminal)?, &asked.folder, &asked.selection, query)?,
    };
    let (decisions, tally) = (&sent.mirrored.decisions, tally(&sent));
    let annotations = || annotations::annotations(&asked.folder, decisions);
    match asked.format {
        Some(CheckFormat::Github) => github::write(terminal, &annotations(), &tally)?,
        Some(CheckFormat::Sarif) => terminal.write_json(&sarif::log(&annotations()))?,
        None if import && !terminal.json => {}
        None => drop(terminal.show_all(decisions, render::decision)?),
    }
    sent.failures.iter().for_each(|error| terminal.error(error));
    terminal.remark(tally);
    advice(&sent).into_iter().chain(sent.warning.clone()).for_each(|line| terminal.remark(line));
    Ok(decisions.iter().map(Status::of).fold(Status::unless(!sent.failures.is_empty()), Status::max))
}

/// Mirrors a folder in a server, which only logs what goes wrong.
pub fn run_scheduled(context: &RequestContext<'_>, mirror: &ScheduledMirror) -> Result<()> {
    let _running = context.engine.activity.begin();
    let sent = folder::mirror(context, &mirror.folder, &mirror.selection(), mirror.query());
    for error in sent.map_err(|error| error.at(format!("mirroring {}", mirror.folder.display())))?.failures {
        tracing::warn!(error = error.message, "a mirrored file was not read");
    }
    Ok(())
}

/// Imports the commit's files into a knowledge base of their own, and judges the folder against that.
fn against_commit(
    settings: Settings,
    asked: &MirrorArguments,
    reference: &str,
    query: MirrorQuery,
    terminal: &Terminal,
) -> Result<Sent> {
    let scratch = tempfile::tempdir().context(Code::Storage, "making a temporary folder")?;
    let files = git::export(&asked.folder, reference, scratch.path())?;
    let data = settings.data.as_deref().unwrap_or(scratch.path()).join(GIT_BASE);
    let target = Target::open(None, &settings.trial(data), terminal)?;
    let base = MirrorQuery { import: true, force: true, dry_run: false, ..query.clone() };
    folder::mirror(&target, &files, &asked.selection, base)?;
    folder::mirror(&target, &asked.folder, &asked.selection, MirrorQuery { force: true, dry_run: true, ..query })
}

fn tally(sent: &Sent) -> String {
    let outcome = |decision: &Decision| match (decision.verdict, decision.action) {
        (_, Action::Depart) => "deleted",
        (_, Action::Retire) => "no longer held",
        (Verdict::Allow, Action::Import) => "imported",
        (Verdict::Allow, _) => "allowed",
        (Verdict::Hold, _) => "held",
        (Verdict::Reject | Verdict::Rollback, _) => "kept out",
    };
    let outcomes: Vec<&str> = sent.mirrored.decisions.iter().map(outcome).collect();
    let counted = ["imported", "allowed", "held", "kept out", "deleted", "no longer held"]
        .map(|what| (outcomes.iter().filter(|it| **it == what).count(), what));
    let counted = counted.into_iter().chain([(sent.failures.len(), "failed")]).filter(|(number, _)| *number > 0);
    let parts: Vec<String> = counted.map(|(number, what)| format!("{number} {what}, ")).collect();
    format!("Files: {}{} unchanged.", parts.concat(), sent.unchanged)
}

/// Says what can be done about the holds that this run recorded.
fn advice(sent: &Sent) -> Vec<String> {
    let is_new_hold = |it: &&Decision| Status::of(it) == Status::Held && it.state.is_some() && !it.repeated;
    let holds: Vec<&Decision> = sent.mirrored.decisions.iter().filter(is_new_hold).collect();
    let Some(first) = holds.first() else { return Vec::new() };
    let approve = format!(
        "To publish {}: factwarden review approve --batch {} --reason \"...\"",
        count(holds.len(), "held file"),
        first.batch
    );
    let changes_facts =
        holds.iter().flat_map(|it| &it.findings).any(|it| matches!(it.check, Check::Contradiction | Check::Drift));
    let own = format!(
        "To let your team's own changes of facts through, add --owner, or set owners = [{:?}] under [policy].",
        first.source.as_str()
    );
    [approve].into_iter().chain(changes_facts.then_some(own)).collect()
}
