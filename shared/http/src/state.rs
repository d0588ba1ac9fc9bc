//! What all the requests to one server share: its endpoints, its keys and its limits.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use factwarden_core::{
    Code, Result,
    caller::Caller,
    ids::{Tenant, digest},
    work::{Shutdown, Work},
};
use factwarden_store::{Ledger, Qdrant};

use crate::{
    Endpoint, ServerSettings,
    jobs::Jobs,
    metrics::Metrics,
    rate::Rates,
    room::Room,
    site::{Keys, Site},
};

/// What the application gives a server to serve.
pub struct Application {
    /// The ledger stores the API keys and the jobs.
    pub ledger: Arc<Ledger>,
    /// If there is a Qdrant server, this server is ready only while that one answers.
    pub qdrant: Option<Arc<Qdrant>>,
    /// The application sets this once the indexes are up to date. The server is not ready before that.
    pub is_indexed: Arc<AtomicBool>,
    pub endpoints: Vec<Endpoint>,
    pub site: Option<Box<dyn Site>>,
    /// The tenant that `admin_key` administers.
    pub tenant: Tenant,
    /// The key from the settings, which is not in the ledger.
    pub admin_key: Option<String>,
}

pub struct State {
    pub application: Application,
    pub rates: Rates,
    pub jobs: Jobs,
    pub metrics: Metrics,
    pub room: Arc<Room>,
    pub shutdown: Arc<Shutdown>,
    pub hook_time: Duration,
    admin_key_hash: Option<String>,
    max_wait: Duration,
}

pub fn hash_key(key: &str) -> String {
    digest(&[key.as_bytes()])
}

impl State {
    pub fn new(application: Application, settings: &ServerSettings) -> Result<Self> {
        Ok(Self {
            rates: Rates::new(settings),
            jobs: Jobs::new(application.ledger.clone()),
            metrics: Metrics::new()?,
            admin_key_hash: application.admin_key.as_deref().map(hash_key),
            room: Room::new(settings),
            shutdown: Arc::default(),
            hook_time: Duration::from_secs(settings.hook_seconds.into()),
            max_wait: Duration::from_secs(settings.max_wait_seconds.into()),
            application,
        })
    }

    pub fn caller(&self, key_hash: &String) -> Result<Caller> {
        if self.admin_key_hash.as_ref() == Some(key_hash) {
            return Ok(Caller::admin("admin key", self.application.tenant.clone()));
        }
        let caller = self.application.ledger.caller(key_hash)?;
        caller.ok_or_else(|| Code::Unauthorized.error("the key is wrong, or was revoked"))
    }

    /// The work of a request whose client waits for the reply.
    pub fn work(&self) -> Arc<Work> {
        Work::new(self.shutdown.clone(), Some(self.max_wait))
    }
}

impl Keys for State {
    /// A key from the ledger is referred to by its hash. The admin key of the settings may be weak, so its hash is salted.
    fn reference(&self, key: &str, secret: &str) -> String {
        let hash = hash_key(key);
        if self.admin_key_hash.as_ref() == Some(&hash) { salted(&hash, secret) } else { hash }
    }

    fn referenced(&self, reference: &str, secret: &str) -> Result<Caller> {
        let admin = self.admin_key_hash.clone().filter(|hash| salted(hash, secret) == reference);
        self.caller(&admin.unwrap_or_else(|| reference.to_owned()))
    }
}

fn salted(key_hash: &str, secret: &str) -> String {
    digest(&[key_hash.as_bytes(), secret.as_bytes()])
}
