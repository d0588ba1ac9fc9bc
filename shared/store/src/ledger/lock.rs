//! A tenant's locks, which keep out other threads and, on PostgreSQL, other processes.

use std::sync::PoisonError;

use factwarden_core::{Code, Result, error::Context, ids::Tenant};
use sqlx::{Any, Transaction};

use super::{
    Ledger,
    sql::{FAILED, sql},
};

/// Code that needs several locks must take them in this order, to avoid deadlock.
#[derive(Debug, Clone, Copy)]
pub enum Lock {
    Collection,
    Writer,
    Index,
    Actions,
}

/// Proof of holding a lock.
pub struct LockGuard<'a> {
    ledger: &'a Ledger,
    name: String,
    /// Holds PostgreSQL's advisory lock.
    across_processes: Option<Transaction<'static, Any>>,
}

impl Ledger {
    /// Blocks until the tenant's lock is free, and then takes it.
    pub fn lock(&self, tenant: &Tenant, lock: Lock) -> Result<LockGuard<'_>> {
        let name = match lock {
            Lock::Writer => tenant.to_string(),
            other => format!("{tenant} {other:?}"),
        };
        let taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        let free = self.freed.wait_while(taken, |taken| taken.contains(&name));
        free.unwrap_or_else(PoisonError::into_inner).insert(name.clone());
        let mut guard = LockGuard { ledger: self, name, across_processes: None };
        if self.postgres {
            let locking = async {
                let mut transaction = self.locks.begin().await?;
                let wait = sql!("SELECT 1 FROM pg_advisory_xact_lock(hashtextextended($1, 0))", guard.name);
                wait.query().execute(&mut *transaction).await?;
                Ok::<_, sqlx::Error>(transaction)
            };
            guard.across_processes = Some(self.runtime.block_on(locking).context(Code::Storage, FAILED)?);
        }
        Ok(guard)
    }
}

impl LockGuard<'_> {
    /// Fails if PostgreSQL has dropped the connection, and the lock with it.
    pub(super) fn confirm(&mut self) -> Result<()> {
        let Some(transaction) = &mut self.across_processes else { return Ok(()) };
        let asked = self.ledger.runtime.block_on(sql!("SELECT 1").query().execute(&mut **transaction));
        asked.map(drop).context(Code::Unreachable, "the lock on the ledger was lost; nothing was written, so try again")
    }
}

impl Drop for LockGuard<'_> {
    fn drop(&mut self) {
        if let Some(transaction) = self.across_processes.take() {
            // If this fails the connection is gone, and the lock with it.
            drop(self.ledger.runtime.block_on(transaction.rollback()));
        }
        self.ledger.taken.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.name);
        self.ledger.freed.notify_all();
    }
}
