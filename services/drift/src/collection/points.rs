//! A version as points of the user's collection: cut and embedded by the caller, or by an embedder that was checked.

use factwarden_answer::Knowledge;
use factwarden_core::{
    Code, Result,
    adoption::Adoption,
    document::{Document, Origin, Version},
    error::Context,
    text::{Reading, is_cut_from},
};
use factwarden_models::{Embedder, dot};
use factwarden_store::{Dense, Entire, Shape};
use serde::Deserialize;
use serde_json::Value;

use super::layout::{Chunk, Piece};

const BAD: Code = Code::InvalidDocument;
const CHUNK_BYTES: usize = 1000;
const MAX_CHUNKS: usize = 20_000;
const TEXTS_COMPARED: usize = 8;
/// Of a stored vector's length. The same model in another precision stays within it; another model is near 1.4.
const MAX_DISTANCE: f32 = 0.15;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sent {
    text: String,
    vector: Option<Vec<f32>>,
    sparse: Option<Sparse>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sparse {
    indices: Vec<u32>,
    values: Vec<f32>,
}

pub struct Maker<'a> {
    knowledge: &'a Knowledge<'a>,
    adoption: Adoption,
    /// Asked for when it is first needed.
    shape: std::cell::OnceCell<Result<Shape>>,
}

fn embedder<'a>(knowledge: &Knowledge<'a>) -> &'a dyn Embedder {
    &**knowledge.engine.collections.embedder.as_ref().unwrap_or(&knowledge.models.embedder)
}

fn dense(shape: &Shape) -> Result<&Dense> {
    match shape.dense.as_slice() {
        [only] => Ok(only),
        all => Err(Code::Conflict
            .error(format!("publishing needs a collection with one dense vector, and this has {}", all.len()))),
    }
}

/// The embedder's name if it gives the vectors that are stored, or else why it cannot be used.
pub fn check_embedder(
    knowledge: &Knowledge<'_>,
    adoption: &Adoption,
    sample: &[(String, Value)],
) -> Result<std::result::Result<String, String>> {
    let (collection, embedder) = (knowledge.engine.collections.open(&adoption.collection)?, embedder(knowledge));
    let shape = collection.shape()?;
    let dense = dense(&shape)?;
    let text = |payload: Value| Chunk::new(&adoption.mapping, payload).as_embedded();
    // Short texts, because models are cut off at different lengths.
    let mut short: Vec<_> =
        sample.iter().map(|(id, payload)| (text(payload.clone()).len(), id.clone())).filter(|it| it.0 > 0).collect();
    short.sort();
    let points = collection.get(&short.into_iter().take(TEXTS_COMPARED).map(|it| it.1).collect::<Vec<_>>(), true)?;
    let (texts, stored): (Vec<_>, Vec<_>) =
        points.iter().filter_map(|it| Some((text(it.payload()), it.dense(&dense.name)?))).unzip();
    let agrees = |(ours, stored): (&std::sync::Arc<[f32]>, &&[f32])| {
        let scale = if dense.cosine { dot(ours, ours).sqrt() } else { 1.0 };
        let apart: f32 = ours.iter().zip(*stored).map(|(ours, stored)| (ours / scale - stored).powi(2)).sum();
        ours.len() == stored.len() && apart.sqrt() <= MAX_DISTANCE * dot(stored, stored).sqrt()
    };
    Ok(match embedder.embed(&texts)?.iter().zip(&stored).all(agrees) {
        _ if stored.is_empty() => Err("the collection has no vector to check an embedder against".to_owned()),
        true => Ok(embedder.version().to_owned()),
        false => Err(format!(
            "{} does not give the vectors that are stored; collection.embedder_url names another",
            embedder.version()
        )),
    })
}

/// Whole sentences, under one heading.
fn cut(reading: &Reading) -> Vec<Sent> {
    let mut chunks: Vec<Sent> = Vec::new();
    for (at, passage) in reading.passages.iter().enumerate() {
        let before = at.checked_sub(1).map(|before| &reading.passages[before]);
        let goes_on =
            before.filter(|before| passage.kind != factwarden_core::text::PassageKind::Heading || !before.asserts());
        match chunks.last_mut().zip(goes_on).filter(|(last, _)| last.text.len() + passage.text.len() < CHUNK_BYTES) {
            Some((last, before)) => {
                last.text.extend([if before.block == passage.block { " " } else { "\n\n" }, &passage.text])
            }
            None => chunks.push(Sent { text: passage.text.clone(), vector: None, sparse: None }),
        }
    }
    chunks
}

