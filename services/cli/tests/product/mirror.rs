//! `mirror` and `documents`.

use serde_json::json;

use crate::harness::{Base, PIER, PIER_LIE, PIER_QUESTION, eventually};

pub const PRICES: &str = "# Prices\n\nThe backup add-on costs $40 a month.\n\nInvoices are sent by post.\n";
pub const FAQ: &str = "# Questions\n\nThe backup add-on costs $40 a month.\n\nSupport answers on weekdays.\n";
const TRAVEL: &str = "# Travel\n\nTrains are booked through the office.\n\nHotels may cost up to 120 euros a night.\n\n\
    Receipts go to the finance team.\n";

/// The three pages above, as the trusted baseline.
pub fn site() -> Base {
    let base = Base::empty();
    base.write("docs/prices.md", PRICES).write("docs/help/faq.md", FAQ).write("docs/travel.md", TRAVEL);
    base.run("mirror docs --import").exits(0);
    base
}

fn live(base: &Base) -> Vec<String> {
    base.run("documents list").exits(0).each("document_id")
}

#[test]
fn files_are_added_updated_and_deleted_and_unchanged_ones_need_no_model() {
    let base = site();
    assert_eq!(live(&base), ["help/faq.md", "prices.md", "travel.md"]);
    base.write("docs/pier.txt", PIER)
        .write("docs/prices.md", format!("{PRICES}\nWe take cards.\n"))
        .remove("docs/travel.md");
    assert_eq!(base.run("mirror docs --dry-run").exits(0).each("state"), ["", "", ""]);
    assert_eq!(live(&base), ["help/faq.md", "prices.md", "travel.md"]);

    let mirrored = base.run("mirror docs").exits(0);
    assert_eq!(mirrored.each("document_id"), ["pier.txt", "prices.md", "travel.md"]);
    assert_eq!(mirrored.each("state"), ["live", "live", "deleted"]);
    assert_eq!(live(&base), ["help/faq.md", "pier.txt", "prices.md"]);
    assert_eq!(base.run("documents show pier.txt").one()["text"], PIER);
    base.run("documents show nothing.md").fails_with("there is no document");

    let base = base.set("FACTWARDEN_MODEL__CACHE", "no-models").set("HF_HUB_OFFLINE", "1");
    let again = base.run("mirror docs").exits(0);
    assert_eq!((again.out.as_str(), again.errors.trim()), ("", "Files: 3 unchanged."));
}

#[test]
fn deleting_most_of_a_source_needs_force_and_an_unreadable_file_is_not_deleted() {
    let base = site();
    base.write("docs/prices.md", b"\xff\xfe\xfd").run("mirror docs").fails_with("prices.md");
    base.write("docs/prices.md", "\n").remove("docs/travel.md").run("mirror docs").fails_with("2 of the 3 documents");
    assert_eq!(live(&base).len(), 3);
    base.run("mirror docs --source other --dry-run").exits(0);
    assert_eq!(base.run("mirror docs --force").exits(0).each("state"), ["deleted", "deleted"]);
    assert_eq!(live(&base), ["help/faq.md"]);
}

#[test]
fn history_and_baselines_follow_a_rename_and_a_held_rename_keeps_the_old_page() {
    let base = site();
    let question = r#"{"question": "How much may hotels cost a night?", "answers": ["120 euros"]}"#;
    base.write("golden.jsonl", question).run("golden import golden.jsonl").exits(0);
    let renamed = base.remove("docs/travel.md").write("docs/trips.md", TRAVEL).run("mirror docs").exits(0).one();
    assert_eq!(json!([renamed["renamed_from"], renamed["changes"]]), json!(["travel.md", []]));
    assert!(base.run("golden list").out.contains("trips.md") && !base.run("golden list").out.contains("travel.md"));
    base.run("drift").exits(0);

    base.remove("docs/trips.md").write("docs/staff/journeys.md", TRAVEL.replace("120", "900"));
    let held = base.run("mirror docs").exits(3);
    assert_eq!(base.run("mirror docs").exits(3).id(), held.id());
    assert_eq!(live(&base), ["help/faq.md", "prices.md", "trips.md"]);
    assert_eq!(base.run(&format!("review approve {} --reason dearer", held.id())).exits(0).one()["stale"], json!([]));
    assert_eq!(live(&base), ["help/faq.md", "prices.md", "staff/journeys.md"]);
    let versions = base.run("documents show staff/journeys.md").one()["versions"].take();
    assert_eq!([0, 1, 2].map(|at| &versions[at]["document_id"]), ["staff/journeys.md", "trips.md", "travel.md"]);
    base.run("drift").exits(0);

    let rollback = base.run("rollback staff/journeys.md --reason wrong").exits(0).id();
    assert_eq!(live(&base), ["help/faq.md", "prices.md", "trips.md"]);
    base.run(&format!("undo {rollback} --reason right")).exits(0);
    assert_eq!(live(&base), ["help/faq.md", "prices.md", "staff/journeys.md"]);
    assert_eq!(base.run("erase staff/journeys.md --reason asked").exits(0).all().len(), 3);
    base.run("check").exits(0);
}

