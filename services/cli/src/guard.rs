//! The guard's commands: `ask`, `receipts` and `golden asked`.

use console::Style;
use factwarden_api::{Answer, ListFrequent, ListReceipts, Nothing, Often};
use factwarden_core::{
    Result,
    golden::Question,
    guard::{Receipt, Route},
};
use factwarden_guard::{Asker, answer::Answered, receipts::ReceiptFilter, retrieve::Inquiry};
use factwarden_report::count;

use crate::{
    arguments::{AskArguments, ReceiptsArguments},
    target::Target,
    terminal::{Lines, Status, Terminal},
};

fn answered(it: &Answered) -> Lines {
    let look = if it.route == Route::Answer { Style::new().green() } else { Style::new().yellow() };
    let why = it.objections.first().map(|objection| &objection.detail);
    let head = format!("{:<10}", it.route.to_string().replace('_', " ").to_uppercase());
    let lines = Lines::default().headed(look.bold(), head, it.answer.as_ref().or(why).map_or("", String::as_str));
    it.candidates.iter().fold(lines, |lines, candidate| {
        lines
            .line(format!(
                "  {}: {}, weight {:.2}",
                candidate.answer,
                count(candidate.voices, "voice"),
                candidate.weight
            ))
            .lines(candidate.citations.iter().map(|cited| format!("    {}: {}", cited.document_id, cited.quote)))
    })
}

pub fn ask(
    target: &Target,
    terminal: &Terminal,
    AskArguments { question, user, roles, purpose }: AskArguments,
) -> Result<Status> {
    let inquiry = Inquiry { question, asker: Asker { tenant: None, user, roles, purpose }, limit: None };
    terminal.show_all(&[target.call::<Answer>(Nothing {}, inquiry)?], answered)
}

fn receipt(it: &Receipt) -> Lines {
    let user = it.user.as_ref().map_or_else(String::new, |user| format!(" for {user}"));
    Lines::default()
        .line(format!(
            "{}  {}  {} by {}{user}: {}",
            it.id,
            it.at.strftime("%Y-%m-%d %H:%M"),
            it.boundary,
            it.actor,
            it.route
        ))
        .field("asked", &it.query)
        .optional("proposed", &it.operation)
        .optional(
            "given",
            it.passages.iter().map(|given| format!("{}, version {}", given.document_id, given.version_id)),
        )
        .optional("objection", it.objections.iter().map(|objection| &objection.detail))
}

pub fn receipts(
    target: &Target,
    terminal: &Terminal,
    ReceiptsArguments { document, version, period, limit }: ReceiptsArguments,
) -> Result<Status> {
    let filter = ReceiptFilter {
        document,
        version,
        since: period.since,
        until: period.until,
        limit: Some(limit.unsigned_abs()),
    };
    let found = target.call::<ListReceipts>(filter, Nothing {})?;
    let more = if found.len() as i64 == limit { "; there may be more, which --limit or --until shows" } else { "" };
    terminal.show_all(&found, receipt).inspect(|_| terminal.remark(format!("{}{more}.", count(found.len(), "request"))))
}

pub fn asked(target: &Target, terminal: &Terminal, times: u64, promote: bool) -> Result<Status> {
    let frequent = target.call::<ListFrequent>(Often { times: Some(times), limit: None }, Nothing {})?;
    terminal.show_all(&frequent, |it| Lines::default().line(format!("{:>6}  {}", it.times, it.question)))?;
    if frequent.is_empty() {
        terminal.remark(format!("No question outside the golden set was asked {}.", count(times as usize, "time")));
    } else if promote {
        let questions = frequent.into_iter().map(|it| Question::new(it.question, Vec::new()));
        let query = factwarden_api::Importing { reason: Some("Users often ask it.".into()), clear_answers: false };
        let added = target.call::<factwarden_api::ImportGolden>(query, questions.collect())?;
        terminal.remark(format!("Took today's answers to {} as their baseline.", count(added.len(), "question")));
    }
    Ok(Status::Done)
}
