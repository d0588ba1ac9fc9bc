//! The real models against Hugging Face transformers' output, which `eval/reference_outputs.py` writes.

#![cfg(test)]

mod own_models;

use factwarden_core::Code;
use factwarden_models::{BackendChoice, Embedder, ModelSet, ModelSettings, Models, Precision, dot};
use serde::de::DeserializeOwned;
use serde_json::Value;

fn models(set: ModelSet, precision: Precision) -> Models {
    let settings = ModelSettings { set, precision, single_judge: true, uncached: true, ..ModelSettings::default() };
    Models::new(&settings).unwrap()
}

fn column<T: DeserializeOwned>(rows: &str, field: &str) -> Vec<T> {
    let reference: Value = serde_json::from_str(include_str!("reference.json")).unwrap();
    let rows = reference.pointer(rows).unwrap().as_array().unwrap();
    rows.iter().map(|row| serde_json::from_value(row[field].clone()).unwrap()).collect()
}

fn assert_embeddings(embedder: &dyn Embedder, rows: &str, least_cosine: f32) {
    let ours = embedder.embed(&column(rows, "text")).unwrap();
    for (ours, theirs) in ours.iter().zip(column::<Vec<f32>>(rows, "vector")) {
        assert!(dot(ours, &theirs) > least_cosine, "cosine {}", dot(ours, &theirs));
    }
}

fn assert_inferences(models: &Models, rows: &str, tolerance: f64) {
    let ours = models.nli.infer(&column(rows, "pair")).unwrap();
    let theirs = column::<f64>(rows, "entailment").into_iter().zip(column::<f64>(rows, "contradiction"));
    for (ours, theirs) in ours.iter().zip(theirs) {
        let gap = (ours.entailment - theirs.0).abs().max((ours.contradiction - theirs.1).abs());
        assert!(gap < tolerance, "{ours:?} against {theirs:?}");
    }
}

fn assert_judgments(models: &Models, rows: &str, tolerance: f64) {
    let pairs: Vec<(String, String)> = column(rows, "pair");
    let conflicts = models.judge.judge(&pairs).unwrap().into_iter().map(|it| it.scores.contradiction);
    let ours = models.ranker.rank(&pairs).unwrap().into_iter().chain(conflicts);
    for (ours, theirs) in ours.zip([column::<f64>(rows, "relevance"), column(rows, "conflict")].concat()) {
        assert!((ours - theirs).abs() < tolerance, "{ours} against {theirs}");
    }
}

fn assert_extracts(models: &Models, tolerance: f64) {
    let pairs: Vec<(String, String)> = column("/extracts", "pair");
    let theirs = column::<String>("/extracts", "answer").into_iter().zip(column::<f64>("/extracts", "margin"));
    for ((ours, pair), (answer, margin)) in models.reader.read(&pairs).unwrap().iter().zip(&pairs).zip(theirs) {
        assert!((ours.margin - margin).abs() < tolerance, "{ours:?} against {margin}");
        assert!(margin < 0.0 || ours.span.of(&pair.1) == answer, "{ours:?} against {answer}");
    }
}

#[test]
fn f32_matches_transformers() {
    assert_exact(&models(ModelSet::English, Precision::F32));
}

#[test]
fn the_candle_backend_matches_transformers() {
    let settings = ModelSettings { backend: BackendChoice::Candle, single_judge: true, ..ModelSettings::default() };
    let models = Models::new(&settings).unwrap();
    assert_exact(&models);
    assert!(models.backend().unwrap().starts_with("candle, f32"));
}

fn assert_exact(models: &Models) {
    assert_embeddings(&*models.embedder, "/english/embeddings", 0.99999);
    assert_embeddings(models.query_embedder.as_deref().unwrap(), "/english/queries", 0.99999);
    assert_inferences(models, "/english/inferences", 0.001);
    assert_judgments(models, "/english/judgments", 0.001);
    assert_extracts(models, 0.01);
}

#[test]
fn int8_stays_near_transformers() {
    let models = models(ModelSet::English, Precision::Auto);
    assert_embeddings(&*models.embedder, "/english/embeddings", 0.999);
    assert_embeddings(models.query_embedder.as_deref().unwrap(), "/english/queries", 0.999);
    assert_inferences(&models, "/english/inferences", 0.05);
    assert_judgments(&models, "/english/judgments", 0.05);
    assert_extracts(&models, 0.5);
}

#[test]
#[ignore = "downloads 1.5 GB more; CI runs it"]
fn multilingual_models_stay_near_transformers() {
    let models = models(ModelSet::Multilingual, Precision::Auto);
    assert_embeddings(&*models.embedder, "/multilingual/embeddings", 0.999);
    assert_embeddings(models.query_embedder.as_deref().unwrap(), "/multilingual/queries", 0.999);
    assert_inferences(&models, "/multilingual/inferences", 0.05);
    assert_judgments(&models, "/multilingual/judgments", 0.05);
}

#[test]
fn a_result_does_not_depend_on_its_batch() {
    let models = models(ModelSet::English, Precision::Auto);
    let pairs: Vec<(String, String)> = column("/english/inferences", "pair");
    let texts: Vec<String> = pairs.iter().map(|pair| pair.0.clone()).collect();
    let (scores, vectors, extracts) = (
        models.nli.infer(&pairs).unwrap(),
        models.embedder.embed(&texts).unwrap(),
        models.reader.read(&pairs).unwrap(),
    );
    for at in 0..pairs.len() {
        assert_eq!(models.nli.infer(&pairs[at..=at]).unwrap()[0], scores[at]);
        assert_eq!(models.embedder.embed(&texts[at..=at]).unwrap()[0], vectors[at]);
        assert_eq!(models.reader.read(&pairs[at..=at]).unwrap()[0], extracts[at]);
    }
}

#[test]
fn a_missing_model_names_its_folder() {
    let empty = tempfile::tempdir().unwrap();
    let offline = ModelSettings { cache: Some(empty.path().into()), offline: true, ..ModelSettings::default() };
    let error = Models::new(&offline).unwrap().load().unwrap_err();
    assert_eq!(error.code, Code::ModelUnavailable);
    assert!(error.message.contains(empty.path().to_str().unwrap()), "{error}");

    let folder = ModelSettings { nli: Some(empty.path().display().to_string()), ..ModelSettings::default() };
    let error = Models::new(&folder).err().unwrap();
    assert!(error.message.contains("model.nli") && error.message.contains("config.json"), "{error}");
}
