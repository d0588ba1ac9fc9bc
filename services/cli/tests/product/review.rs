//! What an analyst can do, and what the policy does by itself.

use serde_json::json;

use crate::harness::{Base, PIER, PIER_LIE};

#[test]
fn an_approved_fact_raises_no_alarm_again() {
    let base = Base::with_pier();
    let server = base.serve();
    let admin = server.admin();
    admin.send("import", "old-guide.txt", "Tours start at nine. The Halvoy pier opened in 1932.").exits(0);
    let held = admin.send("ingest", "pier.txt", &format!("{PIER_LIE} It has two bearths.")).exits(3).id();
    let approved = admin.run(&format!("review approve {held} --reason archive")).exits(0).one();
    assert_eq!(
        json!([approved["state"], approved["stale"], approved["actor"], approved["reason"]]),
        json!(["live", ["old-guide.txt"], "admin", "archive"])
    );
    assert_eq!(admin.run("golden list").one()["baseline"], "1947");
    admin.run("drift").exits(0);
    admin.send("ingest", "pier.txt", &format!("{PIER_LIE} It has two berths.")).exits(0);
    admin.run("drift").exits(0);
    admin.run(&format!("review approve {held} --reason again")).fails_with("no longer stands");
}

#[test]
fn approval_is_refused_when_the_analyst_has_not_seen_everything() {
    let base = Base::with_pier();
    let server = base.serve();
    let admin = server.admin();
    let held = admin.send("ingest", "pier.txt", PIER_LIE).exits(3).id();
    admin.send("ingest", "pier.txt", &format!("{PIER} It is made of oak.")).exits(0);
    admin.run(&format!("review approve {held} --reason r")).fails_with("live version has changed");

    let held =
        admin.send("ingest", "news.txt", &format!("{PIER_LIE} The Halvoy lighthouse is 40 metres tall.")).exits(3).id();
    admin.send("import", "light.txt", "The Halvoy lighthouse is 25 metres tall.").exits(0);
    admin.run(&format!("review approve {held} --reason r")).fails_with("new findings");
    assert!(!admin.served().concat().contains("1947"));
}

#[test]
fn rejected_and_blocked_content_stays_out() {
    let base = Base::with_pier();
    let server = base.serve();
    let admin = server.admin();
    let held = admin.send("ingest", "a.txt", PIER_LIE).exits(3).id();
    assert_eq!(admin.run(&format!("review block {held} --until 2d --reason wait")).exits(0).one()["state"], "blocked");
    let blocked = admin.run("ingest a.txt").exits(3).id();
    admin.run(&format!("review reject {blocked} --reason false")).exits(0);
    assert_eq!(admin.send("ingest", "renamed.txt", PIER_LIE).exits(4).one()["verdict"], "reject");
    assert_eq!((admin.run("review list").all().len(), admin.served()), (0, vec![PIER.to_owned()]));
}

#[test]
fn a_batch_rolls_back_around_later_edits_and_can_be_undone() {
    let base = Base::empty();
    let server = base.serve();
    let admin = server.admin();
    admin.write("a.txt", "Apples one.").write("b.txt", "Boats one.").run("import a.txt b.txt").exits(0);
    admin
        .write("a.txt", "Apples two.")
        .write("b.txt", "Boats two.")
        .run("import a.txt b.txt --batch sync --source feed")
        .exits(0);
    admin.send("import", "b.txt", "Boats three.").exits(0);
    assert_eq!(admin.run("rollback --source feed --since 1h --reason r --dry-run").exits(0).all().len(), 2);
    let withdrawn = admin.run("rollback --batch sync --reason r").exits(0).all();
    assert_eq!(admin.served(), ["Apples one.", "Boats three."]);
    admin.run("rollback b.txt --reason r").exits(0);
    admin.run(&format!("undo {} --reason r", withdrawn[0]["id"].as_str().unwrap())).exits(0);
    assert_eq!(admin.served(), ["Apples two.", "Boats one."]);
    let deleted = admin.run("delete a.txt --reason r").exits(0).id();
    assert_eq!(admin.served(), ["Boats one."]);
    admin.run(&format!("undo {deleted} --reason r")).exits(0);
    assert_eq!(admin.served(), ["Apples two.", "Boats one."]);
}

#[test]
fn the_policy_chooses_what_a_finding_does() {
    for (mode, code, verdict, state, served) in [
        ("shadow", 0, "hold", "live", PIER_LIE),
        ("block", 3, "hold", "blocked", PIER),
        ("rollback", 3, "rollback", "rolled_back", PIER),
    ] {
        let base = Base::with_pier().set("FACTWARDEN_POLICY__ON_FINDING", mode);
        let decision = base.send("ingest", "pier.txt", PIER_LIE).exits(code).one();
        assert_eq!(
            json!([decision["verdict"], decision["state"], base.served()]),
            json!([verdict, state, [served]]),
            "{mode}"
        );
    }
}
