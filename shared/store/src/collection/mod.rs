//! A user's own collection of chunks, on a Qdrant server or in a PostgreSQL table. Either is read and written as points
//! with JSON payloads, which the caller interprets.

mod point;
mod postgres;
mod qdrant;
mod table;

use std::sync::Arc;

use factwarden_core::{Code, Result};
pub use point::CollectionPoint;
pub use postgres::Postgres;
use serde_json::Value;

use crate::Qdrant;

/// A server that has users' collections.
#[derive(Clone)]
pub enum CollectionServer {
    Qdrant(Arc<Qdrant>),
    Postgres(Arc<Postgres>),
}

impl CollectionServer {
    /// The name is checked against Qdrant's limits, which are wider than PostgreSQL's.
    pub fn open(&self, name: &str) -> Result<Box<dyn Collection>> {
        if !(1..=255).contains(&name.chars().count()) || name.contains(['/', '\0']) {
            return Err(Code::InvalidRequest.error("a collection's name has 1 to 255 characters, and no slash or NUL"));
        }
        Ok(match self {
            Self::Qdrant(qdrant) => {
                Box::new(qdrant::QdrantCollection { qdrant: qdrant.clone(), name: name.to_owned() })
            }
            Self::Postgres(postgres) => Box::new(postgres::PostgresCollection::open(postgres.clone(), name)?),
        })
    }
}

pub trait Collection {
    fn shape(&self) -> Result<Shape>;

    /// The ids and payloads of the first few hundred points.
    fn sample(&self) -> Result<Vec<(String, Value)>>;

    /// Visits each point's id and payload, in the order of the ids. `visit` must not call the ledger.
    fn scroll(&self, visit: &mut dyn FnMut(String, Value) -> Result<()>) -> Result<()>;

    /// Fetches the points with these ids, leaving out any that do not exist.
    fn get(&self, ids: &[String], with_vectors: bool) -> Result<Vec<CollectionPoint>>;

    /// Makes an id for a new point, which depends only on `parts`.
    fn new_id(&self, parts: &[&[u8]]) -> String {
        crate::uuid(parts)
    }

    /// Fails with `InvalidDocument` if [`Self::replace`] never could succeed, as when a value does not fit its column.
    fn accepts(&self, _old: &[String], _new: &[CollectionPoint]) -> Result<()> {
        Ok(())
    }

    /// Writes the new points and deletes the other old ones, so that a search never finds neither. Returns the new
    /// points' ids and payloads as a later read will give them.
    fn replace(&self, old: &[String], new: &[CollectionPoint]) -> Result<Vec<(String, Value)>>;

    fn delete(&self, ids: &[String]) -> Result<()>;
}

pub struct Shape {
    pub points: u64,
    pub dense: Vec<Dense>,
    pub sparse: Vec<String>,
    /// What the collection has that factwarden cannot publish to, if anything.
    pub unsupported: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Dense {
    /// The name is empty for a collection's unnamed vector.
    pub name: String,
    pub size: usize,
    /// Whether the distance is cosine, in which case Qdrant scales the vectors to length 1.
    pub cosine: bool,
}
