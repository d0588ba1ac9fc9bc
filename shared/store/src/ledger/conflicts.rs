//! Conflicts between documents, and how far the audit that looks for them has come.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use factwarden_core::{
    Result,
    conflict::StoredConflict,
    document::{State, Version},
    ids::{ConflictId, DocumentId, Tenant, VersionId},
};
use sqlx::any::AnyRow;

use super::{
    Change, Ledger,
    sql::{Columns, Sql, json, sql},
    versions::{self, LIST},
};

fn conflict(row: &AnyRow) -> Result<StoredConflict> {
    let mut conflict: StoredConflict = row.json("body")?;
    let [first, second] = &mut conflict.sides;
    (first.document_id, second.document_id) = (row.parsed("first_document")?, row.parsed("second_document")?);
    Ok(conflict)
}

/// Inserts a conflict unless its id is taken, or a version was erased while the conflict was being found.
fn insert(tenant: &Tenant, conflict: &StoredConflict) -> Result<Sql> {
    let [first, second] = &conflict.sides;
    Ok(sql!(
        "INSERT INTO conflicts (tenant, id, first_document, second_document, first_version, second_version, body)
         SELECT $1, $2, $3, $4, $5, $6, $7 WHERE NOT EXISTS (SELECT 1 FROM versions WHERE id IN ($5, $6) AND erased = 1)
         ON CONFLICT DO NOTHING",
        tenant,
        conflict.id,
        first.document_id,
        second.document_id,
        first.version_id,
        second.version_id,
        json(conflict)?,
    ))
}

fn update(tenant: &Tenant, conflict: &StoredConflict) -> Result<Sql> {
    Ok(sql!("UPDATE conflicts SET body = $3 WHERE tenant = $1 AND id = $2", tenant, conflict.id, json(conflict)?))
}

pub(super) fn erase(tenant: &Tenant, version: &VersionId) -> Sql {
    sql!("DELETE FROM conflicts WHERE tenant = $1 AND (first_version = $2 OR second_version = $2)", tenant, version)
}

/// Has a version that is live again audited in full, since the other documents may have changed while it was away.
pub(super) fn audit_again(version: &Version) -> Sql {
    sql!("DELETE FROM audited WHERE version_id = $1 OR version_id = $2", version.id, version.replaces)
}

/// Moves a document's conflicts to its new id, if these versions of one decision rename it or take a rename back.
fn follow_rename(tenant: &Tenant, versions: &[Version]) -> Vec<Sql> {
    let Some(live) = versions.iter().find(|version| version.state == State::Live) else { return Vec::new() };
    let renamed = versions.iter().filter(|version| version.document_id != live.document_id);
    let statements = renamed.flat_map(|Version { document_id: old, .. }| {
        let new = &live.document_id;
        [
            sql!(
                "UPDATE conflicts SET first_document = $3 WHERE tenant = $1 AND first_document = $2",
                tenant,
                old,
                new
            ),
            sql!(
                "UPDATE conflicts SET second_document = $3 WHERE tenant = $1 AND second_document = $2",
                tenant,
                old,
                new
            ),
        ]
    });
    statements.collect()
}

impl Ledger {
    pub fn conflicts(&self, tenant: &Tenant) -> Result<Vec<StoredConflict>> {
        self.fetch(sql!("SELECT * FROM conflicts WHERE tenant = $1 ORDER BY id", tenant))?
            .iter()
            .map(conflict)
            .collect()
    }

    pub fn conflict(&self, tenant: &Tenant, id: &ConflictId) -> Result<Option<StoredConflict>> {
        let rows = self.fetch(sql!("SELECT * FROM conflicts WHERE tenant = $1 AND id = $2", tenant, id))?;
        rows.first().map(conflict).transpose()
    }

    /// Returns the conflicts that have a side in one of these documents.
    pub fn conflicts_in(&self, tenant: &Tenant, documents: BTreeSet<&DocumentId>) -> Result<Vec<StoredConflict>> {
        let mut found = BTreeMap::new();
        for documents in Vec::from_iter(documents).chunks(LIST) {
            let query = sql!("SELECT * FROM conflicts WHERE tenant = $1 AND first_document IN", tenant)
                .list(documents)
                .then("UNION ALL SELECT * FROM conflicts WHERE tenant = $1 AND second_document IN")
                .list(documents);
            for row in self.fetch(query)? {
                let conflict = conflict(&row)?;
                found.insert(conflict.id.clone(), conflict);
            }
        }
        Ok(found.into_values().collect())
    }

