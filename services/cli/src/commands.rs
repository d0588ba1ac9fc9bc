//! Dispatches each command: it calls an operation and shows the reply.

use std::path::Path;

use factwarden_api::{self as api, ById, Calibrate, CalibrateQuery, Nothing, Operation, Reason, Verify};
use factwarden_core::{
    Code, Result,
    decision::{Decision, Verdict},
    error::Context,
};
use factwarden_lifecycle::replay::{Replayed, replay_export};
use factwarden_models::Models;
use factwarden_report::{GetReport, Mailer, ReportQuery, count};
use factwarden_store::{DecisionFilter, Key};

use crate::{
    arguments::{Arguments, Command, Decisions, Keys, ReplayArguments, Review, Ruling},
    backup, bench, collection, conflicts, demo,
    documents::{self, SIDE_BY_SIDE, flags},
    eval,
    files::read_up_to,
    gate, golden, guard, live_documents, mirror, render, serve,
    settings::{self, Settings},
    sign,
    target::Target,
    terminal::{Lines, Status, Terminal},
};

const NONE: Nothing = Nothing {};
const PAGE: u64 = 500;
const MAX_EXPORT_BYTES: usize = 256 << 20;

pub fn run(Arguments { global, command }: Arguments, terminal: &Terminal) -> Result<Status> {
    let settings = Settings::load(&global)?;
    if global.url.is_some()
        && matches!(
            command,
            Command::Demo
                | Command::Serve { .. }
                | Command::Bench(_)
                | Command::Eval(_)
                | Command::Gate(_)
                | Command::Backup { .. }
                | Command::Restore { .. }
        )
    {
        return Err(Code::InvalidRequest
            .error("demo, serve, bench, eval, gate, backup and restore run on this machine; leave out --url"));
    }
    let open = || Target::open(global.url.as_deref(), &settings, terminal);
    let decided = |decisions: Vec<Decision>| {
        terminal.show_all(&decisions, render::decision)?;
        Ok(Status::unless(decisions.iter().any(|decision| decision.publication_error.is_some())))
    };
    match command {
        Command::Demo => demo::run(settings, global.data, terminal),
        Command::Serve { service, listen } => serve::run(settings, service, listen, terminal),
        Command::Bench(asked) => bench::run(settings, asked, terminal),
        Command::Eval(asked) => eval::run(settings, &asked, terminal),
        Command::Sign(asked) => sign::run(asked, terminal),
        Command::Backup { file } => backup::backup(&settings, &file, terminal),
        Command::Restore { file } => backup::restore(&settings, &file, terminal),
        Command::Adopt(asked) => collection::adopt(&open()?, terminal, asked),
        Command::Sync { force } => collection::sync(&open()?, terminal, force),
        Command::Collection(command) => collection::follow(&open()?, terminal, command),
        Command::Gate(asked) => gate::run(settings, &asked, terminal),
        Command::Ask(asked) => guard::ask(&open()?, terminal, asked),
        Command::Receipts(asked) => guard::receipts(&open()?, terminal, asked),
        Command::ConvertFile { .. } => Ok(Status::Done),
        Command::Mirror(asked) => mirror::run(global.url.as_deref(), settings, asked, terminal),
        Command::Documents(command) => live_documents::run(&open()?, terminal, command),
        Command::Audit { path } => conflicts::audit(&open()?, terminal, path),
        Command::Conflicts(command) => conflicts::run(&open()?, terminal, command),
        Command::Calibrate { false_holds, sample } => {
            let query = CalibrateQuery { false_holds: Some(false_holds), sample: Some(sample) };
            terminal.show_all(&[open()?.call::<Calibrate>(query, NONE)?], |it| render::calibration(it, false_holds))
        }
        Command::Sources { recompute } => {
            let call = if recompute { Target::call::<api::RecomputeSources> } else { Target::call::<api::ListSources> };
            terminal.show_list(&call(&open()?, NONE, NONE)?, render::source, "No source has sent anything yet.")
        }
        Command::Import(sent) => documents::import(&open()?, terminal, &sent),
        Command::Verify { sent, golden, dry_run } => {
            documents::judge::<Verify>(&open()?, terminal, &sent, &flags(&sent, dry_run, golden), SIDE_BY_SIDE)
        }
        Command::Ingest { sent, dry_run } => documents::judge::<api::Ingest>(
            &open()?,
            terminal,
            &sent,
            &flags(&sent, dry_run, false),
            if dry_run { SIDE_BY_SIDE } else { 1 },
        ),
        Command::Search { question, limit } => {
            let hits = open()?.call::<api::Find>(api::SearchQuery { question, limit: Some(limit) }, NONE)?;
            terminal.show_list(&hits, render::hit, "The knowledge base has no live documents.")
        }
        Command::Golden(command) => golden::run(&open()?, terminal, command),
        Command::Drift { dry_run } => drift(&open()?, terminal, dry_run),
        Command::Review(Review::List) => {
            terminal.show_list(&open()?.call::<api::Queue>(NONE, NONE)?, render::decision, "Nothing waits for review.")
        }
        Command::Review(Review::Approve { decision, batch, why }) => {
            let approved = match (decision, batch) {
                (Some(decision), _) => rule::<api::Approve>(&open()?, Ruling { decision, why })?,
                (None, Some(batch)) => {
                    open()?.call::<api::ApproveBatch>(NONE, api::BatchRuling { batch, reason: why.reason })?
                }
                (None, None) => return Err(Code::InvalidRequest.error("name a decision, or a batch")),
            };
            let still_held = approved.iter().any(|decision| decision.verdict == Verdict::Hold);
            Ok(decided(approved)?.max(if still_held { Status::Held } else { Status::Done }))
        }
        Command::Review(Review::Reject(ruling)) => decided(rule::<api::Reject>(&open()?, ruling)?),
        Command::Review(Review::Block { ruling, until }) => decided(
            open()?
                .call::<api::Block>(ById { id: ruling.decision }, api::Blocking { until, reason: ruling.why.reason })?,
        ),
        Command::Review(Review::Dismiss { ruling, finding }) => {
            let dismissal = api::Dismissal { finding, reason: ruling.why.reason };
            terminal.show_all(&open()?.call::<api::DismissFinding>(ById { id: ruling.decision }, dismissal)?, |pair| {
                Lines::default()
                    .line(format!("The pair no longer counts. `conflicts undo {}` takes that back.", pair.id))
            })
        }
        Command::Undo { ruling, to_queue } => {
            let restoring = api::Restoring { reason: ruling.why.reason, to_queue };
            decided(open()?.call::<api::Restore>(ById { id: ruling.decision }, restoring)?)
        }
        Command::Rollback { document, batch, source, since, why, copies, dry_run } => {
            decided(open()?.call::<api::Rollback>(
                NONE,
                api::RollbackRequest { document, batch, source, since, reason: why.reason, dry_run, copies },
            )?)
        }
        Command::Delete { document, why } => {
            decided(open()?.call::<api::Delete>(NONE, api::Deletion { document, reason: why.reason })?)
        }
        Command::Erase { document, version, why } => {
            decided(open()?.call::<api::Erase>(NONE, api::Erasure { document, version, reason: why.reason })?)
        }
        Command::Decisions(command) => decisions(&open()?, terminal, command),
        Command::Replay(asked) => replay(open, &settings, terminal, asked),
        Command::Keys(Keys::List) => {
            terminal.show_list(&open()?.call::<api::ListKeys>(NONE, NONE)?, render::key, "There are no keys.")
        }
        Command::Keys(Keys::Revoke { name }) => {
            terminal.show_all(&[open()?.call::<api::RevokeKey>(NONE, api::Named { name })?], render::key)
        }
        Command::Keys(Keys::Create { name, role, sources, labels }) => terminal.show_all(
            &[open()?
                .call::<api::CreateKey>(NONE, Key { name, role, sources, labels, revoked: false, secret: None })?],
            render::key,
        ),
        Command::Report { out, send } => report(&open()?, &settings, terminal, out.as_deref(), send),
        Command::Check => {
            let checked = open()?.call::<api::Check>(NONE, NONE)?;
            terminal.show(&checked, render::checked).map(|()| Status::unless(!checked.ok))
        }
        Command::Reindex => terminal.show_all(&[open()?.call::<api::Reindex>(NONE, NONE)?], |done| {
            Lines::default().line(format!("Indexed {}.", count(done.passages, "passage")))
        }),
    }
}

