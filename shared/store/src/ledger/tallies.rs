//! Running counts of decisions and versions. Each commit updates them in its own transaction.

use std::collections::BTreeMap;

use factwarden_core::{
    Result,
    decision::Verdict,
    document::{State, Version},
    ids::Tenant,
};

use super::{
    Ledger,
    sql::{Columns, Sql, sql},
};

/// The kinds of tally. Decisions are counted by verdict, and versions by source.
pub(super) const DECISIONS: &str = "decisions";
pub(super) const VERSIONS: &str = "versions";
pub(super) const LIVE: &str = "live";

/// What one commit adds to the tallies, by kind and name.
#[derive(Default)]
pub(super) struct Increments(BTreeMap<(&'static str, String), i64>);

impl Increments {
    pub fn count_decision(&mut self, verdict: Verdict) {
        *self.0.entry((DECISIONS, verdict.to_string())).or_default() += 1;
    }

    /// Counts a version in place of what was stored of it before.
    pub fn count_version(&mut self, before: Option<&Version>, after: &Version) {
        for (version, sign) in before.map(|before| (before, -1)).into_iter().chain([(after, 1)]) {
            for kind in [VERSIONS].into_iter().chain((version.state == State::Live).then_some(LIVE)) {
                *self.0.entry((kind, version.origin.source.to_string())).or_default() += sign;
            }
        }
    }

    pub fn statements(&self, tenant: &Tenant) -> Vec<Sql> {
        let add = |((kind, name), number): (&(&str, String), &i64)| {
            sql!(
                "INSERT INTO tallies (tenant, kind, name, number) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (tenant, kind, name) DO UPDATE SET number = tallies.number + $4",
                tenant,
                kind.to_string(),
                name,
                *number
            )
        };
        self.0.iter().filter(|(_, number)| **number != 0).map(add).collect()
    }
}

impl Ledger {
    pub(super) fn tallies(&self, tenant: &Tenant, kind: &str) -> Result<BTreeMap<String, u64>> {
        let query =
            sql!("SELECT * FROM tallies WHERE tenant = $1 AND kind = $2 AND number > 0", tenant, kind.to_owned());
        self.fetch(query)?.iter().map(|row| Ok((row.column("name")?, row.count("number")?))).collect()
    }

    pub fn live_count(&self, tenant: &Tenant) -> Result<u64> {
        Ok(self.tallies(tenant, LIVE)?.values().sum())
    }
}
