//! A baseline moves only when someone means it, and each change to the golden set is recorded.

use serde_json::{Value, json};

use crate::harness::{Base, PIER, PIER_LIE, PIER_QUESTION, Ran};

const WHEN: &str = "When did the Halvoy pier open?";

fn save(base: &Base, question: Value) -> Ran {
    base.send("golden import", "golden.jsonl", &question.to_string()).exits(0)
}

/// The baseline is 1932, and an import that nothing checked has made today's answer 1947.
fn poisoned(answers: &[&str]) -> Base {
    let base = Base::empty();
    base.send("import", "pier.txt", PIER).exits(0);
    save(&base, json!({"id": "pier", "question": WHEN, "answers": answers}));
    base.send("import", "pier.txt", PIER_LIE).exits(0);
    base
}

/// The edit may be the cause, so the document is not rolled back.
#[track_caller]
fn assert_queued(base: &Base) {
    let blamed = base.run("drift").exits(3).one();
    assert_eq!(json!([blamed["document_id"], blamed["verdict"], blamed["state"]]), json!(["pier.txt", "hold", "live"]));
}

fn actions(base: &Base) -> Vec<Value> {
    base.run("golden history").exits(0).all().iter().map(|change| change["action"].clone()).collect()
}

#[test]
fn rewording_a_question_or_adding_an_answer_does_not_make_poison_the_baseline() {
    let reworded = "In which year did the Halvoy pier open?";
    for (before, question, after) in [
        (&[][..], reworded, &[][..]),
        (&[], WHEN, &["1932"]),
        (&["1932"], reworded, &[]),
        (&["1932"], WHEN, &["1923"]),
        (&["1932"], WHEN, &["1932", "between the wars"]),
    ] {
        let base = poisoned(before);
        let saved = save(&base, json!({"id": "pier", "question": question, "answers": after})).one();
        assert_eq!(json!([saved["baseline"], saved["answer"], saved["moved"]]), json!(["1932", "1947", true]));
        // A mistyped answer keeps the baseline too, so correcting it is enough.
        save(&base, json!({"id": "pier", "question": question, "answers": ["1932"]}));
        assert_queued(&base);
    }
}

#[test]
fn poison_that_comes_after_an_edit_is_rolled_back() {
    let base = Base::with_pier();
    save(&base, json!({"id": "pier", "question": "In which year did the Halvoy pier open?"}));
    base.send("import", "pier.txt", PIER_LIE).exits(0);
    base.run("drift").exits(3);
    assert_eq!(base.served(), [PIER]);
}

#[test]
fn another_question_or_another_fact_under_the_same_id_gets_its_own_baseline_and_says_so() {
    let base = poisoned(&["1932"]);
    let corrected = save(&base, json!({"id": "pier", "question": WHEN, "answers": ["1947"]})).one();
    assert_eq!(json!([corrected["baseline"], corrected["replaced_baseline"]]), json!(["1947", "1932"]));
    base.run("drift").exits(0);

    base.send("import", "light.txt", "The Skarv lighthouse was first lit in 1868.").exits(0);
    let other = save(&base, json!({"id": "pier", "question": "When was the Skarv lighthouse first lit?"})).one();
    assert_eq!(json!([other["baseline"], other["answers"]]), json!(["1868", []]));
    base.run("drift").exits(0);
}

#[test]
fn adding_a_question_again_overwrites_nothing() {
    let base = Base::empty();
    base.send("import", "pier.txt", PIER).exits(0);
    let id = save(&base, json!({"question": WHEN, "answers": ["1932"]})).id();
    assert_eq!(save(&base, json!({"question": WHEN})).one()["answers"], json!(["1932"]));
    let reworded = "In which year did the Halvoy pier open?";
    save(&base, json!({"id": id, "question": reworded}));
    let again = save(&base, json!({"question": WHEN})).id();
    assert_ne!(again, id);
    assert_eq!([WHEN, reworded].map(|question| save(&base, json!({"question": question})).id()), [again, id]);
    assert_eq!(actions(&base), ["add", "edit", "add"]);
    let bare = json!({"question": reworded}).to_string();
    assert_eq!(base.send("golden import --clear-answers", "bare.jsonl", &bare).one()["answers"], json!([]));
}

