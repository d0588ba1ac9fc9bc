//! The settings of a folder that `serve` mirrors on a schedule.

use std::{path::PathBuf, time::Duration};

use factwarden_api::MirrorQuery;
use factwarden_core::{Code, Result, ids::Source};
use serde::Deserialize;

use crate::arguments::{Extension, Selection};

/// One table of `[[mirrors]]`. The fields mean what the flags of `mirror` do.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScheduledMirror {
    pub folder: PathBuf,
    source: Source,
    #[serde(default = "ten")]
    minutes: f64,
    access: Option<String>,
    #[serde(default)]
    include: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default)]
    extensions: Vec<Extension>,
    #[serde(default)]
    no_ignore: bool,
}

fn ten() -> f64 {
    10.0
}

/// Refuses settings that would make two mirrors delete each other's documents, or one run without a pause.
pub fn validate(mirrors: &[ScheduledMirror]) -> Result<()> {
    for (at, mirror) in mirrors.iter().enumerate() {
        if mirrors[..at].iter().any(|earlier| earlier.source == mirror.source) {
            return Err(Code::InvalidSetting
                .error(format!("mirrors: two have the source {}; give each its own", mirror.source)));
        }
        if !(0.01..=1e6).contains(&mirror.minutes) {
            return Err(Code::InvalidSetting.error("mirrors.minutes must be from 0.01 to 1000000"));
        }
    }
    Ok(())
}

impl ScheduledMirror {
    pub fn pause(&self) -> Duration {
        Duration::from_secs_f64(self.minutes * 60.0)
    }

    pub fn query(&self) -> MirrorQuery {
        MirrorQuery { source: Some(self.source.clone()), access: self.access.clone(), ..MirrorQuery::default() }
    }

    pub fn selection(&self) -> Selection {
        let Self { include, exclude, extensions, no_ignore, .. } = self.clone();
        Selection { include, exclude, extensions, no_ignore }
    }
}
