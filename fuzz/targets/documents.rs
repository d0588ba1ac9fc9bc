//! Sentences, markup and tables, in the formats that are text.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((extension, content)) = factwarden_fuzz::file(input) else { return };
    if let Some(format) = factwarden_formats::format_of(extension).filter(|format| format.is_text()) {
        factwarden_fuzz::read(format, content);
    }
});