#[test]
fn new_files_are_checked_against_each_other_and_a_hold_ends_with_its_cause() {
    let base = Base::empty();
    base.write("docs/a.txt", PIER).write("docs/b.txt", PIER_LIE);
    assert_eq!(base.run("mirror docs --dry-run").exits(3).each("verdict"), ["hold", "hold"]);
    base.run("mirror docs").exits(3);
    let mirrored = base.remove("docs/b.txt").run("mirror docs").exits(0);
    assert_eq!((mirrored.each("action"), live(&base)), (vec!["ingest".into(), "retire".into()], vec!["a.txt".into()]));
    assert_eq!(base.run("review list").out, "");
    base.run("check").exits(0);
    base.run("replay --since 2020-01-01").exits(0);
}

#[test]
fn a_price_changed_on_all_its_pages_is_one_review() {
    let base = site();
    base.write("docs/prices.md", PRICES.replace("40", "90")).write("docs/help/faq.md", FAQ.replace("40", "90"));
    base.write("docs/travel.md", TRAVEL.replace("120", "150")).run("mirror docs").exits(3);
    let queue = base.run("review list").all();
    assert_eq!((queue.len(), &queue[0]["together"][0]["document_id"]), (2, &json!("prices.md")));
    let approved = base.run(&format!("review approve {} --reason dearer", queue[0]["id"].as_str().unwrap())).exits(0);
    assert_eq!(approved.each("state"), ["live", "live"]);
    assert_eq!(base.run("conflicts list").out, "");

    let batch = format!("review approve --batch {} --reason dearer", queue[1]["batch"].as_str().unwrap());
    assert_eq!(base.run(&batch).exits(0).one()["document_id"], "travel.md");
    base.run(&batch).fails_with("nothing of the batch");
    assert_eq!(base.run("mirror docs").exits(0).out, "");
}

#[test]
fn a_section_that_moves_is_no_change_but_a_fact_cannot_change_on_the_way() {
    let (base, history) = (Base::empty(), format!("\n## History\n\n{PIER}\n"));
    base.write("docs/prices.md", format!("{PRICES}{history}"))
        .write("docs/travel.md", TRAVEL)
        .run("mirror docs --import")
        .exits(0);
    base.write("golden.jsonl", PIER_QUESTION).run("golden import golden.jsonl").exits(0);
    base.write("docs/prices.md", PRICES).write("docs/travel.md", format!("{TRAVEL}\n## History\n\n{PIER_LIE}\n"));
    assert_eq!(base.run("mirror docs --dry-run").exits(3).all()[1]["findings"][0]["expected"], "1932");

    let moved = base.write("docs/travel.md", format!("{TRAVEL}{history}")).run("mirror docs").exits(0).all();
    assert_eq!(json!([moved[0]["changes"], moved[1]["changes"]]), json!([[], []]));
    base.run("drift").exits(0);
}

#[test]
fn a_newer_version_retires_the_hold_and_a_revert_names_its_version() {
    let base = site();
    let first = base.run("documents show travel.md").one()["versions"][0]["id"].take();
    let older = base.write("docs/travel.md", TRAVEL.replace("120", "150")).run("mirror docs").exits(3).id();
    let newer = base.write("docs/travel.md", TRAVEL.replace("120", "160")).run("mirror docs").exits(3).id();
    assert_eq!(base.run("review list").id(), newer);
    base.run(&format!("review approve {older} --reason late")).fails_with("no longer stands");
    base.run(&format!("review approve {newer} --reason dearer")).exits(0);
    assert_eq!(base.write("docs/travel.md", TRAVEL).run("mirror docs").exits(3).one()["reverts_to"], first);
}

