//! Extractive question answering: the span of a text that answers a question.

use std::sync::Arc;

use factwarden_core::{Result, text::Span};
use tokenizers::Encoding;

use crate::{
    Extract, Reader,
    runner::{ResultCache, Runner},
};

const MAX_ANSWER_TOKENS: usize = 30;

pub struct SpanReader {
    runner: Arc<Runner>,
    cache: ResultCache<Extract>,
}

impl SpanReader {
    pub fn new(runner: Arc<Runner>) -> Self {
        Self { cache: runner.cache(100_000), runner }
    }
}

impl Reader for SpanReader {
    fn version(&self) -> &str {
        self.runner.version()
    }

    fn read(&self, pairs: &[(String, String)]) -> Result<Vec<Extract>> {
        let inputs = pairs.iter().map(|(question, text)| (question.as_str(), text.as_str()));
        self.cache.get_or_compute(inputs, |pairs| {
            let model = self.runner.model()?;
            model.run(pairs.iter().copied(), |at, encoding, states| {
                let logits: Vec<Vec<f32>> =
                    states.chunks_exact(model.width).map(|token| model.head.logits(token)).collect();
                let (_, text) = pairs[at];
                best_span(&logits, encoding, text)
            })
        })
    }
}

/// `logits` has a start and an end logit for each token. The first token stands for "no answer".
fn best_span(logits: &[Vec<f32>], encoding: &Encoding, text: &str) -> Extract {
    let parts = encoding.get_sequence_ids();
    let inside: Vec<usize> = (0..logits.len()).filter(|token| parts[*token] == Some(1)).collect();
    let score = |(start, end): &(usize, usize)| f64::from(logits[*start][0] + logits[*end][1]);
    let spans = inside
        .iter()
        .enumerate()
        .flat_map(|(at, start)| inside[at..].iter().take(MAX_ANSWER_TOKENS).map(|end| (*start, *end)));
    let Some(best) = spans.max_by(|a, b| score(a).total_cmp(&score(b))) else {
        return Extract { margin: f64::MIN, ..Extract::default() };
    };
    let total = |side: usize| inside.iter().chain([&0]).map(|token| f64::from(logits[*token][side]).exp()).sum::<f64>();
    // A token may be only part of a word or of a character, so the answer is widened to whole words.
    let offsets = encoding.get_offsets();
    let word = |token: usize| {
        encoding.token_to_word(token).and_then(|(_, word)| encoding.word_to_chars(word, 1)).unwrap_or(offsets[token])
    };
    let (first_token, last_token) = best;
    let ((from, _), (_, to)) = (word(first_token), word(last_token));
    let span = Span::from(text.floor_char_boundary(from)..text.ceil_char_boundary(to));
    let start = span.end - span.of(text).trim_start().len();
    Extract {
        span: (start..span.end).into(),
        confidence: score(&best).exp() / (total(0) * total(1)),
        margin: score(&best) - score(&(0, 0)),
    }
}
