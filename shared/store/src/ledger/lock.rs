//! A tenant's locks, which keep out other threads and, on PostgreSQL, other processes.

use std::{
    cell::RefCell,
    collections::{HashMap, VecDeque},
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use factwarden_core::{
    Code, Result,
    error::Context,
    ids::{DocumentId, Tenant},
    work,
};
use sqlx::{Any, Transaction};

use super::{
    Ledger,
    sql::{FAILED, sql},
};

/// A waiting thread looks this often whether it should give up.
const LOOK_UP: Duration = Duration::from_millis(200);
/// PostgreSQL's code for a wait that `lock_timeout` ended.
const LOCK_NOT_AVAILABLE: &str = "55P03";

/// Code that needs several locks must take them in this order, to avoid deadlock.
#[derive(Debug, Clone, Copy)]
pub enum Lock<'a> {
    Collection,
    /// Keeps the requests about one document in order. It is local to this process.
    Document(&'a DocumentId),
    /// Lets one large document be checked at a time, which bounds memory. It is local to this process.
    LargeDocument,
    /// Keeps mirrors in order, so that a slow one cannot undo a later one.
    Mirror,
    Writer,
    Index,
    Actions,
}

/// For each lock, the tickets of its holder and of the threads that wait, in the order in which they came.
#[derive(Default)]
pub(super) struct Lines {
    tickets: Mutex<HashMap<String, VecDeque<u64>>>,
    moved: Condvar,
}

impl Lines {
    fn tickets(&self) -> MutexGuard<'_, HashMap<String, VecDeque<u64>>> {
        self.tickets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn join(&self, name: &str) -> u64 {
        let mut tickets = self.tickets();
        let line = tickets.entry(name.to_owned()).or_default();
        let ticket = line.back().map_or(0, |last| last + 1);
        line.push_back(ticket);
        ticket
    }

    /// Waits a moment for the ticket to come first, and returns whether it has.
    fn is_first(&self, name: &str, ticket: u64) -> bool {
        let is_behind = |tickets: &mut HashMap<_, VecDeque<_>>| tickets.get(name).is_some_and(|line| line[0] != ticket);
        let waited = self.moved.wait_timeout_while(self.tickets(), LOOK_UP, is_behind);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    fn leave(&self, name: &str, ticket: u64) {
        let mut tickets = self.tickets();
        if let Some(mut line) = tickets.remove(name) {
            line.retain(|other| *other != ticket);
            tickets.extend((!line.is_empty()).then(|| (name.to_owned(), line)));
        }
        self.moved.notify_all();
    }
}

/// Proof of holding a lock.
pub struct LockGuard<'a> {
    ledger: &'a Ledger,
    name: String,
    ticket: u64,
    /// Holds PostgreSQL's advisory lock.
    across_processes: RefCell<Option<Transaction<'static, Any>>>,
}

impl Ledger {
    /// Waits for the tenant's lock, and takes it. A request may give up first: see [`work::keep_waiting`].
    pub fn lock(&self, tenant: &Tenant, lock: Lock<'_>) -> Result<LockGuard<'_>> {
        let name = match lock {
            Lock::Writer => tenant.to_string(),
            other => format!("{tenant} {other:?}"),
        };
        let (start, ticket) = (Instant::now(), self.lines.join(&name));
        let guard = LockGuard { ledger: self, name, ticket, across_processes: RefCell::default() };
        while !self.lines.is_first(&guard.name, ticket) {
            work::keep_waiting(start)?;
        }
        if self.postgres && !matches!(lock, Lock::Document(_) | Lock::LargeDocument) {
            loop {
                match self.runtime.block_on(self.advisory_lock(&guard.name)).context(Code::Storage, FAILED)? {
                    Some(transaction) => break *guard.across_processes.borrow_mut() = Some(transaction),
                    None => work::keep_waiting(start)?,
                }
            }
        }
        Ok(guard)
    }

    /// Runs `call` under a lock, and fails if the lock turns out to have been lost meanwhile.
    pub fn locked<T>(&self, tenant: &Tenant, lock: Lock<'_>, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let guard = self.lock(tenant, lock)?;
        let result = call()?;
        guard.confirm().map(|()| result)
    }

    /// Returns a transaction that holds the lock, or `None` if another process kept it for a second.
    async fn advisory_lock(&self, name: &String) -> sqlx::Result<Option<Transaction<'static, Any>>> {
        let mut transaction = self.locks.begin().await?;
        // The transaction is idle for as long as the lock is held, and managed services end such transactions.
        let timeouts = sql!(
            "SELECT set_config(name, CASE name WHEN 'lock_timeout' THEN '1000' ELSE '0' END, true) FROM pg_settings
             WHERE name IN ('lock_timeout', 'statement_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout')"
        );
        timeouts.query().execute(&mut *transaction).await?;
        let wait = sql!("SELECT 1 FROM pg_advisory_xact_lock(hashtextextended($1, 0))", name);
        match wait.query().execute(&mut *transaction).await {
            Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(LOCK_NOT_AVAILABLE) => {
                transaction.rollback().await.map(|()| None)
            }
            taken => taken.map(|_| Some(transaction)),
        }
    }
}

impl LockGuard<'_> {
    /// Fails if PostgreSQL has dropped the connection, and the lock with it.
    pub fn confirm(&self) -> Result<()> {
        let Some(transaction) = &mut *self.across_processes.borrow_mut() else { return Ok(()) };
        let asked = self.ledger.runtime.block_on(sql!("SELECT 1").query().execute(&mut **transaction));
        asked.map(drop).context(Code::Unreachable, "the lock on the ledger was lost, so try again")
    }
}

impl Drop for LockGuard<'_> {
    fn drop(&mut self) {
        if let Some(transaction) = self.across_processes.take() {
            // If this fails the connection is gone, and the lock with it.
            drop(self.ledger.runtime.block_on(transaction.rollback()));
        }
        self.ledger.lines.leave(&self.name, self.ticket);
    }
}
