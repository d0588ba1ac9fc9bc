//! Stored conflicts: how they are found, shown, settled and closed.

use serde_json::{Value, json};

use crate::{
    harness::{Base, PIER, PIER_LIE, eventually},
    mirror::{FAQ, PRICES, site},
};

const ASK_PRICE: &str = "How much does the backup add-on cost a month?";
const ASK_PIER: &str = "When did the Halvoy pier open?";

fn ask(base: &Base, question: &str) -> Value {
    serde_json::from_slice(&base.command("--json ask").arg(question).output().unwrap().stdout).unwrap()
}

fn two_piers(base: Base) -> Base {
    base.write("kb/a.txt", PIER).write("kb/b.txt", PIER_LIE).run("mirror kb --import").exits(0);
    base
}

#[test]
fn after_an_approval_the_stale_page_is_outdated_until_it_is_brought_in_line() {
    let base = site();
    let held = base.write("docs/prices.md", PRICES.replace("40", "90")).run("mirror docs").exits(3).id();
    assert_eq!(base.run("conflicts list").out, "");
    base.run(&format!("review approve {held} --reason dearer")).exits(0);
    let conflict = base.run("conflicts list").one();
    assert_eq!(json!([conflict["state"], conflict["rulings"][0]["reason"]]), json!(["open", "dearer"]));

    let answered = ask(&base, ASK_PRICE);
    assert!(answered["answer"].as_str().unwrap().contains("90"), "{answered}");
    let outdated: Vec<&Value> =
        answered["passages"].as_array().unwrap().iter().filter(|it| it["outdated"] == true).collect();
    assert!(!outdated.is_empty() && outdated.iter().all(|it| it["document_id"] == "help/faq.md"), "{answered}");
    let report = base.readable("report").out;
    assert!(report.contains("1 conflict") && report.contains("help/faq.md is outdated"), "{report}");

    base.write("old.txt", "The backup add-on costs $40 a month.")
        .run("verify old.txt --dry-run --source blog")
        .exits(3);
    base.write("docs/help/faq.md", FAQ.replace("40", "55")).run("mirror docs --dry-run").exits(3);
    base.write("docs/help/faq.md", FAQ.replace("40", "90")).run("mirror docs").exits(0);
    assert_eq!(
        (base.run("conflicts list").out, base.run("conflicts list --all").each("state")),
        (String::new(), vec!["closed".to_owned()])
    );
    base.run("rollback help/faq.md --reason early").exits(0);
    assert_eq!(base.run("conflicts list").id(), conflict["id"]);
}

fn rulings_are_recorded_and_undone(base: Base) {
    let base = two_piers(base);
    let id = base.run("audit").exits(3).id();
    assert_eq!(ask(&base, ASK_PIER)["route"], "review");
    assert_eq!(base.run("conflicts list").one()["requests"], 1);
    base.run(&format!("conflicts undo {id} --reason nothing")).fails_with("no ruling to undo");
    base.run(&format!("conflicts resolve {id} --keep c.txt --reason archive")).fails_with("keep one of those");
    assert_eq!(
        base.run(&format!("conflicts resolve {id} --keep a.txt --reason archive")).exits(0).one()["state"],
        "resolved"
    );
    assert_eq!(ask(&base, ASK_PIER)["answer"], "1932");
    base.run("audit").exits(0);

    // The ruling follows a rename, and outlasts an edit elsewhere on the page.
    assert_eq!(base.run(&format!("conflicts dismiss {id} --reason both")).one()["state"], "dismissed");
    base.remove("kb/b.txt").write("kb/c.txt", PIER_LIE).run("mirror kb").exits(0);
    base.write("kb/c.txt", format!("Postcards are on sale. {PIER_LIE}")).run("mirror kb").exits(0);
    base.run("audit").exits(0);
    let undone = base.run(&format!("conflicts undo {id} --reason mistake")).one();
    assert_eq!((&undone["state"], undone["rulings"].as_array().unwrap().len()), (&json!("resolved"), 3));

    base.run("erase c.txt --reason asked").exits(0);
    assert_eq!(base.run("conflicts list --all").out, "");
}

#[test]
fn rulings_on_sqlite() {
    rulings_are_recorded_and_undone(Base::empty());
}

#[test]
#[ignore = "needs PostgreSQL at TEST_DATABASE_URL"]
fn rulings_on_postgresql() {
    rulings_are_recorded_and_undone(Base::empty().on_postgresql());
}

