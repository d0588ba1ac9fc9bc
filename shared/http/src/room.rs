//! Bounds the requests and the bodies that are in flight, so that no tenant and no kind of request takes all the room.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use factwarden_core::{Code, Result, caller::Permission, ids::Tenant};

use crate::{Method, Route, ServerSettings};

/// The bodies in flight may have this many bytes in all, and one tenant's half as many.
const MAX_BYTES: usize = 256 << 20;
/// A body up to this size is never refused for want of room.
const SMALL_BYTES: usize = 256 << 10;

/// Each tenant has `max_requests` slots in each lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Reads,
    Documents,
    /// Analysts' rulings and administration.
    Changes,
}

impl Lane {
    pub fn of(route: &Route) -> Self {
        match route.permission {
            Permission::Submit if route.method != Method::Get => Self::Documents,
            Permission::Review | Permission::Administer if route.method != Method::Get => Self::Changes,
            _ => Self::Reads,
        }
    }
}

/// Who takes up room: a tenant, or with `None` the console, whose visitors are not yet known when they arrive.
type Owner = Option<Tenant>;

pub struct Room {
    max_requests: usize,
    requests: Mutex<HashMap<(Owner, Lane), usize>>,
    bytes: Mutex<HashMap<Owner, usize>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Room {
    pub fn new(settings: &ServerSettings) -> Arc<Self> {
        let max_requests = usize::from(settings.max_requests.max(1));
        Arc::new(Self { max_requests, requests: Mutex::default(), bytes: Mutex::default() })
    }

    /// Takes a slot, or refuses at once.
    pub fn take_slot(self: &Arc<Self>, owner: Owner, lane: Lane) -> Result<Slot> {
        let (mut requests, key) = (lock(&self.requests), (owner, lane));
        let taken = requests.entry(key.clone()).or_default();
        if *taken >= self.max_requests {
            let busy = format!("{taken} such requests are already waiting (server.max_requests); try again shortly");
            return Err(Code::Busy.error(busy));
        }
        *taken += 1;
        Ok(Slot { room: self.clone(), key })
    }

    pub fn empty_body(self: &Arc<Self>, owner: Owner) -> Body {
        Body { room: self.clone(), owner, bytes: Vec::new() }
    }

    pub fn requests_in_flight(&self) -> usize {
        lock(&self.requests).values().sum()
    }
}

pub struct Slot {
    room: Arc<Room>,
    key: (Owner, Lane),
}

impl Drop for Slot {
    fn drop(&mut self) {
        lock(&self.room.requests).entry(self.key.clone()).and_modify(|taken| *taken -= 1);
    }
}

/// A request's body, which takes up room until it is dropped.
pub struct Body {
    room: Arc<Room>,
    owner: Owner,
    bytes: Vec<u8>,
}

impl Body {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<()> {
        let mut in_flight = lock(&self.room.bytes);
        let (all, own) = (in_flight.values().sum::<usize>(), in_flight.entry(self.owner.clone()).or_default());
        let is_full = all + chunk.len() > MAX_BYTES || *own + chunk.len() > MAX_BYTES / 2;
        if is_full && self.bytes.len() + chunk.len() > SMALL_BYTES {
            return Err(Code::Busy.error("too many large requests are in flight; try again shortly"));
        }
        *own += chunk.len();
        drop(in_flight);
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        lock(&self.room.bytes).entry(self.owner.clone()).and_modify(|own| *own -= self.bytes.len());
    }
}

#[cfg(test)]
mod tests {
    use super::{MAX_BYTES, Room, SMALL_BYTES};
    use crate::ServerSettings;

    #[test]
    fn a_tenant_gets_half_of_the_room_for_bodies_and_small_ones_always_fit() {
        let (room, half) = (Room::new(&ServerSettings::default()), vec![0; MAX_BYTES / 2]);
        let body = |tenant: &str, size: usize| {
            let mut body = room.empty_body(Some(tenant.parse().unwrap()));
            body.push(&half[..size]).ok().map(|()| body)
        };
        let first = body("a", half.len()).unwrap();
        assert!(body("a", SMALL_BYTES + 1).is_none());
        let _second = body("b", half.len()).unwrap();
        assert!(body("c", SMALL_BYTES + 1).is_none() && body("a", SMALL_BYTES).is_some());
        drop(first);
        assert!(body("c", SMALL_BYTES + 1).is_some());
    }
}
