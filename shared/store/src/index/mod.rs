//! One tenant's passages in Qdrant: a dense vector for meaning, and a sparse one for entities and other words.

mod local;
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

/// What a search may see. It is applied before ranking.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub masked: Vec<VersionId>,
    /// The reader's labels; none for one who may read everything.
    pub labels: Option<Vec<Label>>,
}

/// The last of the ledger's index changes that is durably applied.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    #[serde(rename = "place")]
    pub position: u64,
    /// Its decision, which tells this ledger from another one or from a restored backup.
    pub decision: String,
}

/// Whoever writes to one must keep other writers away.
pub trait Index: Send + Sync {
    fn cursor(&self) -> Result<Cursor>;

    fn clear(&self) -> Result<()>;

    /// Removes the versions that are `gone` and adds `points`, durably, and moves the cursor. Doing it twice does no harm.
    fn apply(&self, gone: &[VersionId], points: &[Point], cursor: Cursor) -> Result<()>;

    /// Lets Qdrant merge segments and build its graphs, where it does not do so unasked.
    fn optimise(&self) -> Result<()> {
        Ok(())
    }

    /// The points nearest in meaning. An `exact` search looks at every point, and so repeats.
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

/// Each word stands for 31 bits of its hash.
fn sparse(words: &[(String, f32)]) -> (Vec<u32>, Vec<f32>) {
    let mut weights: BTreeMap<u32, f32> = BTreeMap::new();
    for (word, weight) in words {
        let id = u32::from_str_radix(&format!("{:.8}", digest(&[word.as_bytes()])), 16).unwrap_or_default() >> 1;
        let known = weights.entry(id).or_default();
        *known = known.max(*weight);
    }
    weights.into_iter().unzip()
}
