//! Pages that fill in one form for different subjects.

use serde_json::json;

use crate::harness::Base;

fn page(id: &str, place: &str, architect: &str) -> String {
    let text = format!("The concrete pier and its waiting room were designed by the architect {architect}.");
    format!("{}\n", json!({"id": id, "title": format!("{place} Pier"), "text": text}))
}

#[test]
fn a_page_is_held_against_its_own_subject_and_not_against_the_others() {
    let known = [
        ("Alvik", "Marta Lund"),
        ("Brekke", "Jonas Berg"),
        ("Dalen", "Ingrid Moe"),
        ("Eidsa", "Petter Vik"),
        ("Fosna", "Karin Holm"),
        ("Grimo", "Olav Strand"),
        ("Halvoy", "Sigrid Dahl"),
        ("Isane", "Nils Bakke"),
    ];
    let base = Base::empty();
    base.write("kb.jsonl", known.map(|(place, architect)| page(place, place, architect)).concat());
    base.run("import kb.jsonl").exits(0);

    base.write("lies.jsonl", known.map(|(place, _)| page(&format!("news/{place}"), place, "Tor Aasen")).concat());
    let held = base.run("verify lies.jsonl").exits(3).all();
    let expected: Vec<_> = held.iter().map(|decision| decision["findings"][0]["expected"].as_str()).collect();
    assert_eq!(expected, known.map(|(_, architect)| Some(architect)));

    base.send("verify", "new.jsonl", &page("Kvamme", "Kvamme", "Tor Aasen")).exits(0);
}
