//! The console's sessions, forms and long lists.

use serde_json::json;

use crate::{
    harness::{Base, PIER, PIER_LIE, eventually},
    visitor::Visitor,
};

fn with_root() -> Base {
    Base::empty().set("FACTWARDEN_ADMIN_KEY", "root")
}

/// Returns where the first link that has `text` leads, within the console.
fn link(page: &str, text: &str) -> String {
    let (before, _) = page.split_once(text).unwrap();
    let address = before.rsplit_once("href=\"/console").unwrap().1.split('"').next().unwrap();
    address.replace("&#38;", "&")
}

#[test]
fn a_session_survives_a_restart_and_its_cookie_is_secure_behind_https() {
    let base = with_root().set("FACTWARDEN_PUBLIC_URL", "https://kb.example.org");
    let server = base.serve();
    let cookie = Visitor::signed_in(&server, "root").cookie;
    assert!(cookie.ends_with("HttpOnly; SameSite=Lax; Secure"), "{cookie}");
    assert!(server.stop().success());

    let server = base.serve();
    let mut visitor = Visitor { cookie: cookie.clone(), ..Visitor::new(&server) };
    assert_eq!(visitor.visit("/queue", &[]).0, 200);
    visitor.submit("/sign-out", &[]);
    assert_eq!(Visitor { cookie, ..Visitor::new(&server) }.visit("/queue", &[]).0, 303);
}

#[test]
fn a_session_expires() {
    let base = with_root().set("FACTWARDEN_SERVER__SESSION_SECONDS", "1");
    let server = base.serve();
    let cookie = Visitor::signed_in(&server, "root").cookie;
    eventually(|| Visitor { cookie: cookie.clone(), ..Visitor::new(&server) }.visit("", &[]).0 == 303);
}

#[test]
#[ignore = "needs PostgreSQL at TEST_DATABASE_URL"]
fn a_session_holds_in_another_process() {
    let base = with_root().on_postgresql();
    let first = base.serve();
    let second = base.start("serve --data second");
    let cookie = Visitor::signed_in(&first, "root").cookie;
    assert_eq!(Visitor { cookie, ..Visitor::new(&second) }.visit("/queue", &[]).0, 200);
}

#[test]
fn a_form_that_comes_after_its_session_waits_for_the_sign_in() {
    let base = with_root();
    let server = base.serve();
    server.client("root").send("import", "pier.txt", PIER).exits(0);
    let held = server.client("root").send("ingest", "lie.txt", PIER_LIE).exits(3).id();
    let (path, token) = (format!("/decisions/{held}"), Visitor::signed_in(&server, "root").token());
    let mut visitor = Visitor::signed_in(&server, "root");
    let (own_token, cookie) = (visitor.token(), visitor.cookie.clone());
    visitor.submit("/sign-out", &[]);
    visitor.cookie = cookie;
    let mut form = [("token", &*token), ("action", "reject"), ("reason", "The archive says so")];
    let (status, forged) = visitor.visit(&path, &form);
    assert!(status == 401 && forged.contains("fill it in again") && !forged.contains("archive"), "{forged}");
    form[0].1 = &own_token;
    let asked = visitor.visit(&path, &form).1;
    let unsent =
        asked.split("name=\"unsent\" value=\"").nth(1).unwrap().split('"').next().unwrap().replace("&#38;", "&");
    visitor.visit("/sign-in", &[("key", "root"), ("next", &format!("/console{path}")), ("unsent", &unsent)]);
    let page = visitor.visit(&path, &[]).1;
    assert!(page.contains(">The archive says so</textarea>") && page.contains("Send it again: reject"), "{page}");
    assert_eq!(server.client("root").run("review list").all().len(), 1);
}

