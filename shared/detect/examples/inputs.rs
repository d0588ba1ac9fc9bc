//! Prints what the models would be given for each sentence, so that training sees exactly what the product will.
//!
//! It reads documents as JSON lines, and writes a line with a list of sentences for each. The list is empty for a
//! document that the product refuses.

use std::{error::Error, io::stdin};

use factwarden_core::document::Document;
use factwarden_detect::{Sentence, rules::skip_reason};
use factwarden_formats::jsonl::DocumentJson;
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    for line in stdin().lines() {
        let document = Document::try_from(serde_json::from_str::<DocumentJson>(&line?)?);
        let Ok(parsed) = document.and_then(|document| factwarden_formats::read(&document)) else {
            println!("[]");
            continue;
        };
        let describe = |sentence: Sentence<'_>| {
            let (span, skipped) = (sentence.passage().span, skip_reason(sentence).is_some());
            json!({"start": span.start, "end": span.end, "text": sentence.text(), "input": sentence.input().text, "skipped": skipped})
        };
        println!("{}", Sentence::all(&parsed).map(describe).collect::<Value>());
    }
    Ok(())
}
