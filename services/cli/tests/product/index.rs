//! One contract, which the index in the data folder and the index on a Qdrant server both keep.

use std::{collections::HashMap, sync::Arc};

use factwarden_core::ids::{BatchId, Tenant, VersionId};
use factwarden_store::{Cursor, Index, LocalIndex, Point, Qdrant, QdrantSettings, Scope, Scored, ServerIndex};
use serde_json::json;

use crate::{
    harness::{Base, PIER, PIER_LIE},
    programs::{qdrant, qdrant_url},
};

/// Enough for several requests to a server.
const MANY: usize = 3000;

fn point(version: &VersionId, passage: usize, angle: f32, access: &[&str], word: &str) -> Point {
    let vector = [angle.cos(), angle.sin()].into_iter().chain([0.0; 382]).collect();
    let access = access.iter().map(|label| label.parse().unwrap()).collect();
    Point { version_id: version.clone(), passage, access, vector, words: vec![(word.to_owned(), 1.0)] }
}

/// `open` is given a stamp. `made` is called once there are points.
fn contract(open: impl Fn(&str) -> Box<dyn Index>, made: impl Fn()) {
    let [public, secret, bulk] = [(); 3].map(|()| VersionId::generate());
    let at = |position| Cursor { position, decision: format!("decision {position}") };
    let (index, east, all) = (open("one"), point(&public, 0, 0.0, &[], "").vector, Scope::default());
    let found = |hits: Vec<Scored>| hits.into_iter().map(|hit| (hit.version_id, hit.passage)).collect::<Vec<_>>();
    assert_eq!(index.cursor().unwrap(), Cursor::default());
    index.apply(std::slice::from_ref(&bulk), &[], at(1)).unwrap();
    assert_eq!((index.cursor().unwrap(), index.nearest(&east, &all, 5, true).unwrap().len()), (at(1), 0));
    assert_eq!(index.size().unwrap(), 0);

    let mut points = vec![point(&public, 0, 0.2, &[], "pier"), point(&secret, 0, 0.1, &["the board", "hr"], "pier")];
    points.extend((0..MANY).map(|passage| point(&bulk, passage, 1.0, &[], "ferry")));
    for _twice in 0..2 {
        index.apply(&[], &points, at(2)).unwrap();
    }
    index.optimise().unwrap();
    made();
    assert!((MANY..2 * MANY).contains(&index.size().unwrap()));
    assert_eq!(
        index.census().unwrap(),
        HashMap::from([(public.clone(), 1), (secret.clone(), 1), (bulk.clone(), MANY)])
    );
    assert_eq!(index.nearest(&east, &all, 1, true).unwrap()[0].vector, *points[1].vector);

    let holding =
        |labels: &[&str]| Scope { masked: Vec::new(), labels: Some(point(&public, 0, 0.0, labels, "").access) };
    let masking = Scope { masked: vec![secret.clone()], labels: None };
    for (scope, first) in [
        (all.clone(), &secret),
        (holding(&["the board"]), &secret),
        (holding(&[]), &public),
        (holding(&["board"]), &public),
        (masking, &public),
    ] {
        for exact in [true, false] {
            assert_eq!(found(index.nearest(&east, &scope, 1, exact).unwrap()), [(first.clone(), 0)], "{scope:?}");
        }
        let by_word = index.matching(&[("pier".to_owned(), 1.0)], &scope, 5).unwrap();
        assert_eq!(by_word.len(), if *first == secret { 2 } else { 1 }, "{scope:?}");
    }
    assert_eq!(index.matching(&[], &all, 5).unwrap().len(), 0);

    index.apply(&[secret, bulk], &[], at(3)).unwrap();
    drop(index);
    let index = open("one");
    assert_eq!(
        (index.cursor().unwrap(), found(index.nearest(&east, &all, 5, true).unwrap())),
        (at(3), vec![(public, 0)])
    );
    drop(index);
    let other = open("another");
    assert_eq!((other.cursor().unwrap(), other.census().unwrap().len()), (Cursor::default(), 0));
    other.clear().unwrap();
    drop(other);
    assert_eq!(open("one").cursor().unwrap(), Cursor::default());
}

