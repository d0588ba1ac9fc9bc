//! Delivering at least once: a lease in the ledger keeps other processes away, and a failure is tried again later.

use factwarden_core::Result;
use factwarden_retrieval::Corpus;
use factwarden_store::{Channel, Delivery};
use jiff::{SignedDuration, Timestamp};

/// After this long, a process that leased the work is taken for dead.
const LEASE: SignedDuration = SignedDuration::from_mins(5);
const FIRST_WAIT: SignedDuration = SignedDuration::from_secs(2);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(15);

pub struct DeliveryLease<'a> {
    corpus: &'a Corpus<'a>,
    channel: Channel,
    pub state: Delivery,
}

impl<'a> DeliveryLease<'a> {
    /// Where a channel stands. A new one starts from `due`, not from the past.
    pub fn open(corpus: &'a Corpus<'a>, channel: Channel, due: u64) -> Result<Self> {
        let known = corpus.ledger.delivery(&corpus.tenant, channel)?;
        let mut lease = Self { corpus, channel, state: known.clone().unwrap_or_default() };
        if known.is_none() {
            lease.store(Delivery { done: due, ..Delivery::default() })?;
        }
        Ok(lease)
    }

    /// The work up to `due`, if some is undone and nobody else is at it.
    pub fn acquire(corpus: &'a Corpus<'a>, channel: Channel, due: u64, now: Timestamp) -> Result<Option<Self>> {
        let mut lease = Self::open(corpus, channel, due)?;
        Ok((lease.state.done < due && lease.state.next_try <= now && lease.renew(now)?).then_some(lease))
    }

    fn store(&mut self, state: Delivery) -> Result<bool> {
        let before = std::mem::replace(&mut self.state, state);
        self.corpus.ledger.advance(&self.corpus.tenant, self.channel, &before, &self.state)
    }

    /// False if the lease ran out and another process took over.
    pub fn renew(&mut self, now: Timestamp) -> Result<bool> {
        self.store(Delivery { next_try: now + LEASE, ..self.state.clone() })
    }

    /// Ends the lease, with the work done up to `done` or to be tried again.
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
