//! Numbers, amounts and dates in a sentence.
#![no_main]

use factwarden_core::text::{Statement, Term};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (terms, mut end) = (Statement::of(text).terms, 0);
    for term in &terms {
        assert!(term.span.start >= end && !term.span.of(text).is_empty(), "{term:?}");
        end = term.span.end;
    }
    let values: Vec<_> = terms.iter().filter_map(Term::value).take(8).collect();
    for one in &values {
        one.key();
        values.iter().for_each(|other| _ = one.against(other));
    }
});
