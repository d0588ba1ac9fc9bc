//! The ledger's connection and schema. One body of SQL serves both engines.

mod access;
mod adoption;
mod backup;
mod chain;
mod change;
mod commit;
mod conflicts;
mod decision_search;
mod decisions;
mod figures;
mod golden;
mod golden_history;
mod guard;
mod jobs;
mod keys;
mod lock;
mod nightly;
mod sessions;
mod sql;
mod tallies;
mod trust;
mod vectors;
mod versions;

use std::time::Duration;

pub use adoption::Placement;
pub use backup::Copied;
pub use change::{Change, Entry};
pub use commit::Writer;
pub use decision_search::DecisionFilter;
use factwarden_core::{Code, Result, error::Context, ids::Tenant};
pub use figures::Figures;
pub use jobs::{Job, Lease};
pub use keys::Key;
pub use lock::{Lock, LockGuard};
pub use nightly::{Channel, Delivery};
pub use sessions::StoredSession;
use sql::{Columns, sql};
use sqlx::{
    AnyConnection, AnyPool, Connection, SqlSafeStr,
    any::AnyPoolOptions,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};
use tokio::runtime::Runtime;
pub use vectors::Vectors;
pub use versions::{IndexChange, VersionFilter};

macro_rules! migrations {
    ($($number:literal $name:literal),*) => {
        &[$((
            $name,
            include_str!(concat!("../../../../migrations/sqlite/", $number, "_", $name, ".sql")),
            include_str!(concat!("../../../../migrations/postgres/", $number, "_", $name, ".sql")),
        )),*]
    };
}

/// Each migration has a name, its SQLite text and its PostgreSQL text. An existing migration is never edited.
const MIGRATIONS: &[(&str, &str, &str)] = migrations!("0001" "ledger", "0002" "nightly", "0003" "trust", "0004" "stack", "0005" "guard", "0006" "golden_history", "0007" "conflicts", "0008" "sessions", "0009" "vectors");

/// `secure_delete` overwrites what is erased.
const PRAGMAS: &str =
    "PRAGMA busy_timeout = 60000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON";

/// A connection to the ledger. Its methods block, so async code must call them from a blocking thread.
pub struct Ledger {
    pool: AnyPool,
    postgres: bool,
    /// Locks have a pool of their own, so that they cannot use up the connections that their holders need for queries.
    locks: AnyPool,
    /// A pool whose commits do not wait for the disk. It is used for receipts.
    hasty: AnyPool,
    lines: lock::Lines,
    golden_sets: golden::ParsedSets,
    runtime: Runtime,
}

/// The current state of a tenant's ledger: its revisions, and the ends of its hash chain and its index change log.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Head {
    pub revision: u64,
    pub golden_revision: u64,
    pub golden_stamp: String,
    /// The number of transactions that wrote golden questions.
    pub golden_writes: u64,
    /// It advances when `reindex` starts and when it ends.
    pub reindex_marks: u64,
    pub chain_length: u64,
    pub chain_head: String,
    pub change_count: u64,
}

impl Ledger {
    /// Connects, and brings the schema up to date.
    pub fn open(url: &str) -> Result<Self> {
        let postgres = url.starts_with("postgres://") || url.starts_with("postgresql://");
        if !postgres && !url.starts_with("sqlite:") {
            return Err(Code::InvalidSetting
                .error("database_url (FACTWARDEN_DATABASE_URL) must start with postgres:// or sqlite:"));
        }
        sqlx::any::install_default_drivers();
        let runtime = crate::runtime()?;
        let options = AnyPoolOptions::new()
            .max_connections(16)
            .test_before_acquire(postgres)
            .acquire_timeout(Duration::from_secs(20));
        let options = options.after_connect(move |connection, _| Box::pin(prepare(connection, postgres)));
        let engine =
            if postgres { "cannot reach the PostgreSQL of database_url" } else { "cannot open the SQLite ledger" };
        // Try one connection first, because a pool would retry until its timeout and then report only the timeout.
        let probe = async {
            let mut connection = <AnyConnection as Connection>::connect(url).await?;
            prepare(&mut connection, postgres).await?;
            connection.close().await
        };
        runtime.block_on(probe).context(Code::Storage, engine)?;
        let locks = runtime
            .block_on(async { options.clone().max_connections(64).connect_lazy(url) })
            .context(Code::Storage, engine)?;
        let hasty =
            options.clone().max_connections(if postgres { 8 } else { 1 }).after_connect(move |connection, _| {
                Box::pin(async move {
                    prepare(connection, postgres).await?;
                    let haste = if postgres { "SET synchronous_commit = off" } else { "PRAGMA synchronous = NORMAL" };
                    sqlx::raw_sql(haste).execute(connection).await.map(drop)
                })
            });
        let hasty = runtime.block_on(async { hasty.connect_lazy(url) }).context(Code::Storage, engine)?;
        let pool = runtime.block_on(options.connect(url)).context(Code::Storage, engine)?;
        let migration = |(number, (name, sqlite, postgresql)): (i64, (&'static str, &'static str, &'static str))| {
            Migration::new(
                number,
                name.into(),
                MigrationType::Simple,
                if postgres { postgresql } else { sqlite }.into_sql_str(),
                false,
            )
        };
        match runtime.block_on(
            Migrator::with_migrations((1..).zip(MIGRATIONS.iter().copied()).map(migration).collect()).run(&pool),
        ) {
            Err(MigrateError::VersionMissing(_)) => {
                Err(Code::Storage.error("the ledger was written by a later factwarden; upgrade to open it"))
            }
            migrated => migrated.context(Code::Storage, "cannot bring the ledger's schema up to date"),
        }?;
        Ok(Self { pool, postgres, locks, hasty, lines: Default::default(), golden_sets: Default::default(), runtime })
    }

    /// Returns this ledger's name, which is chosen at random on first use and never changes.
    pub fn name(&self) -> Result<String> {
        let insert = sql!(
            "INSERT INTO installation (one, name) VALUES (1, $1) ON CONFLICT (one) DO UPDATE SET one = 1 RETURNING name",
            random_hex()?
        );
        self.fetch(insert)?.first().ok_or_else(|| Code::Storage.error(sql::FAILED))?.column("name")
    }

    pub fn head(&self, tenant: &Tenant) -> Result<Head> {
        let rows = self.fetch(sql!("SELECT * FROM tenants WHERE tenant = $1", tenant))?;
        rows.first().map_or(Ok(Head::default()), |row| {
            Ok(Head {
                revision: row.count("revision")?,
                golden_revision: row.count("golden_revision")?,
                golden_stamp: row.column("golden_stamp")?,
                golden_writes: row.count("golden_writes")?,
                reindex_marks: row.count("reindex_marks")?,
                chain_length: row.count("chain_length")?,
                chain_head: row.column("chain_head")?,
                change_count: row.count("change_count")?,
            })
        })
    }
}

impl Drop for Ledger {
    /// Closing folds SQLite's log into its file, so that the file alone is a full backup.
    fn drop(&mut self) {
        [&self.locks, &self.hasty, &self.pool].iter().for_each(|pool| self.runtime.block_on(pool.close()));
    }
}

async fn prepare(connection: &mut AnyConnection, postgres: bool) -> sqlx::Result<()> {
    if postgres { Ok(()) } else { sqlx::raw_sql(PRAGMAS).execute(connection).await.map(drop) }
}

fn random_hex() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).context(Code::Internal, "the system gave no random bytes")?;
    Ok(hex::encode(bytes))
}
