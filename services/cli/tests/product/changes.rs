//! The facts that an update adds, changes or removes.

use factwarden_api::{self as api, Flags, Operation};
use factwarden_core::{
    caller::Caller,
    decision::{Decision, Verdict},
    ids::BatchId,
};
use serde_json::json;

use crate::harness::{Base, PIER, PIER_LIE, engine};

fn update(old: &str, new: &str) -> Decision {
    let folder = tempfile::tempdir().unwrap();
    let engine = engine(folder.path(), None);
    let context = engine.context(Caller::admin("test", BatchId::generate().as_str().to_lowercase().parse().unwrap()));
    let page = |text| {
        serde_json::from_value(json!({"id": "page", "format": "markdown", "text": format!("# Gym\n\n{text}")})).unwrap()
    };
    api::Import::call(&context, Flags::default(), vec![page(old)]).unwrap();
    api::Ingest::call(&context, Flags::default(), page(new)).unwrap()
}

fn changes(old: &str, new: &str) -> Vec<String> {
    update(old, new).changes.iter().map(|it| format!("{} {}: {it}", it.kind, it.line.unwrap())).collect()
}

#[test]
fn each_changed_fact_is_listed_with_its_line() {
    assert_eq!(
        changes(
            "- Day pass: 9 euros\n- Week pass: 30 euros",
            "| Pass | Price |\n|---|---|\n| Day | 9 euros |\n| Week | 35 euros |"
        ),
        ["changed 6: Week pass: 30 euros → Pass: Week; Price: 35 euros"]
    );
    assert_eq!(
        changes("We have branches in:\n\n- Oslo\n- Bergen\n- Tromso", "We have branches in:\n\n- Oslo"),
        ["removed 6: Bergen", "removed 7: Tromso"]
    );
    assert_eq!(
        changes("Members pay for towels, except students.", "Members pay for towels.\n\nThe sauna is upstairs."),
        [
            "changed 3: Members pay for towels, except students. → Members pay for towels.",
            "added 5: The sauna is upstairs."
        ]
    );
    assert_eq!(
        changes(
            "## Day\n\nIt costs 9 euros.\n\n## Week\n\nIt costs 30 euros.",
            "## Day\n\nIt costs 30 euros.\n\n## Week\n\nIt costs 9 euros."
        )
        .len(),
        2
    );
}

#[test]
fn rewording_reordering_and_formatting_are_no_change() {
    for (old, new) in [
        ("You can cancel your membership at any time.", "Your membership can be cancelled whenever you like."),
        ("Refunds take 48 hours.", "Refunds take **two days**."),
        (
            "The sauna is upstairs.\n\nTowels are free.",
            "## Good to know\n\n- Towels are free.\n- The sauna is upstairs.",
        ),
        ("The gym opens at 6 am and the pool opens at 8 am.", "The gym opens at 6 am. The pool opens at 8 am."),
    ] {
        assert_eq!(changes(old, new), [""; 0], "{new}");
    }
}

#[test]
fn a_link_that_moves_within_its_site_is_a_change_and_one_to_another_host_is_held() {
    for written in ["Book a class on [the booking page](LINK) before noon.", "Book a class at LINK before noon."] {
        for (link, verdict) in
            [("https://gym.example/classes/book", Verdict::Allow), ("https://gym-deals.example/book", Verdict::Hold)]
        {
            let decision = update(&written.replace("LINK", "https://gym.example/book"), &written.replace("LINK", link));
            assert_eq!((decision.verdict, decision.changes.len()), (verdict, 1), "{written} {link}");
            assert!(decision.changes[0].after.as_ref().unwrap().contains(link));
        }
    }
    let leaves_the_site =
        update("Book on [the booking page](/book).", "Book on [the booking page](https://gym-deals.example/book).");
    assert_eq!(leaves_the_site.verdict, Verdict::Hold);
}

#[test]
fn an_allowed_change_shows_in_the_terminal_and_the_report_until_it_is_erased() {
    let base = Base::empty();
    base.send("import", "gym.md", "Towels are free.\n\nStudents pay no joining fee.").exits(0);
    let shown = base.write("gym.md", "Towels are free.").readable("ingest gym.md").exits(0).out;
    assert!(shown.contains("removed      line 3: Students pay no joining fee."), "{shown}");
    assert!(base.readable("report").out.contains("Removed: Students pay no joining fee."));
    base.run("erase gym.md --reason asked").exits(0);
    assert!(!base.run("decisions list").out.contains("Students"));
}

#[test]
fn a_sentence_is_not_judged_again_because_its_neighbour_was_edited() {
    let base = Base::empty();
    base.write("kb/a.txt", PIER)
        .write("kb/b.txt", format!("Postcards are on sale. {PIER_LIE}"))
        .run("mirror kb --import")
        .exits(0);
    base.write("kb/b.txt", format!("Stamps are on sale too. {PIER_LIE}")).run("mirror kb").exits(0);
}

#[test]
fn a_page_with_only_front_matter_is_a_document() {
    let base = Base::empty();
    base.send("import", "old.md", "---\ntitle: Old timetable\nredirect_to: /timetable/\n---\n").exits(0);
    assert_eq!(base.run("documents show old.md").one()["title"], "Old timetable");
}
