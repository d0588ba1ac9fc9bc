//! Provides at-least-once delivery. A lease in the ledger keeps other processes out, and failures are retried later.

use factwarden_core::Result;
use factwarden_retrieval::Corpus;
use factwarden_store::{Channel, Delivery};
use jiff::{SignedDuration, Timestamp};

/// A lease expires after this long, on the assumption that the process which held it has died.
const LEASE: SignedDuration = SignedDuration::from_mins(5);
const FIRST_WAIT: SignedDuration = SignedDuration::from_secs(2);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(15);

pub struct DeliveryLease<'a> {
    corpus: &'a Corpus<'a>,
    channel: Channel,
    pub state: Delivery,
}

impl<'a> DeliveryLease<'a> {
    /// Loads a channel's delivery state. A new channel starts at position `due`, so that nothing older is sent.
    pub fn open(corpus: &'a Corpus<'a>, channel: Channel, due: u64) -> Result<Self> {
        let known = corpus.ledger.delivery(&corpus.tenant, channel)?;
        let mut lease = Self { corpus, channel, state: known.clone().unwrap_or_default() };
        if known.is_none() {
            lease.store(Delivery { done: due, ..Delivery::default() })?;
        }
        Ok(lease)
    }

    /// Takes the lease if there is work left before position `due`, no other process holds it, and no retry delay
    /// applies.
    pub fn acquire(corpus: &'a Corpus<'a>, channel: Channel, due: u64, now: Timestamp) -> Result<Option<Self>> {
        let mut lease = Self::open(corpus, channel, due)?;
        Ok((lease.state.done < due && lease.state.next_try <= now && lease.renew(now)?).then_some(lease))
    }

    fn store(&mut self, state: Delivery) -> Result<bool> {
        let before = std::mem::replace(&mut self.state, state);
        self.corpus.ledger.advance(&self.corpus.tenant, self.channel, &before, &self.state)
    }

    /// Extends the lease. Returns `false` if it had expired and another process took over.
    pub fn renew(&mut self, now: Timestamp) -> Result<bool> {
        self.store(Delivery { next_try: now + LEASE, ..self.state.clone() })
    }

    /// Releases the lease. On success the position advances to `done`; on failure a retry is scheduled with backoff.
    pub fn settle(mut self, done: u64, sent: Result<()>, now: Timestamp) -> Result<()> {
        let state = match &sent {
            Ok(()) => Delivery { done, sent_at: Some(now), ..Delivery::default() },
            Err(error) => {
                let wait = (FIRST_WAIT * (1 << self.state.failures.min(16))).min(LONGEST_WAIT);
                Delivery {
                    failures: self.state.failures + 1,
                    error: error.to_string(),
                    next_try: Timestamp::now().max(now) + wait,
                    ..self.state.clone()
                }
            }
        };
        self.store(state).and(sent)
    }
}
