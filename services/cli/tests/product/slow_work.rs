//! One slow request does not stop the others. An LLM that does not answer yet keeps an ingest in the middle of its checks.

use std::{io::Write, net::TcpStream, thread::JoinHandle};

use serde_json::{Value, json};

use crate::{
    harness::{Base, Ran, Served, eventually},
    llm::{DOUBTFUL, KNOWN},
    stand_in::{LATER, StandIn},
};

pub const KEY: &str = "the-administrator";
const BRIDGE: &str = "The Ramsay bridge opened to traffic in 1961.";
const BRIDGE_LIE: &str = "The Ramsay bridge opened to traffic in 1974.";

pub fn with_slow_llm() -> (Base, StandIn) {
    let llm = StandIn::start(json!(LATER));
    let base = Base::empty().set("FACTWARDEN_ADMIN_KEY", KEY).set("FACTWARDEN_LLM__URL", &llm.url);
    let base = base.set("FACTWARDEN_LLM__MODEL", "m").set("FACTWARDEN_LLM__MIN_CERTAINTY", "1");
    base.send("import", "pier.txt", KNOWN).exits(0);
    (base, llm)
}

fn ingest(server: &Served, key: &str, id: &str, text: &str) -> (u16, Value) {
    server.request(key, "/v1/documents", Some(&json!({"id": id, "text": text}).to_string()))
}

/// Starts to ingest the document `slow`, and returns once it waits for the LLM.
fn stall(server: &Served, llm: &StandIn, rest: &str) -> JoinHandle<(u16, Value)> {
    let request = crate::harness::agent().post(format!("{}/v1/documents", server.url));
    let body = json!({"id": "slow", "text": format!("{DOUBTFUL}\n\n{rest}")});
    let sent = std::thread::spawn(move || {
        let mut response = request.header("Authorization", format!("Bearer {KEY}")).send_json(body).unwrap();
        (response.status().as_u16(), response.body_mut().read_json().unwrap())
    });
    llm.requests.recv().unwrap();
    sent
}

