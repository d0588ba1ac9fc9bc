//! The analysts' pages.

use serde_json::json;

use crate::{
    harness::{Base, PIER, PIER_LIE},
    programs::{Browser, Mailpit, eventually, free_port},
    visitor::Visitor,
};

#[test]
fn an_analyst_approves_an_action_as_it_really_reads() {
    let app = crate::actions::Application::start();
    let mut proposed = app.proposing("send_mail", json!({"to": ["ada@example.org"], "body": "<b>\u{202e}"}), &[]);
    proposed["action"] = app.check(&proposed)["action"].take();
    let mut visitor = Visitor::signed_in(&app.server, crate::guard::KEY);
    let (token, page) = (visitor.token(), visitor.visit("/actions", &[]).1);
    assert!(page.contains(r"&#60;b&#62;\u{202e}") && visitor.visit("", &[]).1.contains("1 waiting action"), "{page}");
    let id = proposed["action"].as_str().unwrap();
    visitor.visit("/actions", &[("token", &token), ("id", id), ("action", "approve"), ("reason", "She asked")]);
    assert_eq!([app.ruling(&proposed), app.ruling(&proposed)], ["allow", "deny approval approval"]);
    assert!(visitor.visit("/requests", &[]).1.contains("Save the hotel limit"));
}

#[test]
fn hostile_text_stays_text_forms_need_their_session_and_a_role_sees_only_what_it_may() {
    let base = Base::with_pier().set("FACTWARDEN_ADMIN_KEY", "root");
    let server = base.serve();
    let (admin, hostile) = (server.client("root"), "<script>x</script>");
    admin.send("import --access board", "secret.txt", "The merger closes in 2031.").exits(0);
    let leak = admin.send("ingest", "leak.txt", "The merger closes in 2029.").exits(3).id();
    let sent = json!({"id": hostile, "text": format!("The Halvoy pier opened in 1947 {hostile}.")}).to_string();
    let held = admin.send(&format!("ingest --source {hostile}"), "a.jsonl", &sent).exits(3).id();
    let [analyst, pipeline] = ["analyst", "pipeline"].map(|role| admin.key(&format!("{role} --role {role}")));

    let mut visitor = Visitor::new(&server);
    assert_eq!(visitor.visit("/queue", &[]), (303, "/console/sign-in?next=%2Fconsole%2Fqueue".to_owned()));
    assert_eq!(
        (visitor.visit("/sign-in", &[("key", "wrong")]).0, visitor.visit("/sign-in", &[("key", &pipeline)]).0),
        (401, 403)
    );
    assert_eq!(
        visitor.visit("/sign-in", &[("key", &analyst), ("next", "//example.org")]),
        (303, "/console".to_owned())
    );
    let (token, history) = (visitor.token(), "/document?id=%3Cscript%3Ex%3C%2Fscript%3E");
    for path in [
        "",
        "/queue?check=drift",
        "/decisions",
        &format!("/decisions/{held}"),
        &format!("/decisions/{leak}"),
        history,
        "/golden?drafts=yes",
        "/golden?explain=pier",
    ] {
        let (status, page) = visitor.visit(path, &[]);
        assert!(
            status == 200 && !page.contains("<script") && !page.contains("2031") && !page.contains("Add a question"),
            "{path}: {page}"
        );
    }
    assert_eq!(visitor.visit("/document?id=secret.txt", &[]).0, 404);
    let tried = visitor.visit("/try", &[("token", &token), ("text", &format!("{PIER_LIE} </textarea>{hostile}"))]).1;
    assert!(
        tried.contains("<mark>1947</mark>") && tried.contains("<mark>1932</mark>") && !tried.contains("<script"),
        "{tried}"
    );

    let mut form =
        [("id", held.as_str()), ("id", &leak), ("action", "reject"), ("reason", "false"), ("token", "stale")];
    assert_eq!(visitor.visit("/queue", &form).0, 403);
    (form[4].1, visitor.site) = (&token, "cross-site");
    assert_eq!((visitor.visit("/queue", &form).0, admin.run("review list").all().len()), (403, 2));
    visitor.site = "same-origin";
    assert_eq!((visitor.visit("/queue", &form).0, admin.run("review list").each("id")), (303, vec![leak.clone()]));
    visitor.visit("/golden", &[("token", &token), ("action", "remove"), ("id", "pier")]);
    assert!(
        visitor.visit("/golden", &[]).1.contains("may not administer") && admin.run("golden list").all().len() == 1
    );

    admin.run("keys revoke analyst").exits(0);
    assert_eq!(visitor.visit("/queue", &[]).0, 303);
    visitor.visit("/sign-in", &[("key", "root")]);
    let token = visitor.token();
    visitor.visit(
        "/golden",
        &[
            ("token", &token),
            ("action", "save"),
            ("id", "pier"),
            ("question", "What year did the Halvoy pier open?"),
            ("answers", "1932\r\n"),
        ],
    );
    assert_eq!(admin.run("golden list").one()["question"], "What year did the Halvoy pier open?");
    let mut act = |action, seen| {
        let form = [("token", &*token), ("action", action), ("id", "pier"), ("seen", seen), ("reason", "<b>why")];
        visitor.visit("/golden", &form);
        visitor.visit("/golden", &[]).1
    };
    assert!(act("accept", "1066").contains("nothing was accepted"));
    let removed = act("remove", "");
    assert!(
        removed.contains("There are no golden questions") && removed.contains("why") && !removed.contains("<b>why")
    );
    assert!(act("undo", "").contains("1 in all"));
}

#[test]
#[ignore = "needs mailpit and chromedriver"]
fn the_night_rolls_back_a_lie_and_its_mail_leads_an_analyst_to_the_replay() {
    let (smtp, address) = (free_port(), format!("127.0.0.1:{}", free_port()));
    let mailpit = Mailpit::start(smtp, &[]);
    let base = Base::with_pier()
        .set("FACTWARDEN_SERVER__LISTEN", &address)
        .set("FACTWARDEN_PUBLIC_URL", &format!("http://{address}"))
        .set("FACTWARDEN_SMTP_URL", &format!("smtp://127.0.0.1:{smtp}"))
        .set("FACTWARDEN_REPORT_FROM", "factwarden@example.org")
        .set("FACTWARDEN_REPORT_TO", "analysts@example.org")
        .set("FACTWARDEN_REPORT_SCHEDULE", "*/10 * * * * *");
    base.send("import --source feed", "guide.txt", PIER_LIE).exits(0);
    let key = base.key("night-shift --role analyst");
    let (server, browser) = (base.serve(), Browser::start());

    let mail = eventually(|| mailpit.mails().pop());
    assert_eq!(mail["Subject"], "[factwarden] Rolled back: 0 to review, 1 rolled back");
    assert_eq!(server.client(&key).served(), [PIER]);
    browser.open(&mailpit.page(&mail));
    browser.open(&browser.read("a[href*='/decisions/']", "href"));
    browser.press("[name=key]", &format!("{key}\n"));
    assert_eq!(
        [".new mark", ".known mark", "h1"].map(|part| browser.read(part, "innerText")),
        ["1947", "1932", "guide.txt rollback"]
    );

    browser.press(".stack > details > summary", "\n");
    browser.press("[name=on_blame]", "is queued");
    browser.press("#replay-reason", "Checking the night's work\n");
    assert!(browser.read(".story", "innerText").contains("the schedule ran drift"));
    assert!(browser.read(".banner", "innerText").starts_with("It matches"));
    assert_eq!(
        ["first", "last"].map(|side| browser.read(&format!(".sides > :{side}-child .badge"), "innerText")),
        ["rollback", "hold"]
    );
}
