//! A user's own collection, on a real Qdrant server. The frameworks' layouts are tested from Python, with the frameworks.

use factwarden_core::ids::BatchId;
use factwarden_models::{ModelSettings, Models};
use serde_json::{Value, json};

use crate::{
    guard::{KEY, guarded},
    harness::{Base, PIER, PIER_LIE, PIER_QUESTION},
    programs::{eventually, qdrant, qdrant_url},
    stand_in::StandIn,
};

const FIELDS: &str = "--text-field body.text --document-field page --source-field team --access-field readers";
const CAFE: &str = "The harbour cafe serves fish soup on Fridays.";

struct Theirs {
    name: String,
    models: Models,
}

impl Theirs {
    fn new() -> (Self, Base) {
        let theirs = Self {
            name: format!("test-{}", BatchId::generate()),
            models: Models::new(&ModelSettings::default()).unwrap(),
        };
        theirs.call("PUT", "", json!({"vectors": {"dense": {"size": 384, "distance": "Cosine"}}}));
        theirs.write(1, "pier", PIER);
        (theirs, Base::empty().set("FACTWARDEN_COLLECTION__URL", &qdrant_url()))
    }

    fn call(&self, method: &str, path: &str, body: Value) -> Value {
        qdrant(method, &format!("collections/{}{path}", self.name), body)
    }

    fn write(&self, id: u64, page: &str, text: &str) {
        let vector = self.models.embedder.embed(&[text.to_owned()]).unwrap()[0].to_vec();
        let payload = json!({"body": {"text": text}, "page": page, "team": "port", "readers": []});
        self.call(
            "PUT",
            "/points?wait=true",
            json!({"points": [{"id": id, "vector": {"dense": vector}, "payload": payload}]}),
        );
    }

    fn delete(&self, ids: impl IntoIterator<Item = u64>) {
        self.call("POST", "/points/delete?wait=true", json!({"points": Vec::from_iter(ids)}));
    }

    fn points(&self) -> Vec<Value> {
        self.call("POST", "/points/scroll", json!({"limit": 100, "with_vector": true}))["points"]
            .as_array()
            .unwrap()
            .clone()
    }

    fn adopt(&self, base: &Base, more: &str) -> Value {
        base.run(&format!("adopt {} {FIELDS}{more}", self.name)).exits(0).one()
    }
}

impl Drop for Theirs {
    fn drop(&mut self) {
        self.call("DELETE", "", json!(null));
    }
}

#[test]
#[ignore = "needs a Qdrant server at TEST_QDRANT_URL"]
fn on_qdrant_a_rollback_is_pending_until_its_points_are_seen_to_be_gone() {
    let ((theirs, base), receiver) = (Theirs::new(), StandIn::start(json!(200)));
    base.run(&format!("adopt {}", theirs.name)).fails_with("its first point has: body, page, readers, team");
    base.run(&format!("adopt {} --text-field text", theirs.name)).fails_with("has the field text");
    theirs.adopt(&base, "");
    base.write("golden.jsonl", PIER_QUESTION).run("golden import golden.jsonl").exits(0);
    let base = base
        .set("FACTWARDEN_COLLECTION__SYNC_MINUTES", "0.01")
        .set("FACTWARDEN_WEBHOOK__URL", &receiver.url)
        .set("FACTWARDEN_WEBHOOK__SECRET", "sixteen characters");
    let server = base.serve();
    let admin = server.admin();

    let verified = admin.send("verify --source port", "cafe", CAFE).exits(0).one();
    theirs.write(2, "cafe", CAFE);
    eventually(|| (admin.served().len() == 2).then_some(()));
    let arrived = admin.run("decisions list --limit 1").one();
    assert_eq!(json!([arrived["action"], arrived["version_id"]]), json!(["arrive", verified["version_id"]]));

    assert_eq!(admin.run("rollback cafe --reason wrong").exits(0).one()["withdrawal_pending"], json!(["2"]));
    let mut events = receiver.requests.iter().map(|request| serde_json::from_str::<Value>(&request.1).unwrap());
    let told = events.find(|event| event["event"] == "withdrawal_pending").unwrap();
    assert_eq!(json!([told["document_id"], told["collection"], told["points"]]), json!(["cafe", theirs.name, ["2"]]));
    admin.run("drift").exits(0);
    let report = admin.run("report").one();
    assert_eq!(report["subject"], "[factwarden] Action needed: 0 to review, 1 rolled back, 1 withdrawal pending");
    assert!(report["text"].as_str().unwrap().contains("still serves it. Delete these points: 2"), "{report}");
    assert_eq!(theirs.points().len(), 2);

    theirs.delete([2]);
    eventually(|| (admin.run("collection show").one()["withdrawals_pending"] == json!([])).then_some(()));
    theirs.call("DELETE", "", json!(null));
    admin.run("drift").fails_with("NOT SYNCED");
    assert_eq!((admin.run("report").one()["checked"].clone(), admin.served()), (json!(false), vec![PIER.to_owned()]));
    admin.run("check").exits(0);
}

