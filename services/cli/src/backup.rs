//! `backup` and `restore`: the whole ledger, with every tenant. The index is rebuilt from it.

use std::path::Path;

use factwarden_core::{Code, Result};
use factwarden_report::count;
use factwarden_store::{Copied, DataFolder, Ledger, sqlite_url};

use crate::{
    settings::Settings,
    terminal::{Lines, Status, Terminal},
};

fn told(terminal: &Terminal, what: &str, copied: Copied) -> Result<Status> {
    terminal.show_all(&[copied], |it| {
        Lines::default().line(format!(
            "{what} {} of {}.",
            count(it.decisions as usize, "decision"),
            count(it.tenants, "tenant")
        ))
    })
}

/// Backs up the ledger without locking the data folder, so that it works while a server is running.
pub fn backup(settings: &Settings, file: &Path, terminal: &Terminal) -> Result<Status> {
    let settings = settings.engine();
    let own = DataFolder::ledger(&settings.data);
    if settings.database_url.is_none() && !own.exists() {
        return Err(Code::NotFound.error(format!("there is no ledger in {}", settings.data.display())));
    }
    told(terminal, "Backed up", Ledger::open(&settings.database_url.unwrap_or_else(|| sqlite_url(&own)))?.backup(file)?)
}

pub fn restore(settings: &Settings, file: &Path, terminal: &Terminal) -> Result<Status> {
    let settings = settings.engine();
    let folder = DataFolder::open(&settings.data)?;
    told(
        terminal,
        "Restored",
        Ledger::open(&settings.database_url.unwrap_or_else(|| folder.ledger_url()))?.restore(file)?,
    )
}
