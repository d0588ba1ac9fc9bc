//! Records which of the user's collections a tenant follows, and which points it holds for each document.

use factwarden_core::{
    Result,
    adoption::{Adoption, Withdrawal},
    ids::{DecisionId, DocumentId, Tenant, VersionId},
};
use sqlx::any::AnyRow;

use super::{
    Ledger,
    sql::{Columns, Sql, json, sql},
};
use crate::CollectionPoint;

#[derive(Debug, Clone)]
pub struct Placement {
    pub document_id: DocumentId,
    pub version_id: VersionId,
    /// A fingerprint of the points' ids and payloads. It is empty while factwarden is writing them.
    pub fingerprint: String,
    pub points: Vec<String>,
}

fn placement(row: &AnyRow) -> Result<Placement> {
    Ok(Placement {
        document_id: row.parsed("document_id")?,
        version_id: row.parsed("version_id")?,
        fingerprint: row.column("fingerprint")?,
        points: row.json("points")?,
    })
}

fn withdrawal(row: &AnyRow) -> Result<Withdrawal> {
    let Placement { document_id, version_id, points, .. } = placement(row)?;
    Ok(Withdrawal {
        document_id,
        version_id,
        state: row.parsed("state")?,
        decision_id: row.parsed("decision_id")?,
        points,
    })
}

fn kept_out(tenant: &Tenant) -> Sql {
    sql!(
        "SELECT p.*, v.state, v.decision_id FROM versions v JOIN placements p ON p.version_id = v.id
         WHERE v.tenant = $1 AND v.state NOT IN ('live', 'superseded', 'checked')",
        tenant
    )
}

impl Ledger {
    pub fn adoption(&self, tenant: &Tenant) -> Result<Option<Adoption>> {
        self.fetch(sql!("SELECT body FROM adoptions WHERE tenant = $1", tenant))?
            .first()
            .map(|row| row.json("body"))
            .transpose()
    }

    pub fn adopting_tenants(&self) -> Result<Vec<Tenant>> {
        self.fetch(sql!("SELECT tenant FROM adoptions"))?.iter().map(|row| row.parsed("tenant")).collect()
    }

    pub fn record_adoption(&self, tenant: &Tenant, adoption: &Adoption) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO adoptions (tenant, body) VALUES ($1, $2) ON CONFLICT (tenant) DO UPDATE SET body = $2",
            tenant,
            json(adoption)?
        );
        self.fetch(upsert).map(drop)
    }

    /// Stops following the collection. Its documents stay in the ledger.
    pub fn forget_adoption(&self, tenant: &Tenant) -> Result<()> {
        self.together([
            sql!("DELETE FROM adoptions WHERE tenant = $1", tenant),
            sql!("DELETE FROM placements WHERE tenant = $1", tenant),
            sql!("DELETE FROM points WHERE tenant = $1", tenant),
        ])
    }

    /// Returns the placement of one document, or those of all documents.
    pub fn placements(&self, tenant: &Tenant, document: Option<&DocumentId>) -> Result<Vec<Placement>> {
        let query = sql!("SELECT * FROM placements WHERE tenant = $1", tenant).with("AND document_id =", document);
        self.fetch(query)?.iter().map(placement).collect()
    }

    /// Records the placements. Where one comes with points, a copy of them is kept unless its version is erased.
    pub fn record_placements(&self, tenant: &Tenant, placed: &[(Placement, Option<&[CollectionPoint]>)]) -> Result<()> {
        let mut statements = Vec::new();
        for (placement, points) in placed {
            statements.push(sql!(
                "INSERT INTO placements (tenant, document_id, version_id, fingerprint, points, announced) VALUES ($1, $2, $3, $4, $5, '')
                 ON CONFLICT (tenant, document_id) DO UPDATE SET version_id = $3, fingerprint = $4, points = $5,
                     announced = CASE WHEN placements.points = $5 THEN placements.announced ELSE '' END",
                tenant, placement.document_id, placement.version_id, placement.fingerprint, json(&placement.points)?,
            ));
            statements.extend(points.map(|points| {
                sql!(
                    "INSERT INTO points (version_id, tenant, body) SELECT $1, $2, $3
                     WHERE NOT EXISTS (SELECT 1 FROM versions WHERE id = $1 AND erased = 1)
                     ON CONFLICT (version_id) DO UPDATE SET body = $3",
                    placement.version_id,
                    tenant,
                    CollectionPoint::encode(points),
                )
            }));
        }
        self.together(statements)
    }

    pub fn remove_placements(&self, tenant: &Tenant, documents: &[DocumentId]) -> Result<()> {
        self.together(
            documents
                .iter()
                .map(|id| sql!("DELETE FROM placements WHERE tenant = $1 AND document_id = $2", tenant, id)),
        )
    }

    pub fn kept_points(&self, tenant: &Tenant, version: &VersionId) -> Result<Option<Vec<CollectionPoint>>> {
        let rows =
            self.fetch(sql!("SELECT body FROM points WHERE version_id = $1 AND tenant = $2", version, tenant))?;
        rows.first().map(|row| CollectionPoint::decode(&row.column::<Vec<u8>>("body")?)).transpose()
    }

    /// Lists the points that the collection still holds but should not, for one version or for all.
    pub fn withdrawals(&self, tenant: &Tenant, version: Option<&VersionId>) -> Result<Vec<Withdrawal>> {
        self.fetch(kept_out(tenant).with("AND p.version_id =", version).then("ORDER BY v.decision_id"))?
            .iter()
            .map(withdrawal)
            .collect()
    }

    /// Returns up to ten withdrawals that have not been sent to the webhook yet.
    pub fn unannounced(&self, tenant: &Tenant) -> Result<Vec<Withdrawal>> {
        self.fetch(kept_out(tenant).then("AND p.announced <> v.decision_id ORDER BY v.decision_id LIMIT 10"))?
            .iter()
            .map(withdrawal)
            .collect()
    }

    pub fn announce(&self, version: &VersionId, decision: &DecisionId, points: &[String]) -> Result<()> {
        self.fetch(sql!(
            "UPDATE placements SET announced = $2 WHERE version_id = $1 AND points = $3",
            version,
            decision,
            json(&points)?
        ))
        .map(drop)
    }
}
