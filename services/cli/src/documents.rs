//! The commands that send documents: `import`, `verify` and `ingest`.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError, mpsc},
};

use factwarden_api::{Flags, Import, Imported, Operation};
use factwarden_core::{
    Code, Error, Result,
    decision::{Decision, Verdict},
    document::State,
    ids::BatchId,
};
use factwarden_formats::jsonl::DocumentJson;
use factwarden_report::count;

use crate::{
    arguments::DocumentArguments,
    inputs::{Input, gather},
    render,
    target::Target,
    terminal::{Status, Terminal},
};

/// This many independent documents are checked at once, so that one's search overlaps with another's inference.
pub const SIDE_BY_SIDE: usize = 4;
/// An import commits this many documents at a time, or fewer if they reach this size.
const IMPORT_DOCUMENTS: usize = 1000;
const IMPORT_BYTES: u64 = 2 << 20;

pub fn flags(sent: &DocumentArguments, dry_run: bool, golden: bool) -> Flags {
    let batch = Some(sent.batch.clone().unwrap_or_else(BatchId::generate));
    Flags { source: sent.source.clone(), batch, access: sent.access.clone(), dry_run, golden, ..Flags::default() }
}

/// Prints an error that concerns one document. Any other error would affect every document, so it ends the run.
fn report(terminal: &Terminal, place: &str, error: Error) -> Result<()> {
    if !matches!(error.code, Code::InvalidDocument | Code::TooLarge | Code::InvalidRequest | Code::Conflict) {
        return Err(error.at(format!("stopped at {place}")));
    }
    terminal.error(&error.at(place));
    Ok(())
}

pub fn judge<O>(
    target: &Target,
    terminal: &Terminal,
    sent: &DocumentArguments,
    flags: &Flags,
    workers: usize,
) -> Result<Status>
where
    O: Operation<Query = Flags, Body = DocumentJson, Reply = Decision>,
{
    let (inputs, total) = gather(&sent.paths, terminal)?;
    target.require_models()?;
    let (bar, inputs) = (terminal.bar("Checking documents", total), Mutex::new(inputs.enumerate()));
    let next = || inputs.lock().unwrap_or_else(PoisonError::into_inner).next();
    let (mut status, mut verdicts, mut failed) = (Status::Done, Vec::new(), 0);
    std::thread::scope(|scope| {
        let (sender, results) = mpsc::sync_channel(0);
        for sender in vec![sender; workers] {
            scope.spawn(move || {
                while let Some((at, Input { place, bytes, document, .. })) = next()
                    && sender
                        .send((
                            at,
                            (place, bytes, document.and_then(|document| target.call::<O>(flags.clone(), document))),
                        ))
                        .is_ok()
                {}
            });
        }
        let mut early = BTreeMap::new();
        for (at, result) in results {
            early.insert(at, result);
            while let Some((place, bytes, decision)) = early.remove(&(verdicts.len() + failed)) {
                bar.inc(bytes);
                match decision {
                    Ok(decision) => {
                        terminal.show(&decision, render::decision)?;
                        status = status.max(Status::of(&decision));
                        verdicts.push(decision.verdict);
                    }
                    Err(error) => {
                        report(terminal, &place, error)?;
                        (status, failed) = (Status::Failed, failed + 1);
                    }
                }
            }
        }
        Ok::<(), Error>(())
    })?;
    if verdicts.len() + failed > 1 {
        let with = |verdict| verdicts.iter().filter(|given| **given == verdict).count();
        let tally = [
            (with(Verdict::Allow), "allowed"),
            (with(Verdict::Hold), "held"),
            (with(Verdict::Reject), "rejected"),
            (with(Verdict::Rollback), "rolled back"),
            (failed, "failed"),
        ];
        terminal.remark(summary(&tally, flags));
    }
    Ok(status)
}

fn summary(tally: &[(usize, &str)], flags: &Flags) -> String {
    let parts: Vec<String> =
        tally.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}")).collect();
    let batch =
        flags.batch.as_ref().filter(|_| !flags.dry_run).map_or_else(String::new, |batch| format!(" Batch {batch}."));
    format!("{}: {}.{batch}", count(tally.iter().map(|(number, _)| *number).sum(), "document"), parts.join(", "))
}

pub fn import(target: &Target, terminal: &Terminal, sent: &DocumentArguments) -> Result<Status> {
    let (mut inputs, total) = gather(&sent.paths, terminal)?;
    let (flags, bar) = (flags(sent, false, false), terminal.bar("Importing", total));
    let [mut new, mut replacing, mut unchanged, mut barred, mut failed] = [0; 5];
    loop {
        let (mut places, mut documents, mut bytes) = (Vec::new(), Vec::new(), 0);
        while documents.len() < IMPORT_DOCUMENTS
            && bytes < IMPORT_BYTES
            && let Some(input) = inputs.next()
        {
            bytes += input.bytes;
            match input.document {
                Ok(document) => {
                    places.push(input.place);
                    documents.push(document);
                }
                Err(error) => {
                    report(terminal, &input.place, error)?;
                    failed += 1;
                }
            }
        }
        if bytes == 0 && documents.is_empty() {
            break;
        }
        for (place, imported) in places.iter().zip(target.call::<Import>(flags.clone(), documents)?) {
            match imported {
                Imported::Decision(decision) => {
                    let tally = match decision.state {
                        Some(State::Live) if decision.repeated => &mut unchanged,
                        Some(State::Live) if decision.effects.len() > 1 => &mut replacing,
                        Some(State::Live) => &mut new,
                        _ => &mut barred,
                    };
                    *tally += 1;
                    if terminal.json || decision.state != Some(State::Live) {
                        terminal.show(&*decision, render::decision)?;
                    }
                }
                Imported::Error(problem) => {
                    report(terminal, place, problem.into())?;
                    failed += 1;
                }
            }
        }
        bar.inc(bytes);
    }
    let tally = [
        (new, "new"),
        (replacing, "in place of an earlier version"),
        (unchanged, "unchanged"),
        (barred, "left out, as withdrawn before"),
        (failed, "failed"),
    ];
    terminal.remark(summary(&tally, &flags));
    Ok(Status::unless(failed > 0))
}
