//! What training changed in a model: low-rank additions to its matrices (LoRA), and small tensors that are new or replaced.

use candle_core::{DType, Device, Tensor, safetensors::Load};
use factwarden_core::{Result, error::Context};
use safetensors::SafeTensors;

use super::BROKEN;

pub struct Delta(SafeTensors<'static>);

impl Delta {
    pub fn open(bytes: &'static [u8]) -> Result<Self> {
        SafeTensors::deserialize(bytes).map(Self).context(BROKEN, "the built-in delta")
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.tensor(name).is_ok()
    }

    /// Returns the delta's own tensor of that name, or else the base tensor plus the product `name.up * name.down`.
    pub fn merged(&self, name: &str, base: impl FnOnce() -> Result<Tensor>) -> Result<Tensor> {
        if let Some(whole) = self.tensor(name)? {
            return Ok(whole);
        }
        let base = base()?;
        match self.tensor(&format!("{name}.up"))?.zip(self.tensor(&format!("{name}.down"))?) {
            Some((up, down)) => up.matmul(&down).and_then(|change| base + change).context(BROKEN, name),
            None => Ok(base),
        }
    }

    fn tensor(&self, name: &str) -> Result<Option<Tensor>> {
        let read = self.0.tensor(name).ok().map(|view| view.load(&Device::Cpu)?.to_dtype(DType::F32));
        read.transpose().context(BROKEN, name)
    }
}
