//! A user's collection on a Qdrant server.

use std::{collections::HashMap, sync::Arc};

use factwarden_core::Result;
use qdrant_client::qdrant::{
    Distance, GetPointsBuilder, PointId, PointsIdsList, PointsSelector, ShardingMethod,
    points_selector::PointsSelectorOneOf, vectors_config::Config,
};
use serde_json::Value;

use super::{
    Collection, CollectionPoint, Dense, Shape,
    point::{id_of, json, leaving, text_of},
};
use crate::{Qdrant, qdrant::PAGE};

pub struct QdrantCollection {
    pub qdrant: Arc<Qdrant>,
    /// The collection's name, or an alias of it.
    pub name: String,
}

impl Collection for QdrantCollection {
    fn shape(&self) -> Result<Shape> {
        let info = self.qdrant.call(|| self.qdrant.client.collection_info(&self.name))?.result.unwrap_or_default();
        let params = info.config.and_then(|config| config.params).unwrap_or_default();
        let dense = match params.vectors_config.and_then(|vectors| vectors.config) {
            Some(Config::Params(one)) => HashMap::from([(String::new(), one)]),
            Some(Config::ParamsMap(named)) => named.map,
            None => HashMap::new(),
        };
        let unsupported = [
            (params.sharding_method == Some(ShardingMethod::Custom.into()), "custom sharding"),
            (dense.values().any(|vector| vector.multivector_config.is_some()), "multivectors"),
        ];
        let dense = dense.into_iter().map(|(name, params)| Dense {
            name,
            size: params.size as usize,
            cosine: params.distance() == Distance::Cosine,
        });
        Ok(Shape {
            points: info.points_count.unwrap_or_default(),
            dense: dense.collect(),
            sparse: params.sparse_vectors_config.unwrap_or_default().map.into_keys().collect(),
            unsupported: unsupported.iter().find(|(has, _)| *has).map(|(_, what)| (*what).to_owned()),
        })
    }

    fn sample(&self) -> Result<Vec<(String, Value)>> {
        let (points, _) = self.qdrant.page(&self.name, None, self.qdrant.limits(&self.name)?.page)?;
        Ok(points.into_iter().map(|point| (text_of(point.id.as_ref()), json(point.payload))).collect())
    }

    fn scroll(&self, visit: &mut dyn FnMut(String, Value) -> Result<()>) -> Result<()> {
        self.qdrant.scroll(&self.name, |point| visit(text_of(point.id.as_ref()), json(point.payload)))
    }

    fn get(&self, ids: &[String], with_vectors: bool) -> Result<Vec<CollectionPoint>> {
        let mut points = Vec::new();
        for ids in ids.chunks(self.qdrant.limits(&self.name)?.page) {
            let ids: Vec<PointId> = ids.iter().map(|id| id_of(id)).collect();
            let request = GetPointsBuilder::new(&self.name, ids).with_payload(true).with_vectors(with_vectors).build();
            let found = self.qdrant.call(|| self.qdrant.client.get_points(request.clone()))?;
            points.extend(found.result.into_iter().map(CollectionPoint::of));
        }
        Ok(points)
    }

    fn replace(&self, old: &[String], points: &[CollectionPoint]) -> Result<Vec<(String, Value)>> {
        self.qdrant.upsert(&self.name, points.iter().map(|CollectionPoint(point)| point.clone()))?;
        self.delete(&leaving(old, points))?;
        Ok(points.iter().map(|point| (point.id(), point.payload())).collect())
    }

    fn delete(&self, ids: &[String]) -> Result<()> {
        ids.chunks(PAGE).try_for_each(|ids| {
            let ids = PointsIdsList { ids: ids.iter().map(|id| id_of(id)).collect() };
            self.qdrant
                .delete(&self.name, PointsSelector { points_selector_one_of: Some(PointsSelectorOneOf::Points(ids)) })
        })
    }
}
