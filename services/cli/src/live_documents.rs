//! `documents`: lists the live documents, or shows one.

use factwarden_api::{ListDocuments, Nothing, OfDocument, OfSource, ShowDocument};
use factwarden_core::{Result, document::Version};
use factwarden_lifecycle::documents::DocumentView;

use crate::{
    arguments::Documents,
    render::bold,
    target::Target,
    terminal::{Lines, Status, Terminal},
};

pub fn run(target: &Target, terminal: &Terminal, command: Documents) -> Result<Status> {
    match command {
        Documents::List { source } => {
            let live = target.call::<ListDocuments>(OfSource { source }, Nothing {})?;
            let line =
                |it: &Version| Lines::default().headed(bold(), it.document_id.as_str(), format!("  {}", arrival(it)));
            terminal.show_list(&live, line, "No document is live.")
        }
        Documents::Show { document } => {
            terminal.show_all(&[target.call::<ShowDocument>(OfDocument { document }, Nothing {})?], whole)
        }
    }
}

fn arrival(version: &Version) -> String {
    format!("from {} on {}", version.origin.source, version.received_at.strftime("%Y-%m-%d %H:%M"))
}

fn whole(document: &DocumentView) -> Lines {
    let lines = Lines::default().headed(bold(), document.document_id.as_str(), "").optional("title", &document.title);
    let lines = document.versions.iter().fold(lines, |lines, it| {
        let name =
            if it.document_id == document.document_id { String::new() } else { format!(", as {}", it.document_id) };
        lines.field(
            &it.state.in_words(),
            format!("version {} {}{name}, decision {}", it.id, arrival(it), it.decision_id),
        )
    });
    lines.line("").lines(document.text.as_deref().unwrap_or("No version is live.").lines())
}
