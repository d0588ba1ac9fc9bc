//! Reads and writes a user's own Qdrant collection as plain JSON points. The caller interprets the payloads.

use std::{collections::HashMap, sync::Arc};

use factwarden_core::{Code, Result, error::Context};
use prost::Message;
use qdrant_client::{
    Payload,
    qdrant::{
        Distance, GetPointsBuilder, NamedVectors, PointId, PointStruct, PointsIdsList, PointsSelector, RetrievedPoint,
        UpsertPoints, Vector, VectorOutput, Vectors, point_id::PointIdOptions, points_selector::PointsSelectorOneOf,
        vector_output, vectors_config::Config, vectors_output::VectorsOptions,
    },
};
use serde_json::Value;

use crate::{Qdrant, qdrant::PAGE};

pub struct Collection {
    qdrant: Arc<Qdrant>,
    name: String,
}

pub struct Shape {
    pub points: u64,
    pub dense: Vec<Dense>,
    pub sparse: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Dense {
    /// The name is empty for a collection's unnamed vector.
    pub name: String,
    pub size: usize,
    /// Whether the distance is cosine, in which case Qdrant scales the vectors to length 1.
    pub cosine: bool,
}

/// A point with its id, payload and vectors. An id is a whole number or a UUID.
#[derive(Clone)]
pub struct CollectionPoint(PointStruct);

fn id_of(text: &str) -> PointId {
    text.parse::<u64>().map_or_else(|_| text.into(), PointId::from)
}

fn text_of(id: Option<&PointId>) -> String {
    match id.and_then(|id| id.point_id_options.as_ref()) {
        Some(PointIdOptions::Num(number)) => number.to_string(),
        Some(PointIdOptions::Uuid(uuid)) => uuid.clone(),
        None => String::new(),
    }
}

/// Converts a payload to JSON with sorted keys, because gRPC does not keep their order.
fn json(payload: HashMap<String, qdrant_client::qdrant::Value>) -> Value {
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

    fn of(point: RetrievedPoint) -> Self {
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

impl Collection {
    /// `name` may be an alias. It is checked against Qdrant's own limits for names.
    pub fn new(qdrant: Arc<Qdrant>, name: &str) -> Result<Self> {
        if !(1..=255).contains(&name.chars().count()) || name.contains(['/', '\0']) {
            return Err(Code::InvalidRequest.error("a collection's name has 1 to 255 characters, and no slash or NUL"));
        }
        Ok(Self { qdrant, name: name.to_owned() })
    }

    pub fn shape(&self) -> Result<Shape> {
        let info = self.qdrant.call(|| self.qdrant.client.collection_info(&self.name))?.result.unwrap_or_default();
        let params = info.config.and_then(|config| config.params).unwrap_or_default();
        let dense = match params.vectors_config.and_then(|vectors| vectors.config) {
            Some(Config::Params(one)) => HashMap::from([(String::new(), one)]),
            Some(Config::ParamsMap(named)) => named.map,
            None => HashMap::new(),
        };
        let dense = dense.into_iter().map(|(name, params)| Dense {
            name,
            size: params.size as usize,
            cosine: params.distance() == Distance::Cosine,
        });
        Ok(Shape {
            points: info.points_count.unwrap_or_default(),
            dense: dense.collect(),
            sparse: params.sparse_vectors_config.unwrap_or_default().map.into_keys().collect(),
        })
    }

    /// The ids and payloads of the first few hundred points.
    pub fn sample(&self) -> Result<Vec<(String, Value)>> {
        let (points, _) = self.qdrant.page(&self.name, None)?;
        Ok(points.into_iter().map(|point| (text_of(point.id.as_ref()), json(point.payload))).collect())
    }

    /// Visits each point's id and payload, in the order of the ids.
    pub fn scroll(&self, mut visit: impl FnMut(String, Value) -> Result<()>) -> Result<()> {
        self.qdrant.scroll(&self.name, |point| visit(text_of(point.id.as_ref()), json(point.payload)))
    }

    /// Fetches the points with these ids, leaving out any that do not exist.
    pub fn get(&self, ids: &[String], with_vectors: bool) -> Result<Vec<CollectionPoint>> {
        let mut points = Vec::new();
        for ids in ids.chunks(PAGE) {
            let ids: Vec<PointId> = ids.iter().map(|id| id_of(id)).collect();
            let request = GetPointsBuilder::new(&self.name, ids).with_payload(true).with_vectors(with_vectors).build();
            let found = self.qdrant.call(|| self.qdrant.client.get_points(request.clone()))?;
            points.extend(found.result.into_iter().map(CollectionPoint::of));
        }
        Ok(points)
    }

    pub fn upsert(&self, points: &[CollectionPoint]) -> Result<()> {
        self.qdrant.upsert(&self.name, points.iter().map(|CollectionPoint(point)| point.clone()))
    }

    pub fn delete(&self, ids: &[String]) -> Result<()> {
        ids.chunks(PAGE).try_for_each(|ids| {
            let ids = PointsIdsList { ids: ids.iter().map(|id| id_of(id)).collect() };
            self.qdrant
                .delete(&self.name, PointsSelector { points_selector_one_of: Some(PointsSelectorOneOf::Points(ids)) })
        })
    }
}
