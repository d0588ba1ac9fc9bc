//! One thread for each model takes sequences from all callers, and runs them in batches up to a token budget.

use std::sync::mpsc::{Receiver, Sender, channel};

use factwarden_core::{Code, Result, error::Context};

use crate::encoder::{Encoder, Sequence};

/// Large enough to keep the cores busy, small enough for the activations to stay in cache.
const TOKEN_BUDGET: usize = 2048;

/// The hidden states of the tokens that the task needs, concatenated.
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
            // The sequences are sent together, so that the inference thread does not start a batch with only the first.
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
        match encoder.run(&sequences) {
            Ok(states) => replies.iter().zip(states).for_each(|(reply, states)| drop(reply.send(Ok(states)))),
            Err(error) => replies.iter().for_each(|reply| drop(reply.send(Err(error.clone())))),
        }
    }
}
