//! Access labels: nothing that a key sees depends on text that it may not read.

use std::collections::BTreeSet;

use factwarden_core::pattern;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use crate::{
    harness::{Base, PIER, PIER_LIE, Served},
    visitor::Visitor,
};

const QUESTION: &str = "What does the Halvoy merger cost?";

fn cost(millions: u32) -> String {
    format!("The Halvoy merger costs {millions} million euros.")
}

/// A server with `board.txt`, which has an access label, and with a golden question drafted from it.
fn with_secret(text: &str) -> (Base, Served) {
    let base = Base::empty().set("FACTWARDEN_ADMIN_KEY", "root");
    let server = base.serve();
    let admin = server.client("root");
    admin.send("import --access board", "board.txt", text).exits(0);
    let drafts = admin.run("golden draft").exits(0).out;
    assert!(drafts.contains("merger"), "{drafts}");
    admin.send("golden import", "drafts.jsonl", &drafts).exits(0);
    admin.send("import", "pier.txt", PIER).exits(0);
    admin.send("golden import", "golden.jsonl", crate::harness::PIER_QUESTION).exits(0);
    admin.run("drift").exits(0);
    (base, server)
}

/// Replaces what differs between any two runs: ids, hashes and times.
fn without_chance(text: &str) -> String {
    let chance = pattern!(concat!(
        r"[0-9A-HJKMNP-TV-Z]{26}|[0-9a-f]{64}|\d{4}-\d\d-\d\d[T ][\d:.]+|\d+ \w+( \d{4},| at) \d\d:\d\d",
        r"|under a minute|\d+ minutes?|(?m)^factwarden_(request|last_drift).*$"
    ));
    chance.replace_all(text, "_").into_owned()
}

/// Returns all that keys without labels get from every route and console page, while they probe for the secret.
fn seen_without_labels(secret: &str, guess: u32) -> Vec<String> {
    let (_base, server) = with_secret(secret);
    let admin = server.client("root");
    let keys = ["pipeline", "reader", "analyst"].map(|role| admin.key(&format!("{role} --role {role}")));
    let about_secret = admin.run("decisions list --document board.txt").one();
    let [hidden, version] = ["id", "version_id"].map(|field| about_secret[field].as_str().unwrap().to_owned());
    let send = |id: &str, text: &str| {
        server.request(&keys[0], "/v1/documents", Some(&json!({"id": id, "text": text}).to_string()))
    };
    let (published, held) = (send("news.txt", &cost(guess)).1, send("lie.txt", PIER_LIE).1);
    admin.run("audit");
    server.request("root", "/v1/retrieve", Some(&json!({"question": QUESTION, "roles": ["board"]}).to_string()));

    let (mut seen, probe) =
        (vec![published.to_string(), held.to_string()], json!({"id": "probe", "text": cost(guess)}));
    let ids = [hidden.as_str(), published["id"].as_str().unwrap(), held["id"].as_str().unwrap()];
    let described = server.request("root", "/openapi.json", None).1;
    let routes = |method: &'static str| {
        described["paths"]
            .as_object()
            .unwrap()
            .iter()
            .filter(move |(_, it)| it.get(method).is_some())
            .map(move |(path, _)| (method, path))
    };
    for (method, path) in routes("get").chain(routes("post")) {
        let (query, body) = match path.as_str() {
            "/v1/verify" => ("?dry_run=true&golden=true", probe.clone()),
            "/v1/documents" if method == "post" => ("?dry_run=true", json!({"id": "copy", "text": cost(guess)})),
            "/v1/documents/batch" => (
                "?dry_run=true",
                json!([probe, {"id": "more", "text": "The Halvoy merger costs more than 40 million euros."}]),
            ),
            "/v1/mirror" => ("?dry_run=true&source=site", json!({"documents": [probe]})),
            "/v1/documents/show" | "/v1/documents/last-good" => ("?document=board.txt", Value::Null),
            "/v1/search" => ("?question=merger", Value::Null),
            "/v1/conflicts" => ("?all=true", Value::Null),
            "/v1/golden/explain" => ("?question=pier", Value::Null),
            "/v1/retrieve" | "/v1/context" | "/v1/answer" => ("", json!({"question": QUESTION})),
            "/v1/replay" => ("", json!({"since": "2020-01-01T00:00:00Z"})),
            "/v1/rollback" | "/v1/delete" => ("", json!({"document": "board.txt", "reason": "r"})),
            "/v1/decisions/{id}/dismiss" => ("", json!({"finding": 1, "reason": "r"})),
            _ => ("", json!({"reason": "r"})),
        };
        let paths: BTreeSet<_> = ids.iter().map(|id| path.replace("{id}", id) + query).collect();
        for (key, path) in keys.iter().flat_map(|key| paths.iter().map(move |path| (key, path))) {
            let (status, reply) = server.request(key, path, (method == "post").then(|| body.to_string()).as_deref());
            seen.push(format!("{method} {path}: {status} {}", reply.as_str().map_or(reply.to_string(), str::to_owned)));
        }
    }
    let mut visitor = Visitor::signed_in(&server, &keys[2]);
    let pages = "/ /queue /decisions /conflicts /conflicts?show=settled /golden?drafts=yes /actions /requests /sources \
        /source?name=local /document?id=board.txt /document?id=news.txt";
    let of_ids = ids.iter().map(|id| format!("/decisions/{id}")).chain([format!("/version?id={version}")]);
    for path in pages.split_whitespace().map(str::to_owned).chain(of_ids) {
        seen.push(format!("{path}: {:?}", visitor.visit(&path, &[])));
    }
    seen.push(visitor.submit("/try", &[("text", &cost(guess))]));
    seen.extend(ids.map(|id| visitor.submit(&format!("/decisions/{id}"), &[("action", "replay")])));
    seen.iter().map(|it| without_chance(it)).collect()
}

