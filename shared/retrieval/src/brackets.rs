//! A reader may start or end its answer inside brackets. This keeps half a pair out of the answer.

use factwarden_core::text::Span;

const PAIRS: [(char, char); 2] = [('(', ')'), ('[', ']')];

/// Drops an unmatched bracket at either end of the span.
/// If one is in the middle, the span grows to include its partner.
pub fn balanced(text: &str, mut span: Span) -> Span {
    for (open, close) in PAIRS {
        let mut unclosed = Vec::new();
        let mut partners: Vec<(usize, Option<usize>)> = Vec::new();
        for (at, bracket) in text.char_indices().filter(|(_, it)| [open, close].contains(it)) {
            if bracket == open {
                unclosed.push(at);
            } else if let Some(start) = unclosed.pop() {
                partners.extend([(start, Some(at)), (at, Some(start))]);
            } else {
                partners.push((at, None));
            }
        }
        partners.extend(unclosed.into_iter().map(|at| (at, None)));
        let given = span.start..span.end;
        let is_lone = |(at, partner): &(usize, Option<usize>)| {
            given.contains(at) && partner.is_none_or(|partner| !given.contains(&partner))
        };
        for (at, partner) in partners.into_iter().filter(is_lone) {
            let is_blank = |part: Span| !part.of(text).contains(char::is_alphanumeric);
            match partner {
                _ if is_blank((at..given.end).into()) => span.end = span.end.min(at),
                _ if is_blank((given.start..at).into()) => span.start = span.start.max(at + 1),
                Some(partner) => span = (span.start.min(partner)..span.end.max(partner + 1)).into(),
                None => {}
            }
        }
        span.end = span.end.max(span.start);
    }
    let words = span.of(text);
    let start = span.end - words.trim_start().len();
    (start..start + words.trim().len()).into()
}

#[cfg(test)]
mod tests {
    use super::balanced;

    #[test]
    fn an_answer_has_both_brackets_of_a_pair_or_neither() {
        let text = "Tickets last 30 days (60 for crew) and cost €4 [2]. a) Gate 3 (north";
        for (read, answer) in [
            ("(60", "60"),
            ("crew)", "crew"),
            ("30 days (", "30 days"),
            ("30 days (60", "30 days (60 for crew)"),
            ("crew) and cost €4", "(60 for crew) and cost €4"),
            ("30 days (60 for crew)", "30 days (60 for crew)"),
            ("€4 [", "€4"),
            (") Gate 3 (", "Gate 3"),
            ("(", ""),
        ] {
            let start = text.find(read).unwrap();
            assert_eq!(balanced(text, (start..start + read.len()).into()).of(text), answer);
        }
    }
}
