//! A golden question keeps reading the passages that only the fused search found for it.

use serde_json::{Value, json};

use crate::harness::Base;

const QUESTION: &str = "How many days can I leave my bicycle at the terminal?";
const RACKS: &str = "Racks are cleared weekly, and an owner can leave a bike in one for at most 14 days.";

/// The question's vector retrieves only a page that has no answer.
fn with_bicycles() -> Base {
    let base = Base::empty().set("FACTWARDEN_ANSWERER__TOP_K", "1");
    base.send("import", "bicycles.txt", "Bicycles can be left at the terminal.").exits(0);
    base
}

fn with_racks() -> Base {
    let base = with_bicycles();
    base.send("import", "racks.txt", RACKS).exits(0);
    base.send("golden import", "golden.txt", QUESTION).exits(0);
    base
}

fn answers(base: &Base) -> Value {
    let golden = base.run("golden list").exits(0).one();
    json!([golden["baseline"], golden["answer"]])
}

#[test]
fn an_anchor_gives_the_baseline_and_follows_its_sentence_through_edits_and_erasure() {
    let base = with_racks();
    let before = answers(&base);
    assert!(before[0].as_str().unwrap().contains("14"), "{before}");
    let first = base.run("documents list").all().into_iter().find(|it| it["document_id"] == "racks.txt").unwrap();

    base.send("ingest", "racks.txt", &format!("The café opens at seven.\n\n{RACKS}")).exits(0);
    assert_eq!(answers(&base), before);
    base.run("drift").exits(0);

    let dropped = base.send("ingest", "racks.txt", "The café opens at seven.").exits(3).one();
    assert_eq!(dropped["findings"][0]["rule"], "the answer is lost");
    base.run(&format!("erase racks.txt --version {} --reason private", first["id"].as_str().unwrap())).exits(0);
    base.run("drift").exits(0);
    assert_eq!(answers(&base)[1], before[1]);
}

#[test]
fn a_wrong_edit_at_an_anchor_is_rolled_back() {
    let base = with_racks();
    let before = answers(&base);
    base.send("import", "racks.txt", &RACKS.replace("14", "90")).exits(0);
    assert!(answers(&base)[1].as_str().unwrap().contains("90"));
    let blamed = base.run("drift").exits(3).one();
    assert_eq!(json!([blamed["document_id"], blamed["verdict"]]), json!(["racks.txt", "rollback"]));
    assert_eq!(answers(&base), before);
}

#[test]
fn an_anchor_comes_back_with_its_deleted_page() {
    let base = with_racks();
    let before = answers(&base);
    let deleted = base.run("delete racks.txt --reason tidying").exits(0).id();
    assert_eq!(answers(&base), json!([before[0], null]));
    base.run(&format!("undo {deleted} --reason mistake")).exits(0);
    assert_eq!(answers(&base), before);
}

#[test]
fn a_new_page_that_would_stand_in_for_an_anchor_is_replayed_at_ingest() {
    let base = with_racks();
    base.run("delete racks.txt --reason tidying").exits(0);
    base.send("ingest", "new-racks.txt", RACKS).exits(0);
    assert_eq!(answers(&base)[1], answers(&base)[0]);
}

#[test]
fn a_question_that_came_before_its_page_is_searched_for_again() {
    let base = with_bicycles();
    base.send("golden import", "golden.txt", QUESTION).exits(0);
    base.send("import", "racks.txt", RACKS).exits(0);
    base.run("drift").exits(0);
    assert!(answers(&base)[1].as_str().unwrap().contains("14"));
}

#[test]
fn a_key_without_the_label_is_not_checked_against_a_labelled_anchor() {
    let base = with_bicycles();
    base.send("import --access staff", "racks.txt", RACKS).exits(0);
    base.send("golden import", "golden.txt", QUESTION).exits(0);
    assert!(answers(&base)[0].as_str().unwrap().contains("14"));
    let key = base.key("uploader --role pipeline");
    let served = base.serve();
    let guess = "You can leave your bicycle at the terminal for 30 days.";
    let decision = served.client(&key).send("ingest", "guess.txt", guess).exits(0).one();
    assert_eq!(decision["findings"], json!([]));
}