fn rule<O: Operation<Query = ById, Body = Reason>>(target: &Target, ruling: Ruling) -> Result<O::Reply> {
    target.call::<O>(ById { id: ruling.decision }, Reason { reason: ruling.why.reason })
}

fn report(target: &Target, settings: &Settings, terminal: &Terminal, out: Option<&Path>, send: bool) -> Result<Status> {
    let settings = settings.report(&settings.tenant);
    let report = target.call::<GetReport>(ReportQuery { public_url: settings.public_url.clone() }, NONE)?;
    out.map(|out| std::fs::write(out, &report.html).context(Code::Storage, out.display())).transpose()?;
    let mut refused = Vec::new();
    if send {
        let unset = || {
            Code::InvalidSetting
                .error("to send it, set FACTWARDEN_SMTP_URL, FACTWARDEN_REPORT_FROM and FACTWARDEN_REPORT_TO")
        };
        Mailer::warning(&settings).into_iter().for_each(|warning| terminal.remark(warning));
        refused = Mailer::new(&settings)?.ok_or_else(unset)?.send(&report)?;
    }
    terminal.show_all(&[report], |report| {
        Lines::default().lines(if send || out.is_some() { &report.subject } else { &report.text }.lines())
    })?;
    refused.iter().for_each(|line| terminal.error(&Code::Unreachable.error(line)));
    Ok(Status::unless(!refused.is_empty()))
}