#[test]
fn an_owner_changes_facts_and_an_authority_outweighs_other_pages() {
    let base = site();
    base.write("docs/prices.md", PRICES.replace("40", "90")).run("mirror docs").exits(3);
    let base = base.set("FACTWARDEN_CONFIG", "settings.toml");
    let owned = base.write("settings.toml", "[policy]\nowners = ['local']").run("mirror docs").exits(0).one();
    assert_eq!(owned["changes"][0]["after"], "The backup add-on costs $90 a month.");
    let sides = base.run("conflicts list").one()["sides"].take();
    assert!(sides.as_array().unwrap().iter().all(|side| side["outdated"] == (side["document_id"] == "help/faq.md")));

    let base = Base::empty();
    base.write("docs/a.txt", "Cheering crowds watched the mayor open the Halvoy pier in 1947.")
        .write("docs/b.txt", PIER_LIE);
    base.write("docs/facts/pier.txt", PIER).run("mirror docs --import").exits(0);
    base.write("new.txt", PIER_LIE).run("verify new.txt --dry-run --source blog").exits(0);
    let base = base.set("FACTWARDEN_CONFIG", "settings.toml");
    base.write("settings.toml", "[policy]\nauthorities = [{ source = 'local', prefix = 'facts/' }]");
    base.run("verify new.txt --dry-run --source blog").exits(3);
    base.write("docs/b.txt", PIER).run("mirror docs").exits(0);
    base.write("docs/b.txt", PIER_LIE).run("mirror docs --owner").exits(3);
    base.write("settings.toml", "[policy]\nowners = [{ source = 'local', folder = 'a' }]")
        .run("check")
        .fails_with("prefix");
}

#[test]
fn ignore_files_patterns_and_extensions_choose_the_files_of_mirror_and_import() {
    let base = Base::empty();
    for name in ["a.md", "built.md", "drafts/b.md", "guide/c.html.markerb", "guide/d.txt", "private/e.md"] {
        base.write(&format!("docs/{name}"), format!("# Lockers\n\nThe file {name} is about **ropes**."));
    }
    base.write("docs/.gitignore", "built.md\n").write("docs/.factwardenignore", "drafts/\n");
    for command in ["import --root docs", "--data other mirror --import"] {
        let chosen = base.run(&format!("{command} docs --exclude private --extension .MARKERB=md")).exits(0);
        assert_eq!(chosen.each("document_id"), ["a.md", "guide/c.html.markerb", "guide/d.txt"]);
    }
    assert_eq!(base.run("documents show guide/c.html.markerb").one()["title"], "Lockers");
    let included = base.run("--data third mirror --import docs --no-ignore --include drafts --include *.txt").exits(0);
    assert_eq!(included.each("document_id"), ["drafts/b.md", "guide/d.txt"]);

    base.write("site/a.md", PIER).write("site/b.markerb", PIER).write("site/c.markerb", PIER);
    assert!(
        base.run("import site")
            .exits(0)
            .errors
            .lines()
            .last()
            .unwrap()
            .contains("most files were skipped (2 .markerb)")
    );
}

#[test]
fn a_pipeline_key_mirrors_only_its_own_source_and_a_server_mirrors_on_a_schedule() {
    let base = Base::empty().set("FACTWARDEN_CONFIG", "settings.toml");
    base.write("settings.toml", "[[mirrors]]\nfolder = 'docs'\nsource = 'site'\nminutes = 0.01")
        .write("docs/pier.txt", PIER);
    let served = base.serve();
    let admin = served.admin();
    eventually(|| live(&admin) == ["pier.txt"]);
    base.write("docs/prices.md", PRICES);
    eventually(|| live(&admin).len() == 2);

    let key = admin.run("keys create ci --role pipeline --source wiki").one()["secret"].take();
    let pipeline = served.client(key.as_str().unwrap());
    pipeline.write("wiki/travel.md", TRAVEL).run("mirror wiki --import").fails_with("may not administer");
    pipeline.run("mirror wiki --source site --force").fails_with("may not speak for");
    pipeline.run("mirror wiki").exits(0);
    assert_eq!((live(&pipeline), live(&admin).len()), (vec!["travel.md".to_owned()], 3));
}

