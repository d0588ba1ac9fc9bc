//! Counts for monitoring.

use factwarden_core::{Result, ids::Tenant};

use super::{Ledger, sql::sql, tallies::DECISIONS};

pub struct Figures {
    /// The number of decisions with each verdict.
    pub decisions: Vec<(String, u64)>,
    pub live: u64,
    pub queued: u64,
}

impl Ledger {
    pub fn figures(&self, tenant: &Tenant) -> Result<Figures> {
        Ok(Figures {
            decisions: self.tallies(tenant, DECISIONS)?.into_iter().collect(),
            live: self.live_count(tenant)?,
            queued: self
                .number(sql!("SELECT COUNT(*) AS number FROM versions WHERE tenant = $1 AND queued = 1", tenant))?,
        })
    }
}
