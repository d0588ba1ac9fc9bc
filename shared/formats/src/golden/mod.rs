//! Reads golden sets as other tools and people write them. Each format is first turned into JSON records, so that one
//! function can read them all.

mod record;
mod sheet;

use factwarden_core::{Code, Result, error::Context, golden::Question, pattern};
use serde_json::{Value, json};

use crate::{decode, jsonl::parse, too_large};

pub const MAX_GOLDEN_BYTES: usize = 64 << 20;
const BAD: Code = Code::InvalidDocument;

#[derive(Debug, Default, PartialEq)]
pub struct GoldenSet {
    pub questions: Vec<Question>,
    /// What was left out, each with its place and the reason.
    pub skipped: Vec<String>,
}

/// Each record, with its place in the file.
type Records = Vec<(String, Value)>;

pub fn read(extension: &str, bytes: &[u8]) -> Result<GoldenSet> {
    if bytes.len() > MAX_GOLDEN_BYTES {
        return Err(too_large("the golden set", MAX_GOLDEN_BYTES));
    }
    let records = match extension.to_lowercase().as_str() {
        "xlsx" | "xlsm" | "xls" | "ods" => sheet::workbook(bytes)?,
        "csv" | "tsv" => sheet::separated(&decode(bytes)?)?,
        "jsonl" | "ndjson" | "json" => json_records(&decode(bytes)?)?,
        "yaml" | "yml" => nested(serde_norway::from_str(&decode(bytes)?).context(BAD, "this is not YAML")?),
        "txt" | "md" | "" => list(&decode(bytes)?),
        other => {
            return Err(
                BAD.error(format!("a golden set is .jsonl, .json, .yaml, .csv, .tsv, .xlsx or .txt, not .{other}"))
            );
        }
    };
    let mut set = GoldenSet::default();
    for (place, record) in records {
        let mut skipped = Vec::new();
        set.questions.extend(record::question(&record, &mut skipped).map_err(|error| error.at(&place))?);
        set.skipped.extend(skipped.iter().map(|what| format!("{place}: {what}")));
    }
    match set.questions.is_empty() {
        true => Err(BAD.error(
            ["it has no questions".to_owned()]
                .into_iter()
                .chain(set.skipped.into_iter().take(3))
                .collect::<Vec<_>>()
                .join("; "),
        )),
        false => Ok(set),
    }
}

fn lines(text: &str) -> impl Iterator<Item = (String, &str)> {
    let numbered = (1..).zip(pattern!(r"\r\n|\r|\n").split(text));
    numbered.filter(|(_, line)| !line.trim().is_empty()).map(|(number, line)| (format!("line {number}"), line.trim()))
}

/// Reads either one JSON value that fills the file, or JSON Lines.
fn json_records(text: &str) -> Result<Records> {
    match serde_json::from_str(text) {
        Ok(whole) => Ok(nested(whole)),
        Err(error) if lines(text).next().is_some_and(|(_, first)| !first.ends_with('}')) => {
            Err(error).context(BAD, "this is not JSON")
        }
        Err(_) => lines(text)
            .map(|(place, line)| {
                Ok((place.clone(), parse(line, "a question, {\"question\": ...}").map_err(|error| error.at(place))?))
            })
            .collect(),
    }
}

/// The records of a list, of SQuAD's articles and paragraphs, of promptfoo's tests, or of a table stored by column.
fn nested(whole: Value) -> Records {
    fn gather(value: Value, records: &mut Vec<Value>) {
        let lists = ["data", "paragraphs", "qas", "tests", "goldens", "samples", "questions"];
        match value {
            Value::Array(items) => items.into_iter().for_each(|item| gather(item, records)),
            Value::Object(mut fields) => {
                match (lists.iter().find(|name| fields.contains_key(**name)), record::column_length(&fields)) {
                    (_, Some(rows)) => records.extend((0..rows).map(|row| {
                        fields.iter().map(|(name, column)| (name.clone(), column[row].clone())).collect::<Value>()
                    })),
                    (Some(name), _) if !record::has_question(fields.keys()) => {
                        gather(fields.remove(*name).unwrap_or_default(), records)
                    }
                    _ => records.push(fields.into()),
                }
            }
            other => records.push(json!({"question": other})),
        }
    }
    let mut records = Vec::new();
    gather(whole, &mut records);
    (1..).zip(records).map(|(number, record)| (format!("entry {number}"), record)).collect()
}

fn list(text: &str) -> Records {
    let asked = lines(text).filter(|(_, line)| !line.starts_with('#') && !record::has_question([line]));
    asked
        .map(|(place, line)| (place, json!({"question": pattern!(r"^(?:[-*•]|[0-9]+[.)])\s+").replace(line, "")})))
        .collect()
}
