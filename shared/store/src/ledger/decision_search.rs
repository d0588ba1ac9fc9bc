//! Finds decisions by their document, source, verdict and time.

use factwarden_core::{
    Result,
    decision::{Record, Sealed, Verdict},
    ids::{DecisionId, DocumentId, Label, Source, Tenant, VersionId},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Ledger,
    sql::{Columns, sql},
};

/// The most decisions that one call returns, and the most rows that one query reads.
const MAX_FOUND: u64 = 1000;

#[derive(Debug, Clone, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DecisionFilter {
    #[param(value_type = Option<String>)]
    pub document: Option<DocumentId>,
    /// Only those whose document's id contains this, in any letter case.
    pub find: Option<String>,
    #[param(value_type = Option<String>)]
    pub source: Option<Source>,
    #[param(value_type = Option<String>)]
    pub verdict: Option<Verdict>,
    #[param(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
    #[param(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
    /// Only those made before this decision: the next page.
    #[param(value_type = Option<String>)]
    pub before: Option<DecisionId>,
    /// Only those made next after this decision: the previous page.
    #[param(value_type = Option<String>)]
    pub after: Option<DecisionId>,
    /// 100 by default, and at most 1000.
    pub limit: Option<u64>,
}

impl Ledger {
    /// Returns the decisions that match the filter, newest first.
    pub fn records(&self, tenant: &Tenant, filter: &DecisionFilter) -> Result<Vec<Record>> {
        self.readable_records(tenant, filter, None)
    }

    /// Like [`Self::records`], but leaves out the decisions about versions that `labels` give no access to.
    pub fn readable_records(
        &self,
        tenant: &Tenant,
        filter: &DecisionFilter,
        labels: Option<&[Label]>,
    ) -> Result<Vec<Record>> {
        let places = self.matching_places(tenant, filter, labels)?;
        if places.is_empty() {
            return Ok(Vec::new());
        }
        let query = sql!("SELECT * FROM decisions WHERE tenant = $1 AND place IN", tenant).list(&places);
        self.sealed_rows(&self.fetch(query.then("ORDER BY place DESC"))?)?.iter().map(Sealed::open).collect()
    }

    /// Labels and letter case are compared here and not in SQL, where the two engines would disagree.
    fn matching_places(&self, tenant: &Tenant, filter: &DecisionFilter, labels: Option<&[Label]>) -> Result<Vec<u64>> {
        let (limit, part) =
            (filter.limit.unwrap_or(100).min(MAX_FOUND), filter.find.as_deref().unwrap_or_default().to_lowercase());
        let (beyond, order) = match filter.after {
            Some(_) => ("AND place >", "ORDER BY place LIMIT"),
            None => ("AND place <", "ORDER BY place DESC LIMIT"),
        };
        let hidden = labels.map(|labels| self.hidden_versions(tenant, labels)).transpose()?.unwrap_or_default();
        let (mut places, mut last) = (Vec::new(), None);
        loop {
            let query = sql!(
                "SELECT place, decisions.document_id, version_id FROM decisions JOIN versions ON versions.id = version_id
                 WHERE decisions.tenant = $1",
                tenant
            );
            let query = query
                .with("AND decisions.document_id =", filter.document.as_ref())
                .with("AND source =", filter.source.as_ref())
                .with("AND verdict =", filter.verdict.map(|verdict| verdict.to_string()).as_ref())
                .with("AND made_at >=", filter.since.as_ref())
                .with("AND made_at <", filter.until.as_ref())
                .with("AND place < (SELECT place FROM decisions WHERE tenant = $1 AND id =", filter.before.as_ref())
                .then(if filter.before.is_some() { ")" } else { "" })
                .with("AND place > (SELECT place FROM decisions WHERE tenant = $1 AND id =", filter.after.as_ref())
                .then(if filter.after.is_some() { ")" } else { "" });
            let rows = self.fetch(query.with(beyond, last.as_ref()).with(order, Some(&MAX_FOUND)))?;
            for row in &rows {
                last = Some(row.count("place")?);
                let is_named = row.column::<String>("document_id")?.to_lowercase().contains(&part);
                if is_named && !hidden.contains(&row.parsed("version_id")?) {
                    places.extend(last);
                }
            }
            if places.len() as u64 >= limit || (rows.len() as u64) < MAX_FOUND {
                places.truncate(limit as usize);
                return Ok(places);
            }
        }
    }

    /// Returns the latest decision about the version itself. The one that gave it its state may be about another.
    pub fn own_decision(&self, version: &VersionId) -> Result<Option<DecisionId>> {
        let rows =
            self.fetch(sql!("SELECT id FROM decisions WHERE version_id = $1 ORDER BY place DESC LIMIT 1", version))?;
        rows.first().map(|row| row.parsed("id")).transpose()
    }
}