#[test]
fn an_audit_does_each_document_once_and_groups_conflicts_by_fact() {
    let base = two_piers(Base::empty());
    base.write("kb/c.txt", PIER_LIE).write("kb/fees/a.md", PRICES).write("kb/fees/b.md", FAQ.replace("40", "90"));
    base.run("mirror kb --import").exits(0);
    assert!(base.run("audit fees/").exits(3).errors.contains("Audited 2 new documents; 1 open conflict."));
    assert!(base.run("audit").exits(3).errors.contains("Audited 3 new documents; 3 open conflicts."));
    base.write("golden.jsonl", json!({"question": ASK_PRICE}).to_string()).run("golden import golden.jsonl").exits(0);

    let base = base.set("FACTWARDEN_MODEL__CACHE", "no-models").set("HF_HUB_OFFLINE", "1");
    assert!(base.run("audit").exits(3).errors.contains("Audited 0 new documents; 3 open conflicts."));
    let listed = base.run("conflicts list");
    let (ids, facts) = (listed.each("id"), listed.each("fact"));
    assert_eq!(facts, [0, 1, 1].map(|at| ids[at].clone()));
    assert!(listed.all()[0]["sides"][0]["document_id"].as_str().unwrap().starts_with("fees/"));
}

#[test]
fn shadow_mode_stores_what_it_lets_through() {
    let base = Base::empty().set("FACTWARDEN_POLICY__ON_FINDING", "shadow");
    base.send("import", "a.txt", PIER).exits(0);
    base.send("ingest", "b.txt", PIER_LIE).exits(0);
    let conflict = base.run("conflicts list").one();
    assert_eq!([0, 1].map(|side| &conflict["sides"][side]["outdated"]), [false, false]);
}

#[test]
fn the_nightly_run_stores_the_conflict_that_it_queues() {
    let base = Base::with_pier().set("FACTWARDEN_POLICY__ON_BLAME", "queue");
    base.send("import", "b.txt", PIER_LIE).exits(0);
    base.run("drift").exits(3);
    assert_eq!(base.run("conflicts list").all().len(), 1);
}

#[test]
fn a_server_audits_in_the_background_and_shows_a_conflict_only_to_those_who_may_read_both_sides() {
    let base = Base::empty().set("FACTWARDEN_BACKGROUND_AUDIT", "true");
    base.send("import", "a.txt", PIER).exits(0);
    base.send("import --access board", "b.txt", PIER_LIE).exits(0);
    let served = base.serve();
    // Asking the server would keep it busy, so the ledger is watched through a backup.
    eventually(|| {
        let copy = Base::empty();
        base.command("backup").arg(copy.path("ledger")).output().unwrap();
        copy.run("restore ledger").exits(0);
        !copy.run("conflicts list").out.is_empty()
    });
    let id = served.admin().run("conflicts list").id();
    let key = served.admin().run("keys create anna --role analyst").one()["secret"].take();
    let analyst = served.client(key.as_str().unwrap());
    assert_eq!(analyst.run("conflicts list --all").out, "");
    analyst.run(&format!("conflicts dismiss {id} --reason guess")).fails_with("there is no conflict");
    let answered = ask(&analyst, ASK_PIER);
    assert_eq!(json!([answered["answer"], answered["passages"][0]["risks"]]), json!(["1932", []]));
    assert!(!served.admin().readable("report").out.contains("1947"));
}

#[test]
fn a_version_that_a_rollback_restores_is_audited_again() {
    let base = Base::empty();
    for text in [PIER, PIER_LIE] {
        base.write("kb/a.txt", text).write("kb/b.txt", text).run("mirror kb --import").exits(0);
        base.run("audit").exits(0);
    }
    base.run("rollback a.txt --reason wrong").exits(0);
    base.run("audit").exits(3);
}

#[test]
fn approving_both_sides_of_one_batch_decides_nothing_and_a_later_approval_does() {
    let base = Base::empty();
    let batch =
        base.write("kb/a.txt", PIER).write("kb/b.txt", PIER_LIE).run("mirror kb").exits(3).each("batch").remove(0);
    base.run(&format!("review approve --batch {batch} --reason all")).exits(0);
    assert_eq!(ask(&base, ASK_PIER)["route"], "review");

    base.run(&format!("conflicts resolve {} --keep a.txt --reason archive", base.run("conflicts list").id())).exits(0);
    base.write("kb/b.txt", PIER).run("mirror kb").exits(0);
    let held = base.write("kb/b.txt", PIER_LIE).run("mirror kb").exits(3).id();
    base.run(&format!("review approve {held} --reason newer")).exits(0);
    assert_eq!(ask(&base, ASK_PIER)["answer"], "1947");
}

#[test]
fn a_conflict_and_its_ruling_follow_a_section_into_another_page() {
    let (base, history) = (site(), format!("\n## History\n\n{PIER_LIE}\n"));
    base.write("docs/pier.txt", PIER)
        .write("docs/prices.md", format!("{PRICES}{history}"))
        .run("mirror docs --import")
        .exits(0);
    base.run(&format!("conflicts resolve {} --keep pier.txt --reason archive", base.run("audit").id())).exits(0);
    base.write("docs/prices.md", PRICES)
        .write("docs/help/faq.md", format!("{FAQ}{history}"))
        .run("mirror docs")
        .exits(0);
    let mut states = base.run("conflicts list --all").each("state");
    states.sort();
    assert_eq!(states, ["closed", "resolved"]);
}
