//! Which versions a set of access labels gives no access to.
//!
//! A version that was kept out also needs the labels of its document's last good version. Otherwise anyone could read a
//! text while the request to take its labels off still waits for review.

use std::collections::HashSet;

use factwarden_core::{
    Result,
    caller::is_readable,
    document::{State, Version},
    ids::{DocumentId, Label, Tenant, VersionId},
};

use super::{
    Ledger,
    sql::{Columns, sql},
    versions,
};

impl Ledger {
    /// Returns the labels of the newest version that is live or that `verify` allowed, unless the document is deleted.
    pub fn last_good_access(&self, tenant: &Tenant, document: &DocumentId) -> Result<Vec<Label>> {
        let rows = self.fetch(sql!(
            "SELECT * FROM versions WHERE tenant = $1 AND document_id = $2 AND state IN ('live', 'checked', 'deleted')
             ORDER BY received_at DESC, id DESC LIMIT 1",
            tenant,
            document
        ))?;
        let newest = rows.first().map(versions::version).transpose()?;
        Ok(newest.filter(|it| it.state != State::Deleted).map(|it| it.origin.access).unwrap_or_default())
    }

    pub fn is_hidden(&self, tenant: &Tenant, version: &Version, labels: &[Label]) -> Result<bool> {
        let is_kept_out =
            matches!(version.state, State::Held | State::Rejected | State::Blocked) && version.published.is_none();
        Ok(!is_readable(&version.origin.access, Some(labels))
            || is_kept_out && !is_readable(&self.last_good_access(tenant, &version.document_id)?, Some(labels)))
    }

    /// Returns all the versions for which [`Self::is_hidden`] holds.
    pub fn hidden_versions(&self, tenant: &Tenant, labels: &[Label]) -> Result<HashSet<VersionId>> {
        let mut hidden = HashSet::new();
        for row in self.fetch(sql!("SELECT id, access FROM versions WHERE tenant = $1 AND access <> '[]'", tenant))? {
            if !is_readable(&row.json::<Vec<Label>>("access")?, Some(labels)) {
                hidden.insert(row.parsed("id")?);
            }
        }
        let relabelled = sql!(
            "SELECT DISTINCT other.* FROM versions AS labelled
             JOIN versions AS other ON other.tenant = labelled.tenant AND other.document_id = labelled.document_id
             WHERE labelled.tenant = $1 AND labelled.access <> '[]' AND other.access <> labelled.access AND other.published IS NULL",
            tenant
        );
        for row in if hidden.is_empty() { Vec::new() } else { self.fetch(relabelled)? } {
            let version = versions::version(&row)?;
            hidden.extend(self.is_hidden(tenant, &version, labels)?.then_some(version.id));
        }
        Ok(hidden)
    }
}
