//! Verifies the hash chain that a tenant's decisions form: the whole of it, or one decision's place in it.

use std::collections::{HashMap, HashSet};

use factwarden_core::{
    Code, Result,
    decision::{Record, Sealed},
    document::State,
    ids::{DecisionId, Tenant, VersionId},
};
use sqlx::any::AnyRow;

use super::{
    Ledger, VersionFilter,
    sql::{Columns, sql},
};

/// Checks one stored decision against the hash of the one before it, and returns its record if that can be opened.
fn audit_row(
    row: &AnyRow,
    sealed: &Sealed,
    previous: &str,
    erased: &HashSet<VersionId>,
    problems: &mut Vec<String>,
) -> Result<Option<Record>> {
    let id: String = row.column("id")?;
    let mut report = |problem: &str| problems.push(format!("decision {id}: {problem}"));
    if sealed.previous != previous {
        report("it does not follow the one before it; one was removed or altered");
    }
    let Ok(record) = sealed.open().inspect_err(|error| report(&error.message)) else { return Ok(None) };
    let columns = [record.id.to_string(), record.case.document_id.to_string(), record.outcome.verdict.to_string()];
    if columns != [id.clone(), row.column("document_id")?, row.column("verdict")?] {
        report("its row does not match its record");
    }
    if record.unreadable_versions().iter().any(|version| !erased.contains(version)) {
        report("quotes are missing that nobody erased");
    }
    Ok(Some(record))
}

impl Ledger {
    /// Verifies one decision and its links to the decisions on both sides, and returns the problems found. It takes no
    /// lock, and costs the same in a ledger of any size.
    pub fn audit_decision(&self, tenant: &Tenant, id: &DecisionId) -> Result<Vec<String>> {
        let rows = self.fetch(sql!("SELECT * FROM decisions WHERE id = $1 AND tenant = $2", id, tenant))?;
        let (Some(row), Some(sealed)) = (rows.first(), self.sealed_rows(&rows)?.pop()) else {
            return Err(Code::NotFound.error(format!("there is no decision {id}")));
        };
        let (place, head, mut problems) = (row.count("place")?, self.head(tenant)?, Vec::new());
        let neighbour = |place: u64, column| -> Result<String> {
            let query = sql!("SELECT previous, hash FROM decisions WHERE tenant = $1 AND place = $2", tenant, place);
            self.fetch(query)?.first().map_or(Ok(String::new()), |row| row.column(column))
        };
        let unreadable = sealed.open().map(|record| record.unreadable_versions()).unwrap_or_default();
        let versions = self.versions_by_id(tenant, &Vec::from_iter(unreadable))?.into_iter();
        let erased = versions.filter(|version| version.erased).map(|version| version.id).collect();
        audit_row(row, &sealed, &neighbour(place.saturating_sub(1), "hash")?, &erased, &mut problems)?;
        let follower = if place == head.chain_length { head.chain_head } else { neighbour(place + 1, "previous")? };
        if follower != sealed.hash {
            problems.push(format!("decision {id}: the chain does not go on from it; one was removed or altered"));
        }
        Ok(problems)
    }

    /// Verifies a tenant's whole hash chain and returns the problems found. The list is empty if the chain is intact.
    pub fn audit_chain(&self, tenant: &Tenant) -> Result<Vec<String>> {
        let head = self.head(tenant)?;
        let versions = self.versions(tenant, &VersionFilter::default())?;
        let erased = versions.iter().filter(|version| version.erased).map(|version| version.id.clone()).collect();
        let mut states: HashMap<VersionId, State> = HashMap::new();
        let (mut problems, mut previous, mut last, mut length) = (Vec::new(), String::new(), 0, 0);
        while let rows @ [_, ..] = &self.page(tenant, last)?[..] {
            for (row, sealed) in rows.iter().zip(self.sealed_rows(rows)?) {
                let effects = audit_row(row, &sealed, &previous, &erased, &mut problems)?.map(|record| record.effects);
                states.extend(effects.into_iter().flatten().map(|effect| (effect.version_id, effect.state)));
                (previous, last, length) = (sealed.hash, row.count("place")?, length + 1);
            }
        }
        if (length, &previous) != (head.chain_length, &head.chain_head) {
            problems.push(format!(
                "the chain has {length} decisions and does not end where the ledger says, after {}",
                head.chain_length
            ));
        }
        for version in versions.iter().filter(|version| states.get(&version.id) != Some(&version.state)) {
            problems
                .push(format!("{}: no decision made version {} {}", version.document_id, version.id, version.state));
        }
        Ok(problems)
    }
}
