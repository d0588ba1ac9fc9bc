//! Turns a version into points for the user's collection. The caller may supply chunks and vectors; otherwise the text
//! is chunked here and embedded by an embedder that was checked against the collection.

use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    adoption::Adoption,
    document::{Document, Origin, Version},
    error::Context,
    text::{ParsedDocument, is_cut_from},
};
use factwarden_models::{Embedder, dot};
use factwarden_retrieval::Corpus;
use factwarden_store::{CollectionPoint, Dense, Shape};
use serde::Deserialize;
use serde_json::Value;

use crate::layout::{Chunk, Piece};

const BAD: Code = Code::InvalidDocument;
const CHUNK_BYTES: usize = 1000;
const MAX_CHUNKS: usize = 20_000;
const TEXTS_COMPARED: usize = 8;
/// The largest allowed distance between a fresh embedding and the stored one, relative to the stored vector's length.
/// The same model in another precision stays within it, while a different model is near 1.4.
const MAX_DISTANCE: f32 = 0.15;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SentChunk {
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

pub struct PointBuilder<'a> {
    context: &'a RequestContext<'a>,
    adoption: Adoption,
    /// The collection's shape, which is fetched on first use.
    shape: std::cell::OnceCell<Result<Shape>>,
}

fn embedder<'a>(context: &RequestContext<'a>) -> &'a dyn Embedder {
    &**context.engine.collections.embedder.as_ref().unwrap_or(&context.corpus.models.embedder)
}

fn dense(shape: &Shape) -> Result<&Dense> {
    if let Some(what) = &shape.unsupported {
        return Err(Code::Conflict.error(format!("factwarden cannot publish to a collection that has {what}")));
    }
    match shape.dense.as_slice() {
        [only] => Ok(only),
        all => Err(Code::Conflict
            .error(format!("publishing needs a collection with one dense vector, and this has {}", all.len()))),
    }
}

/// Returns the embedder's name if it reproduces the stored vectors, or else the reason why it cannot be used.
pub fn check_embedder(
    context: &RequestContext<'_>,
    adoption: &Adoption,
    sample: &[(String, Value)],
) -> Result<std::result::Result<String, String>> {
    let (collection, embedder) = (context.engine.collections.open(&adoption.collection)?, embedder(context));
    let shape = collection.shape()?;
    let dense = dense(&shape)?;
    let text = |payload: Value| Chunk::new(&adoption.mapping, payload).as_embedded();
    // Compare the shortest texts, because embedders truncate long input at different lengths.
    let mut short: Vec<_> = sample
        .iter()
        .map(|(id, payload)| (text(payload.clone()).len(), id.clone()))
        .filter(|(length, _)| *length > 0)
        .collect();
    short.sort();
    let points = collection.get(&short.into_iter().take(TEXTS_COMPARED).map(|(_, id)| id).collect::<Vec<_>>(), true)?;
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

/// Splits a parsed document into chunks of whole sentences. A heading that follows body text starts a new chunk.
fn cut(parsed: &ParsedDocument) -> Vec<SentChunk> {
    let mut chunks: Vec<SentChunk> = Vec::new();
    for (at, passage) in parsed.passages.iter().enumerate() {
        let before = at.checked_sub(1).map(|before| &parsed.passages[before]);
        let goes_on =
            before.filter(|before| passage.kind != factwarden_core::text::PassageKind::Heading || !before.asserts());
        match chunks.last_mut().zip(goes_on).filter(|(last, _)| last.text.len() + passage.text.len() < CHUNK_BYTES) {
            Some((last, before)) => {
                last.text.extend([if before.block == passage.block { " " } else { "\n\n" }, &passage.text])
            }
            None => chunks.push(SentChunk { text: passage.text.clone(), vector: None, sparse: None }),
        }
    }
    chunks
}

impl<'a> PointBuilder<'a> {
    pub fn new(context: &'a RequestContext<'a>, adoption: Adoption) -> Self {
        Self { context, adoption, shape: Default::default() }
    }

    fn shape(&self) -> Result<&Shape> {
        let ask = || self.context.engine.collections.open(&self.adoption.collection)?.shape();
        self.shape.get_or_init(ask).as_ref().map_err(Clone::clone)
    }

    /// Returns the document's chunks, or an error if any of them cannot be published.
    pub fn pieces(&self, document: &Document, origin: &Origin) -> Result<Vec<SentChunk>> {
        if !origin.access.is_empty() && self.adoption.mapping.access_field.is_none() {
            return Err(
                BAD.error("it has access labels, and the collection was adopted without --access-field to hold them")
            );
        }
        let parsed = factwarden_formats::read(document)?;
        let chunks = match &document.chunks {
            Value::Null => cut(&parsed),
            sent => {
                let sent = Vec::<SentChunk>::deserialize(sent).context(BAD, "\"chunks\"")?;
                if !(1..=MAX_CHUNKS).contains(&sent.len()) {
                    return Err(BAD.error(format!("\"chunks\" must have 1 to {MAX_CHUNKS} items")));
                }
                if !is_cut_from(sent.iter().map(|chunk| chunk.text.as_str()), &parsed.text) {
                    return Err(BAD.error("each chunk must stand in the document's text, which is what is checked, and together they must leave none of it out"));
                }
                sent
            }
        };
        let checked = self.adoption.publishing.as_ref().and_then(|it| it.embedder.as_deref())
            == Some(embedder(self.context).version());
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

    pub fn points(&self, version: &Version) -> Result<Vec<CollectionPoint>> {
        let Corpus { ledger, tenant, .. } = &self.context.corpus;
        let document = ledger.content(tenant, version)?.ok_or_else(|| BAD.error("its text was erased"))?;
        let (chunks, mapping, shape) =
            (self.pieces(&document, &version.origin)?, &self.adoption.mapping, self.shape()?);
        let collection = self.context.engine.collections.open(&self.adoption.collection)?;
        let laid_out = |(number, chunk): (usize, &SentChunk)| {
            let point = collection.new_id(&[version.id.as_str().as_bytes(), &(number as u64).to_be_bytes()]);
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
            (piece.payload(mapping), piece.point_id(mapping))
        };
        let payloads: Vec<(Value, String)> = chunks.iter().enumerate().map(laid_out).collect();
        let bare = chunks.iter().zip(&payloads).filter(|(chunk, _)| chunk.vector.is_none());
        let texts: Vec<String> =
            bare.map(|(_, (payload, _))| Chunk::new(mapping, payload.clone()).as_embedded()).collect();
        let (mut embedded, name) = (embedder(self.context).embed(&texts)?.into_iter(), &dense(shape)?.name);
        let point = |(chunk, (payload, id)): (SentChunk, (Value, String))| {
            let vector = chunk.vector.or_else(|| Some(embedded.next()?.to_vec())).unwrap_or_default();
            let sparse =
                chunk.sparse.zip(shape.sparse.first()).map(|(it, name)| (name.as_str(), it.indices, it.values));
            CollectionPoint::new(&id, payload, (name, vector), sparse)
        };
        Ok(chunks.into_iter().zip(payloads).map(point).collect())
    }
}
