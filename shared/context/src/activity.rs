//! Tells background work when no request is being served.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

/// A process counts as idle once no request has run for this long.
const QUIET: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Activity(Mutex<Requests>);

#[derive(Default)]
struct Requests {
    running: usize,
    last_ended: Option<Instant>,
}

/// A request counts as running until this is dropped.
pub struct Running<'a>(&'a Activity);

impl Activity {
    fn requests(&self) -> MutexGuard<'_, Requests> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self) -> Running<'_> {
        self.requests().running += 1;
        Running(self)
    }

    pub fn wait_until_idle(&self) {
        let is_busy =
            |it: MutexGuard<'_, Requests>| it.running > 0 || it.last_ended.is_some_and(|at| at.elapsed() < QUIET);
        while is_busy(self.requests()) {
            std::thread::sleep(QUIET / 8);
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let mut requests = self.0.requests();
        (requests.running, requests.last_ended) = (requests.running - 1, Some(Instant::now()));
    }
}
