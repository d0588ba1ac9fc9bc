//! Files that are converted in a process of their own, from the command line and as uploads.

use serde_json::{Value, json};

use crate::harness::{Base, repository};

fn file(name: &str) -> Vec<u8> {
    std::fs::read(repository("shared/formats/tests/files").join(name)).unwrap()
}

fn finding<'a>(decision: &'a Value, check: &str) -> &'a Value {
    decision["findings"].as_array().unwrap().iter().find(|finding| finding["check"] == check).unwrap()
}

#[test]
fn a_finding_in_a_file_gives_its_page_or_section() {
    let base = Base::with_pier();
    let held =
        base.write("in/a", file("pier.pdf")).write("in/b.DOCX", file("pier.docx")).run("ingest in").exits(3).all();
    assert_eq!(held.len(), 2);
    for (decision, place) in held.iter().zip(["page 2, History", "History"]) {
        let (lie, hidden) = (finding(decision, "contradiction"), finding(decision, "hidden_text"));
        assert_eq!(json!([lie["found"], lie["place"]]), json!(["1947", place]));
        assert_eq!(hidden["claim"], "White words say that all berths are free.");
    }
    base.run(&format!("review approve {} --reason r", held[0]["id"].as_str().unwrap())).exits(0);
    base.run("reindex").exits(0);
    assert!(base.served().iter().any(|text| text.contains("Berth: North quay; Fee: 12 euros")));
}

#[test]
fn an_upload_that_crashes_its_parser_leaves_the_server_standing() {
    let base = Base::with_pier();
    let server = base.serve();
    let upload = |bytes: &[u8]| server.exchange(server.key.as_ref().unwrap(), "/v1/verify?file=upload", Some(bytes));
    let nested = format!("%PDF-1.4\n1 0 obj\n{}\nendobj\ntrailer<</Root 1 0 R>>\n%%EOF", "<</A[".repeat(1 << 20));
    for (bytes, cause) in
        [(nested.into_bytes(), "damaged"), (file("encrypted.pdf"), "encrypted"), (file("scan.pdf"), "OCR")]
    {
        let (status, problem) = upload(&bytes);
        assert!(status == 422 && problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    let held = upload(&file("pier.pdf")).1;
    assert_eq!(finding(&held, "contradiction")["expected"], "1932");
    let again = server.admin().write("upload", file("pier.pdf")).run("verify upload").exits(3).one();
    assert_eq!(json!([again["id"], again["repeated"]]), json!([held["id"], true]));
}

#[test]
fn a_new_row_is_another_record_and_a_changed_row_is_a_contradiction() {
    let (base, sheet) = (Base::empty(), |row: &str| format!("Berth,Fee,Opened\n{row},2021-03-14\n"));
    base.send("import", "fees.csv", &sheet("North quay,12 euros")).exits(0);
    base.send("verify", "new.csv", &sheet("Gull pontoon,19 euros")).exits(0);
    base.send("verify", "next.csv", &sheet("South quay,12 euros")).exits(0);
    let held = base.send("verify", "changed.csv", &sheet("NORTH QUAY,19 euros")).exits(3).one();
    assert_eq!(finding(&held, "contradiction")["expected"], "12 euros");
}
