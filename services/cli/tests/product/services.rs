//! The three services as separate processes, as docker-compose.yml lays them out.

use serde_json::json;

use crate::{
    guard::{KEY, guarded, post},
    harness::{PIER, PIER_LIE},
    programs::qdrant_url,
};

fn side_by_side(qdrant: &str) {
    let base = guarded("").on_postgresql().set("FACTWARDEN_QDRANT_URL", qdrant);
    let [drift, verify, guard] = ["drift", "verify", "guard"].map(|it| base.start(&format!("--data {it} serve {it}")));
    let answer =
        || post(&guard, KEY, "/v1/answer", json!({"question": "When did the Halvoy pier open?"}))["answer"].take();
    drift.client(KEY).send("ingest", "pier.txt", PIER).exits(0);
    let held = verify.client(KEY).send("verify", "pier.txt", PIER_LIE).exits(3).id();
    assert_eq!(answer(), "1932");
    drift.client(KEY).run(&format!("review approve {held} --reason right")).exits(0);
    drift.client(KEY).send("ingest", "pier.txt", PIER_LIE).exits(0);
    assert_eq!(answer(), "1947");
    drift.client(KEY).run("rollback pier.txt --reason wrong").exits(0);
    assert_eq!(answer(), "1932");
    assert_eq!([&verify, &guard].map(|it| it.request(KEY, "/v1/rollback", Some("{}")).0), [404, 404]);
    drift.client(KEY).run("check").exits(0);
    assert!([drift, verify, guard].into_iter().all(|it| it.stop().success()));
}

#[test]
#[ignore = "needs PostgreSQL at TEST_DATABASE_URL"]
fn each_with_an_index_of_its_own() {
    side_by_side("");
}

#[test]
#[ignore = "needs PostgreSQL at TEST_DATABASE_URL, and a Qdrant server at TEST_QDRANT_URL"]
fn on_qdrant() {
    side_by_side(&qdrant_url());
}
