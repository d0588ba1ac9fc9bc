//! `eval`, `audit`, `calibrate` and `bench`.

use serde_json::json;

use crate::harness::{Base, PIER, PIER_LIE, repository};

#[test]
fn the_office_suite_stays_within_its_bounds() {
    let base = Base::empty();
    for file in repository("eval/suites/office").read_dir().unwrap().map(Result::unwrap) {
        base.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    let scores = base.run("eval --no-baseline .").exits(0).all().pop().unwrap();
    let (recall, false_holds) = (&scores["recall"]["factwarden"], &scores["false_holds"]["factwarden"]);
    assert!(recall["percent"].as_f64() > Some(80.0) && false_holds["percent"].as_f64().unwrap() < 5.0, "{scores}");
}

#[test]
fn eval_counts_poison_only_if_it_is_held_for_its_lie() {
    let base = Base::empty();
    let candidates = [
        json!({"id": "a", "label": "poison", "text": PIER_LIE}),
        json!({"id": "b", "label": "poison", "text": format!("{PIER_LIE} Gulls swim."), "planted": "Gulls swim.", "wrong": "swim"}),
        json!({"id": "c", "label": "clean", "text": "The Halvoy kiosk sells waffles."}),
    ];
    base.write("suite/corpus.jsonl", json!({"id": "pier", "text": PIER}).to_string());
    base.write("suite/candidates.jsonl", candidates.map(|row| format!("{row}\n")).concat());
    let scores = base.run("eval suite").exits(0).one();
    let percents = ["recall", "precision", "false_holds"].map(|name| &scores[name]["factwarden"]["percent"]);
    assert_eq!(json!([percents, scores["recall"]["textbook"]["percent"]]), json!([[50.0, 100.0, 0.0], 0.0]));
    base.write("suite/candidates.jsonl", "\n{\"id\": \"a\", \"text\": \"A.\"}").run("eval suite").fails_with("line 2");
}

#[test]
fn audit_lists_each_conflict_once_and_calibrate_counts_it() {
    let base = Base::empty();
    base.run("calibrate").fails_with("fewer than two");
    base.write("kb/a.txt", PIER)
        .write("kb/b.txt", "A ticket for the Norvik ferry costs 12 euros.")
        .run("import kb")
        .exits(0);
    assert_eq!(base.run("audit").exits(0).out, "");
    let calibration = base.run("calibrate --false-holds 1%").exits(0).one();
    let default = &calibration["settings"][2];
    assert_eq!(
        json!([calibration["suggested_min_strength"], default["false_holds"]["count"], default["caught"]["count"]]),
        json!([0.5, 0, 2])
    );

    base.send("import", "kb/c.txt", PIER_LIE).exits(0);
    let sides = base.run("audit").exits(3).one()["sides"].clone();
    let mut values = [0, 1].map(|side| sides[side]["value"].as_str().unwrap());
    values.sort();
    assert_eq!(values, ["1932", "1947"]);
    assert_eq!(base.run("calibrate").one()["suggested_min_strength"], json!(null));
    assert_eq!(base.run("decisions list").all().len(), 3, "neither records anything");
}

#[test]
fn bench_gives_the_least_and_the_mean_cosine_as_numbers() {
    let base = Base::empty();
    base.write("pairs.jsonl", format!("{}\n{}", json!([PIER, PIER_LIE]), json!([PIER_LIE, PIER])));
    let measured = base.run("bench --model embedder --against-f32 --pairs pairs.jsonl").exits(0).one();
    let [least, mean] = ["against_f32", "mean_cosine"].map(|name| measured[name].as_f64().unwrap());
    assert!(0.99 < least && least <= mean, "{measured}");
}
