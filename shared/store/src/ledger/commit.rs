//! The one way to change a tenant's ledger: under its lock, in one transaction.

use std::collections::HashMap;

use factwarden_core::{
    Code, Result,
    decision::{Effect, Record},
    document::{State, Version},
    error::Context,
    ids::{Tenant, VersionId},
    work,
};

use super::{
    Change, Entry, Head, Ledger, Lock, LockGuard, conflicts, decisions, golden, guard, jobs, random_hex,
    sql::{FAILED, Sql, sql},
    tallies::Increments,
    trust, versions,
};

/// Proof of holding a tenant's writer lock.
pub struct Writer<'a> {
    ledger: &'a Ledger,
    tenant: Tenant,
    guard: LockGuard<'a>,
}

impl Ledger {
    /// Waits for the tenant's lock.
    pub fn writer(&self, tenant: &Tenant) -> Result<Writer<'_>> {
        Ok(Writer { ledger: self, tenant: tenant.clone(), guard: self.lock(tenant, Lock::Writer)? })
    }
}

impl Writer<'_> {
    /// Runs `rebuild`, which empties the index for a while, and marks that for the checks that run meanwhile.
    pub fn while_reindexing<T>(&self, rebuild: impl FnOnce() -> Result<T>) -> Result<T> {
        let mark = || {
            self.ledger
                .fetch(sql!("UPDATE tenants SET reindex_marks = reindex_marks + 1 WHERE tenant = $1", self.tenant))
        };
        mark()?;
        let rebuilt = rebuild();
        mark().and(rebuilt)
    }

    /// Commits a change that has one entry, and returns its record.
    pub fn commit_one(&self, change: Change) -> Result<Record> {
        self.commit(change)?.pop().ok_or_else(|| Code::Internal.error("the ledger returned no record"))
    }

    /// Writes states, decisions and pending index changes together, and returns the records as they were sealed.
    pub fn commit(&self, change: Change) -> Result<Vec<Record>> {
        let (ledger, tenant) = (self.ledger, &self.tenant);
        let before = ledger.head(tenant)?;
        // Confirm the lock after reading the head. That proves that nobody else has written since the checks began, and
        // a later write by someone else is noticed because it moves the head.
        self.guard.confirm()?;
        work::proceed()?;
        let touched: Vec<VersionId> =
            change.entries.iter().flat_map(|entry| &entry.versions).map(|version| version.id.clone()).collect();
        let mut plan = Plan {
            tenant,
            head: Head { revision: before.revision + u64::from(change.golden_edited), ..before.clone() },
            increments: Increments::default(),
            stored: ledger
                .versions_by_id(tenant, &touched)?
                .into_iter()
                .map(|version| (version.id.clone(), version))
                .collect(),
            statements: ledger.golden_history_of(tenant, &change)?,
            erases: !change.golden_erased.is_empty(),
        };
        plan.statements.extend(ledger.erase_from_runs(tenant, &change.golden_erased)?);
        plan.statements.extend(ledger.conflicts_of_change(tenant, &change)?);
        // Bringing the golden answers up to date is no part of what the request asked for.
        let only_refreshes = change.golden_current.is_some() && change.entries.is_empty() && !change.golden_edited;
        let records = change.entries.into_iter().map(|entry| plan.add(entry)).collect::<Result<_>>()?;
        plan.statements.extend(change.vectors.iter().map(|vectors| ledger.insert_vectors(vectors)));
        let writes_golden = !change.golden.is_empty() || !change.golden_removed.is_empty();
        plan.head.golden_writes += u64::from(writes_golden);
        for question in &change.golden {
            plan.statements.push(golden::upsert(tenant, question)?);
        }
        plan.statements.extend(
            change.golden_removed.iter().map(|id| sql!("DELETE FROM golden WHERE tenant = $1 AND id = $2", tenant, id)),
        );
        if let Some(stamp) = change.golden_current {
            (plan.head.golden_revision, plan.head.golden_stamp) = (plan.head.revision, stamp);
        }
        let erases = plan.erases;
        if !ledger.runtime.block_on(plan.run(ledger, &before)).context(Code::Storage, FAILED)? {
            return Err(
                Code::Conflict.error("another process changed the ledger meanwhile; nothing was written, so try again")
            );
        }
        if !only_refreshes {
            work::note_commit();
        }
        if writes_golden {
            ledger.golden_sets.apply(tenant, before.golden_writes, change.golden, &change.golden_removed);
        }
        if erases && !ledger.postgres {
            ledger.fetch(Sql { text: "PRAGMA wal_checkpoint(TRUNCATE)".into(), values: Vec::new() })?;
        }
        Ok(records)
    }
}

