//! Counts for monitoring.

use factwarden_core::{Result, ids::Tenant};

use super::{
    Ledger,
    sql::{Columns, sql},
};

pub struct Figures {
    /// The number of decisions with each verdict.
    pub decisions: Vec<(String, u64)>,
    pub live: u64,
    pub queued: u64,
}

impl Ledger {
    pub fn figures(&self, tenant: &Tenant) -> Result<Figures> {
        let verdicts = self.fetch(sql!(
            "SELECT verdict, COUNT(*) AS number FROM decisions WHERE tenant = $1 GROUP BY verdict",
            tenant
        ))?;
        Ok(Figures {
            decisions: verdicts
                .iter()
                .map(|row| Ok((row.column("verdict")?, row.count("number")?)))
                .collect::<Result<_>>()?,
            live: self
                .number(sql!("SELECT COUNT(*) AS number FROM versions WHERE tenant = $1 AND state = 'live'", tenant))?,
            queued: self
                .number(sql!("SELECT COUNT(*) AS number FROM versions WHERE tenant = $1 AND queued = 1", tenant))?,
        })
    }
}
