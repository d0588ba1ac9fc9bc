//! The commands for a user's own collection: `adopt`, `sync` and `collection`.

use factwarden_api::{self as api, Nothing};
use factwarden_core::{
    Result,
    adoption::{Adoption, Withdrawal},
};
use factwarden_report::count;
use factwarden_sync::{AdoptRequest, Followed, Synced};

use crate::{
    arguments::{AdoptArguments, CollectionCommand},
    render,
    target::Target,
    terminal::{Lines, Status, Terminal},
};

pub fn adopt(target: &Target, terminal: &Terminal, asked: AdoptArguments) -> Result<Status> {
    let AdoptArguments {
        collection,
        layout,
        text_field,
        document_field,
        order_field,
        source_field,
        source,
        access_field,
        ..
    } = asked;
    let publish = (asked.publish || asked.no_publish).then_some(asked.publish);
    let request = AdoptRequest {
        collection,
        layout,
        text_field,
        document_field,
        order_field,
        source_field,
        source,
        access_field,
        publish,
    };
    target.require_models()?;
    let synced = target.call::<api::Adopt>(Nothing {}, request)?;
    target
        .call::<api::ShowCollection>(Nothing {}, Nothing {})?
        .adoption
        .iter()
        .try_for_each(|it| terminal.say(adoption(it)))?;
    report(terminal, &synced)
}

pub fn sync(target: &Target, terminal: &Terminal, force: bool) -> Result<Status> {
    target.require_models()?;
    report(terminal, &target.call::<api::SyncCollection>(api::Force { force }, Nothing {})?)
}

pub fn follow(target: &Target, terminal: &Terminal, command: CollectionCommand) -> Result<Status> {
    match command {
        CollectionCommand::Forget => terminal
            .show_all(&[target.call::<api::ForgetCollection>(Nothing {}, Nothing {})?], |it| {
                Lines::default().line(format!("No longer following {}.", it.collection))
            }),
        CollectionCommand::Show => {
            terminal.show_all(&[target.call::<api::ShowCollection>(Nothing {}, Nothing {})?], |it: &Followed| {
                let lines =
                    it.adoption.as_ref().map_or_else(|| Lines::default().line("No collection is adopted."), adoption);
                pending(lines, &it.withdrawals_pending)
            })
        }
    }
}

fn adoption(it: &Adoption) -> Lines {
    let mapping = &it.mapping;
    let publishing = it.publishing.as_ref().map(|it| it.embedder.as_deref().unwrap_or("the callers' vectors"));
    Lines::default()
        .line(format!("{}, in the {} layout", it.collection, mapping.layout))
        .field("text", &mapping.text_field)
        .field("document", mapping.document_field.as_deref().unwrap_or("each point is one"))
        .field("source", mapping.source_field.as_deref().unwrap_or(mapping.source.as_str()))
        .optional("access", &mapping.access_field)
        .field("publishing", publishing.map_or("no: it is only read".to_owned(), |with| format!("yes, with {with}")))
        .optional("synced", it.synced_at.map(|at| at.strftime("%Y-%m-%d %H:%M UTC").to_string()))
        .optional("failing", &it.failure)
        .optional("unpublished", it.publishing.iter().flat_map(|it| &it.stuck).map(|(id, why)| format!("{id}: {why}")))
}

fn pending(lines: Lines, withdrawals: &[Withdrawal]) -> Lines {
    withdrawals.iter().fold(lines, |lines, it| {
        let state = it.state.in_words();
        lines
            .line(format!("Withdrawal pending: {} is {state} (decision {})", it.document_id, it.decision_id))
            .field("points", it.points.join(" "))
    })
}

fn report(terminal: &Terminal, synced: &Synced) -> Result<Status> {
    synced.decisions.iter().try_for_each(|decision| terminal.say(render::decision(decision)))?;
    terminal.show(synced, |it| {
        let unseen = |one: &&Withdrawal| it.decisions.iter().all(|decision| decision.id != one.decision_id);
        pending(Lines::default(), &it.withdrawals_pending.iter().filter(unseen).cloned().collect::<Vec<_>>()).line(
            format!(
                "{} in {}: {} imported, {} matched to earlier decisions, {} checked now, {} deleted.",
                count(it.documents, "document"),
                count(it.points, "point"),
                it.imported,
                it.matched,
                it.decisions.len(),
                it.deleted
            ),
        )
    })?;
    synced.remarks.iter().for_each(|remark| terminal.remark(format!("Note: {remark}.")));
    synced.unread.iter().for_each(|cause| terminal.remark(format!("NOT READ: {cause}")));
    let pending = if synced.withdrawals_pending.is_empty() { Status::Done } else { Status::Held };
    Ok(synced
        .decisions
        .iter()
        .map(Status::of)
        .fold(pending.max(Status::unless(!synced.unread.is_empty())), Status::max))
}
