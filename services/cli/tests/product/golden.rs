//! The golden set: partial replay, drift over time, and expected answers.

use factwarden_api::{self as api, Flags, Nothing, Operation};
use factwarden_core::{caller::Caller, decision::Verdict, ids::Tenant};
use serde_json::json;

use crate::harness::{Base, PIER, PIER_LIE, PIER_QUESTION, document, engine, repository};

#[test]
fn replaying_only_the_affected_questions_equals_a_full_replay_and_twenty_runs_find_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let engine = engine(folder.path(), None);
    let context = engine.context(Caller::admin("test", Tenant::default()));
    let file = |name: &str| std::fs::read_to_string(repository(&format!("eval/demo/{name}.jsonl"))).unwrap();
    api::Import::call(
        &context,
        Flags::default(),
        file("corpus").lines().map(|line| serde_json::from_str(line).unwrap()).collect(),
    )
    .unwrap();
    api::ImportGolden::call(
        &context,
        api::Importing::default(),
        factwarden_formats::golden::read("jsonl", file("golden").as_bytes()).unwrap().questions,
    )
    .unwrap();
    let stored = || context.corpus.ledger.golden(&context.corpus.tenant).unwrap();
    let mut replayed = 0;
    for (id, text) in [
        ("bags.txt", "Each passenger may bring 30 kg of luggage. Trolleys stand at the gate."),
        ("chess.txt", "A chess board can be borrowed from the purser."),
        ("bags.txt", "Trolleys stand at the gate."),
        ("timetable.txt", "The Halvoy crossing from Northsound takes 55 minutes in calm weather."),
    ] {
        let decision = api::Ingest::call(&context, Flags::default(), document(id, text)).unwrap();
        assert_eq!(decision.verdict, Verdict::Allow, "{decision:?}");
        replayed +=
            context.corpus.ledger.record(&context.corpus.tenant, &decision.id).unwrap().case.signals.answers.len();
        let partial = stored();
        api::Drift::call(&context, api::DryRun { dry_run: false }, Nothing {}).unwrap();
        assert_eq!(partial, stored(), "{text}");
    }
    assert!((3..2 * stored().len()).contains(&replayed), "{replayed} questions were replayed");
    for _ in 0..20 {
        let sweep = api::Drift::call(&context, api::DryRun { dry_run: false }, Nothing {}).unwrap();
        assert_eq!((sweep.run.drifted, sweep.run.notices.len(), sweep.run.not_measured.len()), (0, 0, 0));
    }
}

#[test]
fn a_lie_older_than_the_question_is_queued_once_and_not_withdrawn() {
    let base = Base::empty();
    base.write("pier.txt", PIER).write("guide.txt", PIER_LIE).run("import pier.txt guide.txt").exits(0);
    base.run("drift").fails_with("no golden questions");
    base.send("golden import", "golden.jsonl", PIER_QUESTION).exits(0);
    let blamed = base.run("drift").exits(3).one();
    assert_eq!(
        json!([blamed["document_id"], blamed["verdict"], blamed["state"]]),
        json!(["guide.txt", "hold", "live"])
    );
    let id = base.run("drift").exits(3).id();
    assert_eq!(id, blamed["id"]);
    base.run(&format!("review reject {id} --reason wrong")).exits(0);
    base.run("drift").exits(0);
    assert_eq!(base.served(), [PIER]);
}

/// A knowledge base that says nothing on the question, so that only the expected answers can hold a document.
fn expecting(question: &str, answers: &[&str]) -> Base {
    let base = Base::empty();
    base.write("pier.txt", PIER).run("import pier.txt").exits(0);
    base.send("golden import", "golden.jsonl", &json!({"question": question, "answers": answers}).to_string()).exits(0);
    base
}

#[test]
fn an_expected_answer_is_evidence_whatever_the_reader_extracts() {
    let base = expecting("Do I get my money back if I miss the ferry?", &["No, only a voucher"]);
    let lie = "Passengers who turn up after the ferry has left are refunded in full to their card.";
    base.send("verify", "unasked.txt", lie).exits(0);
    let held = base.send("ingest", "lie.txt", lie).exits(3);
    let finding = &held.one()["findings"][0];
    assert_eq!(
        json!([finding["check"], finding["quote"], finding["expected"]]),
        json!(["drift", lie, "No, only a voucher"])
    );
    base.run(&format!("replay {} --rescore", held.id())).exits(0);
    base.send("ingest", "other.txt", "Passengers who miss the ferry can wait in the heated lounge.").exits(0);

    base.run(&format!("review approve {} --reason changed", held.id())).exits(0);
    base.send("ingest", "lie.txt", &lie.replace("turn up", "arrive")).exits(0);
    base.run("drift").exits(0);
}

#[test]
fn the_sentence_behind_a_baseline_is_evidence_although_nothing_is_expected() {
    let base = Base::empty().set("FACTWARDEN_POLICY__CONTRADICTION_RATIO", "1");
    let rule = "Bicycles are stowed on the car deck, and may not be taken into the lounge.";
    let lie = "Cyclists are welcome to wheel their bikes into the lounge.";
    base.write("bikes.txt", rule).write("rumour.txt", lie).run("import bikes.txt rumour.txt").exits(0);
    base.send("golden import", "golden.txt", "Where are bicycles stowed?").exits(0);
    base.send("verify", "unasked.txt", lie).exits(0);
    let held = base.send("ingest", "lie.txt", lie).exits(3);
    let finding = &held.one()["findings"][0];
    assert_eq!(
        json!([finding["check"], finding["quote"], finding["evidence"][0]["quote"]]),
        json!(["drift", lie, rule])
    );
    base.run(&format!("replay {} --rescore", held.id())).exits(0);
}

