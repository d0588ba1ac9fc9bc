//! The history of the golden set. A commit derives each change from what it overwrites, so none goes unrecorded.

use std::collections::HashMap;

use factwarden_core::{
    Result,
    golden::Golden,
    golden_history::{Cause, GoldenChange},
    ids::{QuestionId, Tenant, VersionId},
};

use super::{
    Change, Ledger,
    sql::{Columns, Sql, json, sql},
};

fn upsert(tenant: &Tenant, position: u64, change: &GoldenChange) -> Result<Sql> {
    let versions = change.quoted().map(VersionId::as_str).collect::<Vec<_>>().join(" ");
    Ok(sql!(
        "INSERT INTO golden_changes (tenant, place, question_id, versions, body) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (tenant, place) DO UPDATE SET versions = $4, body = $5",
        tenant,
        position,
        change.question_id,
        versions,
        json(change)?,
    ))
}

impl Ledger {
    /// Returns the changes to one question or to all of them, newest first.
    pub fn golden_history(&self, tenant: &Tenant, of: Option<&QuestionId>, limit: u64) -> Result<Vec<GoldenChange>> {
        let query = sql!("SELECT body FROM golden_changes WHERE tenant = $1", tenant)
            .with("AND question_id =", of)
            .with("ORDER BY place DESC LIMIT", Some(&limit));
        self.fetch(query)?.iter().map(|row| row.json("body")).collect()
    }

    /// Builds the SQL that records what `change` does to the golden set, and removes erased text from the history.
    pub(super) fn golden_history_of(&self, tenant: &Tenant, change: &Change) -> Result<Vec<Sql>> {
        let versions = change.entries.iter().flat_map(|entry| &entry.versions);
        let erased: Vec<&VersionId> = versions.filter(|version| version.erased).map(|version| &version.id).collect();
        let mut statements = self.erase_from_golden_history(tenant, &erased)?;
        statements.extend(self.erase_questions(tenant, &change.golden_erased)?);
        let written = change.golden.iter().map(|golden| (&golden.id, Some(golden)));
        let touched: Vec<_> = written.chain(change.golden_removed.iter().map(|id| (id, None))).collect();
        if touched.is_empty() {
            return Ok(statements);
        }
        let ids: Vec<&QuestionId> = touched.iter().map(|(id, _)| *id).collect();
        let mut stored: HashMap<QuestionId, Golden> =
            self.golden_by_id(tenant, &ids)?.into_iter().map(|golden| (golden.id.clone(), golden)).collect();
        let cause = change.golden_cause.clone().or_else(|| Some(Cause::of(&change.entries.first()?.record)));
        let cause = cause.unwrap_or_else(Cause::withdrawal);
        let mut position = self
            .number(sql!("SELECT COALESCE(MAX(place), 0) AS number FROM golden_changes WHERE tenant = $1", tenant))?;
        for (id, after) in touched {
            let Some(mut made) = GoldenChange::between(stored.remove(id).as_ref(), after, &cause) else { continue };
            erased.iter().for_each(|version| made.forget(version));
            made.before.take_if(|_| change.golden_erased.contains(id));
            position += 1;
            statements.push(upsert(tenant, position, &made)?);
        }
        Ok(statements)
    }

    /// Erases these questions' content from the history, but keeps who made each change, when and why.
    fn erase_questions(&self, tenant: &Tenant, ids: &[QuestionId]) -> Result<Vec<Sql>> {
        let mut statements = Vec::new();
        for id in ids {
            let query =
                sql!("SELECT place, body FROM golden_changes WHERE tenant = $1 AND question_id = $2", tenant, id);
            for row in self.fetch(query)? {
                let change = GoldenChange { before: None, after: None, ..row.json("body")? };
                statements.push(upsert(tenant, row.count("place")?, &change)?);
            }
        }
        Ok(statements)
    }

    fn erase_from_golden_history(&self, tenant: &Tenant, erased: &[&VersionId]) -> Result<Vec<Sql>> {
        let mut statements = Vec::new();
        for version in erased {
            let query = sql!(
                "SELECT place, body FROM golden_changes WHERE tenant = $1 AND versions LIKE $2",
                tenant,
                format!("%{version}%")
            );
            for row in self.fetch(query)? {
                let mut change: GoldenChange = row.json("body")?;
                erased.iter().for_each(|version| change.forget(version));
                statements.push(upsert(tenant, row.count("place")?, &change)?);
            }
        }
        Ok(statements)
    }
}
