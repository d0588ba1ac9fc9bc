//! How many requests each key may make.

use std::{
    collections::{BTreeMap, HashMap},
    num::NonZeroU32,
    sync::{Mutex, PoisonError},
};

use factwarden_core::{Code, Result, caller::Caller, ids::Tenant};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

use crate::ServerSettings;

pub struct Rates {
    usual: u32,
    by_name: BTreeMap<String, u32>,
    /// Only authenticated keys get an entry, so a stranger cannot make this map grow.
    limiters: Mutex<HashMap<(Tenant, String), DefaultDirectRateLimiter>>,
}

impl Rates {
    pub fn new(settings: &ServerSettings) -> Self {
        Self { usual: settings.requests_per_minute, by_name: settings.key_rates.clone(), limiters: Mutex::default() }
    }

    pub fn admit(&self, caller: &Caller) -> Result<()> {
        let Some(rate) = NonZeroU32::new(*self.by_name.get(&caller.name).unwrap_or(&self.usual)) else { return Ok(()) };
        let mut limiters = self.limiters.lock().unwrap_or_else(PoisonError::into_inner);
        let limiter = limiters.entry((caller.tenant.clone(), caller.name.clone()));
        limiter.or_insert_with(|| RateLimiter::direct(Quota::per_minute(rate))).check().map_err(|_| {
            Code::Busy.error(format!("the key {:?} may make {rate} requests a minute; try again shortly", caller.name))
        })
    }
}
