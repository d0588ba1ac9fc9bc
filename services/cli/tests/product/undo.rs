//! An undo restores all that the action changed, and stands.

use serde_json::json;

use crate::harness::{Base, PIER, PIER_LIE};

#[test]
fn a_drift_rollback_that_was_undone_is_not_made_again() {
    let base = Base::with_pier();
    let server = base.serve();
    let admin = server.admin();
    admin.send("import --source feed", "guide.txt", PIER_LIE).exits(0);
    let rollback = admin.run("drift").exits(3).id();
    let feed = || admin.run("sources").all().into_iter().find(|it| it["source"] == "feed").unwrap();
    assert_eq!(json!([feed()["refused"], feed()["history"]]), json!([1, -0.33]));
    admin.run(&format!("undo {rollback} --reason r")).exits(0);
    for _ in 0..2 {
        admin.run("drift").exits(0);
    }
    assert_eq!((admin.served(), &feed()["refused"]), (vec![PIER.to_owned(), PIER_LIE.to_owned()], &json!(0)));
}

#[test]
fn undoing_the_rollback_of_an_approved_fact_brings_its_baseline_back() {
    let base = Base::with_pier();
    let server = base.serve();
    let admin = server.admin();
    let baseline = || admin.run("golden list").one()["baseline"].clone();
    let held = admin.send("ingest", "pier.txt", PIER_LIE).exits(3).id();
    admin.run(&format!("review approve {held} --reason r")).exits(0);
    let rollback = admin.run("rollback pier.txt --reason r").exits(0).id();
    assert_eq!(baseline(), "1932");
    let restored = admin.run(&format!("undo {rollback} --reason r")).exits(0).id();
    assert_eq!((baseline(), admin.served()), (json!("1947"), vec![PIER_LIE.to_owned()]));
    admin.run("drift").exits(0);
    admin.run(&format!("replay {restored}")).exits(0);
}

#[test]
fn copies_are_rejected_requeued_approved_withdrawn_and_restored_together() {
    let base = Base::with_pier();
    let server = base.serve();
    let admin = server.admin();
    for name in ["a", "b", "c"] {
        admin.send(&format!("ingest --source {name}"), &format!("{name}.txt"), PIER_LIE).exits(3);
    }
    let mut last = admin.run("review list").id();
    for (command, state) in [
        ("review reject ID", "rejected"),
        ("undo ID --to-queue", "held"),
        ("review approve ID", "live"),
        ("rollback b.txt --copies", "rolled_back"),
        ("undo ID", "live"),
    ] {
        let ruled = admin.run(&format!("{} --reason r", command.replace("ID", &last))).exits(0);
        assert_eq!(ruled.each("state"), [state; 3], "{command}");
        assert_eq!(admin.served().len(), if state == "live" { 4 } else { 1 }, "{command}");
        last = ruled.each("id").remove(0);
    }
    let [rollback, other] = ["a", "b"].map(|name| admin.run(&format!("rollback {name}.txt --reason r")).exits(0).id());
    assert_eq!(admin.run(&format!("undo {other} --reason r")).exits(0).each("document_id"), ["b.txt"]);
    admin.run(&format!("undo {rollback} --to-queue --reason r")).fails_with("only a rejected or blocked");
    admin.run("check").exits(0);
    admin.run("replay --since 2020-01-01").exits(0);
}

#[test]
fn a_dismissed_finding_stops_counting_until_that_is_undone() {
    let base = Base::empty();
    let server = base.serve();
    let admin = server.admin();
    admin.send("import", "pier.txt", PIER).exits(0);
    let held = admin.send("ingest", "other.txt", PIER_LIE).exits(3).id();
    admin.run(&format!("review dismiss {held} --finding 2 --reason r")).fails_with("has no finding 2");
    let pair = admin.run(&format!("review dismiss {held} --reason another-pier")).exits(0).id();
    let edited = format!("Tours start at nine. {PIER_LIE}");
    admin.send("ingest --dry-run", "other.txt", &edited).exits(0);
    admin.run(&format!("conflicts undo {pair} --reason r")).exits(0);
    admin.send("ingest --dry-run", "other.txt", &edited).exits(3);

    admin.run(&format!("review dismiss {held} --reason another-pier")).exits(0);
    assert_eq!(admin.run(&format!("review approve {held} --reason r")).exits(0).one()["stale"], json!([]));
    assert_eq!(admin.run("conflicts list").all().len(), 0);
}
