//! The server: keys, roles, tenants, limits and its description.

use std::io::Write;

use serde_json::{Value, json};

use crate::harness::{Base, PIER, PIER_LIE, repository};

#[test]
fn every_route_needs_a_key_with_its_role() {
    let base = Base::empty();
    let server = base.serve();
    let keys =
        ["pipeline", "reader", "analyst"].map(|role| (role, server.admin().key(&format!("{role} --role {role}"))));
    let described = server.request(&keys[0].1, "/openapi.json", None).1;
    for (path, methods) in described["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let allowed: &[&str] = match (method.as_str(), path.as_str()) {
                (_, "/healthz" | "/readyz") => &["nobody", "pipeline", "reader", "analyst"],
                (_, "/metrics" | "/openapi.json" | "/v1/jobs/{id}") => &["pipeline", "reader", "analyst"],
                ("get", "/v1/documents" | "/v1/documents/show") => &["pipeline", "analyst"],
                (_, path) if path.starts_with("/v1/conflicts") || path == "/v1/review/approve" => &["analyst"],
                (
                    _,
                    "/v1/verify" | "/v1/mirror" | "/v1/documents" | "/v1/documents/batch" | "/v1/documents/last-good",
                ) => &["pipeline"],
                (_, "/v1/open-webui/process" | "/v1/onyx/ingestion") => &["pipeline"],
                (_, "/v1/dify/retrieval") => &["reader", "analyst"],
                (_, "/v1/search" | "/v1/retrieve" | "/v1/context" | "/v1/answer") => &["reader", "analyst"],
                (_, "/v1/actions/check" | "/v1/actions/{id}" | "/v1/actions/{id}/effect") => &["reader", "analyst"],
                (_, path) if path.starts_with("/v1/actions") || path == "/v1/receipts" => &["analyst"],
                ("get", "/v1/decisions/{id}" | "/v1/collection") => &["pipeline", "analyst"],
                (_, "/v1/review" | "/v1/sources" | "/v1/report" | "/v1/rollback" | "/v1/delete" | "/v1/replay") => {
                    &["analyst"]
                }
                ("get", path) if path.starts_with("/v1/golden") => &["analyst"],
                (_, path) if path.starts_with("/v1/decisions") => &["analyst"],
                _ => &[],
            };
            for (role, key) in keys.iter().chain([&("nobody", "wrong".to_owned())]) {
                let (status, body) = server.request(
                    key,
                    &path.replace("{id}", "01ARZ3NDEKTSV4RRFFQ69G5FAV"),
                    (method != "get").then_some(""),
                );
                let refused = if *role == "nobody" { 401 } else { 403 };
                assert!(
                    (status == refused) != allowed.contains(role) && status < 500,
                    "{role} got {status} for {method} {path}: {body}"
                );
            }
        }
    }
    let committed = repository("docs/openapi.json");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(&committed, format!("{described}\n")).unwrap();
    }
    assert!(
        described == serde_json::from_slice::<Value>(&std::fs::read(committed).unwrap()).unwrap(),
        "run this test with UPDATE_OPENAPI=1"
    );
}

#[test]
fn a_key_bounds_the_tenant_the_source_and_what_is_quoted() {
    let base = Base::empty();
    base.send("import --access board", "secret.txt", PIER).exits(0);
    let (pipeline, reader, stranger) = (
        base.key("wiki --role pipeline --source wiki"),
        base.key("app --role reader"),
        base.key("admin --role admin --tenant other"),
    );
    let trusted = base.key("board --role pipeline --source wiki --label board");
    let server = base.set("FACTWARDEN_ADMIN_KEY", "from-the-environment");
    let (base, server) = (&server, server.serve());
    base.run("check").fails_with("in use");

    let lie = json!({"id": "news", "text": PIER_LIE, "metadata": {"source": "kb"}}).to_string();
    assert_eq!(server.request(&pipeline, "/v1/verify?dry_run=true", Some(&lie)).1["verdict"], "allow");
    let (status, held) = server.request(&trusted, "/v1/verify", Some(&lie));
    assert_eq!(json!([status, held["verdict"], held["source"], held["actor"]]), json!([200, "hold", "wiki", "board"]));
    assert_eq!(server.request(&pipeline, "/v1/documents?source=kb", Some(&lie)).1["code"], "forbidden");

    let path = format!("/v1/decisions/{}", held["id"].as_str().unwrap());
    assert_eq!(server.request("from-the-environment", &path, None).1["findings"][0]["expected"], "1932");
    let withheld = server.request(&pipeline, &path, None).1;
    assert_eq!(withheld["findings"][0]["summary"], "it conflicts with text that this key may not read");
    assert!(!withheld.to_string().contains("secret.txt"), "{withheld}");
    assert_eq!(server.request(&stranger, &path, None).0, 404);
    assert_eq!(server.request(&stranger, "/v1/verify", Some(&lie)).1["verdict"], "allow");
    assert_eq!((server.client(&reader).served().len(), server.client(&stranger).served().len()), (0, 0));

    server.client("from-the-environment").run("keys revoke wiki").exits(0);
    server.client(&pipeline).send("verify", "a.txt", PIER).fails_with("revoked");
}

#[test]
fn bad_requests_get_problems_and_a_full_queue_429() {
    let base = Base::empty().set("FACTWARDEN_SERVER__MAX_REQUESTS", "1");
    let server = base.serve();
    let key = server.key.clone().unwrap();
    for (path, body, status, code) in [
        ("/v1/verify", "{", 400, "invalid_request"),
        ("/v1/verify?dryrun=true", r#"{"id": "a", "text": "A."}"#, 400, "invalid_request"),
        ("/v1/verify", r#"{"id": "a", "text": " "}"#, 422, "invalid_document"),
        ("/v1/verify", &json!({"id": "a", "text": "a".repeat(9 << 20)}).to_string(), 413, "too_large"),
        ("/v1/verify", &format!(r#"{{"metadata": [{}0]}}"#, "0,".repeat(2 << 20)), 413, "too_large"),
        ("/v1/verify", &json!({"id": "a", "text": "a\n\n".repeat(200_000)}).to_string(), 413, "too_large"),
        ("/v1/search", "", 405, "method_not_allowed"),
        ("/v2", "", 404, "not_found"),
    ] {
        let reply = server.request(&key, path, Some(body));
        assert_eq!((reply.0, reply.1["code"].as_str()), (status, Some(code)), "{path}");
    }
    let mut stalled = std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let busy = (0..500).map(|attempt| {
        if attempt == 0 {
            write!(
                stalled,
                "POST /v1/verify HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\nContent-Length: 9\r\n\r\n{{"
            )
            .unwrap();
        }
        std::thread::sleep(std::time::Duration::from_millis(200));
        crate::harness::agent()
            .post(format!("{}/v1/verify", server.url))
            .header("Authorization", format!("Bearer {key}"))
            .send_empty()
            .unwrap()
    });
    assert_eq!({ busy }.find(|response| response.status() == 429).unwrap().headers()["Retry-After"], "1");
    drop(server);
    assert_eq!(base.serve().key, None, "the key is shown once");
}

#[test]
fn a_server_that_is_told_to_stop_closes_its_ledger() {
    let base = Base::empty();
    let server = base.serve();
    server.admin().send("ingest", "pier.txt", PIER).exits(0);
    assert!(server.stop().success());
    assert!(!base.folder.path().join("factwarden-data/ledger.sqlite-wal").exists());
    assert_eq!(base.served(), [PIER]);
}