fn drift(target: &Target, terminal: &Terminal, dry_run: bool) -> Result<Status> {
    let sweep = target.call::<api::Drift>(api::DryRun { dry_run }, NONE)?;
    terminal.show_all(&sweep.decisions, render::decision)?;
    for (kind, remarks) in [
        ("Unexplained", &sweep.run.unexplained),
        ("Notice", &sweep.run.notices),
        ("NOT MEASURED", &sweep.run.not_measured),
    ] {
        remarks
            .iter()
            .for_each(|one| terminal.remark(format!("{kind}: {} ({}): {}", one.question, one.question_id, one.remark)));
    }
    sweep.run.sync_failure.iter().for_each(|cause| terminal.remark(format!("NOT SYNCED: {cause}")));
    let (measured, blamed) = (
        count(sweep.run.questions - sweep.run.not_measured.len(), "golden question"),
        count(sweep.decisions.len(), "document"),
    );
    terminal.remark(format!("Replayed {measured}: {} drifted, {blamed} blamed.", sweep.run.drifted));
    Ok(Status::unless(!sweep.run.not_measured.is_empty() || sweep.run.sync_failure.is_some())
        .max(if sweep.run.drifted > 0 { Status::Held } else { Status::Done }))
}

fn decisions(target: &Target, terminal: &Terminal, command: Decisions) -> Result<Status> {
    match command {
        Decisions::List { document, find, source, verdict, period, limit } => {
            let mut filter = DecisionFilter {
                document,
                find,
                source,
                verdict,
                since: period.since,
                until: period.until,
                ..DecisionFilter::default()
            };
            let mut left = limit.unwrap_or(u64::MAX);
            while let page @ [.., last] = &target
                .call::<api::ListDecisions>(DecisionFilter { limit: Some(left.min(PAGE)), ..filter.clone() }, NONE)?[..]
            {
                terminal.show_all(page, render::decision_line)?;
                (filter.before, left) = (Some(last.id.clone()), left.saturating_sub(page.len() as u64));
            }
            if filter.before.is_none() {
                terminal.remark("No decision matches.");
            }
            Ok(Status::Done)
        }
        Decisions::Show { decision } => terminal
            .show_all(&[target.call::<api::ShowDecision>(ById { id: decision }, NONE)?], render::decision_in_full),
        Decisions::Export { decision, out } => {
            let export = target.call::<api::ExportDecision>(ById { id: decision }, NONE)?;
            let Some(out) = out else { return terminal.write_json(&export).map(|()| Status::Done) };
            let json = serde_json::to_vec(&export).context(Code::Internal, "writing JSON")?;
            std::fs::write(&out, json).context(Code::Storage, out.display()).map(|()| Status::Done)
        }
    }
}

fn replay(
    open: impl Fn() -> Result<Target>,
    settings: &Settings,
    terminal: &Terminal,
    asked: ReplayArguments,
) -> Result<Status> {
    let policy = asked.policy.as_deref().map(settings::policy).transpose()?;
    let replayed: Vec<Replayed> = match asked.decision.as_deref().map(|named| (Path::new(named), named.parse())) {
        Some((file, Err(_))) => {
            let bytes =
                read_up_to(file, MAX_EXPORT_BYTES).map_err(|error| error.at("neither a decision's id nor a file"))?;
            let export = serde_json::from_str(&factwarden_formats::decode(&bytes)?)
                .context(Code::InvalidDocument, format!("{} is not an exported decision", file.display()))?;
            let models = asked.rescore.then(|| Models::new(&settings.model)).transpose()?;
            vec![replay_export(&export, policy.as_ref(), models.as_ref()).map_err(|error| error.at(file.display()))?]
        }
        named => {
            let decision = named.and_then(|(_, id)| id.ok());
            open()?.call::<api::Replay>(
                NONE,
                api::ReplayRequest {
                    decision,
                    since: asked.period.since,
                    until: asked.period.until,
                    policy,
                    rescore: asked.rescore,
                },
            )?
        }
    };
    let differing = replayed.iter().filter(|one| !one.matches).count();
    terminal.show_all(&replayed, |one| {
        if asked.decision.is_some() || !one.matches { render::replayed(one) } else { Lines::default() }
    })?;
    if asked.decision.is_none() {
        terminal.remark(format!("Replayed {}: {differing} came out otherwise.", count(replayed.len(), "decision")));
    }
    Ok(Status::unless(differing > 0))
}
