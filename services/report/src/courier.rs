//! Delivering at least once: a claim in the ledger keeps other processes away, and a failure is tried again later.

use factwarden_answer::Knowledge;
use factwarden_core::Result;
use factwarden_store::{Channel, Delivery};
use jiff::{SignedDuration, Timestamp};

/// After this long, a process that claimed the work is taken for dead.
const CLAIM: SignedDuration = SignedDuration::from_mins(5);
const FIRST_WAIT: SignedDuration = SignedDuration::from_secs(2);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(15);

pub struct Courier<'a> {
    knowledge: &'a Knowledge<'a>,
    channel: Channel,
    pub state: Delivery,
}

impl<'a> Courier<'a> {
    /// Where a channel stands. A new one starts from `due`, not from the past.
    pub fn open(knowledge: &'a Knowledge<'a>, channel: Channel, due: u64) -> Result<Self> {
        let known = knowledge.ledger.delivery(&knowledge.tenant, channel)?;
        let mut courier = Self { knowledge, channel, state: known.clone().unwrap_or_default() };
        if known.is_none() {
            courier.store(Delivery { done: due, ..Delivery::default() })?;
        }
        Ok(courier)
    }

    /// The work up to `due`, if some is undone and nobody else is at it.
    pub fn claim(knowledge: &'a Knowledge<'a>, channel: Channel, due: u64, now: Timestamp) -> Result<Option<Self>> {
        let mut courier = Self::open(knowledge, channel, due)?;
        Ok((courier.state.done < due && courier.state.next_try <= now && courier.renew(now)?).then_some(courier))
    }

    fn store(&mut self, state: Delivery) -> Result<bool> {
        let before = std::mem::replace(&mut self.state, state);
        self.knowledge.ledger.advance(&self.knowledge.tenant, self.channel, &before, &self.state)
    }

    /// False if the claim ran out and another process took over.
    pub fn renew(&mut self, now: Timestamp) -> Result<bool> {
        self.store(Delivery { next_try: now + CLAIM, ..self.state.clone() })
    }

    /// Ends the claim, with the work done up to `done` or to be tried again.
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