impl<'a> Maker<'a> {
    pub fn new(knowledge: &'a Knowledge<'a>, adoption: Adoption) -> Self {
        Self { knowledge, adoption, shape: Default::default() }
    }

    fn shape(&self) -> Result<&Shape> {
        let ask = || self.knowledge.engine.collections.open(&self.adoption.collection)?.shape();
        self.shape.get_or_init(ask).as_ref().map_err(Clone::clone)
    }

    /// Its chunks, if they can all be published.
    pub fn pieces(&self, document: &Document, origin: &Origin) -> Result<Vec<Sent>> {
        if !origin.access.is_empty() && self.adoption.mapping.access_field.is_none() {
            return Err(
                BAD.error("it has access labels, and the collection was adopted without --access-field to hold them")
            );
        }
        let reading = factwarden_formats::read(document)?;
        let chunks = match &document.chunks {
            Value::Null => cut(&reading),
            sent => {
                let sent = Vec::<Sent>::deserialize(sent).context(BAD, "\"chunks\"")?;
                if !(1..=MAX_CHUNKS).contains(&sent.len()) {
                    return Err(BAD.error(format!("\"chunks\" must have 1 to {MAX_CHUNKS} items")));
                }
                if !is_cut_from(sent.iter().map(|chunk| chunk.text.as_str()), &reading.text) {
                    return Err(BAD.error("each chunk must stand in the document's text, which is what is checked, and together they must leave none of it out"));
                }
                sent
            }
        };
        let checked = self.adoption.publishing.as_ref().and_then(|it| it.embedder.as_deref())
            == Some(embedder(self.knowledge).version());
        for chunk in &chunks {
            match &chunk.vector {
                None if checked => {}
                None => return Err(BAD.error("no embedder was checked against the collection, so send \"chunks\" with their vectors, or run `adopt` again")),
                Some(vector) => {
                    let size = dense(self.shape()?)?.size;
                    if vector.len() != size || !vector.iter().all(|value| value.is_finite()) {
                        return Err(BAD.error(format!("a chunk's vector must have the collection's {size} numbers")));
                    }
                }
            }
            if let Some(Sparse { indices, values }) = &chunk.sparse
                && (self.shape()?.sparse.len() != 1
                    || std::collections::HashSet::<&u32>::from_iter(indices).len() != values.len()
                    || indices.len() != values.len())
            {
                return Err(BAD.error(
                    "\"sparse\" needs one value for each distinct index, and a collection with one sparse vector",
                ));
            }
        }
        Ok(chunks)
    }

    pub fn points(&self, version: &Version) -> Result<Vec<Entire>> {
        let Knowledge { ledger, tenant, .. } = self.knowledge;
        let document = ledger.content(tenant, version)?.ok_or_else(|| BAD.error("its text was erased"))?;
        let (chunks, mapping, shape) =
            (self.pieces(&document, &version.origin)?, &self.adoption.mapping, self.shape()?);
        let laid_out = |(number, chunk): (usize, &Sent)| {
            let point = factwarden_store::uuid(&[version.id.as_str().as_bytes(), &(number as u64).to_be_bytes()]);
            let Origin { source, access, .. } = &version.origin;
            let piece = Piece {
                point: &point,
                text: &chunk.text,
                number,
                document: &document.id,
                source,
                access,
                metadata: &document.metadata,
            };
            (piece.payload(mapping), point)
        };
        let payloads: Vec<(Value, String)> = chunks.iter().enumerate().map(laid_out).collect();
        let bare = chunks.iter().zip(&payloads).filter(|(chunk, _)| chunk.vector.is_none());
        let texts: Vec<String> =
            bare.map(|(_, (payload, _))| Chunk::new(mapping, payload.clone()).as_embedded()).collect();
        let (mut embedded, name) = (embedder(self.knowledge).embed(&texts)?.into_iter(), &dense(shape)?.name);
        let point = |(chunk, (payload, id)): (Sent, (Value, String))| {
            let vector = chunk.vector.or_else(|| Some(embedded.next()?.to_vec())).unwrap_or_default();
            let sparse =
                chunk.sparse.zip(shape.sparse.first()).map(|(it, name)| (name.as_str(), it.indices, it.values));
            Entire::new(&id, payload, (name, vector), sparse)
        };
        Ok(chunks.into_iter().zip(payloads).map(point).collect())
    }
}
