//! What the command line says to a person.

use std::process::Stdio;

use crate::harness::{Base, PIER_LIE};

#[test]
fn a_finding_leads_with_what_happened() {
    let base = Base::with_pier();
    let held = base.send("ingest", "news.txt", PIER_LIE).exits(3);
    let findings = &held.one()["findings"];
    assert_eq!(findings[0]["summary"], r#"says "1947"; pier.txt says "1932""#);
    assert_eq!(findings[0]["rule"], "the contradiction ratio 1.00 is at least 0.5");
    let drift = findings[1]["summary"].as_str().unwrap();
    assert!(["golden", r#""1947""#, r#""1932""#].iter().all(|part| drift.contains(part)), "{drift}");

    let shown = base.readable(&format!("decisions show {}", held.id())).exits(0).out;
    assert_eq!(shown.lines().nth(1), Some(r#"  contradiction: says "1947"; pier.txt says "1932""#));
    let story = base.readable(&format!("replay {}", held.id())).exits(0).out;
    assert!(story.contains(r#"Finding (contradiction): says "1947"; pier.txt says "1932"."#), "{story}");

    let update = base.send("verify", "pier.txt", PIER_LIE).exits(3).one();
    assert_eq!(update["findings"][0]["summary"], r#"changes "1932" in its previous version to "1947""#);
}

#[test]
fn a_deletion_is_not_called_a_rollback() {
    let base = Base::with_pier();
    assert!(base.readable("delete pier.txt --reason outdated").exits(0).out.starts_with("DELETE   pier.txt"));
    assert!(base.readable("decisions list").exits(0).out.starts_with("DELETE "));
    assert_eq!(base.run("decisions list --limit 1").one()["verdict"], "rollback");
}

#[test]
fn the_help_groups_the_commands_and_keeps_the_options() {
    let help = Base::empty().readable("--help").exits(0).out;
    let order = ["Check documents:", "\n  ingest ", "Review and undo:", "\n  rollback ", "--data <DIR>", "Exit status"];
    assert!(order.map(|part| help.find(part).expect(&help)).is_sorted(), "{help}");
    assert!(!help.contains('\u{1b}'));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let base = Base::with_pier();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ended = base.command("decisions list").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((ended.status.code(), String::from_utf8(ended.stderr).unwrap()), (Some(1), String::new()));
}