struct Plan<'a> {
    tenant: &'a Tenant,
    head: Head,
    /// The versions that the change touches, as the statements so far leave them.
    stored: HashMap<VersionId, Version>,
    increments: Increments,
    statements: Vec<Sql>,
    erases: bool,
}

impl Plan<'_> {
    fn add(&mut self, Entry { mut record, mut versions, content, overrides }: Entry) -> Result<Record> {
        let tenant = self.tenant;
        let turns = |stored: &HashMap<VersionId, Version>, version: &Version| {
            stored.get(&version.id).is_some_and(|it| it.state == State::Live) != (version.state == State::Live)
        };
        self.head.revision += u64::from(versions.iter().any(|version| turns(&self.stored, version)));
        // A document may have only one live version at any moment, so the old one is updated first.
        versions.sort_by_key(|version| version.state == State::Live);
        for version in &mut versions {
            let live = version.state == State::Live;
            if live && version.published.is_some() && turns(&self.stored, version) {
                self.statements.push(conflicts::audit_again(version));
            }
            version.decision_id = record.id.clone();
            version.published = version.published.or(live.then_some(self.head.revision));
            self.statements.push(versions::upsert(tenant, version)?);
            if turns(&self.stored, version) {
                self.head.change_count += 1;
                self.statements.push(sql!(
                    "INSERT INTO index_changes (tenant, place, version_id, live, revision, decision_id) VALUES ($1, $2, $3, $4, $5, $6)",
                    tenant,
                    self.head.change_count,
                    version.id,
                    live,
                    self.head.revision,
                    record.id,
                ));
            }
            if !live && turns(&self.stored, version) {
                self.statements.push(sql!("DELETE FROM vectors WHERE version_id = $1", version.id));
            }
            if version.erased {
                self.erases = true;
                self.statements.push(sql!("DELETE FROM contents WHERE version_id = $1", version.id));
                self.statements.push(sql!("DELETE FROM points WHERE version_id = $1", version.id));
                self.statements.extend([jobs::erase(tenant, &version.id), guard::erase(tenant, &version.id)]);
                self.statements.push(conflicts::erase(tenant, &version.id));
                self.statements.push(sql!(
                    "DELETE FROM decision_texts WHERE tenant = $1 AND version_id = $2",
                    tenant,
                    version.id
                ));
            }
            let before = self.stored.insert(version.id.clone(), version.clone());
            self.increments.count_version(before.as_ref(), version);
            record.effects.push(Effect { version_id: version.id.clone(), state: version.state });
        }
        let version = &record.case.version_id;
        self.statements
            .extend(content.map(|document| versions::insert_content(tenant, version, &document)).transpose()?);
        let approve = |pair: &String| {
            sql!(
                "INSERT INTO overrides (tenant, pair, version_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                tenant,
                pair,
                version
            )
        };
        self.statements.extend(overrides.iter().map(approve));
        if self.stored.get(version).is_some_and(|it| it.state == State::Live) {
            self.statements.extend(trust::opinions(&record));
        }
        record.revision = self.head.revision;
        let sealed = record.seal(&self.head.chain_head, &random_hex()?)?;
        self.head.chain_length += 1;
        self.increments.count_decision(record.outcome.verdict);
        self.statements.extend(decisions::insert(&record, &sealed, self.head.chain_length)?);
        self.head.chain_head = sealed.hash;
        Ok(record)
    }

    /// Runs the plan in one transaction. Returns false, and writes nothing, if the head is no longer `before`.
    async fn run(self, ledger: &Ledger, before: &Head) -> sqlx::Result<bool> {
        let mut transaction = ledger.begin().await?;
        let head = sql!(
            "INSERT INTO tenants (tenant, revision, golden_revision, golden_stamp, chain_length, chain_head, change_count,
                 golden_writes)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $10)
             ON CONFLICT (tenant) DO UPDATE SET revision = $2, golden_revision = $3, golden_stamp = $4, chain_length = $5,
                 chain_head = $6, change_count = $7, golden_writes = $10
             WHERE tenants.revision = $8 AND tenants.chain_length = $9 AND tenants.golden_writes = $11",
            self.tenant,
            self.head.revision,
            self.head.golden_revision,
            self.head.golden_stamp,
            self.head.chain_length,
            self.head.chain_head,
            self.head.change_count,
            before.revision,
            before.chain_length,
            self.head.golden_writes,
            before.golden_writes,
        );
        if head.query().execute(&mut *transaction).await?.rows_affected() != 1 {
            return Ok(false);
        }
        for statement in self.statements.into_iter().chain(self.increments.statements(self.tenant)) {
            statement.query().execute(&mut *transaction).await?;
        }
        transaction.commit().await.map(|()| true)
    }
}
