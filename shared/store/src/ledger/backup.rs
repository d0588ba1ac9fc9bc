//! A backup is a SQLite ledger, whichever engine it was taken from or is restored into.

use std::path::Path;

use factwarden_core::{Code, Result, error::Context, ids::Tenant};
use futures_util::TryStreamExt;
use serde::Serialize;
use sqlx::{
    Any, Column, Row, Transaction, ValueRef,
    any::{AnyRow, AnyTypeInfoKind},
};

use super::{
    Ledger,
    sql::{Columns, Sql, Value, sql},
};
use crate::folder::sqlite_url;

#[derive(Debug, Serialize)]
pub struct Copied {
    pub tenants: usize,
    pub decisions: u64,
    pub rows: u64,
}

fn statement(text: String) -> Sql {
    Sql { text, values: Vec::new() }
}

/// Builds the INSERT that copies a row. Null columns are left out, because PostgreSQL needs a bound null's type.
fn insert(table: &str, row: &AnyRow) -> sqlx::Result<Sql> {
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for (at, column) in row.columns().iter().enumerate() {
        let raw = row.try_get_raw(at)?;
        values.push(match raw.type_info().kind() {
            _ if raw.is_null() => continue,
            AnyTypeInfoKind::Text => Value::Text(row.try_get(at)?),
            AnyTypeInfoKind::Blob => Value::Bytes(row.try_get(at)?),
            _ => Value::Integer(row.try_get(at)?),
        });
        names.push(format!("\"{}\"", column.name().replace('"', "\"\"")));
    }
    let placeholders: Vec<String> = (1..=values.len()).map(|at| format!("${at}")).collect();
    Ok(Sql { text: format!("INSERT INTO {table} ({}) VALUES ({})", names.join(", "), placeholders.join(", ")), values })
}

/// Copies the tables. Returns the number of rows, or the name of the first table in `to` that is not empty.
async fn copy(
    tables: &[String],
    mut from: Transaction<'static, Any>,
    mut to: Transaction<'static, Any>,
) -> sqlx::Result<std::result::Result<u64, String>> {
    let mut copied = 0;
    for table in tables {
        if statement(format!("SELECT 1 FROM {table} LIMIT 1")).query().fetch_optional(&mut *to).await?.is_some() {
            return Ok(Err(table.clone()));
        }
        let mut rows = statement(format!("SELECT * FROM {table}")).query().fetch(&mut *from);
        while let Some(row) = rows.try_next().await? {
            copied += insert(table, &row)?.query().execute(&mut *to).await?.rows_affected();
        }
    }
    to.commit().await.map(|()| Ok(copied))
}

/// Lists the tables in order of creation, so that a row is copied after those it refers to. `installation` is left out,
/// so that a copy keeps its own name, and therefore its own collections on a Qdrant server. So is `sessions`,
/// so that a restore signs nobody in.
fn tables() -> Result<Vec<String>> {
    let folder = tempfile::tempdir().context(Code::Storage, "making a temporary folder")?;
    let rows = Ledger::open(&sqlite_url(&folder.path().join("empty")))?.fetch(sql!(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('_sqlx_migrations', 'installation', 'sessions') ORDER BY rowid"
    ))?;
    rows.iter().map(|row| Columns::column(row, "name")).collect()
}

impl Ledger {
    pub fn tenants(&self) -> Result<Vec<Tenant>> {
        self.fetch(sql!("SELECT tenant FROM tenants"))?.iter().map(|row| row.parsed("tenant")).collect()
    }

    /// Copies a consistent snapshot of the ledger in one transaction.
    fn copy_into(&self, empty: &Self) -> Result<Copied> {
        let (tables, snapshot) =
            (tables()?, if self.postgres { "BEGIN ISOLATION LEVEL REPEATABLE READ" } else { "BEGIN" });
        let copying = async { copy(&tables, self.pool.begin_with(snapshot).await?, empty.begin().await?).await };
        let rows = self.runtime.block_on(copying).context(Code::Storage, "copying the ledger")?.map_err(|table| {
            Code::Conflict
                .error(format!("the ledger is not empty (it has {table}); restore into a new data folder or database"))
        })?;
        let decisions = empty.number(sql!("SELECT COUNT(*) AS number FROM decisions"))?;
        Ok(Copied { tenants: empty.tenants()?.len(), decisions, rows })
    }

    /// Writes a backup. The file appears only once it is complete, and never replaces an existing file.
    pub fn backup(&self, file: &Path) -> Result<Copied> {
        if file.exists() {
            return Err(Code::Conflict.error(format!("{} exists; a backup never replaces a file", file.display())));
        }
        let beside =
            std::path::absolute(file).and_then(|file| tempfile::NamedTempFile::new_in(file.with_file_name("")));
        let partial = beside.context(Code::Storage, file.display())?;
        let copy = Self::open(&sqlite_url(partial.path()))?;
        let copied = self.copy_into(&copy)?;
        copy.fetch(sql!("PRAGMA wal_checkpoint(TRUNCATE)"))?;
        drop(copy);
        partial.persist_noclobber(file).context(Code::Storage, file.display()).map(|_| copied)
    }

    /// Restores a backup into this empty ledger, after verifying its hash chains. The backup file is not changed.
    pub fn restore(&self, file: &Path) -> Result<Copied> {
        let folder = tempfile::tempdir().context(Code::Storage, "making a temporary folder")?;
        let path = folder.path().join("backup");
        let copied =
            std::fs::File::open(file).and_then(|mut from| std::io::copy(&mut from, &mut std::fs::File::create(&path)?));
        copied.context(Code::InvalidRequest, file.display())?;
        let backup = Self::open(&sqlite_url(&path)).map_err(|error| error.at(file.display()))?;
        let tenants = backup.tenants()?;
        if tenants.is_empty() {
            return Err(Code::InvalidRequest.error(format!("{} holds no knowledge base", file.display())));
        }
        for tenant in tenants {
            if let Some(problem) = backup.audit_chain(&tenant)?.first() {
                return Err(Code::InvalidRequest.error(format!("{} is damaged: {tenant}: {problem}", file.display())));
            }
        }
        backup.copy_into(self)
    }
}
