//! The backend on candle-transformers. It runs on a GPU, and runs the models that the built-in encoder cannot.
//!
//! It computes in f32, on batches that are padded and masked.

use candle_core::{DType, Device, DeviceLocation, Error, Shape, Tensor};
use candle_nn::{Init, VarBuilder, var_builder::SimpleBackend};
use candle_transformers::models::{
    bert::BertModel, debertav2::DebertaV2Model, distilbert::DistilBertModel, modernbert::ModernBert,
    xlm_roberta::XLMRobertaModel,
};
use factwarden_core::{Code, Result, error::Context};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{BROKEN, Backend, Sequence, States, Threads, checkpoint::Checkpoint, config::Family};
use crate::catalog::Task;

enum Network {
    Bert(BertModel),
    Roberta(XLMRobertaModel),
    Deberta(Box<DebertaV2Model>),
    DistilBert(DistilBertModel),
    ModernBert(ModernBert),
}

/// Which of a sequence's states the model's head reads.
enum Wanted {
    All,
    First,
    Mean,
}

pub struct Candle {
    network: Network,
    device: Device,
    wanted: Wanted,
    padding: u32,
    last_segment: u32,
}

impl Candle {
    pub fn load(checkpoint: Checkpoint, task: Task, device: Device) -> Result<Self> {
        let (config, json) = (&checkpoint.config, completed_config(&checkpoint));
        let wanted = match task.reads_one_state() {
            false => Wanted::All,
            true if config.classifies_the_mean() => Wanted::Mean,
            true => Wanted::First,
        };
        let (family, padding) = (config.model_type, config.pad_token_id as u32);
        let last_segment = config.type_vocab_size.saturating_sub(1) as u32;
        let weights = VarBuilder::from_backend(Box::new(checkpoint), DType::F32, device.clone());
        let network = match family {
            Family::Bert => BertModel::load(weights, &read(json)?).map(Network::Bert),
            Family::Roberta => XLMRobertaModel::new(&read(json)?, weights).map(Network::Roberta),
            Family::Deberta => DebertaV2Model::load(weights, &read(json)?).map(|it| Network::Deberta(it.into())),
            Family::DistilBert => DistilBertModel::load(weights, &read(json)?).map(Network::DistilBert),
            Family::ModernBert => ModernBert::load(weights, &read(json)?).map(Network::ModernBert),
        };
        Ok(Self { network: network.context(BROKEN, "its weights")?, device, wanted, padding, last_segment })
    }

    fn run_padded(&self, batch: &[&Sequence]) -> candle_core::Result<Vec<States>> {
        let longest = batch.iter().map(|sequence| sequence.ids.len()).max().unwrap_or_default();
        let table = |cell: &dyn Fn(&Sequence, usize) -> u32, filler: u32| {
            let cells = batch.iter().flat_map(|sequence| {
                (0..longest).map(move |at| if at < sequence.ids.len() { cell(sequence, at) } else { filler })
            });
            Tensor::from_vec(cells.collect(), (batch.len(), longest), &self.device)
        };
        let ids = table(&|sequence, at| sequence.ids[at], self.padding)?;
        let segments = table(&|sequence, at| sequence.segments[at].min(self.last_segment), 0)?;
        let mask = table(&|_, _| 1, 0)?;
        let states = match &self.network {
            Network::Bert(model) => model.forward(&ids, &segments, Some(&mask)),
            Network::Roberta(model) => model.forward(&ids, &mask, &segments, None, None, None),
            Network::Deberta(model) => model.forward(&ids, Some(segments), Some(mask)),
            // DistilBERT's mask marks the padding, where the others mark the text.
            Network::DistilBert(model) => model.forward(&ids, &mask.eq(0u32)?.unsqueeze(1)?.unsqueeze(1)?),
            Network::ModernBert(model) => model.forward(&ids, &mask),
        }?;
        let states = states.to_device(&Device::Cpu)?;
        let of_sequence = |(at, sequence): (usize, &&Sequence)| {
            let tokens = states.get(at)?.narrow(0, 0, sequence.ids.len())?;
            match self.wanted {
                Wanted::All => tokens.flatten_all(),
                Wanted::First => tokens.get(0),
                Wanted::Mean => tokens.mean(0),
            }
        };
        batch.iter().enumerate().map(|one| of_sequence(one)?.to_vec1()).collect()
    }
}

impl Backend for Candle {
    fn name(&self) -> String {
        match self.device.location() {
            DeviceLocation::Cpu => "candle, f32, CPU".to_owned(),
            DeviceLocation::Cuda { gpu_id } => format!("candle, f32, cuda:{gpu_id}"),
            DeviceLocation::Metal { .. } => "candle, f32, metal".to_owned(),
        }
    }

    /// Sequences of similar length run together, so that padding is less than half of the work.
    fn run(&self, batch: &[Sequence], threads: &Threads<'_>) -> Result<Vec<States>> {
        let size_class = |at: &usize| batch[*at].ids.len().next_power_of_two();
        let (mut order, mut results) = (Vec::from_iter(0..batch.len()), vec![States::new(); batch.len()]);
        order.sort_by_key(size_class);
        for group in order.chunk_by(|a, b| size_class(a) == size_class(b)) {
            let sequences: Vec<&Sequence> = group.iter().map(|at| &batch[*at]).collect();
            let states = threads.step(|| self.run_padded(&sequences)).context(Code::Internal, "running a model")?;
            group.iter().zip(states).for_each(|(at, states)| results[*at] = states);
        }
        Ok(results)
    }
}

/// Adds the fields that candle requires, and that newer releases of transformers leave out or name differently.
fn completed_config(checkpoint: &Checkpoint) -> Value {
    let mut json = checkpoint.config_json.clone();
    let theta = |kind: &str| json["rope_parameters"][kind]["rope_theta"].clone();
    let later_layers = json["layer_types"].as_array().into_iter().flatten().skip(1);
    let global_every = 1 + later_layers.take_while(|kind| *kind != "full_attention").count();
    let defaults = [
        ("global_attn_every_n_layers", json!(global_every)),
        ("position_embedding_type", json!("absolute")),
        ("layer_norm_eps", json!(checkpoint.config.epsilon())),
        ("global_rope_theta", theta("full_attention")),
        ("local_rope_theta", theta("sliding_attention")),
    ];
    if let Some(fields) = json.as_object_mut() {
        for (name, value) in defaults {
            fields.entry(name).or_insert(value);
        }
    }
    json
}

fn read<T: DeserializeOwned>(config: Value) -> Result<T> {
    serde_json::from_value(config).context(BROKEN, "config.json")
}

/// Candle asks for ModernBERT's tensors with this prefix, whether or not the checkpoint has it.
fn unprefixed(name: &str) -> &str {
    name.trim_start_matches("model.")
}

impl SimpleBackend for Checkpoint {
    fn get(&self, shape: Shape, name: &str, _: Init, kind: DType, device: &Device) -> candle_core::Result<Tensor> {
        let tensor = self.get_unchecked(name, kind, device)?;
        match *tensor.shape() == shape {
            true => Ok(tensor),
            false => Err(Error::msg(format!("{name} does not have the size that config.json gives"))),
        }
    }

    fn get_unchecked(&self, name: &str, kind: DType, device: &Device) -> candle_core::Result<Tensor> {
        self.tensor(unprefixed(name)).map_err(Error::msg)?.to_dtype(kind)?.to_device(device)
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.has(unprefixed(name))
    }
}
