//! Bad input gets an error that names its cause and place, and nothing else is lost.

use crate::harness::{Base, PIER};

#[test]
fn one_bad_document_does_not_stop_the_rest() {
    for command in ["import", "ingest"] {
        let base = Base::empty();
        base.write("in/empty.txt", "")
            .write("in/binary.md", b"\x89PNG\0\0")
            .write("in/huge.txt", vec![b'a'; 9 << 20])
            .write("in/photo.png", "x");
        base.write(
            "in/lines.jsonl",
            "\u{feff}{\"id\": 1, \"text\": \"Boats float.\"}\r\n{\"id\": \"b\", \"text\": \n\n{\"id\": \"c\"}\n",
        )
        .write("in/z/pier.TXT", PIER);
        let ran = base.run(&format!("{command} in missing.txt --root in")).exits(1);
        for cause in [
            "empty.txt: the document is empty",
            "binary.md: this is binary",
            "huge.txt: the document is over the limit of 8 MiB",
            "lines.jsonl, line 2",
            "line 4: expected a document",
            "missing.txt: cannot open",
            "Skipped in/photo.png",
        ] {
            assert!(ran.errors.contains(cause), "{cause} is not in {}", ran.errors);
        }
        assert_eq!(
            ran.all().iter().map(|decision| decision["document_id"].as_str().unwrap()).collect::<Vec<_>>(),
            ["1", "z/pier.TXT"]
        );
    }
}

#[test]
fn a_wrong_setting_is_named() {
    let base = Base::empty();
    base.write("typo.toml", "[policy]\ndrift_distanse = 0.2")
        .run("--config typo.toml check")
        .fails_with("drift_distanse");
    base.write("range.toml", "[policy]\ndrift_distance = 7")
        .run("--config range.toml check")
        .fails_with("policy.drift_distance is 7");
    for (name, value, cause) in [
        ("FACTWARDEN_MODELS", "klingon", "models"),
        ("FACTWARDEN_POLICY__MIN_STRENGTH", "high", "policy.min_strength"),
        ("FACTWARDEN_DATABASE_URL", "mysql://x", "postgres://"),
        ("FACTWARDEN_ADMIN_KEY", " ", "is empty"),
        ("FACTWARDEN_MODEL__NLI", "no-such-folder", "no-such-folder"),
    ] {
        Base::empty().set(name, value).run("serve --listen 127.0.0.1:0").fails_with(cause);
    }
    base.run("rollback --reason r").exits(2);
    Base::empty().set("FACTWARDEN_PORT", "tcp://service").run("check").exits(0);
}

#[test]
fn a_missing_model_decides_nothing() {
    let base = Base::empty().set("FACTWARDEN_MODEL__CACHE", "models").set("HF_HUB_OFFLINE", "1");
    base.send("ingest", "pier.txt", PIER).fails_with("downloads are off");
    assert_eq!(base.run("decisions list").exits(0).out, "");
}

#[test]
fn text_cannot_drive_the_terminal() {
    let base = Base::empty();
    base.send("import", "pier.txt", PIER).exits(0);
    let shown = base.readable("rollback pier.txt --reason \u{1b}[2J\u{202e}\nALLOW").exits(0).out;
    assert!(shown.contains(r"\u{1b}[2J\u{202e}\nALLOW") && !shown.contains('\u{1b}'), "{shown}");
}