#[test]
fn in_the_data_folder() {
    let folder = tempfile::tempdir().unwrap();
    contract(
        |stamp| Box::new(LocalIndex::open(&folder.path().join("index"), &Tenant::default(), stamp).unwrap()),
        || (),
    );
}

#[test]
fn the_write_ahead_log_stays_small_and_later_writes_still_count() {
    let folder = tempfile::tempdir().unwrap();
    let open = || LocalIndex::open(folder.path(), &Tenant::default(), "stamp").unwrap();
    let (index, mut live) = (open(), VersionId::generate());
    for position in 1..=60 {
        let gone = [std::mem::replace(&mut live, VersionId::generate())];
        let points: Vec<Point> = (0..200).map(|passage| point(&live, passage, 1.0, &[], "ferry")).collect();
        index.apply(&gone, &points, Cursor { position, decision: String::new() }).unwrap();
        index.optimise().unwrap();
    }
    let segments = folder.path().join("shard/wal").read_dir().unwrap();
    assert!(segments.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() < 6 << 20);
    drop(index);
    assert_eq!(open().census().unwrap(), HashMap::from([(live, 200)]));
}

fn collections(part: &str) -> Vec<String> {
    let all = qdrant("GET", "collections", json!(null))["collections"].take();
    all.as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap().to_owned())
        .filter(|it| it.contains(part))
        .collect()
}

#[test]
#[ignore = "needs a Qdrant server at TEST_QDRANT_URL"]
fn on_qdrant_with_shards_and_in_strict_mode() {
    let settings = QdrantSettings { url: Some(qdrant_url()), shards: Some(2), ..Default::default() };
    let (server, ledger) = (
        Arc::new(Qdrant::new(&settings).unwrap().unwrap()),
        BatchId::generate().as_str().chars().rev().take(12).collect::<String>(),
    );
    let strict = || {
        let path = format!("collections/{}", collections(&ledger)[0]);
        let mode = json!({"enabled": true, "unindexed_filtering_retrieve": false, "unindexed_filtering_update": false});
        qdrant("PATCH", &path, json!({"strict_mode_config": mode}));
        assert_eq!(qdrant("GET", &path, json!(null))["config"]["params"]["shard_number"], 2);
    };
    contract(|stamp| Box::new(ServerIndex::new(server.clone(), &ledger, &Tenant::default(), stamp)), strict);
    assert_eq!(collections(&ledger), [""; 0]);
}

#[test]
#[ignore = "needs a Qdrant server at TEST_QDRANT_URL"]
fn on_qdrant_a_lost_collection_is_rebuilt_under_a_running_server() {
    let tenant = BatchId::generate().as_str().to_lowercase();
    let base = Base::empty().set("FACTWARDEN_QDRANT_URL", &qdrant_url()).set("FACTWARDEN_TENANT", &tenant);
    let server = base.serve();
    let admin = server.admin();
    admin.send("import", "pier.txt", PIER).exits(0);
    qdrant("DELETE", &format!("collections/{}", collections(&tenant)[0]), json!(null));
    assert_eq!(admin.send("ingest", "lie.txt", PIER_LIE).exits(3).one()["findings"][0]["expected"], "1932");
    assert_eq!(admin.run("check").exits(0).one()["passages"], 1);
    assert!(!base.folder.path().join("factwarden-data/index").exists());
    qdrant("DELETE", &format!("collections/{}", collections(&tenant)[0]), json!(null));
}

#[test]
fn a_server_that_is_down_holds_and_is_not_ready() {
    let base = Base::empty().set("FACTWARDEN_QDRANT_URL", "127.0.0.1:1").set("FACTWARDEN_QDRANT__RETRIES", "1");
    let held = base.send("ingest", "pier.txt", PIER).exits(1).one();
    assert_eq!(json!([held["state"], held["findings"][0]["check"]]), json!(["held", "error"]));
    assert_eq!(base.serve().request("", "/readyz", None).1["detail"], "the Qdrant server does not answer");
}
