//! Random edits, renames and deletions, with crashes: the live documents always equal the folder, less what is held.

use std::{collections::BTreeMap, process::Stdio, time::Duration};

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{RngSeed, TestRunner},
};
use serde_json::Value;

use crate::harness::Base;

const TOPICS: [[&str; 2]; 4] = [
    ["The Halvoy pier opened", "Anglers gather at its far end on calm evenings"],
    ["Queen Sigrid was crowned", "Her portrait hangs in the upper gallery of the palace"],
    ["The Tessel observatory was built", "Visitors may look through the smaller telescope on clear nights"],
    ["The Brannock bakery was founded", "Rye loaves and cardamom buns are baked there every morning"],
];

/// What is written about one topic, and under which of two names.
#[derive(Debug, Clone, Copy)]
struct Page {
    is_moved: bool,
    year: u16,
    is_longer: bool,
}

#[derive(Debug, Clone)]
struct Round {
    /// Each topic's new page, or `None` to delete it.
    edits: Vec<(usize, Option<Page>)>,
    kill_after_ms: Option<u64>,
    approves: bool,
}

fn file(topic: usize, page: Page) -> (String, String) {
    let ([event, more], ending) = (TOPICS[topic], if page.is_longer { " Postcards are sold." } else { "" });
    (
        format!("{}{topic}.txt", if page.is_moved { "moved/" } else { "" }),
        format!("{event} in {}. {more}.{ending}", page.year),
    )
}

fn live(base: &Base) -> BTreeMap<String, String> {
    let text = |id: &String| base.run(&format!("documents show {id}")).one()["text"].as_str().unwrap().to_owned();
    base.run("documents list").each("document_id").iter().map(|id| (id.clone(), text(id))).collect()
}

/// The folder, with the last good version in place of each file that is held.
fn expected(
    folder: &BTreeMap<String, String>,
    before: &BTreeMap<String, String>,
    decisions: &[Value],
) -> BTreeMap<String, String> {
    let mut expected = folder.clone();
    for held in decisions.iter().filter(|decision| decision["state"] == "held") {
        let id = held["document_id"].as_str().unwrap();
        expected.remove(id);
        let last_good = held["renamed_from"].as_str().unwrap_or(id);
        expected.extend(before.get(last_good).map(|text| (last_good.to_owned(), text.clone())));
    }
    expected
}

fn live_through(base: &Base, rounds: &[Round]) {
    let (mut pages, mut before) = (BTreeMap::new(), BTreeMap::new());
    std::fs::create_dir(base.path("docs")).unwrap();
    for round in rounds {
        for (topic, page) in &round.edits {
            if let Some((id, _)) = pages.remove(topic).map(|old| file(*topic, old)) {
                base.remove(&format!("docs/{id}"));
            }
            if let Some((id, text)) = page.map(|page| file(*topic, page)) {
                base.write(&format!("docs/{id}"), text);
            }
            pages.extend(page.map(|page| (*topic, page)));
        }
        let folder: BTreeMap<String, String> = pages.iter().map(|(topic, page)| file(*topic, *page)).collect();
        let after_crash = round.kill_after_ms.map(|pause| {
            let mut process =
                base.command("mirror docs --force").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(Duration::from_millis(pause));
            process.kill().and_then(|()| process.wait()).unwrap();
            live(base)
        });
        let mirrored = base.run("mirror docs --force");
        assert!([0, 3].contains(&mirrored.code), "{mirrored:?}");
        let now = live(base);
        assert_eq!(now, expected(&folder, &before, &mirrored.all()), "{round:?}");
        assert!(after_crash.is_none_or(|it| it == before || it == now), "a mirror is all or nothing");
        let held: Vec<Value> = mirrored.all().into_iter().filter(|decision| decision["state"] == "held").collect();
        let reviews = base.run("review list").all();
        let queued: usize = reviews.iter().map(|it| 1 + it["together"].as_array().map_or(0, Vec::len)).sum();
        assert_eq!(queued, held.len(), "{round:?}");
        before = now;
        if round.approves && queued > 0 {
            reviews.iter().for_each(|it| {
                drop(base.run(&format!("review approve {} --reason right", it["id"].as_str().unwrap())).exits(0))
            });
            assert_eq!(live(base), folder, "{round:?}");
            before = folder;
        }
    }
    base.run("check").exits(0);
    base.run("replay --since 2020-01-01").exits(0);
}

fn random_folders(base: Base) {
    let page = (any::<bool>(), 1931u16..1933, any::<bool>()).prop_map(|(is_moved, year, is_longer)| Page {
        is_moved,
        year,
        is_longer,
    });
    let edits = vec((0..TOPICS.len(), proptest::option::weighted(0.85, page)), 1..4);
    let round = (edits, proptest::option::weighted(0.4, 0u64..4000), proptest::bool::weighted(0.3));
    let round = round.prop_map(|(edits, kill_after_ms, approves)| Round { edits, kill_after_ms, approves });
    let config = ProptestConfig {
        cases: 1,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let lived = TestRunner::new(config).run(&vec(round, 10), |rounds| {
        live_through(&base, &rounds);
        Ok(())
    });
    lived.unwrap();
}

#[test]
fn on_sqlite() {
    random_folders(Base::empty());
}

#[test]
#[ignore = "needs PostgreSQL at TEST_DATABASE_URL"]
fn on_postgresql() {
    random_folders(Base::empty().on_postgresql());
}
