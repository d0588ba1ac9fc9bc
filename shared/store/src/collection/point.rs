//! A point of a user's collection. It is held as Qdrant's message for one, whichever server it came from.

use std::collections::{HashMap, HashSet};

use factwarden_core::{Code, Result, error::Context};
use prost::Message;
use qdrant_client::{
    Payload,
    qdrant::{
        NamedVectors, PointId, PointStruct, RetrievedPoint, UpsertPoints, Vector, VectorOutput, Vectors,
        point_id::PointIdOptions, vector_output, vectors_output::VectorsOptions,
    },
};
use serde_json::Value;

/// A point with its id, payload and vectors. On Qdrant an id is a whole number or a UUID.
#[derive(Clone)]
pub struct CollectionPoint(pub(super) PointStruct);

pub(super) fn id_of(text: &str) -> PointId {
    let number = text.parse::<u64>().ok().filter(|number| number.to_string() == text);
    number.map_or_else(|| text.into(), PointId::from)
}

pub(super) fn text_of(id: Option<&PointId>) -> String {
    match id.and_then(|id| id.point_id_options.as_ref()) {
        Some(PointIdOptions::Num(number)) => number.to_string(),
        Some(PointIdOptions::Uuid(uuid)) => uuid.clone(),
        None => String::new(),
    }
}

/// Converts a payload to JSON with sorted keys, because gRPC does not keep their order.
pub(super) fn json(payload: HashMap<String, qdrant_client::qdrant::Value>) -> Value {
    let mut json = Value::from(Payload::from(payload));
    json.sort_all_objects();
    json
}

impl CollectionPoint {
    pub fn new(id: &str, payload: Value, dense: (&str, Vec<f32>), sparse: Option<(&str, Vec<u32>, Vec<f32>)>) -> Self {
        let (dense_name, dense_values) = dense;
        let mut vectors = NamedVectors::default().add_vector(dense_name, Vector::new_dense(dense_values));
        vectors
            .vectors
            .extend(sparse.map(|(name, indices, values)| (name.into(), Vector::new_sparse(indices, values))));
        Self(PointStruct::new(id_of(id), vectors, Payload::try_from(payload).unwrap_or_default()))
    }

    pub(super) fn of(point: RetrievedPoint) -> Self {
        let vector = |output: VectorOutput| match output.into_vector() {
            vector_output::Vector::Dense(dense) => Vector::from(dense),
            vector_output::Vector::Sparse(sparse) => Vector::from(sparse),
            vector_output::Vector::MultiDense(many) => Vector::from(many),
        };
        let vectors = match point.vectors.and_then(|vectors| vectors.vectors_options) {
            Some(VectorsOptions::Vector(one)) => HashMap::from([(String::new(), vector(one))]),
            Some(VectorsOptions::Vectors(named)) => {
                named.vectors.into_iter().map(|(name, one)| (name, vector(one))).collect()
            }
            None => HashMap::new(),
        };
        Self(PointStruct {
            id: point.id,
            payload: point.payload,
            vectors: Some(Vectors::from(NamedVectors { vectors })),
        })
    }

    pub fn id(&self) -> String {
        text_of(self.0.id.as_ref())
    }

    pub fn rename(&mut self, id: &str) {
        self.0.id = Some(id_of(id));
    }

    pub fn payload(&self) -> Value {
        json(self.0.payload.clone())
    }

    pub fn dense(&self, name: &str) -> Option<&[f32]> {
        use qdrant_client::qdrant::{vector::Vector, vectors::VectorsOptions};
        let VectorsOptions::Vectors(named) = self.0.vectors.as_ref()?.vectors_options.as_ref()? else { return None };
        match named.vectors.get(name)?.vector.as_ref()? {
            Vector::Dense(dense) => Some(&dense.data),
            _ => None,
        }
    }

    /// Encodes points as Qdrant's own `UpsertPoints` message, which later Qdrant releases can read too.
    pub(crate) fn encode(points: &[Self]) -> Vec<u8> {
        UpsertPoints { points: points.iter().map(|Self(point)| point.clone()).collect(), ..Default::default() }
            .encode_to_vec()
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Vec<Self>> {
        Ok(UpsertPoints::decode(bytes)
            .context(Code::Storage, "reading stored points")?
            .points
            .into_iter()
            .map(Self)
            .collect())
    }
}

/// The old ids that none of the new points has.
pub(super) fn leaving(old: &[String], new: &[CollectionPoint]) -> Vec<String> {
    let kept: HashSet<String> = new.iter().map(CollectionPoint::id).collect();
    old.iter().filter(|id| !kept.contains(*id)).cloned().collect()
}
