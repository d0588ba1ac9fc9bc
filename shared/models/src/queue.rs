//! One thread for each model takes sequences from all callers, and runs them in batches up to a token budget.

use std::sync::mpsc::{Receiver, Sender, channel};

use factwarden_core::{Code, Result, error::Context};

use crate::encoder::{Encoder, Sequence};

/// Large enough to keep the cores busy, small enough for the activations to stay in cache.
const TOKEN_BUDGET: usize = 2048;

/// A hidden state for each token that the job needs, one after the other.
pub type States = Vec<f32>;

type Work = (Sequence, Sender<Result<States>>);

pub struct Queue(Sender<Work>);

impl Queue {
    pub fn start(encoder: Encoder) -> Result<Self> {
        let (sender, receiver) = channel();
        let thread = std::thread::Builder::new().name("inference".into());
        thread.spawn(move || serve(&encoder, &receiver)).context(Code::Internal, "starting the inference thread")?;
        Ok(Self(sender))
    }

    /// Turns each sequence's states into a result. A caller has at most two batches waiting, so that a long
    /// document does not keep a short one behind it.
    pub fn run<T>(
        &self,
        mut sequences: impl Iterator<Item = Result<(Sequence, impl FnOnce(States) -> T)>>,
    ) -> Result<Vec<T>> {
        let mut waiting = std::collections::VecDeque::new();
        let mut results = Vec::new();
        let mut tokens = 0;
        loop {
            // Sent together, so that the thread does not start on the first alone.
            let mut ready = Vec::new();
            while tokens < 2 * TOKEN_BUDGET
                && let Some(next) = sequences.next()
            {
                let (sequence, finish) = next?;
                let (reply, answer) = channel();
                tokens += sequence.ids.len();
                waiting.push_back((sequence.ids.len(), answer, finish));
                ready.push((sequence, reply));
            }
            ready
                .into_iter()
                .try_for_each(|work| self.0.send(work))
                .context(Code::Internal, "the inference thread has stopped")?;
            let Some((length, answer, finish)) = waiting.pop_front() else { return Ok(results) };
            results.push(finish(answer.recv().context(Code::Internal, "the inference thread has stopped")??));
            tokens -= length;
        }
    }
}

fn serve(encoder: &Encoder, queue: &Receiver<Work>) {
    while let Ok(first) = queue.recv() {
        let mut tokens = first.0.ids.len();
        let mut batch = vec![first];
        while tokens < TOKEN_BUDGET
            && let Ok(next) = queue.try_recv()
        {
            tokens += next.0.ids.len();
            batch.push(next);
        }
        let (sequences, replies): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        // A caller that has gone needs no reply.
        match encoder.run(&sequences) {
            Ok(states) => replies.iter().zip(states).for_each(|(reply, states)| drop(reply.send(Ok(states)))),
            Err(error) => replies.iter().for_each(|reply| drop(reply.send(Err(error.clone())))),
        }
    }
}
