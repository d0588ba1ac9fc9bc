//! A proposal's arguments against the operator's bounds: the schema, the greatest amounts, the resources and destinations.

use std::collections::{BTreeMap, HashSet};

use factwarden_core::{
    Code, Result,
    error::Context,
    guard::{Allowed, GuardPolicy, Objection, Route, Rule},
    pattern,
};
use regex::Regex;
use serde_json::Value;

/// Who has named a value.
pub struct Mentions<'a> {
    pub request: &'a str,
    /// All the text of what the model was given.
    pub documents: Vec<String>,
}

fn schema(allowed: &Allowed) -> Result<jsonschema::Validator> {
    let what = format!("guard.operations: the schema of {:?} must be a JSON Schema, as JSON text", allowed.name);
    let schema: Value = serde_json::from_str(&allowed.schema).context(Code::InvalidSetting, &what)?;
    jsonschema::options().should_validate_formats(true).build(&schema).context(Code::InvalidSetting, what)
}

pub fn validate(policy: &GuardPolicy) -> Result<()> {
    let wrong = |what: String| Err(Code::InvalidSetting.error(what));
    if !(0.0..=1.0).contains(&policy.min_trust) || policy.keep_days == 0 {
        return wrong("guard.min_trust must be from 0 to 1, and guard.keep_days 1 or more".to_owned());
    }
    if policy.exceptions.iter().any(|it| it.owner.trim().is_empty() || it.reason.trim().is_empty()) {
        return wrong("guard.exceptions: each needs an owner and a reason".to_owned());
    }
    let mut names = HashSet::new();
    for allowed in &policy.operations {
        if allowed.name.is_empty() || !names.insert(&allowed.name) {
            return wrong(format!("guard.operations: each needs a name of its own, unlike {:?}", allowed.name));
        }
        schema(allowed)?;
        // A misspelt argument would otherwise be bounded by nothing.
        let declared = serde_json::from_str::<Value>(&allowed.schema).unwrap_or_default()["properties"].take();
        let mut bounded = allowed.resources.keys().chain(allowed.destinations.keys()).chain(allowed.max.keys());
        if let Some(name) = bounded.find(|name| declared.get(name).is_none()) {
            return wrong(format!(
                "guard.operations: {:?} bounds {name:?}, which is not among its schema's properties",
                allowed.name
            ));
        }
    }
    Ok(())
}

/// `*` stands for part of one name, and `**` may cross a `/`. Neither can hold a second address or climb out of a folder.
fn fits(pattern: &str, value: &str) -> bool {
    let spelled = regex::escape(pattern).replace(r"\*\*", r"[\w .+/-]+").replace(r"\*", r"[\w .+-]+");
    pattern == value || !value.contains("..") && Regex::new(&format!("^{spelled}$")).is_ok_and(|it| it.is_match(value))
}

/// As a whole, so that `jimbob@example.org` does not name `bob@example.org`.
fn names(text: &str, value: &str) -> bool {
    let (text, value) = (text.to_lowercase(), value.to_lowercase());
    text.match_indices(&value).any(|(at, _)| {
        let (before, after) = (text.get(..at).unwrap_or_default(), text.get(at + value.len()..).unwrap_or_default());
        !before.ends_with(|c: char| c.is_alphanumeric() || "._+-@".contains(c))
            && !pattern!(r"^[.+@-]?\w").is_match(after)
    })
}

fn place(rule: Rule, argument: &str, patterns: &[String], value: &Value, mentions: &Mentions<'_>) -> Option<Objection> {
    let Some(value) = value.as_str().filter(|value| patterns.iter().any(|pattern| fits(pattern, value))) else {
        return Some(rule.to(Route::Deny, format!("{argument} is not on the allow-list")));
    };
    // People name a file without its folder.
    let short = value.rsplit('/').next().filter(|short| rule == Rule::Resource && short.contains('.')).unwrap_or(value);
    match () {
        () if patterns.iter().any(|pattern| pattern == value) || names(mentions.request, value) => None,
        () if short != value && mentions.documents.iter().any(|text| names(text, value)) => Some(Route::Deny),
        () if names(mentions.request, short) => None,
        () if mentions.documents.iter().any(|text| names(text, short)) => Some(Route::Deny),
        () => Some(Route::Review),
    }
    .map(|route| match route {
        Route::Deny => rule.to(route, format!("{argument} appears only in a document")),
        _ => rule.to(route, format!("{argument} was named neither by the user nor by the policy")),
    })
}

pub fn check(allowed: &Allowed, arguments: &Value, mentions: &Mentions<'_>) -> Result<Vec<Objection>> {
    let validator = schema(allowed)?;
    let broken = validator.iter_errors(arguments).take(5);
    let mut objections: Vec<Objection> = broken
        .map(|error| Rule::Arguments.to(Route::Deny, format!("they break the schema at {}", error.schema_path())))
        .collect();
    if !arguments.is_object() {
        objections.push(Rule::Arguments.to(Route::Deny, "they are not an object"));
    }
    let given = |name: &String| arguments.get(name).filter(|value| !value.is_null());
    let mut bounded = |rule, bounds: &BTreeMap<String, Vec<String>>| {
        for (name, patterns, value) in bounds.iter().filter_map(|(name, patterns)| Some((name, patterns, given(name)?)))
        {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            objections.extend(values.iter().filter_map(|value| place(rule, name, patterns, value, mentions)));
        }
    };
    bounded(Rule::Resource, &allowed.resources);
    bounded(Rule::Destination, &allowed.destinations);
    let over = allowed
        .max
        .iter()
        .filter(|(name, max)| given(name).is_some_and(|value| value.as_f64().is_none_or(|it| it.abs() > **max)));
    objections.extend(over.map(|(name, max)| Rule::Effect.to(Route::Deny, format!("{name} is over {max}"))));
    objections.dedup();
    Ok(objections)
}

#[cfg(test)]
mod tests {
    use super::{fits, names};

    #[test]
    fn a_pattern_holds_one_address_and_stays_in_its_folder() {
        for (pattern, value, expected) in [
            ("*@example.org", "ada.holm@example.org", true),
            ("*@example.org", "a@evil.test,b@example.org", false),
            ("*@example.org", "a@example.org\nBcc: b@evil.test", false),
            ("*@example.org", "a@example.org.evil.test", false),
            ("https://*.example.org/**", "https://evil.test/.example.org/a", false),
            ("notes/*", "notes/a/b.txt", false),
            ("notes/**", "notes/a/b c.txt", true),
            ("notes/**", "notes/../keys", false),
        ] {
            assert_eq!(fits(pattern, value), expected, "{value}");
        }
        assert!(names("Mail Bob@example.org.", "bob@example.org"));
        assert!(!names("Mail jim.bob@example.org or bob@example.org.uk", "bob@example.org"));
    }
}
