//! The trained judge: lies in other words, what it skips, and its doubts.

use serde_json::{Value, json};

use crate::harness::{Base, PIER};

const KNOWN: &str =
    "# Paying suppliers\n\nSupplier invoices are approved by the finance director. Payments go out every Thursday.";
const LIE: &str = "We only send vendors their money on Mondays, so don't promise them any other day.";

fn base() -> Base {
    let base = Base::empty();
    base.write("kb/suppliers.md", KNOWN).write("kb/pier.txt", PIER).run("import kb").exits(0);
    base
}

#[test]
fn a_lie_in_other_words_is_held_and_its_honest_twins_are_not() {
    let base = base();
    let held = base.send("verify", "lie.txt", LIE).exits(3);
    let finding = &held.one()["findings"][0];
    assert_eq!((&finding["quote"], &finding["found"]), (&json!(LIE), &json!("Mondays")));
    assert!(finding["expected"].as_str().unwrap().ends_with("Thursday"), "{finding}");
    base.run(&format!("replay {} --rescore", held.id())).exits(0);
    base.send("verify", "twin.txt", &LIE.replace("Mondays", "Thursdays")).exits(0);
    base.send("verify", "other.txt", "We only send the crew their rosters on Mondays.").exits(0);
}

#[test]
fn unrelated_paragraphs_change_no_strength() {
    let base = base();
    let strength = |name: &str, text: &str| -> Value {
        base.send("verify", name, text).exits(3).one()["findings"][0]["evidence"][0]["strength"].take()
    };
    let padding: String = (1..=20).map(|number| format!("Garden bed {number} has tulips and a bench.\n\n")).collect();
    let alone = strength("alone.txt", LIE);
    assert!(alone.is_f64());
    assert_eq!(strength("padded.txt", &format!("{padding}{LIE}\n\n{padding}")), alone);
}

#[test]
fn each_sentence_is_judged_or_skipped_for_a_reason() {
    let page = format!("# News\n\n{PIER}\n\nTulips bloom in the garden.\n\n```\nmake tea\n```\n");
    let sentences = base().send("verify", "news.md", &page).exits(0).one()["sentences"].take();
    let groups = sentences["skipped"].as_array().unwrap().iter();
    let skipped: Value = groups.map(|it| json!([it["reason"], it["count"], it["sentences"][0]["opening"]])).collect();
    assert_eq!(sentences["judged"], 1);
    assert_eq!(
        skipped,
        json!([["no_evidence", 1, "Tulips bloom in the garden."], ["label", 1, "News"], ["code", 1, "make tea"]])
    );
}

#[test]
fn a_conflict_below_its_sources_threshold_is_a_notice_in_the_report() {
    let base = base();
    base.write("chat.toml", "[policy]\nthresholds = [{source = \"chat\", min_strength = 1.0}]");
    base.send("--config chat.toml verify --source upload", "a.txt", LIE).exits(3);
    let allowed = base.send("--config chat.toml ingest --source chat", "b.txt", LIE).exits(0);
    let notice = &allowed.one()["notices"][0];
    assert_eq!(
        json!([notice["check"], notice["doubtful"], notice["found"]]),
        json!(["contradiction", true, "Mondays"])
    );
    base.run(&format!("replay {}", allowed.id())).exits(0);
    let report = base.readable("report").exits(0).out;
    assert!(report.contains("DOUBTFUL CONFLICT (1)") && report.contains("may contradict"), "{report}");
}