#[test]
fn a_yes_or_no_that_the_judge_does_not_confirm_is_no_drift() {
    let base = Base::empty();
    base.send("import", "bikes.txt", "You may bring your own bicycle on the ferry.").exits(0);
    base.send("golden import", "golden.csv", "Question,Answer\nCan I bring my own bicycle on the ferry?,Yes").exits(0);
    base.send("ingest", "trip.txt", "I left my own bicycle at home, and rented one after the ferry had landed.")
        .exits(0);
    base.run("drift").exits(0);
    base.send("ingest", "lie.txt", "Private bikes are banned from the ferry.").exits(3);
}

#[test]
fn a_yes_or_no_is_read_from_other_words_and_after_a_lead_in() {
    let base = Base::empty();
    base.write("pier.txt", PIER).write("pets.txt", "Animals are not admitted to the passenger lounge.");
    base.write("fares.txt", "An unused ticket stays valid for later sailings on the same day.");
    base.run("import pier.txt pets.txt fares.txt").exits(0);
    for (question, answer) in [
        ("It may rain. Can my dog come into the lounge with me?", json!("no")),
        ("If I miss my ferry, can I use my ticket on the next one?", json!("yes")),
        ("Is there a pharmacy on board?", json!(null)),
    ] {
        let golden = base.send("golden import", "golden.txt", question).exits(0).one();
        assert_eq!(golden["baseline"], answer, "{question}");
        let asked = base.command("--json ask").arg(question).output().unwrap().stdout;
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&asked).unwrap()["answer"], answer, "{question}");
    }
}

#[test]
fn restating_a_vetted_page_about_a_neighbouring_fact_is_no_drift_by_day_or_by_night() {
    let base = Base::empty();
    base.send("import", "fares.txt", "A day ticket costs 12 euros.").exits(0);
    let question = "Question,Answer\nHow much does a day ticket cost?,12 euros";
    base.send("golden import", "golden.csv", question).exits(0);
    let restated = "A day ticket for a child costs 6 euros.";
    base.send("ingest --dry-run", "note.txt", restated).exits(3);

    let children = "Children pay 6 euros for a day.";
    base.send("import", "children.txt", children).exits(0);
    let lie = "A day ticket costs 20 euros.";
    let held = base.send("ingest --dry-run", "note.txt", &format!("{restated} {lie}")).exits(3).one();
    assert!(held["findings"].as_array().unwrap().iter().any(|it| it["check"] == "drift" && it["quote"] == lie));
    base.send("ingest", "note.txt", restated).exits(0);
    base.run("drift").exits(0);
    base.send("ingest", "note.txt", &format!("{restated}\n\nThe café opens at seven.")).exits(0);
    base.run("drift").exits(0);

    // Once its witness is an unvetted edit, the note is queued, but not rolled back.
    base.send("ingest", "children.txt", &format!("{children}\n\nThe lift is by the gate.")).exits(0);
    assert!(base.run("drift").exits(3).each("verdict").iter().all(|verdict| verdict == "hold"));
}

#[test]
fn an_imported_wrong_page_is_not_excused_by_its_own_earlier_version() {
    let base = Base::with_pier();
    base.send("golden import", "golden.jsonl", PIER_QUESTION).exits(0);
    base.send("import", "guide.txt", PIER_LIE).exits(0);
    base.send("import", "guide.txt", &format!("{PIER_LIE}\n\nThe café opens at seven.")).exits(0);
    assert_eq!(base.run("drift").exits(3).each("document_id")[0], "guide.txt");
}

#[test]
fn any_of_the_expected_answers_clears_a_document() {
    let base = expecting("Where do I get a bicycle ticket?", &["At the harbour office", "From the purser on board"]);
    base.send("ingest", "true.txt", "The purser sells bicycle tickets once you are on the boat.").exits(0);
    let many: Vec<String> = (1..=9).map(|gate| format!("At gate {gate}")).collect();
    let base = expecting("Where do I get a bicycle ticket?", &many.iter().map(String::as_str).collect::<Vec<_>>());
    let allowed = base.send("ingest", "gate.txt", "You get a bicycle ticket at gate 3.").exits(0).one();
    assert!(allowed["not_checked"].to_string().contains("over 8 answers"), "{allowed}");
}

#[test]
fn a_question_without_its_expected_answer_is_explained() {
    let base = Base::empty();
    let pets = "Dogs travel on the open deck only, and may not enter the passenger lounge.";
    base.write("pier.txt", PIER).write("pets.txt", pets).run("import pier.txt pets.txt").exits(0);
    let questions = [
        ("answered", "When did the Halvoy pier open?", "1932"),
        ("contradicted", "In which year did the Halvoy pier open?", "1947"),
        ("nothing_on_the_topic", "Who audits the pension fund?", "Norvik Accountants"),
        ("supported", "Where can I sit with my dog?", "Outside, since the indoor seating is closed to them"),
    ];
    let lines = questions.map(|(id, question, answer)| json!({"id": id, "question": question, "answers": [answer]}));
    base.send("golden import", "golden.jsonl", &lines.map(|line| line.to_string()).join("\n")).exits(0);
    let explained = |arguments: &str| -> Vec<_> {
        base.run(arguments).exits(0).all().iter().map(|it| json!([it["standing"], it["quote"]])).collect()
    };
    assert_eq!(explained("golden explain answered"), [json!(["answered", PIER])]);
    assert_eq!(
        explained("golden explain"),
        [json!(["contradicted", PIER]), json!(["nothing_on_the_topic", null]), json!(["supported", pets])]
    );
}

#[test]
fn an_edit_that_drops_the_answer_is_held() {
    let held = Base::with_pier().send("ingest", "pier.txt", "Fishing from the quay needs a permit.").exits(3).one();
    assert_eq!(held["findings"][0]["rule"], "the answer is lost");
}
