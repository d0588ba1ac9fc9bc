//! Reads one record of a golden set, with the field names of factwarden, Ragas, DeepEval, promptfoo, SQuAD or a
//! spreadsheet.

use factwarden_core::{Result, golden::Question, pattern, pinned::Pinned};
use serde_json::{Map, Value};

use super::BAD;

/// The names that a question's field may have, in order of preference, in lower case and without separators.
const QUESTION: &[&str] =
    &["question", "userinput", "input", "query", "questions", "goldenquestion", "prompt", "вопрос"];
/// `answer` comes last because, in a record that also has a reference answer, it holds some system's output.
const ANSWER: &[&str] = &[
    "reference",
    "groundtruth",
    "groundtruths",
    "expectedoutput",
    "expectedanswer",
    "expectedanswers",
    "expected",
    "referenceanswer",
    "correctanswer",
    "answers",
    "answer",
    "ответ",
];
/// A record with one of these, and no question, is a pinned statement.
const STATEMENT: &[&str] = &["statement", "statements", "fact", "facts"];

const MAX_COMBINATIONS: usize = 1000;

pub fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn has_question(names: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    names.into_iter().any(|name| QUESTION.contains(&plain(name.as_ref()).as_str()))
}

pub fn has_statement(names: &[String]) -> bool {
    names.iter().any(|name| STATEMENT.contains(&plain(name).as_str()))
}

/// Whether a column of this name would be read.
pub fn is_read(name: &str) -> bool {
    has_question([name]) || ANSWER.contains(&plain(name).as_str())
}

fn field<'a>(fields: &'a Map<String, Value>, names: &[&str]) -> Option<&'a Value> {
    names.iter().find_map(|wanted| fields.iter().find(|(name, _)| plain(name) == *wanted).map(|(_, value)| value))
}

/// The number of rows, if every field is a column and one of them holds the questions.
pub fn column_length(fields: &Map<String, Value>) -> Option<usize> {
    let questions = field(fields, QUESTION)?.as_array().filter(|questions| questions.iter().all(Value::is_string))?;
    fields.values().all(Value::is_array).then_some(questions.len())
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()).into_iter().collect(),
        Value::Bool(truth) => vec![if *truth { "yes" } else { "no" }.to_owned()],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => field(fields, &["text"]).map(texts).unwrap_or_default(),
    }
}

/// The expected answers in one of promptfoo's assertions. Code is never run, and files are never opened.
fn assertion(kind: &str, values: Vec<String>, skipped: &mut Vec<String>) -> Vec<String> {
    let literal = pattern!(r"^(?:equals|i?contains(?:-any|-all)?|starts-with|similar|factuality)$").is_match(kind);
    if literal && !values.iter().any(|value| value.starts_with("file://") || value.contains("{{")) {
        return if kind.ends_with("-all") { vec![values.join(" ")] } else { values };
    }
    skipped.push(format!("the assertion `{kind}` is code, a file or a rule, not an answer"));
    Vec::new()
}

/// A cell of promptfoo's `__expected`, such as `contains: Paris`.
fn prefixed(cell: String, skipped: &mut Vec<String>) -> Vec<String> {
    let Some(parts) = pattern!(r"(?s)^([a-z][a-z0-9-]*)(?:\([0-9.]+\))?:(.*)$|^(is-[a-z]+)$").captures(&cell) else {
        return vec![cell];
    };
    let (kind, value) = (
        parts.get(1).or(parts.get(3)).map_or("", |kind| kind.as_str()),
        parts.get(2).map_or("", |value| value.as_str()),
    );
    let values = if kind.ends_with("-any") { value.split(',').collect() } else { vec![value] };
    assertion(kind, values.iter().map(|value| value.trim().to_owned()).collect(), skipped)
}