#[test]
#[ignore = "needs a Qdrant server at TEST_QDRANT_URL"]
fn on_qdrant_an_edit_is_checked_and_an_emptied_collection_deletes_nothing() {
    let (theirs, base) = Theirs::new();
    let shelves = |theirs: &Theirs| {
        (10..25).for_each(|id| theirs.write(id, &format!("shelf {id}"), &format!("Shelf {id} holds rope.")))
    };
    shelves(&theirs);
    assert_eq!(theirs.adopt(&base, "")["imported"], 16);

    theirs.write(1, "pier", PIER_LIE);
    let held = base.run(&format!("adopt {}", theirs.name)).exits(3).one()["decisions"][0].take();
    assert_eq!(json!([held["state"], held["source"], held["withdrawal_pending"]]), json!(["held", "port", ["1"]]));
    base.run(&format!("review approve {} --reason right", held["id"].as_str().unwrap())).exits(0);
    assert_eq!(base.run("sync").exits(0).one()["decisions"], json!([]));

    theirs.delete(10..25);
    base.run("sync").fails_with("15 of 16 documents are gone");
    assert_eq!(base.run("sync --force").exits(0).one()["deleted"], 15);
    assert_eq!(base.served(), [PIER_LIE]);
    shelves(&theirs);
    assert_eq!((base.run("sync").exits(0).one()["matched"].clone(), base.served().len()), (json!(15), 16));
    base.run("check").exits(0);

    let stranger = base.run("keys create boss --role admin --tenant other").one()["secret"].take();
    let server = base.serve();
    server.client(stranger.as_str().unwrap()).run(&format!("adopt {} {FIELDS}", theirs.name)).fails_with("own tenant");
}

#[test]
#[ignore = "needs a Qdrant server at TEST_QDRANT_URL"]
fn on_qdrant_a_checked_embedder_publishes_and_an_outage_is_made_up_for() {
    let (theirs, base) = Theirs::new();
    let before = theirs.points();
    assert_eq!(theirs.adopt(&base, " --publish")["remarks"], json!([]));
    base.write(
        "cafe.jsonl",
        json!({"id": "cafe", "text": CAFE, "metadata": {"page": "pier", "readers": [], "floor": 2}}).to_string(),
    );
    base.run("ingest cafe.jsonl --source port --access staff").exits(0);
    let added = theirs.points().remove(1);
    assert_eq!(
        added["payload"],
        json!({"body": {"text": CAFE}, "page": "cafe", "team": "port", "readers": ["staff"], "floor": 2, "chunk_index": 0})
    );
    let asked =
        json!({"query": theirs.models.embedder.embed(&["soup".to_owned()]).unwrap()[0].to_vec(), "using": "dense"});
    assert_eq!(theirs.call("POST", "/points/query", asked)["points"][0]["id"], added["id"]);

    let base = base.set("FACTWARDEN_COLLECTION__URL", "127.0.0.1:1").set("FACTWARDEN_QDRANT__RETRIES", "0");
    let erased = base.run("erase cafe --reason private").exits(1).one();
    assert_eq!(erased["withdrawal_pending"], json!([added["id"]]));
    let base = base.set("FACTWARDEN_COLLECTION__URL", &qdrant_url());
    let server = base.serve();
    eventually(|| (theirs.points() == before).then_some(()));
    assert!(server.stop().success());
    let ledger = std::fs::read(base.folder.path().join("factwarden-data/ledger.sqlite")).unwrap();
    assert!(!String::from_utf8_lossy(&ledger).contains("fish soup"));
}

