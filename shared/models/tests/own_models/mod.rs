//! Users' own models, of other families and with other poolings. `eval/tiny_models.py` writes the ones in `families`.

use std::{fs, path::Path};

use factwarden_models::{Device, ModelSettings, Models, Pooling, dot};
use serde::Deserialize;
use tempfile::TempDir;

#[derive(Deserialize)]
struct Expected {
    pair: (String, String),
    entailment: f64,
    contradiction: f64,
    mean: Vec<f32>,
    first: Vec<f32>,
}

/// A copy of a tiny model, which a test may change.
struct Tiny {
    folder: TempDir,
    expected: Vec<Expected>,
}

impl Tiny {
    fn of(family: &str) -> Self {
        let (source, folder) = (Path::new("tests/families").join(family), tempfile::tempdir().unwrap());
        for file in ["config.json", "tokenizer.json", "model.safetensors"] {
            fs::copy(source.join(file), folder.path().join(file)).unwrap();
        }
        Self { folder, expected: serde_json::from_slice(&fs::read(source.join("expected.json")).unwrap()).unwrap() }
    }

    fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn settings(&self) -> ModelSettings {
        let folder = Some(self.folder.path().display().to_string());
        ModelSettings { embedder: folder.clone(), nli: folder, ..ModelSettings::default() }
    }

    fn models(&self) -> Models {
        Models::new(&self.settings()).unwrap()
    }

    fn assert_vectors(&self, models: &Models, expected: fn(&Expected) -> &Vec<f32>) {
        let texts: Vec<String> = self.expected.iter().map(|row| row.pair.0.clone()).collect();
        for (ours, row) in models.embedder.embed(&texts).unwrap().iter().zip(&self.expected) {
            assert!(dot(ours, expected(row)) > 0.9999, "{ours:?} against {:?}", expected(row));
        }
    }

    fn failure(&self) -> String {
        self.models().embedder.embed(&["a".to_owned()]).unwrap_err().message
    }
}

#[test]
fn other_families_match_transformers_in_a_padded_batch() {
    for family in ["bert", "distilbert", "modernbert"] {
        let tiny = Tiny::of(family);
        let (models, pairs) = (tiny.models(), Vec::from_iter(tiny.expected.iter().map(|row| row.pair.clone())));
        tiny.assert_vectors(&models, |row| &row.mean);
        for (ours, row) in models.nli.infer(&pairs).unwrap().iter().zip(&tiny.expected) {
            let gap = (ours.entailment - row.entailment).abs().max((ours.contradiction - row.contradiction).abs());
            assert!(gap < 0.001, "{family}: {ours:?}");
        }
    }
}

#[test]
fn an_embedder_is_pooled_as_its_files_say_and_gets_another_version() {
    let tiny = Tiny::of("bert");
    let plain_version = tiny.models().embedder.version().to_owned();
    for stated in
        [r#"{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}"#, r#"{"pooling_mode": "cls"}"#]
    {
        tiny.write("1_Pooling/config.json", stated);
        tiny.assert_vectors(&tiny.models(), |row| &row.first);
        assert_ne!(tiny.models().embedder.version(), plain_version);
    }
    let chosen = Models::new(&ModelSettings { embedder_pooling: Some(Pooling::Mean), ..tiny.settings() }).unwrap();
    tiny.assert_vectors(&chosen, |row| &row.mean);
    assert_eq!(chosen.embedder.version(), plain_version);
}

#[test]
fn an_embedder_gets_the_prefix_of_its_files_or_of_the_settings() {
    let tiny = Tiny::of("bert");
    let embed = |models: Models, text: &str| models.embedder.embed(&[text.to_owned()]).unwrap();
    let by_hand = embed(tiny.models(), "query: a pier");
    let named = ModelSettings { embedder_prefix: Some("query: ".to_owned()), ..tiny.settings() };
    assert_eq!(embed(Models::new(&named).unwrap(), "a pier"), by_hand);
    tiny.write("config_sentence_transformers.json", r#"{"prompts": {"q": "query: "}, "default_prompt_name": "q"}"#);
    assert_eq!(embed(tiny.models(), "a pier"), by_hand);
    let without = ModelSettings { embedder_prefix: Some(String::new()), ..tiny.settings() };
    tiny.assert_vectors(&Models::new(&without).unwrap(), |row| &row.mean);
}

#[test]
fn a_model_that_cannot_run_is_refused_by_name() {
    let tiny = Tiny::of("modernbert");
    let weights = fs::read(tiny.folder.path().join("model.safetensors")).unwrap();
    tiny.write("model.safetensors", &weights[..weights.len() - 1]);
    assert!(tiny.failure().contains("cut short"), "{}", tiny.failure());
    tiny.write("model.safetensors", "version https://git-lfs");
    assert!(tiny.failure().contains("not in the safetensors format"), "{}", tiny.failure());
    tiny.write("config.json", r#"{"model_type": "mpnet"}"#);
    assert!(tiny.failure().contains("mpnet") && tiny.failure().contains("modernbert"), "{}", tiny.failure());
}

#[test]
#[cfg(not(feature = "cuda"))]
fn a_gpu_that_the_build_lacks_is_named() {
    let tiny = Tiny::of("bert");
    let models = Models::new(&ModelSettings { device: Device::Cuda(0), ..tiny.settings() }).unwrap();
    assert!(models.embedder.embed(&["a".to_owned()]).unwrap_err().message.contains("--features cuda"));
}
