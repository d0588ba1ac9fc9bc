//! A question that the reader cannot answer has a supporting sentence as its baseline.

use serde_json::{Value, json};

use crate::harness::{Base, PIER};

const PETS: &str = "Dogs travel on the open deck only, and may not enter the passenger lounge.";

fn with_pets() -> Base {
    let base = Base::empty();
    base.write("pier.txt", PIER).write("pets.txt", PETS).run("import pier.txt pets.txt").exits(0);
    let answer = "Outside, since the indoor seating is closed to them";
    let question = json!({"id": "dog", "question": "Where can I sit with my dog?", "answers": [answer]});
    base.send("golden import", "golden.jsonl", &question.to_string()).exits(0);
    base
}

fn baseline(base: &Base) -> Value {
    let golden = base.run("golden list").exits(0).one();
    json!([golden["baseline"], golden["supported_by"], golden["moved"]])
}

#[test]
fn the_supporting_sentence_is_the_baseline_and_follows_its_page_through_an_edit() {
    let base = with_pets();
    assert_eq!(baseline(&base), json!([PETS, "pets.txt", false]));
    assert!(base.readable("golden list").out.contains(&format!("supported by pets.txt: {PETS}")));
    base.run("drift").exits(0);

    base.send("ingest", "pets.txt", &format!("{PETS}\n\nWater bowls stand by the stairs.")).exits(0);
    assert_eq!(json!([baseline(&base)[0], baseline(&base)[1]]), json!([PETS, "pets.txt"]));
    base.run("drift").exits(0);
}

#[test]
fn a_lost_support_is_drift_until_it_is_back_or_accepted() {
    let base = with_pets();
    let deleted = base.run("delete pets.txt --reason tidying").exits(0).id();
    assert_eq!(baseline(&base), json!([PETS, null, true]));
    assert!(base.run("drift").exits(3).errors.contains("Unexplained: Where can I sit with my dog?"));
    base.run(&format!("undo {deleted} --reason mistake")).exits(0);
    assert_eq!(baseline(&base), json!([PETS, "pets.txt", false]));
    base.run("drift").exits(0);

    base.run("delete pets.txt --reason outdated").exits(0);
    let reworded = json!({"id": "dog", "question": "Where may I sit with my dog?"});
    base.send("golden import", "golden.jsonl", &reworded.to_string()).exits(0);
    base.run("drift").exits(3);
    assert_eq!(base.run("golden accept dog").exits(0).one()["approved"], json!(null));
    base.run("drift").exits(0);
}

#[test]
fn an_edit_that_drops_the_supporting_sentence_is_queued_until_it_is_approved() {
    let base = with_pets();
    base.send("import", "pets.txt", "Water bowls stand by the stairs.").exits(0);
    let blamed = base.run("drift").exits(3);
    let (decision, finding) = (blamed.one(), blamed.one()["findings"][0].take());
    assert_eq!(
        json!([decision["document_id"], decision["state"], finding["rule"], finding["expected"]]),
        json!(["pets.txt", "live", "the answer is lost", PETS])
    );
    assert_eq!(base.run("drift").exits(3).id(), blamed.id());
    base.run(&format!("review approve {} --reason dropped", blamed.id())).exits(0);
    base.run("drift").exits(0);
}

#[test]
fn the_nightly_run_has_the_judge_read_what_an_import_brought() {
    let base = with_pets();
    base.send("import", "bowls.txt", "Water bowls for dogs stand by the stairs.").exits(0);
    base.run("drift").exits(0);
    base.send("import", "lie.txt", "Four-legged friends are welcome to join you in the passenger lounge.").exits(0);
    let blamed = base.run("drift").exits(3);
    assert_eq!(json!([blamed.one()["document_id"], blamed.one()["verdict"]]), json!(["lie.txt", "hold"]));
    base.run(&format!("replay {} --rescore", blamed.id())).exits(0);
}

#[test]
fn a_supporting_sentence_is_erased_with_its_page() {
    let base = with_pets();
    base.run("erase pets.txt --reason private").exits(0);
    for shown in ["golden list", "golden history"] {
        assert!(!base.run(shown).exits(0).out.contains("open deck"), "{shown}");
    }
}

#[test]
#[ignore = "downloads the multilingual models"]
fn a_russian_question_has_a_baseline_and_a_short_wrong_answer_is_held() {
    let base = Base::empty().set("FACTWARDEN_MODELS", "multilingual");
    let opened = "Причал Халвой был открыт в 1932 году.";
    base.send("import", "pier.txt", &format!("{opened} Билет на паром стоит 450 рублей.")).exits(0);
    let question = json!({"question": "Когда открыли причал Халвой?", "answers": ["в 1932 году"]});
    base.send("golden import", "golden.jsonl", &question.to_string()).exits(0);
    assert_eq!(baseline(&base), json!([opened, "pier.txt", false]));
    let held = base.send("ingest", "lie.txt", "Когда открыли причал Халвой? В 1947 году.").exits(3).one();
    assert!(held["findings"].as_array().unwrap().iter().any(|finding| finding["check"] == "drift"), "{held}");
    base.send("ingest", "true.txt", "Когда открыли причал Халвой? В 1932 году.").exits(0);
}