fn release<T>(llm: &StandIn, slow: JoinHandle<T>) -> T {
    llm.set(json!({"choices": [{"message": {"content": r#"{"claims": []}"#}}]}));
    slow.join().unwrap()
}

#[test]
fn a_document_is_checked_against_what_went_live_during_its_checks() {
    let lockers: String = (0..60).map(|number| format!("Locker {number} holds spare ropes.\n\n")).collect();
    let copies = format!("{BRIDGE}\n\n").repeat(30);
    for rest in [BRIDGE_LIE.to_owned(), format!("{lockers}{BRIDGE_LIE}"), format!("{copies}{BRIDGE_LIE}")] {
        let (base, llm) = with_slow_llm();
        let server = base.serve();
        let slow = stall(&server, &llm, &rest);
        assert_eq!(ingest(&server, KEY, "bridge", BRIDGE).1["state"], "live");
        let held = release(&llm, slow).1;
        let mut findings = held["findings"].as_array().unwrap().iter();
        assert!(held["state"] == "held" && findings.any(|it| it["expected"] == "1961"), "{held}");
        let alone = server.request(
            KEY,
            "/v1/verify?dry_run=true",
            Some(&json!({"id": "copy", "text": format!("{DOUBTFUL}\n\n{rest} ")}).to_string()),
        );
        for count in ["total", "contradicted"] {
            assert_eq!(held["claims"][count], alone.1["claims"][count]);
        }
    }
}

/// Starts to mirror a folder with the file `slow.txt`, and returns once it waits for the LLM.
fn stall_mirror(server: &Served, llm: &StandIn, files: &[(&str, &str)]) -> JoinHandle<Ran> {
    let client = server.client(KEY);
    client.write("docs/slow.txt", DOUBTFUL);
    files.iter().for_each(|(name, text)| _ = client.write(&format!("docs/{name}"), text));
    let sent = std::thread::spawn(move || client.run("mirror docs --source site"));
    llm.requests.recv().unwrap();
    sent
}

#[test]
fn a_mirror_lets_others_write_and_is_checked_against_what_they_publish() {
    let lockers: String = (0..60).map(|number| format!("Locker {number} holds spare ropes.\n\n")).collect();
    for filler in ["Spare ropes are in the shed.", &lockers] {
        let (base, llm) = with_slow_llm();
        let server = base.serve();
        let slow = stall_mirror(&server, &llm, &[("a.txt", filler), ("b.txt", BRIDGE_LIE)]);
        assert_eq!(ingest(&server, KEY, "bridge", BRIDGE).1["state"], "live");
        let decisions = release(&llm, slow).all();
        assert_eq!([&decisions[0]["state"], &decisions[1]["state"]], ["live", "held"]);
        assert_eq!(decisions[1]["findings"][0]["expected"], "1961");
    }
}

#[test]
fn a_mirror_does_not_undo_the_requests_that_overtake_it() {
    let (base, llm) = with_slow_llm();
    let server = base.serve();
    let client = server.client(KEY);
    let send = |name, text| client.send("ingest --source site", name, text).exits(0);
    send("deleted.txt", "Lunch is at noon.");
    let slow = stall_mirror(&server, &llm, &[("deleted.txt", "Lunch is at noon. Bring a fork."), ("sent.txt", BRIDGE)]);
    send("sent.txt", "Spare ropes are in the shed.");
    send("added.txt", "Bicycles are parked behind the gate.");
    client.run("delete deleted.txt --reason closed").exits(0);
    let mirrored = release(&llm, slow).fails_with("another request changed this document");
    assert!(mirrored.errors.contains("sent.txt") && mirrored.errors.contains("deleted.txt"), "{mirrored:?}");
    assert_eq!(client.run("documents list").each("document_id"), ["added.txt", "pier.txt", "sent.txt"]);
    assert_eq!(client.run("decisions list --document slow.txt").each("verdict"), ["hold"]);
    assert_eq!(client.run("documents show sent.txt").one()["text"], "Spare ropes are in the shed.");
    client.run("check").exits(0);
}

#[test]
fn reads_and_other_tenants_have_room_of_their_own() {
    let (base, llm) = with_slow_llm();
    let base = base.set("FACTWARDEN_SERVER__MAX_REQUESTS", "1");
    let other = base.key("other --role pipeline --tenant sales");
    let server = base.serve();
    let slow = stall(&server, &llm, "");
    assert_eq!(ingest(&server, KEY, "bridge", BRIDGE).0, 429);
    assert_eq!(ingest(&server, &other, "bridge", BRIDGE).0, 200);
    for path in ["/v1/search?question=pier", "/console/sign-in"] {
        assert_eq!(server.request(KEY, path, None).0, 200, "{path}");
    }
    let first = server.request(KEY, "/v1/decisions", None).1[0]["id"].take();
    let replayed = server.request(KEY, "/v1/replay", Some(&json!({"decision": first}).to_string()));
    assert_eq!(replayed.1[0]["matches"], true);
    release(&llm, slow);
}

#[test]
fn a_waiting_request_is_dropped_when_its_client_leaves() {
    let (base, llm) = with_slow_llm();
    let server = base.serve();
    let slow = stall(&server, &llm, "");
    let in_flight = |count: usize| {
        let line = format!("factwarden_requests_in_flight {count}\n");
        eventually(|| server.request(KEY, "/metrics", None).1.as_str().unwrap().contains(&line));
    };
    let body = json!({"id": "slow", "text": BRIDGE}).to_string();
    let head = format!("Host: test\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {}", body.len());
    let mut client = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(client, "POST /v1/documents HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
    in_flight(2);
    drop(client);
    in_flight(1);
    release(&llm, slow);
    assert_eq!(server.client(KEY).run("decisions list --document slow").all().len(), 1);
}

#[test]
fn a_wait_has_a_deadline_and_does_not_use_up_an_idempotency_key() {
    let (base, llm) = with_slow_llm();
    let base = base.set("FACTWARDEN_SERVER__MAX_WAIT_SECONDS", "1");
    let server = base.serve();
    let slow = stall(&server, &llm, "");
    let update = || {
        let body = json!({"id": "slow", "text": BRIDGE});
        crate::jobs::post(&server, "/v1/documents", ("Idempotency-Key", "a"), body)
    };
    assert!(update().1["detail"].as_str().unwrap().contains("server.max_wait_seconds"));
    release(&llm, slow);
    assert_eq!(update().1["state"], "live");
}

#[test]
fn a_stopping_server_answers_a_stuck_request_and_publishes_nothing_of_it() {
    let (base, llm) = with_slow_llm();
    let base = base.set("FACTWARDEN_SERVER__SHUTDOWN_SECONDS", "1");
    let server = base.serve();
    let slow = stall(&server, &llm, "");
    assert!(server.stop().success());
    assert_eq!(release(&llm, slow).1["status"], 503);
    assert_eq!(base.run("decisions list").exits(0).each("document_id"), ["pier.txt"]);
}

#[test]
fn a_deletion_does_not_overtake_an_earlier_ingest() {
    let (base, llm) = with_slow_llm();
    let server = base.serve();
    let queue = |path, body| crate::jobs::post(&server, path, ("Prefer", "respond-async"), body).1;
    queue("/v1/documents", json!({"id": "slow", "text": DOUBTFUL}));
    llm.requests.recv().unwrap();
    queue("/v1/documents", json!({"id": "bridge", "text": BRIDGE}));
    let deletion = queue("/v1/delete", json!({"document": "bridge", "reason": "closed"}));
    llm.set(json!({"choices": [{"message": {"content": r#"{"claims": []}"#}}]}));
    assert_eq!(crate::jobs::finished(&server, &deletion)["state"], "done");
    assert!(!server.client(KEY).run("documents list").each("document_id").contains(&"bridge".to_owned()));
}

#[test]
fn a_command_on_a_served_folder_says_what_to_type() {
    let base = Base::empty();
    let server = base.serve();
    let command = format!("run: factwarden --url {} search 'pier?' --limit 3", server.url);
    base.readable("--data factwarden-data search pier? --limit 3").fails_with(&command);
}
