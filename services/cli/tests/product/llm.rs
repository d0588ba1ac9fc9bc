//! The optional LLM, which a stand-in plays here.

use serde_json::{Value, json};

use crate::{
    harness::{Base, PIER_LIE},
    stand_in::StandIn,
};

pub const KNOWN: &str = "The Halvoy pier opened in 1932. The Halvoy pier was built with money from the town council.";
pub const DOUBTFUL: &str = "The Halvoy pier was built with money that a wealthy widow left to it.";

fn says(claim: Value) -> Value {
    json!({"choices": [{"message": {"content": json!({"claims": [claim]}).to_string()}}]})
}

#[test]
fn an_llm_counts_only_where_it_quotes_exactly_and_no_value_differs() {
    let contradiction = |found| {
        says(
            json!({"claim": DOUBTFUL, "evidence": 1, "stance": "contradicts", "found": found, "expected": "the town council"}),
        )
    };
    let llm = StandIn::start(contradiction("a wealthy widow"));
    let base = Base::empty().set("FACTWARDEN_LLM__URL", &llm.url).set("FACTWARDEN_LLM__MODEL", "m");
    let base = base.set("FACTWARDEN_LLM__MIN_CERTAINTY", "1");
    base.send("import", "pier.txt", KNOWN).exits(0);
    let by_llm = |name: &str| base.send("verify", name, DOUBTFUL);
    let held = by_llm("a.txt").exits(3);
    assert_eq!(held.one()["findings"][0]["evidence"][0]["method"], "llm");

    let request: Value = serde_json::from_str(&llm.requests.recv().unwrap().1).unwrap();
    let data: Value = serde_json::from_str(request["messages"][1]["content"].as_str().unwrap()).unwrap();
    assert!(data["sentences"][0]["sentence"] == DOUBTFUL && !request["messages"][0].to_string().contains("Halvoy"));

    llm.set(contradiction("a lottery"));
    assert!(!by_llm("b.txt").out.contains("\"llm\""));
    llm.set(says(json!({"claim": "The Halvoy pier", "evidence": 1, "stance": "supports"})));
    base.send("verify", "c.txt", PIER_LIE).exits(3);
    assert!(
        !base
            .send("verify", "d.txt", "Crowds came when they opened the Halvoy pier, in 1947.")
            .out
            .contains("\"supported\":1")
    );

    llm.set(json!({"choices": [{"message": {"content": "Gladly!"}}]}));
    assert_eq!(by_llm("e.txt").exits(1).one()["verdict"], "hold");
    base.run(&format!("replay {}", held.id())).exits(0);
}
