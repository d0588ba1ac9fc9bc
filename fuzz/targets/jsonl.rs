//! A document as JSON. One that is accepted must be the same after it is sent on to a server.
#![no_main]

use factwarden_formats::jsonl::{DocumentJson, document};

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    let Ok(first) = document(line) else { return };
    let second = document(&serde_json::to_vec(&DocumentJson::of(&first)).unwrap()).unwrap();
    assert_eq!((&first.id, first.content_hash(), first.dated()), (&second.id, second.content_hash(), second.dated()));
});
