//! Runs a transformer encoder: with the built-in int8 code on a CPU, or else through candle-transformers.

mod attention;
mod builtin;
mod candle;
mod checkpoint;
mod config;
mod cpu;
mod delta;
mod device;
mod head;
mod lanes;
mod layers;
mod linear;
mod mapped;

use std::sync::LazyLock;

use builtin::Builtin;
use candle::Candle;
pub use checkpoint::Checkpoint;
use cpu::Cpu;
pub use device::Device;
use factwarden_core::{Code, Result, error::Context};
pub use head::Head;
pub use lanes::softmax;
use rayon::ThreadPool;

use crate::{BackendChoice, ModelSettings, catalog::Task, hub::Location};

const BROKEN: Code = Code::ModelUnavailable;

pub struct Sequence {
    pub ids: Vec<u32>,
    pub segments: Vec<u32>,
}

/// The last layer's hidden states, concatenated: one for each token, or only the one that a classifier reads.
pub type States = Vec<f32>;

trait Backend: Send + Sync {
    /// Says how and where it computes, as decisions record it.
    fn name(&self) -> String;
    fn run(&self, batch: &[Sequence], threads: &Threads<'_>) -> Result<Vec<States>>;
}

/// The threads on which a backend takes each step of its work.
struct Threads<'a> {
    pool: &'a ThreadPool,
    pause: &'a (dyn Fn() + Sync),
}

impl Threads<'_> {
    fn step<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        (self.pause)();
        self.pool.install(work)
    }
}

pub struct Encoder {
    backend: Box<dyn Backend>,
    pool: &'static ThreadPool,
}

impl Encoder {
    pub fn load(checkpoint: Checkpoint, task: Task, settings: &ModelSettings, location: &Location) -> Result<Self> {
        // Inference has its own thread pool, because every thread of rayon's global pool may be waiting for inference.
        static POOL: LazyLock<Result<ThreadPool>> =
            LazyLock::new(|| rayon::ThreadPoolBuilder::new().build().context(Code::Internal, "starting threads"));
        let (pool, device) = (POOL.as_ref().map_err(Clone::clone)?, settings.device.open()?);
        let is_builtin =
            settings.backend == BackendChoice::Auto && device.is_cpu() && checkpoint.config.fits_builtin_encoder();
        let backend = pool.install(|| -> Result<Box<dyn Backend>> {
            Ok(match is_builtin {
                true => Box::new(Builtin::load(checkpoint, task, settings.precision, cpu(settings)?, location)?),
                false => Box::new(Candle::load(checkpoint, task, device)?),
            })
        })?;
        Ok(Self { backend, pool })
    }

    pub fn backend(&self) -> String {
        self.backend.name()
    }

    pub fn run(&self, batch: &[Sequence]) -> Result<Vec<States>> {
        self.pool.install(|| self.run_in_steps(batch, &|| ()))
    }

    /// Like `run`, but calls `pause` before each step. The pool's threads are free for other work meanwhile.
    pub fn run_in_steps(&self, batch: &[Sequence], pause: &(dyn Fn() + Sync)) -> Result<Vec<States>> {
        self.backend.run(batch, &Threads { pool: self.pool, pause })
    }
}

/// The name of the instruction set that the built-in encoder uses.
pub fn instruction_set(settings: &ModelSettings) -> Result<&'static str> {
    cpu(settings).map(Cpu::name)
}

fn cpu(settings: &ModelSettings) -> Result<Cpu> {
    let Some(name) = &settings.instruction_set else { return Ok(Cpu::best()) };
    Cpu::all().find(|cpu| cpu.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names: Vec<&str> = Cpu::all().map(Cpu::name).collect();
        Code::InvalidSetting.error(format!("this processor has no {name:?}, only {}", names.join(", ")))
    })
}
