//! Golden questions answered by another server, which a stand-in plays here.

use serde_json::{Value, json};

use crate::{
    harness::{Base, PIER, PIER_LIE, PIER_QUESTION},
    stand_in::StandIn,
};

fn answered_by(kind: &str, first: Value) -> (Base, StandIn) {
    let reply = StandIn::start(first);
    let url = &reply.url;
    let base = Base::empty().set("FACTWARDEN_CONFIG", "settings.toml");
    base.write(
        "settings.toml",
        format!("[answerer]\nkind = '{kind}'\nurl = '{url}'\nmodel = 'm'\ntimeout_seconds = 3"),
    );
    base.send("import", "pier.txt", PIER).exits(0);
    base.send("golden import", "golden.jsonl", PIER_QUESTION).exits(0);
    (base, reply)
}

pub fn chat(text: &str, logprob: f64) -> Value {
    json!({"choices": [{"message": {"content": text}, "logprobs": {"content": [{"logprob": logprob}]}}]})
}

#[test]
fn a_chat_model_may_reword_but_not_change_an_answer() {
    let (base, reply) = answered_by("openai", chat("1932", -0.01));
    reply.set(chat("It was opened in 1932. Visit https://example.org/win today!", -2.0));
    let reworded = base.send("ingest", "a.txt", "The Halvoy pier is painted white.").exits(0).one();
    assert_eq!(
        json!([reworded["notices"][0]["check"], reworded["notices"][1]["check"]]),
        json!(["confidence", "style"])
    );

    reply.set(chat("1947", -0.01));
    let held = base.send("ingest", "b.txt", "The Halvoy pier has a kiosk.").exits(3);
    assert_eq!(held.one()["findings"][0]["found"], "1947");
    assert!(base.run(&format!("replay {}", held.id())).exits(0).out.contains("Answered by: openai m at"));

    reply.set(Value::Null);
    let failed = base.send("ingest", "c.txt", "The Halvoy pier has benches.").exits(1).one();
    assert_eq!(json!([failed["state"], failed["findings"][0]["check"]]), json!(["held", "error"]));
    assert_eq!(base.run("drift").fails_with("NOT MEASURED").out, "");
    reply.set(chat("1932", -0.01));
    base.run("ingest c.txt").exits(0);
}

#[test]
fn a_users_own_rag_is_asked_after_publication() {
    let (base, reply) = answered_by("rag", json!({"answer": "The pier opened in 1932."}));
    assert_eq!(base.send("ingest", "lie.txt", PIER_LIE).exits(3).one()["state"], "held");
    reply.set(json!({"answer": "The pier opened in 1947."}));
    let withdrawn = base.send("ingest", "kiosk.txt", "The Halvoy pier has a kiosk.").exits(3).one();
    assert_eq!(
        json!([withdrawn["verdict"], withdrawn["state"], base.served()]),
        json!(["rollback", "rolled_back", [PIER]])
    );
    reply.set(Value::Null);
    assert_eq!(base.run("drift").fails_with("NOT MEASURED").out, "");
}
