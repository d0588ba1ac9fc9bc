//! The setting `model.device`: the processor or the GPU that runs the models.

use factwarden_core::{Code, Result, error::Context};
use serde::Deserialize;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Device {
    /// The first GPU that this build can use, and the CPU if there is none.
    #[default]
    Auto,
    Cpu,
    /// An NVIDIA GPU, by its number.
    Cuda(usize),
    Metal,
}

impl TryFrom<String> for Device {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        match name.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            "metal" => Ok(Self::Metal),
            other => (other.strip_prefix("cuda:").and_then(|number| number.parse().ok()).map(Self::Cuda))
                .ok_or_else(|| format!("{name:?} is not auto, cpu, cuda, cuda:NUMBER or metal")),
        }
    }
}

impl Device {
    pub(super) fn open(self) -> Result<candle_core::Device> {
        let unbuilt = |feature: &str| {
            Err(Code::InvalidSetting
                .error(format!("model.device is {feature}, but factwarden was built without `--features {feature}`")))
        };
        let opened = match self {
            Self::Auto => return Self::Cuda(0).open().or_else(|_| Self::Metal.open()).or_else(|_| Self::Cpu.open()),
            Self::Cpu => Ok(candle_core::Device::Cpu),
            Self::Cuda(_) if !cfg!(feature = "cuda") => return unbuilt("cuda"),
            Self::Metal if !cfg!(feature = "metal") => return unbuilt("metal"),
            Self::Cuda(number) => candle_core::Device::new_cuda(number),
            Self::Metal => candle_core::Device::new_metal(0),
        };
        opened.context(Code::ModelUnavailable, "cannot open the GPU that model.device names")
    }
}
