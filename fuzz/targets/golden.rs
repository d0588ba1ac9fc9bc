//! Golden sets.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((extension, content)) = factwarden_fuzz::file(input) else { return };
    if let Ok(set) = factwarden_formats::golden::read(extension, content) {
        assert!(!set.questions.is_empty());
    }
});