proptest! {
    #![proptest_config(Config { cases: 2, rng_seed: RngSeed::Fixed(17), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn changing_a_labelled_text_changes_nothing_that_an_unlabelled_key_sees(right in 41..90u32, other in 10..40u32) {
        let [if_right, if_wrong] = [right, other].map(|secret| seen_without_labels(&cost(secret), right));
        for (one, another) in if_right.iter().zip(&if_wrong) {
            prop_assert_eq!(one, another);
        }
    }
}

#[test]
fn a_conflict_with_labelled_text_goes_to_an_analyst_who_may_read_it() {
    let (_base, server) = with_secret(&cost(43));
    let admin = server.client("root");
    let [pipeline, analyst, board] =
        ["wiki --role pipeline", "desk --role analyst", "board --role analyst --label board"]
            .map(|key| server.client(&admin.key(key)));
    pipeline.send("ingest", "news.txt", &cost(42)).exits(0);
    admin.run("audit").exits(3);
    assert_eq!([&analyst, &board].map(|who| who.run("conflicts list").all().len()), [0, 1]);

    admin.run("delete news.txt --reason r").exits(0);
    let held = admin.send("ingest", "memo.txt", &cost(50)).exits(3).id();
    assert_eq!([&analyst, &board].map(|who| who.run("review list").all().len()), [0, 1]);
    analyst.run(&format!("review approve {held} --reason r")).fails_with("needs an analyst who may read");
    analyst.run(&format!("decisions export {held}")).fails_with("may not read");
    let replayed = analyst.run(&format!("replay {held}")).exits(0).out;
    assert!(!replayed.contains("board.txt") && !replayed.contains("43 million"), "{replayed}");
    board.run(&format!("review reject {held} --reason r")).exits(0);
}

#[test]
fn a_drafted_question_has_the_labels_of_its_document_and_is_erased_with_it() {
    let (base, server) = with_secret(&cost(43));
    let admin = server.client("root");
    let worded = json!({"question": QUESTION, "answers": ["43 million euros"], "document_id": "board.txt"});
    admin.send("golden import", "worded.jsonl", &worded.to_string()).exits(0);
    let analyst = server.client(&admin.key("desk --role analyst"));
    assert_eq!([&admin, &analyst].map(|who| who.run("golden list").all().len()), [3, 1]);

    admin.send("ingest", "memo.txt", &cost(50)).exits(3);
    admin.run("delete board.txt --reason r").exits(0);
    admin.run("drift").exits(3);
    let seen =
        [analyst.run("golden list"), analyst.run("golden history"), analyst.run("decisions list"), admin.run("report")];
    for text in
        seen.map(|ran| ran.out)
            .into_iter()
            .chain([Visitor::signed_in(&server, &admin.key("other --role analyst")).visit("", &[]).1])
    {
        assert!(!text.contains("43 million") && !text.contains(QUESTION), "{text}");
    }

    admin.run("erase board.txt --reason r").exits(0);
    assert_eq!(admin.run("golden list").each("id"), ["pier"]);
    assert!(server.stop().success());
    let stored =
        String::from_utf8_lossy(&std::fs::read(base.path("factwarden-data/ledger.sqlite")).unwrap()).into_owned();
    assert!(!stored.contains("43 million") && !stored.contains(QUESTION));
}

#[test]
fn a_text_keeps_its_labels_until_someone_who_has_them_approves_their_removal() {
    let base = Base::empty().set("FACTWARDEN_ADMIN_KEY", "root");
    let server = base.serve();
    let admin = server.client("root");
    let [pipeline, analyst] = ["wiki --role pipeline", "desk --role analyst"].map(|key| admin.key(key));
    let mut visitor = Visitor::signed_in(&server, &analyst);
    let analyst = server.client(&analyst);
    for (command, text) in [("ingest", cost(43)), ("verify", "The director earns 90 euros an hour.".to_owned())] {
        let name = format!("{command}.txt");
        admin.send(&format!("{command} --access board"), &name, &text).exits(0);
        server.client(&pipeline).send(command, &name, PIER).fails_with("lacks its access labels");
        let held = admin.send(command, &name, &text).exits(3);
        let (id, version) = (held.id(), held.each("version_id").remove(0));
        assert!(
            !analyst.run("review list").exits(0).out.contains(&name)
                && !analyst.run("decisions list").exits(0).out.contains(&name)
        );
        for page in [format!("/decisions/{id}"), format!("/version?id={version}"), format!("/document?id={name}")] {
            assert_eq!(visitor.visit(&page, &[]).0, 404, "{page}");
        }
        analyst.run(&format!("review approve {id} --reason r")).fails_with("there is no decision");
        admin.run(&format!("review approve {id} --reason r")).exits(0);
        assert_eq!(visitor.visit(&format!("/version?id={version}"), &[]).0, 200);
    }
}

#[test]
fn an_unlabelled_key_does_not_move_a_baseline_that_labelled_text_gave() {
    let base = Base::empty().set("FACTWARDEN_ADMIN_KEY", "root");
    let server = base.serve();
    let admin = server.client("root");
    admin.send("import --access board", "board.txt", &cost(43)).exits(0);
    admin.send("golden import", "golden.jsonl", &json!({"question": QUESTION}).to_string()).exits(0);
    admin.send("import", "press.txt", "The Halvoy merger costs a great deal.").exits(0);
    let before = admin.run("golden list").one()["baseline"].clone();
    server.client(&admin.key("wiki --role pipeline")).send("ingest", "pier.txt", PIER).exits(0);
    assert_eq!([before, admin.run("golden list").one()["baseline"].take()], ["43 million euros"; 2]);
}