#[test]
fn a_refused_form_keeps_its_typing_and_a_double_click_acts_once() {
    let base = with_root();
    let server = base.serve();
    let admin = server.client("root");
    admin.send("import", "pier.txt", PIER).exits(0);
    let ids = [1947, 1950].map(|year| {
        admin.send("ingest", &format!("{year}.txt"), &PIER.replace("1932", &year.to_string())).exits(3).id()
    });
    let mut visitor = Visitor::signed_in(&server, "root");
    let blank = visitor.submit("/queue", &[("id", &ids[0]), ("id", &ids[1]), ("action", "reject"), ("reason", " ")]);
    assert_eq!((blank.matches("give a reason").count(), blank.contains("4000")), (1, false));
    let refused = visitor.submit("/golden", &[("action", "save"), ("question", "?"), ("answers", "A long answer")]);
    assert!(refused.contains("the question is empty") && refused.contains(">A long answer</textarea>"), "{refused}");

    let (token, path) = (visitor.token(), format!("/decisions/{}", ids[0]));
    let click = || {
        Visitor { cookie: visitor.cookie.clone(), ..visitor }
            .visit(&path, &[("token", &token), ("action", "approve"), ("reason", "r")])
    };
    let replies = std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(click)).map(|it| it.join().unwrap()));
    assert_eq!(replies, [(); 2].map(|()| (303, format!("/console/decisions/{}", ids[1]))));
    let page = visitor.visit("/queue", &[]).1;
    assert_eq!((page.matches("banner good").count(), page.matches("banner bad").count()), (1, 0), "{page}");

    let (status, page) = visitor.visit("/try", &[("token", &token), ("text", &"a".repeat((2 << 20) + 1))]);
    assert!(status == 413 && page.contains("<h1>") && page.contains("shorten the text"), "{page}");
}

#[test]
fn long_lists_keep_their_filter_and_their_place() {
    let base = with_root().set("FACTWARDEN_POLICY__TRUST__HOLD_BELOW", "0.7");
    let server = base.serve();
    let admin = server.client("root");
    let line = |number| format!("{}\n", json!({"id": format!("Ärzte/{number}"), "text": format!("Note {number}")}));
    admin.send("ingest --source other", "other.txt", "Note 7").exits(3);
    admin.send("ingest --source wiki", "many.jsonl", &(0..53).map(line).collect::<String>()).exits(3);
    admin.send("ingest --source other", "last.txt", "Last").exits(3);
    let mut visitor = Visitor::signed_in(&server, "root");

    let second = link(&visitor.visit("/queue?source=wiki", &[]).1, "Next →");
    let page = visitor.visit(&second, &[]).1;
    assert!(page.contains("53 of 54 to review") && page.contains("← Previous"), "{page}");
    assert_eq!(visitor.visit(&link(&page, "Select all 3"), &[]).1.matches(" checked>").count(), 3);
    let next = visitor.submit(&link(&page, "<bdi>Ärzte/50"), &[("action", "reject"), ("reason", "r")]);
    assert!(next.contains("<h1><bdi>Ärzte/51") && link(&next, "Review: 51 of 52") == second, "{next}");
    let id = admin.run("decisions list --document Ärzte/52").id();
    let page = visitor.submit(&second, &[("id", &id), ("action", "reject"), ("reason", "r")]);
    assert!(page.contains("51 of 52 to review") && page.contains("Select all 1 "), "{page}");

    let first = visitor.visit("/decisions?find=%C3%A4rzte&source=wiki", &[]).1;
    let older = visitor.visit(&link(&first, "Next →"), &[]).1;
    assert_eq!([&first, &older].map(|page| page.matches("class=\"line\"").count()), [50, 5]);
    assert_eq!(visitor.visit(&link(&older, "← Previous"), &[]).1, first);
    assert_eq!(visitor.visit("/source?name=wiki", &[]).1.matches("reject by").count(), 2);
}

#[test]
fn each_version_in_a_history_leads_to_its_own_decision() {
    let base = with_root();
    let server = base.serve();
    let ids = ["One.", "Two.", "Three."].map(|text| server.client("root").send("import", "a.txt", text).exits(0).id());
    let page = Visitor::signed_in(&server, "root").visit("/document?id=a.txt", &[]).1;
    let linked: Vec<String> =
        page.split_inclusive("Its decision").take(3).map(|part| link(part, "Its decision")).collect();
    assert_eq!(linked, [2, 1, 0].map(|at| format!("/decisions/{}", ids[at])));
}
