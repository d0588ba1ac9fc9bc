//! Checks a proposal's arguments against the operator's limits: schema, maximum amounts, resources and destinations.

use std::collections::{BTreeMap, HashSet};

use factwarden_core::{
    Code, Result,
    error::Context,
    guard::{Allowed, GuardPolicy, Objection, Route, Rule},
    pattern,
};
use regex::Regex;
use serde_json::Value;

use crate::secrets::BLANK;

/// The texts that may have mentioned an argument's value, which show whether the user or a document chose it.
pub struct Mentions<'a> {
    pub request: &'a str,
    /// Whether `request` is the user's own words. If not, it is a search query, which a model may have written and in
    /// which secrets are blanked out.
    pub own_words: bool,
    /// The full text of each document from which the model was given a passage.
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
        // Check the names, because a limit on a misspelt argument would silently leave the real one unlimited.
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

/// Matches a value against a pattern in which `*` stands for part of one name and `**` may also cross a `/`. Neither
/// wildcard can match a second address or a `..` that leaves the folder.
fn fits(pattern: &str, value: &str) -> bool {
    let spelled = regex::escape(pattern).replace(r"\*\*", r"[\w .+'/-]+").replace(r"\*", r"[\w .+'-]+");
    pattern == value
        || !value.contains("..")
            && Regex::new(&format!("{}^{spelled}$", if pattern.contains('@') { "(?i)" } else { "" }))
                .is_ok_and(|it| it.is_match(value))
}

/// Returns whether `text` mentions the whole value, so that `jimbob@example.org` does not match `bob@example.org`.
fn names(text: &str, value: &str) -> bool {
    let (text, value) = (text.to_lowercase(), value.to_lowercase());
    text.match_indices(&value).any(|(at, _)| {
        let (before, after) = (text.get(..at).unwrap_or_default(), text.get(at + value.len()..).unwrap_or_default());
        // Chinese, Japanese and Thai leave no space around an address.
        let goes_on =
            |text: &str| pattern!(r"^[.+@/'-]?[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]").is_match(text);
        !goes_on(&before.chars().rev().take(2).collect::<String>()) && !before.ends_with('/') && !goes_on(after)
    })
}

fn place(rule: Rule, argument: &str, patterns: &[String], value: &Value, mentions: &Mentions<'_>) -> Option<Objection> {
    let object = |route, why: &str| Some(rule.to(route, format!("{argument} {why}")));
    let Some(value) = value.as_str().filter(|value| patterns.iter().any(|pattern| fits(pattern, value))) else {
        return object(Route::Deny, "is not on the allow-list");
    };
    // If the policy fixes the folder, the bare file name counts as a mention, because that is how people refer to
    // files.
    let in_fixed_folder = |pattern: &String| {
        value
            .strip_prefix(pattern.strip_suffix('*')?.trim_end_matches('*'))
            .filter(|name| pattern.contains('/') && !name.contains('/'))
    };
    let short = patterns.iter().find_map(in_fixed_folder).unwrap_or(value);
    let named = |text: &str| names(text, value) || names(text, short);
    // An ordinary word may be in the request by coincidence, so it does not show that the user chose the value.
    let vouches = mentions.own_words && !short.chars().all(char::is_alphabetic);
    match (named(mentions.request), mentions.documents.iter().any(|text| named(text))) {
        _ if patterns.iter().any(|pattern| pattern == value) => None,
        (true, in_document) if vouches || !in_document => None,
        (true, _) => object(Route::Review, "is named by a document, and not surely by the user"),
        (false, true) if mentions.own_words || !mentions.request.contains(BLANK) => {
            object(Route::Deny, "appears only in a document")
        }
        (false, _) => object(Route::Review, "was named neither by the user nor by the policy"),
    }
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
            ("*@example.org", "O'Brien@Example.org", true),
            ("notes/*", "notes/a/b.txt", false),
            ("notes/**", "notes/a/b c.txt", true),
            ("notes/**", "notes/../keys", false),
        ] {
            assert_eq!(fits(pattern, value), expected, "{value}");
        }
        assert!(names("请发给desk@example.org谢谢", "desk@example.org") && names("Save 'a.txt'", "a.txt"));
        assert!(!names("Save drafts/2026/a.md", "drafts") && !names("Save drafts/a.md", "a.md"));
        assert!(names("Mail Bob@example.org.", "bob@example.org"));
        assert!(!names("Mail jim.bob@example.org or bob@example.org.uk", "bob@example.org"));
    }
}