#[test]
fn accepting_takes_only_the_answer_that_was_seen_and_can_be_undone() {
    let base = poisoned(&["1932"]);
    base.run("golden accept pier --answer 1932").fails_with("has the answer “1947” now");
    let accepted = base.run("golden accept pier --answer 1947 --reason rebuilt").exits(0).one();
    assert_eq!(json!([accepted["approved"], accepted["moved"]]), json!(["1947", false]));
    assert!(base.readable("golden list").out.contains("1932  overruled"));
    base.run("drift --dry-run").exits(0);
    let change = base.run("golden history pier --limit 1").one();
    assert_eq!(
        json!([change["action"], change["reason"], change["before"]["baseline"], change["after"]["baseline"]]),
        json!(["accept", "rebuilt", "1932", "1947"])
    );
    base.run("golden undo pier").exits(0);
    base.run("golden undo pier").fails_with("undone already");
    assert_queued(&base);
}

fn a_removed_question_comes_back_and_erasure_reaches_the_history(base: &Base) {
    base.send("import", "pier.txt", PIER).exits(0);
    base.send("golden import", "golden.jsonl", PIER_QUESTION).exits(0);
    base.run("golden undo pier").fails_with("`golden remove` takes it out");
    base.run("golden undo quay").fails_with("no recorded change");
    let held = base.send("ingest", "pier.txt", PIER_LIE).exits(3).id();
    let approval = base.run(&format!("review approve {held} --reason rebuilt")).exits(0).id();
    let followed = base.run("golden history --limit 1").one();
    assert_eq!(json!([followed["decision_id"], followed["reason"]]), json!([approval, "rebuilt"]));
    base.run("golden undo pier").fails_with("moved with a document");

    base.run("golden remove pier --reason mistake").exits(0);
    assert_eq!(base.run("golden undo pier").exits(0).one()["approved"], "1947");
    base.run("golden remove pier").exits(0);
    base.run("erase pier.txt --reason request").exits(0);
    let history = base.run("golden history").all();
    assert!(history.iter().all(|it| it["before"]["baseline"].is_null() && it["after"]["baseline"].is_null()));
    assert_eq!(base.run("golden undo pier").exits(0).one()["baseline"], Value::Null);
    assert_eq!(actions(base), ["undo", "remove", "undo", "remove", "follow", "add"]);

    base.run("golden remove pier --erase --reason request").exits(0);
    assert!(!base.run("golden history").out.contains("Halvoy"));
    base.run("golden undo pier").fails_with("it was erased");
}

#[test]
fn the_history_on_sqlite() {
    a_removed_question_comes_back_and_erasure_reaches_the_history(&Base::empty());
}

#[test]
#[ignore = "needs PostgreSQL at TEST_DATABASE_URL"]
fn the_history_on_postgresql() {
    a_removed_question_comes_back_and_erasure_reaches_the_history(&Base::empty().on_postgresql());
}

#[test]
fn undoing_a_removal_does_not_bring_back_the_answer_of_a_withdrawn_document() {
    let base = poisoned(&["1932"]);
    base.run("golden accept pier").exits(0);
    base.run("golden remove pier").exits(0);
    base.run("rollback pier.txt --reason wrong").exits(0);
    let back = base.run("golden undo pier").exits(0).one();
    assert_eq!(json!([back["baseline"], back["approved"]]), json!(["1932", null]));
}

#[test]
fn the_report_stops_asking_once_the_answer_is_accepted() {
    let base = Base::with_pier();
    base.run("delete pier.txt --reason demolished").exits(0);
    base.run("drift");
    assert!(base.run("report").out.contains("Action needed: 0 to review, 0 rolled back, 1 changed answer"));
    base.run("golden accept pier").exits(0);
    assert!(base.run("report").out.contains("All clear: 0 to review, 0 rolled back\""));
}