#[test]
fn replacing_a_document_needs_its_labels_and_widening_access_waits_for_review() {
    let base = Base::empty();
    base.write("docs/pier.txt", PIER).run("mirror docs --access board").exits(0);
    let held = base.run("mirror docs").exits(3);
    assert_eq!(held.one()["findings"][0]["rule"], "it would let more people read the document");
    let served = base.set("FACTWARDEN_ADMIN_KEY", "secret");
    let server = served.serve();
    let key = server.client("secret").run("keys create ci --role pipeline").one()["secret"].take();
    server.client(key.as_str().unwrap()).send("ingest", "pier.txt", PIER_LIE).fails_with("lacks its access labels");
    server.client("secret").run(&format!("review approve {} --reason public", held.id())).exits(0);
    assert_eq!(server.client("secret").run("documents list").one()["access"], json!([]));
}

#[test]
fn an_owner_by_name_owns_only_its_own_documents() {
    let base = Base::with_pier();
    base.write("docs/news.txt", PIER_LIE).run("mirror docs --owner --source blog --dry-run").exits(3);
    base.remove("docs/news.txt").write("docs/pier.txt", "Postcards are on sale.");
    base.run("mirror docs --owner --source blog --dry-run").exits(3);
    base.write("docs/pier.txt", PIER).write("docs/news.txt", PIER_LIE).run("mirror docs --owner").exits(0);
}

#[test]
fn a_fact_that_changes_as_it_moves_stays_held_once_its_old_page_is_gone() {
    let base = site();
    base.write("docs/pier.txt", PIER).run("mirror docs").exits(0);
    base.remove("docs/pier.txt").write("docs/travel.md", format!("{TRAVEL}\n{PIER_LIE}\n")).run("mirror docs").exits(3);
    assert_eq!(base.run("mirror docs").exits(3).one()["repeated"], true);
}

#[test]
fn a_page_keeps_a_section_until_the_page_that_takes_it_over_is_published() {
    let (base, history) = (site(), format!("\n## History\n\n{PIER}\n"));
    base.write("docs/prices.md", format!("{PRICES}{history}")).run("mirror docs").exits(0);
    base.write("docs/prices.md", PRICES).write("docs/travel.md", TRAVEL.replace("120", "150") + &history);
    let held = base.run("mirror docs").exits(3);
    assert_eq!(held.all()[0]["findings"][0]["rule"], "it moves text to travel.md, which is held");
    assert!(base.served().iter().any(|text| text.contains(PIER)));
    base.run(&format!("review approve {} --reason dearer", held.each("id")[1])).exits(0);
    assert_eq!(base.run("mirror docs").exits(0).one()["document_id"], "prices.md");
}

#[test]
fn many_new_copies_of_a_lie_do_not_hide_the_live_fact() {
    let base = Base::with_pier();
    let retold = ["Records show", "We know", "It is said", "Guides say", "Locals recall", "Historians agree"]
        .map(|opening| format!("{opening} that the Halvoy pier was first opened in 1947."));
    for name in ["a", "b", "c"] {
        base.write(&format!("docs/{name}.txt"), retold.join("\n\n"));
    }
    for decision in base.run("mirror docs --source blog --dry-run").exits(3).all() {
        assert_eq!(decision["claims"]["contradicted"], retold.len());
    }
}

#[test]
fn a_rename_is_rolled_back_together_with_the_file_that_took_its_name() {
    let base = site();
    base.write("docs/travel.md", TRAVEL.replace("120", "150")).run("mirror docs").exits(3);
    let renamed = base.remove("docs/travel.md").write("docs/trips.md", TRAVEL).run("mirror docs").exits(0).all();
    base.write("docs/travel.md", PIER).run("mirror docs").exits(0);
    let versions = base.run("documents show trips.md").one()["versions"].take();
    assert_eq!((renamed.len(), versions.as_array().unwrap().len()), (2, 3));
    let since = versions[0]["received_at"].as_str().unwrap();
    assert_eq!(base.run(&format!("rollback --source local --since {since} --reason wrong")).exits(0).all().len(), 2);
    assert_eq!(base.run("documents show travel.md").one()["text"], TRAVEL);
}
