//! What earlier releases stored and exported still opens, whole. Each folder in `released/` is one stored format.

use factwarden_core::decision::Sealed;
use serde_json::{Value, json};

use crate::{
    guard::{KEY, guarded},
    harness::{Base, repository},
};

#[test]
fn every_released_ledger_opens_and_every_released_decision_replays() {
    let formats: Vec<_> =
        repository("services/cli/tests/released").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!formats.is_empty());
    for format in formats {
        let (base, file) = (Base::empty(), |name: &str| std::fs::read(format.join(name)).unwrap());
        assert_eq!(
            base.write("rollback.json", file("rollback.json")).run("replay rollback.json").exits(0).one()["verdict"],
            "rollback"
        );

        base.write("factwarden-data/ledger.sqlite", file("ledger.sqlite")).run("check").exits(0);
        let then: Vec<Value> =
            serde_json::Deserializer::from_slice(&file("decisions.jsonl")).into_iter().map(Result::unwrap).collect();
        let now = base.run("decisions list").all();
        assert_eq!(now.len(), then.len());
        now.iter().zip(&then).for_each(|(now, then)| assert_keeps(now, then));
        base.run("replay --since 2020-01-01").exits(0);
        base.run("drift").exits(0);
        assert_eq!(base.run("search luggage --limit 1").one()["document_id"], "luggage.md");
        assert_eq!((base.run("golden list").all().len(), base.run("keys list").all().len()), (6, 1));
    }
}

#[test]
fn released_receipts_actions_and_adoptions_open() {
    let file = |name: &str| std::fs::read(repository("services/cli/tests/released/5").join(name)).unwrap();
    let base = guarded("");
    base.write("factwarden-data/ledger.sqlite", file("ledger.sqlite"));
    let adoption = base.run("--tenant adopted collection show").exits(0).one()["adoption"].take();
    assert_keeps(&adoption, &json!({"collection": "pages", "layout": "langchain", "publishing": {"place": 1}}));
    let then: Vec<Value> =
        serde_json::Deserializer::from_slice(&file("receipts.jsonl")).into_iter().map(Result::unwrap).collect();
    assert_keeps(&json!(base.run("receipts").exits(0).all()), &json!(then));

    // A server would forget the receipts that are past their time, but not an action that waits.
    let path = format!("/v1/actions/{}", then[0]["action"].as_str().unwrap());
    let action = base.start("serve guard").request(KEY, &path, None).1;
    assert_keeps(&action, &json!({"state": "waiting", "details": {"arguments": {"to": "desk@example.org"}}}));
}

#[test]
fn a_released_requeued_document_waits_and_a_released_draft_is_erased_with_its_source() {
    let base = Base::empty();
    base.write(
        "factwarden-data/ledger.sqlite",
        std::fs::read(repository("services/cli/tests/released/8/ledger.sqlite")).unwrap(),
    );
    assert!(base.run("review list").exits(0).each("action").contains(&"requeue".to_owned()));
    assert_eq!(base.run("--tenant board golden list").exits(0).all().len(), 1);
    base.run("--tenant board erase board.txt --reason r").exits(0);
    assert_eq!(base.run("--tenant board golden list").exits(0).all().len(), 0);
}

#[test]
fn a_released_golden_history_opens() {
    let file = |name: &str| std::fs::read(repository("services/cli/tests/released/6").join(name)).unwrap();
    let base = Base::empty();
    base.write("factwarden-data/ledger.sqlite", file("ledger.sqlite"));
    let then: Vec<Value> =
        serde_json::Deserializer::from_slice(&file("history.jsonl")).into_iter().map(Result::unwrap).collect();
    assert_eq!(then.len(), 3);
    assert_keeps(&json!(base.run("golden history").exits(0).all()), &json!(then));
}

#[test]
fn released_conflicts_and_renames_open() {
    let file = |name: &str| std::fs::read(repository("services/cli/tests/released/7").join(name)).unwrap();
    let base = Base::empty();
    base.write("factwarden-data/ledger.sqlite", file("ledger.sqlite"));
    for (name, command) in
        [("conflicts.jsonl", "conflicts list --all"), ("renamed.json", "documents show pool/hours.md")]
    {
        let then: Vec<Value> =
            serde_json::Deserializer::from_slice(&file(name)).into_iter().map(Result::unwrap).collect();
        assert!(!then.is_empty());
        assert_keeps(&json!(base.run(command).exits(0).all()), &json!(then));
    }
}

#[test]
fn a_record_is_sealed_into_the_same_bytes_as_it_was_released() {
    let exports = std::fs::read_to_string(repository("services/cli/tests/released/6/exports.jsonl")).unwrap();
    assert_eq!(exports.lines().count(), 2);
    for export in exports.lines() {
        let then: Sealed = serde_json::from_str(export).unwrap();
        let now = then.open().unwrap().seal(&then.previous, "another salt").unwrap();
        // The seals at the end of the body depend on the salt, which is secret.
        let record = |sealed: &Sealed| sealed.body.rsplit_once(r#","seals":"#).unwrap().0.to_owned();
        assert_eq!(record(&now), record(&then));
        assert!(now.texts.values().map(|it| &it.texts).eq(then.texts.values().map(|it| &it.texts)));
        assert!(!then.texts.is_empty());
    }
}

/// Fields may have been added since.
fn assert_keeps(now: &Value, then: &Value) {
    match then {
        Value::Object(fields) => fields.iter().for_each(|(name, then)| assert_keeps(&now[name], then)),
        Value::Array(items) => items.iter().enumerate().for_each(|(at, then)| assert_keeps(&now[at], then)),
        _ => assert_eq!(now, then),
    }
}
