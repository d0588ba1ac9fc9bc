//! Facts that are pinned as plain statements, and drafts of them.

use serde_json::{Value, json};

use crate::{
    harness::{Base, PIER},
    stand_in::StandIn,
};

const FARE: &str = "A day ticket for the Halvoy ferry costs 12 euros.";
const LIE: &str = "You'll pay 19 euros if you want to ride the Halvoy ferry all day.";

fn pin(base: &Base, statement: &str) -> Value {
    base.send("golden import", "facts.csv", &format!("id,Statement\nfact,{statement}")).exits(0);
    base.run("golden list").one()
}

#[test]
fn a_pinned_fact_holds_a_lie_although_no_document_states_it() {
    let base = Base::empty();
    base.send("import", "pier.txt", PIER).exits(0);
    assert_eq!(pin(&base, FARE)["as_expected"], false);
    base.send("verify", "unasked.txt", LIE).exits(0);
    let held = base.send("ingest", "lie.txt", LIE).exits(3);
    assert_eq!(json!([held.one()["findings"][0]["check"], held.one()["findings"][0]["quote"]]), json!(["drift", LIE]));
    base.run(&format!("replay {} --rescore", held.id())).exits(0);
    base.send("ingest", "bikes.txt", "Taking a bicycle on the Halvoy ferry costs 3 euros.").exits(0);
    base.send("ingest", "true.txt", &LIE.replace("19", "12")).exits(0);
    assert_eq!(base.run("golden list").one()["as_expected"], true);
}

#[test]
fn the_nightly_run_rolls_back_an_import_that_denies_a_pinned_fact() {
    let base = Base::empty();
    base.send("import", "fares.txt", FARE).exits(0);
    assert_eq!(pin(&base, FARE)["document_id"], "fares.txt");
    base.run("drift").exits(0);
    base.send("import", "lie.txt", LIE).exits(0);
    pin(&base, "A day ticket on the Halvoy ferry is 12 euros.");
    assert_eq!(base.run("drift --dry-run").exits(3).all()[0]["document_id"], "lie.txt");

    base.send("import", "later.txt", "The Halvoy ferry sells its day ticket for 25 euros.").exits(0);
    let blamed = base.run("drift").exits(3).all();
    assert!(blamed.iter().any(|it| it["document_id"] == "later.txt" && it["verdict"] == "rollback"), "{blamed:?}");
}

#[test]
fn an_approved_change_overrules_a_pinned_fact_until_it_is_pinned_anew() {
    let (base, raised) = (Base::empty(), FARE.replace("12", "15"));
    base.send("import", "fares.txt", FARE).exits(0);
    pin(&base, FARE);
    let held = base.send("ingest", "fares.txt", &raised).exits(3);
    base.run(&format!("review approve {} --reason raised", held.id())).exits(0);
    base.run("drift").exits(0);
    base.send("ingest", "news.txt", &LIE.replace("19", "15")).exits(0);
    let pinned = pin(&base, &raised);
    assert_eq!(json!([pinned["baseline"], pinned["approved"]]), json!(["yes", null]));
    base.run("drift").exits(0);
}

#[test]
fn a_decision_forgets_a_pinned_sentence_with_the_page_that_stated_it() {
    let base = Base::empty();
    base.send("import", "fares.txt", FARE).exits(0);
    pin(&base, FARE);
    let replay = format!("replay {}", base.send("ingest", "lie.txt", LIE).exits(3).id());
    assert!(base.run(&replay).out.contains("Is this true?"));
    base.run("erase fares.txt --reason private");
    let replayed = base.run(&replay).out;
    assert!(replayed.contains("19 euros") && !replayed.contains("12 euros"), "{replayed}");
}

#[test]
fn a_lie_on_the_topic_is_held_although_it_is_not_retrieved_and_its_approval_accepts_nothing_else() {
    let base = Base::empty().set("FACTWARDEN_ANSWERER__TOP_K", "2");
    base.send("import", "fares.txt", FARE).exits(0);
    pin(&base, FARE);
    base.send("import", "slipped.txt", &FARE.replace("12", "29")).exits(0);
    let held = base.send("ingest", "lie.txt", LIE).exits(3);
    assert!(held.out.contains("on the question's topic"), "{}", held.out);
    base.run(&format!("review approve {} --reason special", held.id())).exits(0);
    assert_eq!(base.run("drift").exits(3).one()["document_id"], "slipped.txt");
}

#[test]
fn a_statement_is_pinned_from_the_command_line_with_its_topic() {
    let base = Base::empty();
    let pinned = base.run("golden pin Free. --topic Dogs").exits(0).one();
    assert_eq!(json!([pinned["question"], pinned["answers"]]), json!(["Is this true? Dogs: “Free.”", ["yes"]]));
    base.run("golden pin ...").fails_with("the statement is empty");
}

fn drafted(base: &Base) -> Vec<Value> {
    base.run("golden draft").exits(0).all().iter().map(|draft| draft["quote"].clone()).collect()
}

#[test]
fn drafts_come_once_each_by_retrieval_and_worth_and_cover_their_source() {
    let base = Base::empty();
    base.write("pier.txt", PIER).write("motto.txt", "Welcome aboard!").write("fares.txt", FARE).write("faq.txt", FARE);
    base.run("import pier.txt motto.txt fares.txt faq.txt").exits(0);
    assert_eq!(drafted(&base), [FARE, PIER]);
    let served = base.serve();
    let question = json!({"question": "When did the pier open?", "limit": 1}).to_string();
    assert_eq!(served.request(served.key.as_ref().unwrap(), "/v1/retrieve", Some(&question)).0, 200);
    served.stop();
    assert_eq!(drafted(&base), [PIER, FARE]);

    base.send("golden import", "drafts.jsonl", &base.run("golden draft").out).exits(0);
    assert!(base.run("golden list").all().iter().all(|golden| golden["as_expected"] == true));
    assert!(base.run("golden coverage").all().contains(&json!({"document_id": "pier.txt", "questions": 1})));
    assert_eq!(drafted(&base), [""; 0]);
}

#[test]
fn a_fact_that_the_knowledge_base_disputes_is_not_drafted() {
    let base = Base::empty();
    base.write("fares.txt", FARE).write("faq.txt", FARE.replace("12", "19")).run("import fares.txt faq.txt").exits(0);
    assert_eq!(drafted(&base), [""; 0]);
}

#[test]
fn an_llm_words_a_question_that_is_kept_if_its_answer_comes_back() {
    let question = "When did the Halvoy pier open?";
    let says = |answer: &str| {
        let questions = json!({"questions": [{"number": 1, "question": question, "answer": answer}]});
        json!({"choices": [{"message": {"content": questions.to_string()}}]})
    };
    let llm = StandIn::start(says("1932"));
    let base = Base::empty().set("FACTWARDEN_LLM__URL", &llm.url).set("FACTWARDEN_LLM__MODEL", "m");
    base.send("import", "pier.txt", PIER).exits(0);
    let draft = base.run("golden draft").exits(0).one();
    assert_eq!(json!([draft["question"], draft["answers"]]), json!([question, ["1932"]]));
    llm.set(says("1947"));
    assert_eq!(base.run("golden draft").exits(0).one()["question"], format!("Is this true? “{PIER}”"));
}
