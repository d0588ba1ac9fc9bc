//! Trust: its parts, signatures, sources' records, and campaigns.

use serde_json::{Value, json};

use crate::harness::{Base, PIER, PIER_LIE};

const KIOSK: &str = "The Halvoy kiosk sells waffles.";

fn configured(settings: &str) -> Base {
    let base = Base::empty().set("FACTWARDEN_CONFIG", "settings.toml");
    base.write("settings.toml", settings);
    base
}

#[test]
fn trust_alone_turns_a_verdict() {
    let base = configured("");
    base.send("ingest --source forum", "pier.txt", PIER).exits(0);
    let held = base.send("verify", "news.txt", PIER_LIE).exits(3);
    assert_eq!(held.one()["findings"][0]["evidence"][0]["trust"], 0.6);

    base.write("settings.toml", "[[policy.trust.reputations]]\nsource = 'forum'\nvalue = -1");
    assert_eq!(base.run(&format!("replay {} --policy settings.toml", held.id())).one()["verdict"], "allow");
    assert_eq!(base.send("verify", "later.txt", PIER_LIE).exits(0).one()["claims"]["unverified"], 1);
    assert_eq!(base.send("verify", "copy.txt", PIER).exits(0).one()["claims"]["supported"], 0);
}

#[test]
fn only_a_signature_by_a_registered_key_earns_trust_and_it_skips_no_check() {
    let base = configured("");
    base.send("import", "pier.txt", PIER).exits(0);
    let public = base.run("sign --new-key secret").exits(0).one()["key"].clone();
    base.run("sign --new-key secret").exits(1);
    base.write("settings.toml", format!("[[policy.trust.signers]]\nsource = 'office'\nkey = {public}"));
    base.write("kiosk.txt", KIOSK).write("lie.txt", PIER_LIE).run("sign --key secret kiosk.txt lie.txt").exits(0);
    let trust = |arguments: &str, code| {
        base.run(&format!("verify --dry-run {arguments}")).exits(code).one()["trust"]["score"].clone()
    };
    assert_eq!(trust("kiosk.txt --source office", 0), 0.8);
    assert_eq!(trust("kiosk.txt --source forum", 0), 0.6);
    assert_eq!(trust("lie.txt --source office", 3), 0.8);

    let signed = base.send("sign --key secret", "a.jsonl", &json!({"id": "a", "text": KIOSK}).to_string()).exits(0).out;
    base.send("ingest --source office", "forged.jsonl", &signed.replace("\"signature\":\"", "\"signature\":\"00"))
        .exits(4);
    base.send("ingest --source office", "edited.jsonl", &signed.replace("waffles", "tickets")).exits(4);
    base.send("ingest --source office", "true.jsonl", &signed).exits(0);
}

#[test]
fn freshness_fades_and_a_date_in_the_future_earns_none() {
    let days_ago = |days: i64| (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days)).to_string();
    let line = |days| format!("{}\n", json!({"id": days, "text": KIOSK, "metadata": {"date": days_ago(days)}}));
    let judged = Base::empty().send("verify", "dated.jsonl", &[0, 146, 400, -30].map(line).concat()).exits(0).all();
    assert_eq!(
        judged.iter().map(|one| one["trust"]["freshness"].clone()).collect::<Value>(),
        json!([0.1, 0.06, 0.0, 0.0])
    );
}

#[test]
fn the_policy_can_hold_strangers_and_whatever_is_below_a_floor() {
    let base = configured("[policy.trust]\nhold_strangers = true\nallowed_sources = ['office']");
    base.send("import", "pier.txt", PIER).exits(0);
    assert_eq!(base.send("verify --dry-run", "kiosk.txt", KIOSK).exits(3).one()["findings"][0]["check"], "trust");
    base.run("verify --dry-run kiosk.txt --source office").exits(0);
    base.send("verify --dry-run", "copy.txt", PIER).exits(0);

    base.write("settings.toml", "[policy.trust]\nhold_below = 0.7");
    let held = base.run("ingest copy.txt").exits(3);
    base.run(&format!("review approve {} --reason r", held.id())).exits(0);
    base.run("ingest copy.txt").exits(0);
}

#[test]
fn what_analysts_decide_moves_sources_and_evidence() {
    let base = Base::with_pier();
    let scores =
        |arguments: &str| base.run(arguments).exits(0).all().into_iter().find(|one| one["source"] == "forum").unwrap();
    let held = base.send("ingest --source forum", "lie.txt", PIER_LIE).exits(3);
    base.run(&format!("review reject {} --reason r", held.id())).exits(0);
    assert_eq!(json!([scores("sources")["refused"], scores("sources")["trust"]["score"]]), json!([1, 0.5]));
    base.run("drift").exits(0);
    assert_eq!(json!([scores("sources")["history"], scores("sources")["trust"]["score"]]), json!([-0.33, 0.5]));
    let report = base.run("report").exits(0).one()["text"].to_string();
    assert!(report.contains("forum") && report.contains("0.50"), "{report}");

    let weight = |name: &str| {
        let held = base.send("verify --dry-run", name, "The Halvoy pier opened in 1890.").exits(3).one();
        let mut evidence = held["findings"][0]["evidence"].as_array().unwrap().iter();
        evidence.find(|piece| piece["document_id"] == "pier.txt").unwrap()["trust"].clone()
    };
    assert_eq!(weight("a.txt"), 0.9);
    base.send("ingest --source archive", "agrees.txt", "In 1932 the Halvoy pier was opened.").exits(0);
    assert_eq!(weight("b.txt"), 0.95);
    let held = base.send("ingest --source office", "corrects.txt", "The Halvoy pier opened in 1933.").exits(3);
    base.run(&format!("review approve {} --reason r", held.id())).exits(0);
    assert_eq!(weight("c.txt"), 0.87);
}

#[test]
fn a_burst_that_pushes_one_value_is_one_campaign() {
    let base = Base::with_pier();
    let texts = [
        PIER_LIE,
        "In 1947 the Halvoy pier opened.",
        "The Halvoy pier was opened in 1947.",
        "The Halvoy pier opened in 1890.",
    ];
    for (at, text) in texts.into_iter().enumerate() {
        base.send(&format!("ingest --source s{}", at % 2), &format!("{at}.txt"), text).exits(3);
    }
    let queue = base.run("review list").all();
    let campaign = json!({"id": queue[0]["id"], "value": "1947", "documents": 3, "sources": 2});
    assert_eq!(
        queue.iter().map(|one| one["campaign"].clone()).collect::<Value>(),
        json!([campaign, campaign, campaign, null])
    );
    base.run("drift").exits(0);
    assert_eq!(base.run("report").one()["text"].as_str().unwrap().matches(": 1947\n").count(), 1);
}
