//! Writes annotations as a SARIF 2.1.0 log.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::annotations::{Annotation, Level};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn result(annotation: &Annotation) -> Value {
    let level = match annotation.level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    };
    // In a SARIF message, square brackets make a link.
    let text = annotation.message.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    let uri = utf8_percent_encode(&annotation.file, ESCAPED_IN_PATHS).to_string();
    let location = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": annotation.line.unwrap_or(1)}});
    json!({"ruleId": annotation.rule, "level": level, "message": {"text": text}, "locations": [{"physicalLocation": location}]})
}

pub fn log(annotations: &[Annotation]) -> Value {
    let rules: BTreeSet<&String> = annotations.iter().map(|annotation| &annotation.rule).collect();
    let rules: Vec<Value> =
        rules.iter().map(|id| json!({"id": id, "shortDescription": {"text": id.replace('_', " ")}})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "factwarden", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "results": annotations.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}
