//! What all the requests to one server share: its endpoints, its keys and its limits.

use std::sync::Arc;

use factwarden_core::{
    Code, Result,
    caller::Caller,
    ids::{Tenant, digest},
};
use factwarden_store::{Ledger, Qdrant};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    Endpoint, ServerSettings,
    jobs::Jobs,
    metrics::Metrics,
    rate::Rates,
    site::{Keys, Site},
};

/// What the application gives a server to serve.
pub struct Application {
    /// The ledger stores the API keys and the jobs.
    pub ledger: Arc<Ledger>,
    /// If there is a Qdrant server, this server is ready only while that one answers.
    pub qdrant: Option<Arc<Qdrant>>,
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
    admin_key_hash: Option<String>,
    max_requests: usize,
    slots: Arc<Semaphore>,
}

pub fn hash_key(key: &str) -> String {
    digest(&[key.as_bytes()])
}

impl State {
    pub fn new(application: Application, settings: &ServerSettings) -> Result<Self> {
        let max_requests = usize::from(settings.max_requests.max(1));
        Ok(Self {
            rates: Rates::new(settings),
            jobs: Jobs::new(application.ledger.clone()),
            metrics: Metrics::new()?,
            admin_key_hash: application.admin_key.as_deref().map(hash_key),
            max_requests,
            slots: Arc::new(Semaphore::new(max_requests)),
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

    /// Takes one of the `max_requests` slots, or refuses at once.
    pub fn take_slot(&self) -> Result<OwnedSemaphorePermit> {
        self.slots.clone().try_acquire_owned().map_err(|_| {
            let waiting = self.max_requests;
            Code::Busy.error(format!("{waiting} requests are already waiting (server.max_requests); try again shortly"))
        })
    }

    pub fn requests_in_flight(&self) -> usize {
        self.max_requests - self.slots.available_permits()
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
