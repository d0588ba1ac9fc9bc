//! The index is built again without the models, and the locks outlast PostgreSQL's timeouts.

use std::{process::Command, time::Duration};

use factwarden_core::ids::Tenant;
use factwarden_store::{Ledger, Lock};

use crate::harness::{Base, PIER, PIER_LIE, eventually};

#[test]
fn an_interrupted_index_and_a_restored_one_are_built_without_the_models() {
    let base = Base::empty();
    base.send("import", "pier.txt", PIER).exits(0);
    base.send("ingest", "lockers.txt", "Locker 7 holds spare ropes. Locker 8 holds flares.").exits(0);
    base.run("backup backup.sqlite").exits(0);
    base.remove("factwarden-data/index/default/receipt.json");
    let base = base.set("FACTWARDEN_MODEL__CACHE", "no-models").set("FACTWARDEN_MODEL__OFFLINE", "true");
    assert_eq!(base.run("check").exits(0).one()["passages"], 3);
    base.run("--data restored restore backup.sqlite").exits(0);
    assert_eq!(base.run("--data restored check").exits(0).one()["passages"], 3);
}

#[test]
fn a_server_builds_its_index_before_it_is_ready() {
    let base = Base::with_pier();
    std::fs::remove_dir_all(base.path("factwarden-data/index")).unwrap();
    let server = base.serve();
    eventually(|| server.request("", "/readyz", None).0 == 200);
    assert!(base.path("factwarden-data/index/default/receipt.json").exists());
}

#[test]
fn repeats_neither_crowd_a_search_nor_multiply_findings() {
    let base = Base::with_pier();
    base.send("import", "echo.txt", &"The Halvoy pier has a long wooden deck. ".repeat(2000)).exits(0);
    let found = base.run("search wooden-deck --limit 3").exits(0).each("document_id");
    assert!(found.contains(&"pier.txt".to_owned()), "{found:?}");
    assert_eq!(base.run("check").exits(0).one()["passages"], 3);

    let held = base.send("verify", "lies.txt", &format!("{PIER_LIE}\n\n").repeat(300)).exits(3).one();
    assert_eq!(
        (held["findings"][0]["repeats"].as_u64(), held["claims"]["contradicted"].as_u64()),
        (Some(299), Some(300))
    );
    assert!(held["findings"][0]["summary"].as_str().unwrap().ends_with("(300 times)"));
    base.run(&format!("replay {}", held["id"].as_str().unwrap())).exits(0);
}

#[test]
#[ignore = "needs PostgreSQL at TEST_DATABASE_URL"]
fn on_postgresql_a_lock_outlasts_the_idle_timeout_and_its_loss_is_seen() {
    let url = Base::empty().on_postgresql().variable("FACTWARDEN_DATABASE_URL");
    let run = |sql: &str| assert!(Command::new("psql").args([&url, "-qc", sql]).output().unwrap().status.success());
    let database = url.rsplit_once('/').unwrap().1;
    drop(Ledger::open(&url).unwrap());
    run(&format!("ALTER DATABASE {database} SET idle_in_transaction_session_timeout = 1000"));
    let (ledger, tenant) = (Ledger::open(&url).unwrap(), Tenant::default());
    let locks =
        [Lock::Collection, Lock::Writer, Lock::Index, Lock::Actions].map(|it| ledger.lock(&tenant, it).unwrap());
    std::thread::sleep(Duration::from_secs(2));
    assert!(locks.iter().all(|lock| lock.confirm().is_ok()));
    run("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
         WHERE datname = current_database() AND state = 'idle in transaction'");
    assert!(locks.iter().all(|lock| lock.confirm().is_err()));
}

#[test]
fn a_decision_lists_so_many_findings_and_counts_the_rest() {
    let base = Base::with_pier();
    let lies: String = (1700..1905).map(|year| format!("The Halvoy pier opened in {year}.\n\n")).collect();
    let held = base.set("FACTWARDEN_MODEL__SINGLE_JUDGE", "true").send("verify", "lies.txt", &lies).exits(3).one();
    let listed = held["findings"].as_array().unwrap().iter().filter(|finding| finding["check"] == "contradiction");
    assert_eq!((listed.count(), held["unlisted"].as_u64()), (200, Some(5)));
}
