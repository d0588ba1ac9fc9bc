//! The request that a thread is working for, so that slow code far from the server knows when to stop or give way.
//!
//! The server wraps each request in [`Work::run`]. Outside one, as on the command line, nothing ever stops.

use std::{
    cell::RefCell,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use crate::{Code, Error, Result};

thread_local! {
    static CURRENT: RefCell<Option<Arc<Work>>> = const { RefCell::new(None) };
}

/// The moment from which a stopping server writes nothing more.
#[derive(Default)]
pub struct Shutdown(OnceLock<Instant>);

impl Shutdown {
    /// Running work gets `grace` to finish. Only the first call counts.
    pub fn begin(&self, grace: Duration) {
        self.0.get_or_init(|| Instant::now() + grace);
    }

    pub fn has_begun(&self) -> bool {
        self.0.get().is_some()
    }

    /// Fails once the grace has been over for `margin`.
    pub fn require_time(&self, margin: Duration) -> Result<()> {
        match self.0.get() {
            Some(end) if Instant::now() >= *end + margin => {
                Err(Code::Unreachable.error("the server stopped before the request was finished; send it again"))
            }
            _ => Ok(()),
        }
    }
}

#[derive(Default)]
pub struct Work {
    shutdown: Arc<Shutdown>,
    max_wait: Option<Duration>,
    is_abandoned: AtomicBool,
    is_dry_run: AtomicBool,
    has_committed: AtomicBool,
    /// How many tokens the models have been given for it.
    tokens: AtomicUsize,
    /// Why it was stopped. This is kept, so that a check which swallows the error still cannot commit.
    stopped: OnceLock<Error>,
}

impl Work {
    /// `max_wait` limits each wait for a lock.
    pub fn new(shutdown: Arc<Shutdown>, max_wait: Option<Duration>) -> Arc<Self> {
        Arc::new(Self { shutdown, max_wait, ..Self::default() })
    }

    /// Makes this the thread's current work while `call` runs.
    pub fn run<T>(self: &Arc<Self>, call: impl FnOnce() -> T) -> T {
        struct Restore(Option<Arc<Work>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        call()
    }

    /// Notes that the client no longer waits for the reply.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, SeqCst);
    }

    /// Whether it was stopped before it changed anything, so that running it again is safe.
    pub fn was_dropped(&self) -> bool {
        self.stopped.get().is_some() && !self.has_committed.load(SeqCst)
    }

    fn stop(&self, error: Error) -> Result<()> {
        Err(self.stopped.get_or_init(|| error).clone())
    }
}

fn with_current<T>(read: impl FnOnce(&Work) -> T) -> Option<T> {
    CURRENT.with_borrow(|work| work.as_deref().map(read))
}

fn client_left() -> Error {
    Code::Busy.error("the client left before the request was finished")
}

/// Fails if the server is out of time to stop, or if nobody waits for a dry run any longer.
pub fn proceed() -> Result<()> {
    let check = |work: &Work| match (work.stopped.get(), work.shutdown.require_time(Duration::ZERO)) {
        (Some(error), _) => Err(error.clone()),
        (_, Err(error)) => work.stop(error),
        _ if work.is_dry_run.load(SeqCst) && work.is_abandoned.load(SeqCst) => work.stop(client_left()),
        _ => Ok(()),
    };
    with_current(check).unwrap_or(Ok(()))
}

/// Like [`proceed`], for work that has waited for a lock since `start`. Work that has committed something goes on
/// waiting, so that it is not left half done. So does abandoned work that has used the models, so that a client whose
/// timeout is too short finds the decision when it tries again.
pub fn keep_waiting(start: Instant) -> Result<()> {
    proceed()?;
    let check = |work: &Work| {
        match work.max_wait {
        _ if work.has_committed.load(SeqCst) => Ok(()),
        _ if work.is_abandoned.load(SeqCst) && work.tokens.load(SeqCst) == 0 => work.stop(client_left()),
        Some(limit) if start.elapsed() >= limit => work.stop(Code::Busy.error(format!(
            "other work kept this request waiting for {} seconds (server.max_wait_seconds); nothing was written, so try again",
            limit.as_secs()
        ))),
        _ => Ok(()),
    }
    };
    with_current(check).unwrap_or(Ok(()))
}

pub fn note_dry_run() {
    with_current(|work| work.is_dry_run.store(true, SeqCst));
}

pub fn note_commit() {
    with_current(|work| work.has_committed.store(true, SeqCst));
}

/// Counts tokens that are given to a model, and returns the work's total so far.
pub fn count_tokens(tokens: usize) -> usize {
    with_current(|work| work.tokens.fetch_add(tokens, SeqCst) + tokens).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abandoned_work_stops_only_if_it_is_a_dry_run_or_has_not_begun() {
        let after = |step: fn()| {
            let work = Work::new(Arc::default(), None);
            work.abandon();
            let allowed = work.run(|| {
                step();
                (proceed().is_ok(), keep_waiting(Instant::now()).is_ok(), proceed().is_ok())
            });
            (allowed, work.was_dropped())
        };
        assert_eq!(after(|| ()), ((true, false, false), true));
        assert_eq!(after(note_dry_run), ((false, false, false), true));
        assert_eq!(after(note_commit), ((true, true, true), false));
        assert_eq!(after(|| assert_eq!(count_tokens(5), 5)), ((true, true, true), false));
        assert!(proceed().is_ok());
    }
}
