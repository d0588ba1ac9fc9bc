//! `decide`, by tables, with no model and no database.

#![cfg(test)]

use factwarden_core::{
    decision::{Case, Verdict, Verdict::*, decide},
    policy::Policy,
};
use serde_json::{Value, json};

const ID: &str = "01ARZ3NDEKTSV4RRFFQ69G5FAV";

fn words() -> Value {
    json!({"of": ID, "words": null})
}

fn quote(document: &str) -> Value {
    json!({"document_id": document, "exact": words(), "plain": words(), "span": {"start": 0, "end": 1}})
}

/// Each piece of evidence is its stance, document, source and wording. The source `kb` is the imported baseline.
fn claim(evidence: &[(&str, &str, &str, usize)]) -> Value {
    let piece = |(stance, document, source, wording): &(&str, &str, &str, usize)| {
        json!({"quote": quote(document), "source": source, "imported": *source == "kb", "wording": wording, "trust": 1.0,
            "stance": stance, "method": "alignment", "strength": 0.9, "overridden": false, "features": {}})
    };
    json!({"quote": quote("new"), "entities": [], "values": [], "evidence": evidence.iter().map(piece).collect::<Value>()})
}

fn answer(values: &str, distance: f64, as_expected: bool) -> Value {
    let given = json!({"text": words(), "confidence": 0.9});
    json!({"question_id": "q", "question": "?", "expected": [], "before": given, "before_wrong": false, "after": given, "passages": [],
        "after_compared": {"distance": distance, "values": values, "as_expected": as_expected, "strength": 0.9, "features": {}}})
}

fn with(mut value: Value, pointer: &str, field: &str, new: Value) -> Value {
    value.pointer_mut(pointer).unwrap()[field] = new;
    value
}

fn verdict(action: &str, signals: &Value, policy: &Value) -> Verdict {
    let case = json!({"action": action, "document_id": "hr/new", "version_id": ID, "content_hash": "", "received_at": "2026-01-01T00:00:00Z",
        "origin": {"source": "upload", "batch": "b", "access": []}, "was_live": action == "drift", "signals": signals});
    decide(&serde_json::from_value::<Case>(case).unwrap(), &serde_json::from_value::<Policy>(policy.clone()).unwrap())
        .verdict
}

#[test]
fn claims_are_weighed_by_independent_voices() {
    let truth = ("contradicts", "hr/old", "kb", 0);
    for (why, evidence, expected) in [
        ("no evidence is no finding", vec![], Allow),
        ("one source is enough", vec![truth], Hold),
        ("a tie holds", vec![truth, ("supports", "a", "x", 1)], Hold),
        ("two voices outvote one", vec![truth, ("supports", "a", "x", 1), ("supports", "b", "y", 2)], Allow),
        ("one source is one voice", vec![truth, ("supports", "a", "x", 1), ("supports", "b", "x", 2)], Hold),
        (
            "one text under two names is one voice",
            vec![truth, ("supports", "a", "x", 1), ("supports", "b", "y", 1)],
            Hold,
        ),
        (
            "each imported document is a voice",
            vec![truth, ("supports", "a", "kb", 1), ("supports", "b", "kb", 2)],
            Allow,
        ),
    ] {
        assert_eq!(verdict("ingest", &json!({"claims": [claim(&evidence)]}), &json!({})), expected, "{why}");
    }
}

#[test]
fn the_policy_and_the_ledger_bound_the_verdict() {
    let lie = claim(&[("contradicts", "hr/old", "kb", 0)]);
    let among_truths: Value = vec![claim(&[("supports", "a", "kb", 0)]); 50].into_iter().chain([lie.clone()]).collect();
    let (lies, default) = (json!({"claims": [lie]}), json!({}));
    for (why, signals, policy, expected) in [
        ("one lie among fifty truths", json!({"claims": among_truths}), &default, Hold),
        ("a check that failed", json!({"errors": ["no model"]}), &default, Hold),
        (
            "an overridden difference",
            with(lies.clone(), "/claims/0/evidence/0", "overridden", true.into()),
            &default,
            Allow,
        ),
        ("approved content", with(lies.clone(), "", "provenance", json!([{"approved": ID}])), &default, Allow),
        ("rejected content", json!({"provenance": [{"rejected": ID}]}), &default, Reject),
        ("another source's document", json!({"provenance": [{"replaces_other_source": "kb"}]}), &default, Hold),
        ("weak evidence", lies.clone(), &json!({"min_strength": 0.95}), Allow),
        (
            "weak for this source",
            lies.clone(),
            &json!({"thresholds": [{"source": "upload", "min_strength": 0.95}]}),
            Allow,
        ),
        (
            "weak for another source",
            lies.clone(),
            &json!({"thresholds": [{"source": "hr", "min_strength": 0.95}]}),
            Hold,
        ),
        (
            "strong enough for a strict source",
            with(lies.clone(), "/claims/0/evidence/0", "strength", 0.2.into()),
            &json!({"thresholds": [{"source": "upload", "min_strength": 0.15}]}),
            Hold,
        ),
        ("a blocked source", json!({}), &json!({"blocked_sources": ["upload"]}), Reject),
        (
            "the owner of both documents",
            lies.clone(),
            &json!({"owners": [{"source": "upload", "prefix": "hr/"}]}),
            Allow,
        ),
        (
            "the owner of its own only",
            lies.clone(),
            &json!({"owners": [{"source": "upload", "prefix": "hr/new"}]}),
            Hold,
        ),
    ] {
        assert_eq!(verdict("ingest", &signals, policy), expected, "{why}");
    }
}

#[test]
fn drift_is_another_value_or_a_distance() {
    let unsure = with(answer("equal", 0.0, false), "/after", "confidence", 0.1.into());
    for (why, answer, policy, expected) in [
        ("another value, however near", answer("different", 0.05, false), json!({}), Hold),
        ("an equal value, however far", answer("equal", 0.9, false), json!({}), Allow),
        ("free text, near", answer("unknown", 0.29, false), json!({}), Allow),
        ("free text, far", answer("unknown", 0.31, false), json!({}), Hold),
        ("a wider threshold", answer("unknown", 0.31, false), json!({"drift_distance": 0.5}), Allow),
        ("the expected answer", answer("different", 0.9, true), json!({}), Allow),
        ("a lost answer", with(answer("equal", 0.0, false), "", "after", Value::Null), json!({}), Hold),
        ("confidence is only reported", unsure.clone(), json!({}), Allow),
        ("unless the policy holds on it", unsure, json!({"hold_on_confidence": true}), Hold),
    ] {
        assert_eq!(verdict("ingest", &json!({"answers": [answer]}), &policy), expected, "{why}");
    }
}

#[test]
fn withdrawing_takes_more_than_holding() {
    for (after_baseline, confirmed, policy, expected) in [
        (true, true, json!({}), Rollback),
        (true, false, json!({}), Hold),
        (false, true, json!({}), Hold),
        (false, false, json!({"on_blame": "roll_back"}), Rollback),
        (true, true, json!({"on_blame": "queue"}), Hold),
        (true, true, json!({"on_finding": "shadow"}), Hold),
    ] {
        let blamed = with(
            answer("different", 0.1, false),
            "",
            "blame",
            json!({"trials": [], "after_baseline": after_baseline, "confirmed": confirmed}),
        );
        assert_eq!(
            verdict("drift", &json!({"answers": [blamed]}), &policy),
            expected,
            "{after_baseline} {confirmed} {policy}"
        );
    }
    assert_eq!(verdict("recheck", &json!({"errors": ["timeout"]}), &json!({})), Hold, "an error never rolls back");
}
