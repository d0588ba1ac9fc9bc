//! The inputs to trust scores: each source's history, and which versions agree with or refute each other.

use std::collections::{BTreeSet, HashMap};

use factwarden_core::{
    Result,
    decision::Record,
    document::Version,
    ids::{DecisionId, Source, Tenant, VersionId},
    trust::{Credentials, SourceScore},
};
use jiff::{SignedDuration, Timestamp};

use super::{
    Ledger,
    sql::{Columns, Sql, json, sql},
    tallies::{LIVE, VERSIONS},
    versions::LIST,
};

/// A date without a time zone may be this far ahead of UTC, and still be today.
const TIME_ZONES: SignedDuration = SignedDuration::from_hours(14);

pub(super) fn opinions(record: &Record) -> Vec<Sql> {
    let insert = |(version, agrees): (&VersionId, bool)| {
        sql!(
            "INSERT INTO opinions (tenant, version_id, by_version, agrees) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
            record.tenant,
            version,
            record.case.version_id,
            agrees,
        )
    };
    record.opinions().into_iter().map(insert).collect()
}

/// A version is as old as its own date or its arrival, whichever is earlier.
fn age_days(version: &Version, now: Timestamp) -> Option<u32> {
    let dated = version.dated.unwrap_or(version.received_at);
    let days = now.duration_since(dated.min(version.received_at)).as_hours() / 24;
    (dated.duration_since(version.received_at) <= TIME_ZONES).then(|| days.try_into().unwrap_or_default())
}

impl Ledger {
    pub fn credentials(
        &self,
        tenant: &Tenant,
        versions: &[&Version],
        now: Timestamp,
    ) -> Result<HashMap<VersionId, Credentials>> {
        let sources: BTreeSet<&Source> = versions.iter().map(|version| &version.origin.source).collect();
        let mut histories: HashMap<Source, f64> = HashMap::new();
        for sources in Vec::from_iter(sources).chunks(LIST) {
            for row in
                self.fetch(sql!("SELECT body FROM sources WHERE tenant = $1 AND source IN", tenant).list(sources))?
            {
                let score: SourceScore = row.json("body")?;
                histories.insert(score.source, score.history);
            }
        }
        let own = |version: &&Version| {
            let credentials = Credentials {
                history: histories.get(&version.origin.source).copied().unwrap_or_default(),
                vetted: version.imported || version.approved,
                signed: version.signed,
                age_days: age_days(version, now),
                ..Credentials::default()
            };
            (version.id.clone(), credentials)
        };
        let mut known: HashMap<VersionId, Credentials> = versions.iter().map(own).collect();
        for ids in known.keys().cloned().collect::<Vec<_>>().chunks(LIST) {
            let query = sql!(
                "SELECT version_id, agrees, COUNT(DISTINCT source) AS sources, COUNT(*) AS documents
                 FROM opinions JOIN versions ON versions.id = by_version
                 WHERE opinions.tenant = $1 AND state = 'live' AND version_id IN",
                tenant
            );
            for row in self.fetch(query.list(ids).then("GROUP BY version_id, agrees"))? {
                let credentials = known.entry(row.parsed("version_id")?).or_default();
                match row.flag("agrees")? {
                    true => credentials.agreeing = row.count("sources")? as u32,
                    false => credentials.refuting = row.count("documents")? as u32,
                }
            }
        }
        Ok(known)
    }

    /// Counts, for each source, the versions that are live, that were approved, and that were rejected or rolled back.
    pub fn source_counts(&self, tenant: &Tenant) -> Result<Vec<(Source, [u64; 3])>> {
        let rows = self.fetch(sql!(
            "SELECT source, COUNT(CASE WHEN approved = 1 THEN 1 END) AS approved,
                 COUNT(CASE WHEN state IN ('rejected', 'rolled_back') AND action IN ('reject', 'rollback', 'drift', 'recheck') THEN 1 END) AS refused
             FROM versions JOIN decisions ON decisions.id = decision_id
             WHERE versions.tenant = $1 AND (approved = 1 OR state IN ('rejected', 'rolled_back')) GROUP BY source",
            tenant
        ))?;
        let rulings =
            rows.iter().map(|row| Ok((row.column("source")?, (row.count("approved")?, row.count("refused")?))));
        let (rulings, live) = (rulings.collect::<Result<HashMap<String, _>>>()?, self.tallies(tenant, LIVE)?);
        let counts = |source: String| {
            let (approved, refused) = rulings.get(&source).copied().unwrap_or_default();
            Ok((source.parse()?, [live.get(&source).copied().unwrap_or_default(), approved, refused]))
        };
        self.tallies(tenant, VERSIONS)?.into_keys().map(counts).collect()
    }

    /// Returns the decisions behind a source's counts of approved and refused versions, newest first.
    pub fn source_rulings(&self, tenant: &Tenant, source: &Source) -> Result<Vec<DecisionId>> {
        let rows = self.fetch(sql!(
            "SELECT decisions.id FROM versions JOIN decisions ON version_id = versions.id
             WHERE versions.tenant = $1 AND source = $2 AND (approved = 1 OR state IN ('rejected', 'rolled_back'))
                 AND (approved = 1 AND action IN ('approve', 'restore')
                 OR decisions.id = decision_id AND state IN ('rejected', 'rolled_back') AND action IN ('reject', 'rollback', 'drift', 'recheck'))
             ORDER BY place DESC",
            tenant,
            source
        ))?;
        rows.iter().map(|row| row.parsed("id")).collect()
    }

    pub fn source_scores(&self, tenant: &Tenant) -> Result<Vec<SourceScore>> {
        self.fetch(sql!("SELECT body FROM sources WHERE tenant = $1", tenant))?
            .iter()
            .map(|row| row.json("body"))
            .collect()
    }

    pub fn record_score(&self, tenant: &Tenant, score: &SourceScore) -> Result<()> {
        let upsert = sql!(
            "INSERT INTO sources (tenant, source, body) VALUES ($1, $2, $3) ON CONFLICT (tenant, source) DO UPDATE SET body = $3",
            tenant,
            score.source,
            json(score)?
        );
        self.fetch(upsert).map(drop)
    }
}