#[test]
#[ignore = "needs a Qdrant server at TEST_QDRANT_URL"]
fn on_qdrant_the_limits_of_strict_mode_are_kept() {
    let (theirs, base) = Theirs::new();
    (2..6).for_each(|id| theirs.write(id, &format!("berth {id}"), &format!("Berth {id} is painted.")));
    let limits = json!({"enabled": true, "max_query_limit": 2, "upsert_max_batchsize": 2, "write_rate_limit": 4});
    theirs.call("PATCH", "", json!({"strict_mode_config": limits}));
    theirs.adopt(&base, " --publish");
    assert_eq!(base.run("documents list").exits(0).all().len(), 5);
    let chunks = ["Soup", "Bread", "Tea", "Cake", "Cheese"].map(|food| format!("{food} is sold at the cafe."));
    let sent = json!({"id": "cafe", "text": chunks.join(" "), "chunks": chunks.map(|text| json!({"text": text}))});
    base.write("cafe.jsonl", sent.to_string());
    assert_eq!(base.run("ingest cafe.jsonl").exits(0).one()["publication_error"], json!(null));
    theirs.call("PATCH", "", json!({"strict_mode_config": {"enabled": false}}));
    assert_eq!(theirs.points().len(), 10);
}

#[test]
#[ignore = "needs a Qdrant server at TEST_QDRANT_URL"]
fn on_qdrant_publishing_beside_multivectors_is_refused_by_name() {
    let (theirs, base) = Theirs::new();
    theirs.call("DELETE", "", json!(null));
    let tokens = json!({"size": 4, "distance": "Dot", "multivector_config": {"comparator": "max_sim"}});
    theirs.call("PUT", "", json!({"vectors": {"dense": {"size": 384, "distance": "Cosine"}, "tokens": tokens}}));
    theirs.write(1, "pier", PIER);
    base.run(&format!("adopt {} {FIELDS} --publish", theirs.name)).fails_with("multivectors");
}

#[test]
fn without_a_server_adopt_says_which_setting_is_missing() {
    Base::empty().run("adopt docs").fails_with("FACTWARDEN_QDRANT_URL");
    Base::empty().run("sync").fails_with("no collection is adopted");
}

#[test]
#[ignore = "needs a Qdrant server at TEST_QDRANT_URL"]
fn on_qdrant_no_order_of_writes_and_commands_lets_a_lie_in_or_a_document_go() {
    let (theirs, base) = Theirs::new();
    base.run(&format!("adopt {} --text-field body.text --publish", theirs.name)).fails_with("--document-field");
    theirs.adopt(&base, "");
    let texts = || theirs.points().iter().map(|it| it["payload"]["body"]["text"].clone()).collect::<Value>();

    // A sync between a pipeline's delete and its write, and adopting anew.
    theirs.delete([1]);
    assert_eq!(base.run("sync").exits(0).one()["deleted"], 0);
    theirs.write(1, "pier", PIER_LIE);
    base.run("sync").exits(3);
    base.run("collection forget").exits(0);
    base.run(&format!("adopt {} {FIELDS}", theirs.name)).exits(3);
    assert_eq!(base.served(), [PIER]);

    // Publishing begins after an ingest that the collection has not seen.
    theirs.write(1, "pier", PIER);
    base.run("sync").exits(0);
    let longer = format!("{PIER} Postcards are on sale.");
    base.send("ingest --source port", "pier", &longer).exits(0);
    theirs.adopt(&base, " --publish");
    assert_eq!((texts(), base.served()), (json!([longer]), vec![longer]));

    // Its old id has gone to another document.
    theirs.write(1, "cafe", CAFE);
    base.run("rollback pier --reason wrong").exits(0);
    assert_eq!(texts(), json!([CAFE, PIER]));

    // A chunk that claims another source.
    let odd = json!({"id": 7, "vector": {}, "payload": {"body": {"text": PIER_LIE}, "page": "pier", "team": "nobody"}});
    theirs.call("PUT", "/points?wait=true", json!({"points": [odd]}));
    base.run("sync").exits(3);
    assert_eq!(texts(), json!([CAFE, PIER]));
}

#[test]
fn a_name_that_no_collection_can_have_is_the_callers_mistake() {
    let qdrant = StandIn::start(json!(500));
    let base = guarded("").set("FACTWARDEN_COLLECTION__URL", &qdrant.url);
    let server = base.serve();
    for name in ["", "a/b", "a\0b", &"я".repeat(256)] {
        let (status, problem) = server.request(KEY, "/v1/collection", Some(&json!({"collection": name}).to_string()));
        assert_eq!(json!([status, problem["code"]]), json!([400, "invalid_request"]), "{problem}");
    }
}
