//! `audit` and `conflicts`: finding, listing and settling the live passages that disagree.

use std::collections::HashSet;

use factwarden_api::{self as api, ByConflict, Keeping, Nothing, Reason, UnderPath, WithSettled};
use factwarden_core::{Result, conflict::ConflictRuling};
use factwarden_lifecycle::conflicts::{Conflict, ConflictState};
use factwarden_report::count;

use crate::{
    arguments::Conflicts,
    render::{bold, placed},
    target::Target,
    terminal::{Lines, Status, Terminal},
};

fn render(conflict: &Conflict) -> Lines {
    let values: Vec<&str> = conflict.sides.iter().filter_map(|side| side.value.as_deref()).collect();
    let head =
        format!("{}  {} ({}, strength {:.2})", conflict.id, values.join(" or "), conflict.state, conflict.strength);
    let sides = conflict.sides.iter().map(|side| {
        let outdated = if side.outdated { "[outdated] " } else { "" };
        format!("    {outdated}{}: {}", placed(&side.document_id, &side.place), side.text)
    });
    let (golden, requests) = (conflict.golden_questions, conflict.requests);
    let asked = format!("{} and {}", count(golden, "golden question"), count(requests, "recent request"));
    let ruling =
        |it: &ConflictRuling| format!("{} on {} by {}: {}", it.kind, it.at.strftime("%Y-%m-%d"), it.actor, it.reason);
    let word = if conflict.fact == conflict.id { "CONFLICT   " } else { "SAME FACT  " };
    Lines::default()
        .headed(bold().yellow(), word, head)
        .lines(sides)
        .optional("retrieved by", (golden + requests > 0).then_some(asked))
        .optional("ruling", conflict.rulings.iter().map(ruling))
}

/// Shows conflicts as they are found. With `--json` they are printed at the end instead, the strongest first.
pub fn audit(target: &Target, terminal: &Terminal, path: Option<String>) -> Result<Status> {
    let query = UnderPath { path: path.map(|path| path.trim_start_matches("./").to_owned()) };
    let (progress, mut shown, mut audited) = (terminal.progress(), HashSet::new(), 0);
    loop {
        let step = target.call::<api::AuditSome>(query.clone(), Nothing {})?;
        audited += step.audited.len();
        progress("Auditing", audited as u64, (audited + step.remaining) as u64);
        for conflict in step.conflicts.iter().filter(|it| !terminal.json && shown.insert(it.id.clone())) {
            terminal.say(render(conflict))?;
        }
        if step.remaining == 0 {
            break;
        }
        terminal
            .remark_unless_drawing(format!("Audited {audited} of {}.", count(audited + step.remaining, "document")));
    }
    let open = target.call::<api::Audit>(query, Nothing {})?;
    open.iter().filter(|it| !shown.contains(&it.id)).try_for_each(|it| terminal.show(it, render))?;
    terminal.remark(format!("Audited {}; {}.", count(audited, "new document"), count(open.len(), "open conflict")));
    Ok(if open.is_empty() { Status::Done } else { Status::Held })
}

pub fn run(target: &Target, terminal: &Terminal, command: Conflicts) -> Result<Status> {
    let ruled = match command {
        Conflicts::List { all } => return list(target, terminal, all),
        Conflicts::Resolve { ruling, keep } => {
            target.call::<api::ResolveConflict>(ByConflict { id: ruling.id }, Keeping { keep, reason: ruling.reason })
        }
        Conflicts::Dismiss(it) => {
            target.call::<api::DismissConflict>(ByConflict { id: it.id }, Reason { reason: it.reason })
        }
        Conflicts::Undo(it) => {
            target.call::<api::UndoConflictRuling>(ByConflict { id: it.id }, Reason { reason: it.reason })
        }
    };
    terminal.show_all(&[ruled?], render)
}

fn list(target: &Target, terminal: &Terminal, all: bool) -> Result<Status> {
    let conflicts = target.call::<api::ListConflicts>(WithSettled { all }, Nothing {})?;
    let every =
        if all { Vec::new() } else { target.call::<api::ListConflicts>(WithSettled { all: true }, Nothing {})? };
    terminal.show_list(&conflicts, render, "No conflict is open. `audit` looks for new ones.")?;
    match every.iter().filter(|it| it.state == ConflictState::Resolved).count() {
        0 => {}
        resolved => {
            terminal.remark(format!("Resolved, with the outdated page still to be fixed: {resolved}. See --all."))
        }
    }
    Ok(Status::Done)
}
