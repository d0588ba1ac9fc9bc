//! The settings of `[server]`.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    pub listen: String,
    /// Requests that run or wait at one time. One more is answered 429.
    pub max_requests: u16,
    /// For each key, in each process; 0 for no limit.
    pub requests_per_minute: u32,
    /// In its place, by a key's name.
    pub key_rates: BTreeMap<String, u32>,
    /// By default, unless standard error is a terminal.
    pub json_logs: Option<bool>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:8750".to_owned(),
            max_requests: 32,
            requests_per_minute: 60_000,
            key_rates: BTreeMap::new(),
            json_logs: None,
        }
    }
}
