//! Takes sequences from all of a model's callers, and runs them in batches up to a token budget.
//!
//! Each model has one thread for short work and one for long work. They share the cores, so the long one pauses
//! between the steps of a batch while any model has short work.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        mpsc::{Receiver, Sender, channel},
    },
    time::Duration,
};

use factwarden_core::{Code, Result, error::Context, work};

use crate::encoder::{Encoder, Sequence, States};

/// Large enough to keep the cores busy, small enough for the activations to stay in cache.
const TOKEN_BUDGET: usize = 2048;
/// Work is long if one call has more sequences than this, or once its request has used more tokens than this.
const SHORT_SEQUENCES: usize = 64;
const SHORT_TOKENS: usize = 4 * TOKEN_BUDGET;
/// Long work takes its next step after this pause at the latest, so that a stream of short work cannot starve it.
const MAX_PAUSE: Duration = Duration::from_millis(100);
const STOPPED: &str = "the inference thread has stopped";

static SHORT_BATCHES: Mutex<usize> = Mutex::new(0);
static SHORT_BATCH_ENDED: Condvar = Condvar::new();

type Order = (Sequence, Sender<Result<States>>);
type RunBatch = fn(&Encoder, &[Sequence]) -> Result<Vec<States>>;

pub struct Queue {
    short: Sender<Order>,
    long: Sender<Order>,
}

impl Queue {
    pub fn start(encoder: Encoder) -> Result<Self> {
        let encoder = Arc::new(encoder);
        let start = |run: RunBatch| {
            let (encoder, (sender, receiver)) = (encoder.clone(), channel());
            let thread = std::thread::Builder::new().name("inference".into());
            let started = thread.spawn(move || serve(&encoder, &receiver, run));
            started.map(|_| sender).context(Code::Internal, "starting the inference thread")
        };
        Ok(Self { short: start(run_short)?, long: start(run_long)? })
    }

    /// Turns each sequence's states into a result. A caller has at most two batches waiting, so that callers take turns.
    pub fn run<T>(
        &self,
        mut sequences: impl Iterator<Item = Result<(Sequence, impl FnOnce(States) -> T)>>,
    ) -> Result<Vec<T>> {
        let (mut waiting, mut results, mut tokens) = (VecDeque::new(), Vec::new(), 0);
        let has_many = sequences.size_hint().0 > SHORT_SEQUENCES;
        loop {
            work::proceed()?;
            // The sequences are sent together, so that the inference thread does not start a batch with only the first.
            let (mut ready, before) = (Vec::new(), tokens);
            while tokens < 2 * TOKEN_BUDGET
                && let Some(next) = sequences.next()
            {
                let (sequence, finish) = next?;
                let (reply, answer) = channel();
                tokens += sequence.ids.len();
                waiting.push_back((sequence.ids.len(), answer, finish));
                ready.push((sequence, reply));
            }
            let is_long = work::count_tokens(tokens - before) > SHORT_TOKENS || has_many;
            let thread = if is_long { &self.long } else { &self.short };
            ready.into_iter().try_for_each(|order| thread.send(order)).context(Code::Internal, STOPPED)?;
            let Some((length, answer, finish)) = waiting.pop_front() else { return Ok(results) };
            results.push(finish(answer.recv().context(Code::Internal, STOPPED)??));
            tokens -= length;
        }
    }
}

fn short_batches() -> MutexGuard<'static, usize> {
    SHORT_BATCHES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Long work pauses until this is dropped.
struct RightOfWay;

impl RightOfWay {
    fn take() -> Self {
        *short_batches() += 1;
        Self
    }
}

impl Drop for RightOfWay {
    fn drop(&mut self) {
        *short_batches() -= 1;
        SHORT_BATCH_ENDED.notify_all();
    }
}

fn run_short(encoder: &Encoder, batch: &[Sequence]) -> Result<Vec<States>> {
    let _right_of_way = RightOfWay::take();
    encoder.run(batch)
}

fn run_long(encoder: &Encoder, batch: &[Sequence]) -> Result<Vec<States>> {
    let give_way = || drop(SHORT_BATCH_ENDED.wait_timeout_while(short_batches(), MAX_PAUSE, |running| *running > 0));
    encoder.run_in_steps(batch, &give_way)
}

fn serve(encoder: &Encoder, queue: &Receiver<Order>, run: RunBatch) {
    while let Ok((sequence, reply)) = queue.recv() {
        let mut tokens = sequence.ids.len();
        let mut batch = vec![(sequence, reply)];
        while tokens < TOKEN_BUDGET
            && let Ok((sequence, reply)) = queue.try_recv()
        {
            tokens += sequence.ids.len();
            batch.push((sequence, reply));
        }
        let (sequences, replies): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        // A caller that has gone needs no reply.
        match run(encoder, &sequences) {
            Ok(states) => replies.iter().zip(states).for_each(|(reply, states)| drop(reply.send(Ok(states)))),
            Err(error) => replies.iter().for_each(|reply| drop(reply.send(Err(error.clone())))),
        }
    }
}
