//! Retries, durable jobs, rates, metrics and logs.

use serde_json::{Value, json};

use crate::{
    harness::{Base, PIER, PIER_LIE, Served},
    programs::eventually,
};

const KEY: &str = "the-administrator";
const LATER: (&str, &str) = ("Prefer", "wait=5, Respond-Async");

pub fn post(server: &Served, path: &str, header: (&str, &str), body: Value) -> (u16, Value) {
    let request = crate::harness::agent().post(format!("{}{path}", server.url));
    let mut response =
        request.header("Authorization", format!("Bearer {KEY}")).header(header.0, header.1).send_json(body).unwrap();
    (response.status().as_u16(), response.body_mut().read_json().unwrap())
}

pub fn finished(server: &Served, job: &Value) -> Value {
    let path = format!("/v1/jobs/{}", job["id"].as_str().unwrap());
    eventually(|| Some(server.request(KEY, &path, None).1).filter(|job| !job["status"].is_null()))
}

#[test]
fn a_retried_rollback_withdraws_one_version() {
    let base = Base::empty().set("FACTWARDEN_ADMIN_KEY", KEY);
    for text in [PIER, PIER_LIE] {
        base.send("import", "pier.txt", text).exits(0);
    }
    let rollback = |server: &Served, reason| {
        post(server, "/v1/rollback", ("Idempotency-Key", "a"), json!({"document": "pier.txt", "reason": reason}))
    };
    let first = rollback(&base.serve(), "wrong");
    let server = base.serve();
    assert_eq!((first.0, rollback(&server, "wrong"), server.client(KEY).served()), (200, first, vec![PIER.to_owned()]));
    assert_eq!(rollback(&server, "another").1["code"], "conflict");
}

#[test]
fn queued_jobs_outlive_their_process_and_keep_their_order() {
    let base = Base::empty().set("FACTWARDEN_ADMIN_KEY", KEY);
    let server = base.serve();
    assert_eq!(post(&server, "/v1/documents?sorce=a", LATER, json!({"id": "a", "text": PIER})).0, 400);
    let batches = [
        json!([{"id": "pier", "text": PIER}, {"id": "blank", "text": " "}]),
        json!([{"id": "news", "text": PIER_LIE}]),
    ];
    let jobs = batches.map(|batch| post(&server, "/v1/documents/batch", LATER, batch));
    assert_eq!((jobs[0].0, jobs[1].0), (202, 202));
    drop(server);

    let server = base.serve();
    let [first, second] = jobs.each_ref().map(|job| finished(&server, &job.1)["reply"].take());
    assert_eq!(json!([first[0]["decision"]["state"], first[1]["error"]["code"]]), json!(["live", "invalid_document"]));
    assert_eq!(second[0]["decision"]["findings"][0]["expected"], "1932");

    let admin = server.client(KEY);
    let other = admin.run("keys create other --role pipeline").one()["secret"].take();
    assert_eq!(
        server.request(other.as_str().unwrap(), &format!("/v1/jobs/{}", jobs[1].1["id"].as_str().unwrap()), None).0,
        404
    );
    admin.run("erase pier --reason private").exits(0);
    assert_eq!(finished(&server, &jobs[1].1)["reply"]["code"], "conflict");
}

#[test]
fn each_key_has_its_rate_and_the_log_has_neither_texts_nor_keys() {
    let base = Base::with_pier().set("FACTWARDEN_ADMIN_KEY", KEY).set("FACTWARDEN_SERVER__KEY_RATES__SLOW", "1");
    let slow = base.run("keys create slow --role reader").one()["secret"].as_str().unwrap().to_owned();
    let server = base.serve();
    assert_eq!(
        [&slow, &slow, KEY].map(|key| server.request(key, "/v1/search?question=Halvoy", None).0),
        [200, 429, 200]
    );
    server.client(KEY).send("verify", "news.txt", PIER_LIE).exits(3);
    let metrics = server.request(KEY, "/metrics", None).1;
    for line in [
        r#"factwarden_review_queue{tenant="default"} 1"#,
        r#"factwarden_decisions_total{tenant="default",verdict="hold"} 1"#,
        r#"factwarden_request_seconds_count{method="GET",route="/v1/search",status="200"} 2"#,
        r#"factwarden_request_seconds_bucket{method="GET",route="/v1/search",status="200",le="+Inf"} 2"#,
        "factwarden_requests_in_flight 0",
    ] {
        assert!(metrics.as_str().unwrap().lines().any(|given| given == line), "{metrics}");
    }
    let log: Vec<Value> = server.log.iter().take(5).map(|line| serde_json::from_str(&line).unwrap()).collect();
    assert_eq!(json!([log[1]["route"], log[1]["status"], log[3]["route"]]), json!(["/v1/search", 429, "/v1/verify"]));
    assert!(["Halvoy", KEY, &slow].iter().all(|secret| !json!(log).to_string().contains(secret)));
}
