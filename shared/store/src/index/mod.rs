//! One tenant's passages in Qdrant: a dense vector for meaning, and a sparse one for entities and other words.

mod local;
mod log;
mod server;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use factwarden_core::{
    Result,
    ids::{Label, Tenant, VersionId, digest},
};
pub use local::LocalIndex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
pub use server::ServerIndex;

const WORDS: &str = "words";
const FAILED: &str = "the index failed (`factwarden reindex` rebuilds it)";
/// The fields that searches filter on.
const FILTERED: [&str; 2] = ["version", "access"];

pub struct Point {
    pub version_id: VersionId,
    pub passage: usize,
    pub access: Vec<Label>,
    pub vector: Arc<[f32]>,
    pub words: Vec<(String, f32)>,
}

pub struct Scored {
    pub version_id: VersionId,
    pub passage: usize,
    pub vector: Vec<f32>,
}

/// Limits what a search may see. The filter is applied before ranking.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub masked: Vec<VersionId>,
    /// The caller's access labels, or `None` for a caller who may read everything.
    pub labels: Option<Vec<Label>>,
}

/// The last of the ledger's index changes that is durably applied.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    #[serde(rename = "place")]
    pub position: u64,
    /// The id of that change's decision, which tells this ledger from another one or from a restored backup.
    pub decision: String,
}

/// One tenant's vector index. It does not serialise writes, so a caller that writes must hold a lock.
pub trait Index: Send + Sync {
    fn cursor(&self) -> Result<Cursor>;

    fn clear(&self) -> Result<()>;

    /// Durably removes the versions in `gone`, adds `points` and moves the cursor. It is idempotent.
    fn apply(&self, gone: &[VersionId], points: &[Point], cursor: Cursor) -> Result<()>;

    /// Merges segments and builds the search graphs. A Qdrant server does that by itself, so the default does nothing.
    fn optimise(&self) -> Result<()> {
        Ok(())
    }

    /// Roughly how many points it has.
    fn size(&self) -> Result<usize>;

    /// Returns the points nearest in meaning. An `exact` search compares every point, so its hits are reproducible.
    /// Any other follows a graph. It uses ACORN, which steps over the points that a narrow scope hides.
    fn nearest(&self, vector: &[f32], scope: &Scope, limit: usize, exact: bool) -> Result<Vec<Scored>>;

    /// The points that share the most, and the rarest, of these words.
    fn matching(&self, words: &[(String, f32)], scope: &Scope, limit: usize) -> Result<Vec<Scored>>;

    /// How many points each version has.
    fn census(&self) -> Result<HashMap<VersionId, usize>>;
}

impl Point {
    fn id(&self) -> String {
        crate::uuid(&[self.version_id.as_str().as_bytes(), &(self.passage as u64).to_be_bytes()])
    }

    fn payload(&self, tenant: &Tenant) -> Value {
        json!({"tenant": tenant, "version": self.version_id, "passage": self.passage, "access": self.access})
    }
}

/// Builds a sparse vector in which each word's index is 31 bits of its hash.
fn sparse(words: &[(String, f32)]) -> (Vec<u32>, Vec<f32>) {
    let mut weights: BTreeMap<u32, f32> = BTreeMap::new();
    for (word, weight) in words {
        let id = u32::from_str_radix(&format!("{:.8}", digest(&[word.as_bytes()])), 16).unwrap_or_default() >> 1;
        let known = weights.entry(id).or_default();
        *known = known.max(*weight);
    }
    weights.into_iter().unzip()
}
