//! The settings of `[server]`.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerSettings {
    pub listen: String,
    /// The most requests of one kind that a tenant may have running or waiting. Any more are answered with 429.
    pub max_requests: u16,
    /// A request that has waited this long for a lock is answered with 429.
    pub max_wait_seconds: u32,
    /// Onyx's hook is answered after this long at the latest.
    pub hook_seconds: u32,
    /// After SIGTERM, running work has this long to finish. Then it is stopped, and writes nothing more.
    pub shutdown_seconds: u32,
    /// Stop when standard input closes, so that a server that a program started ends with that program.
    pub stop_with_stdin: bool,
    /// The rate limit for each key, counted separately in each process. 0 means no limit.
    pub requests_per_minute: u32,
    /// Overrides `requests_per_minute` for the keys named here.
    pub key_rates: BTreeMap<String, u32>,
    /// How long a sign-in to the console lasts.
    pub session_seconds: u32,
    /// Whether logs are written as JSON. By default they are, unless standard error is a terminal.
    pub json_logs: Option<bool>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:8750".to_owned(),
            max_requests: 32,
            max_wait_seconds: 300,
            hook_seconds: 25,
            shutdown_seconds: 25,
            stop_with_stdin: false,
            requests_per_minute: 60_000,
            key_rates: BTreeMap::new(),
            session_seconds: 12 * 3600,
            json_logs: None,
        }
    }
}
