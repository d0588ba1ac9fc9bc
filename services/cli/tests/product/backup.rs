//! `backup` and `restore`, within an engine and across the two.

use serde_json::Value;

use crate::harness::{Base, PIER, PIER_LIE};

fn state(base: &Base) -> Vec<Vec<Value>> {
    let commands = [
        "check",
        "decisions list",
        "review list",
        "golden list",
        "keys list",
        "--tenant other decisions list",
        "search pier",
    ];
    commands.iter().map(|command| base.run(command).exits(0).all()).collect()
}

fn filled() -> Base {
    let base = Base::with_pier();
    base.send("ingest", "news.txt", PIER_LIE).exits(3);
    base.send("--tenant other import", "other.txt", PIER).exits(0);
    base.run("keys create wiki --role pipeline").exits(0);
    base
}

fn carry(from: &Base, to: &Base) {
    from.run("backup copy.sqlite").exits(0);
    to.write("given", std::fs::read(from.folder.path().join("copy.sqlite")).unwrap()).run("restore given").exits(0);
}

#[test]
fn a_backup_of_a_running_server_restores_whole_and_replaces_nothing() {
    let (base, copy) = (filled(), Base::empty());
    let (before, server) = (state(&base), base.serve());
    carry(&base, &copy);
    drop(server);
    assert_eq!(state(&copy), before);
    base.run("backup copy.sqlite").fails_with("never replaces");
    copy.run("restore given").fails_with("not empty");

    let (empty, bytes) = (Base::empty(), std::fs::read(base.folder.path().join("copy.sqlite")).unwrap());
    empty.run("backup copy.sqlite").fails_with("there is no ledger");
    empty.write("nothing", "").run("restore nothing").fails_with("holds no knowledge base");
    empty.write("half", &bytes[..bytes.len() / 2]).run("restore half").fails_with("malformed");
    assert_eq!(empty.run("decisions list").all().len(), 0);
}

#[test]
#[ignore = "needs PostgreSQL at TEST_DATABASE_URL"]
fn into_postgresql_and_back() {
    let (base, team, back) = (filled(), Base::empty().on_postgresql(), Base::empty());
    carry(&base, &team);
    carry(&team, &back);
    assert_eq!([state(&team), state(&back)], [state(&base), state(&base)]);
}
