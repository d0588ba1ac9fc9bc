//! After `kill -9` at any moment, `check` passes and everything that was acknowledged is there.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    time::Duration,
};

use serde_json::{Value, json};

use crate::harness::Base;

#[test]
fn a_killed_ingest_loses_nothing_that_it_acknowledged() {
    let base = Base::with_pier();
    for (round, pause) in [0, 3, 11, 29, 70].into_iter().enumerate() {
        let line = |number| {
            format!(
                "{}\n",
                json!({"id": format!("{round}-{number}"), "text": format!("Locker {round}{number:02} holds spare ropes.")})
            )
        };
        base.write("lockers.jsonl", (0..60).map(line).collect::<String>());
        let mut process = base.command("--json ingest lockers.jsonl").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut acknowledged: Vec<String> = lines.by_ref().take(2).collect();
        std::thread::sleep(Duration::from_millis(pause));
        process.kill().and_then(|()| process.wait()).unwrap();
        acknowledged.extend(lines);

        base.run("check").exits(0);
        let (recorded, served) = (base.run("decisions list").all(), base.run("search locker --limit 100").all());
        assert!(acknowledged.len() >= 2);
        for decision in acknowledged.iter().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            assert!(recorded.contains(&decision), "{decision}");
            assert_eq!(
                served.iter().any(|hit| hit["version_id"] == decision["version_id"]),
                decision["state"] == "live",
                "{decision}"
            );
        }
    }
}