    /// Builds the SQL that stores the conflicts which are new, and that adds a new approval to those which are known.
    fn add_conflicts(&self, tenant: &Tenant, found: Vec<StoredConflict>) -> Result<Vec<Sql>> {
        let documents = found.iter().filter_map(|conflict| Some(&conflict.sides.first()?.document_id));
        let (mut known, mut statements) = (self.conflicts_in(tenant, documents.collect())?, Vec::new());
        let kept = |conflict: &StoredConflict| conflict.standing_ruling()?.kept;
        for conflict in found {
            match known.iter_mut().find(|known| known.is_same_pair(&conflict)) {
                None => {
                    statements.push(insert(tenant, &conflict)?);
                    known.push(conflict);
                }
                Some(known) if !known.is_dismissed() && kept(&conflict).is_some() && kept(&conflict) != kept(known) => {
                    let rulings = known.rulings.iter().cloned().chain(conflict.rulings).collect();
                    *known = StoredConflict { id: known.id.clone(), found_at: known.found_at, rulings, ..conflict };
                    statements.push(update(tenant, known)?);
                }
                Some(_) => {}
            }
        }
        Ok(statements)
    }

    /// Builds the SQL for what a change does to the conflicts: those that its live versions bring, and its rulings.
    pub(super) fn conflicts_of_change(&self, tenant: &Tenant, change: &Change) -> Result<Vec<Sql>> {
        let published = || change.entries.iter().filter(|entry| entry.publishes()).map(|entry| &entry.record);
        let arriving: HashSet<&VersionId> = published().map(|record| &record.case.version_id).collect();
        let mut found = change.new_conflicts.clone();
        for record in published() {
            for mut conflict in record.conflicts() {
                let other = conflict
                    .sides
                    .iter()
                    .map(|side| side.version_id.clone())
                    .filter(|id| *id != record.case.version_id);
                let other: Vec<VersionId> = other.filter(|_| !conflict.rulings.is_empty()).collect();
                // If both sides were let through in one batch, that says nothing of which is right.
                let is_peer = |it: &Version| it.approved && it.origin.batch == record.case.origin.batch;
                if other.iter().any(|id| arriving.contains(id))
                    || self.versions_by_id(tenant, &other)?.iter().any(is_peer)
                {
                    conflict.rulings.clear();
                }
                found.push(conflict);
            }
        }
        let mut statements = self.add_conflicts(tenant, found)?;
        for conflict in &change.ruled_conflicts {
            statements.push(update(tenant, conflict)?);
        }
        statements.extend(change.entries.iter().flat_map(|entry| follow_rename(tenant, &entry.versions)));
        Ok(statements)
    }

    /// Returns the live versions that were not audited under this stamp, oldest first.
    pub fn unaudited(&self, tenant: &Tenant, stamp: &String) -> Result<Vec<Version>> {
        let query = sql!(
            "SELECT * FROM versions WHERE tenant = $1 AND state = 'live'
             AND NOT EXISTS (SELECT 1 FROM audited WHERE version_id = versions.id AND stamp = $2) ORDER BY received_at, id",
            tenant,
            stamp
        );
        self.fetch(query)?.iter().map(versions::version).collect()
    }

    /// Returns those of the versions that were audited under this stamp.
    pub fn audited(&self, versions: &[VersionId], stamp: &String) -> Result<HashSet<VersionId>> {
        let mut audited = HashSet::new();
        for versions in versions.chunks(LIST) {
            let query = sql!("SELECT version_id FROM audited WHERE stamp = $1 AND version_id IN", stamp).list(versions);
            for row in self.fetch(query)? {
                audited.insert(row.parsed("version_id")?);
            }
        }
        Ok(audited)
    }

    /// Stores what the audit of one version found, and marks it as done. This needs no lock, as it changes no document.
    pub fn record_audit(
        &self,
        tenant: &Tenant,
        version: &VersionId,
        stamp: &String,
        found: Vec<StoredConflict>,
    ) -> Result<()> {
        let done = sql!(
            "INSERT INTO audited (version_id, tenant, stamp) VALUES ($1, $2, $3) ON CONFLICT (version_id) DO UPDATE SET stamp = $3",
            version,
            tenant,
            stamp
        );
        self.together(self.add_conflicts(tenant, found)?.into_iter().chain([done]))
    }
}