/// promptfoo passes a test only if all of its assertions hold. So each answer has one alternative from each assertion.
fn meeting_all(assertions: Vec<Vec<String>>) -> Result<Vec<String>> {
    let mut answers: Vec<Vec<&String>> = vec![Vec::new()];
    for alternatives in assertions.iter().filter(|alternatives| !alternatives.is_empty()) {
        if answers.len() > 1 && answers.len() * alternatives.len() > MAX_COMBINATIONS {
            return Err(BAD.error(format!("its assertions allow over {MAX_COMBINATIONS} answers; keep fewer")));
        }
        answers = answers.iter().flat_map(|parts| alternatives.iter().map(move |new| with_part(parts, new))).collect();
    }
    let text = |parts: &Vec<&String>| parts.iter().map(|part| part.as_str()).collect::<Vec<_>>().join(" ");
    Ok(answers.iter().filter(|parts| !parts.is_empty()).map(text).collect())
}

/// Adds a part to an answer. A part that another one contains is left out.
fn with_part<'a>(parts: &[&'a String], new: &'a String) -> Vec<&'a String> {
    let contains = |whole: &str, part: &str| whole.to_lowercase().contains(&part.to_lowercase());
    match parts.iter().any(|part| contains(part, new)) {
        true => parts.to_vec(),
        false => parts.iter().copied().filter(|part| !contains(new, part)).chain([new]).collect(),
    }
}

fn pinned(fields: &Map<String, Value>) -> Option<Pinned> {
    let text = |names: &[&str]| field(fields, names).map(|value| texts(value).join(" ")).filter(|it| !it.is_empty());
    Some(Pinned { statement: text(STATEMENT).filter(|_| text(QUESTION).is_none())?, topic: text(&["topic"]) })
}

/// Returns `None` if the record is left out, and adds the reason to `skipped`.
pub fn question(record: &Value, skipped: &mut Vec<String>) -> Result<Option<Question>> {
    let fields = record.as_object().ok_or_else(|| BAD.error("expected a question, {\"question\": ...}"))?;
    let id = || field(fields, &["id"]).and_then(|id| texts(id).pop()).map(TryInto::try_into).transpose();
    let document_id = field(fields, &["documentid"]).and_then(|id| texts(id).pop()?.parse().ok());
    let variables = fields.get("vars").and_then(Value::as_object);
    if let Some(pinned) = pinned(fields).filter(|_| variables.is_none()) {
        let marks = field(fields, ANSWER).map(texts).unwrap_or_default();
        if marks.iter().any(|mark| !["yes", "true", "да"].contains(&plain(mark).as_str())) {
            return Err(BAD.error("a statement is pinned as true, so its answer must be yes or be left out"));
        }
        let question = Question { id: id()?, document_id, ..pinned.question()? };
        return question.validate().map(|()| Some(question));
    }
    let only_variable =
        variables.filter(|variables| variables.len() == 1).and_then(|variables| variables.values().next());
    let asked = field(variables.unwrap_or(fields), QUESTION).or(only_variable);
    let asked =
        asked.ok_or_else(|| BAD.error("no field holds the question; name it question, user_input, input or query"))?;
    let question = match &texts(asked)[..] {
        [] => return Err(BAD.error("the question is empty")),
        [one] if !one.starts_with("file://") && fields.get("is_impossible") != Some(&Value::Bool(true)) => one.clone(),
        [_] => {
            skipped.push("it names a file, or is marked as unanswerable".to_owned());
            return Ok(None);
        }
        _ => return Err(BAD.error("it has several questions; give each an entry of its own")),
    };
    let mut assertions = Vec::new();
    for cell in fields.iter().filter(|(name, _)| name.starts_with("__expected")).flat_map(|(_, cell)| texts(cell)) {
        assertions.push(prefixed(cell, skipped));
    }
    for check in fields.get("assert").and_then(Value::as_array).into_iter().flatten() {
        assertions.push(assertion(check["type"].as_str().unwrap_or_default(), texts(&check["value"]), skipped));
    }
    let mut answers = meeting_all(assertions)?;
    if !fields.keys().any(|name| name.starts_with("__expected")) {
        answers.extend(field(variables.unwrap_or(fields), ANSWER).map(texts).unwrap_or_default());
    }
    answers.dedup();
    let question = Question { id: id()?, question, answers, document_id };
    question.validate().map(|()| Some(question))
}
