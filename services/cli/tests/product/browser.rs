//! An analyst's review in a real browser, at a phone's width.

use crate::{
    harness::{Base, PIER, PIER_LIE},
    programs::Browser,
};

const ADDED: &str = "Visitors can pay their harbour dues at the kiosk.";

fn an_analyst_reviews(base: Base) {
    let base = base.set("FACTWARDEN_ADMIN_KEY", "root");
    let (server, browser) = (base.serve(), Browser::start());
    let admin = server.client("root");
    admin.send("import", "pier.txt", &format!("Tours start at nine. {PIER}")).exits(0);
    admin.send("ingest --source wiki", "pier.txt", &format!("Tours start at nine. {PIER_LIE} {ADDED}")).exits(3);
    for name in ["a", "b", "c"] {
        admin
            .send(&format!("ingest --source {name}"), &format!("{name}.txt"), "The Halvoy pier opened in 1890.")
            .exits(3);
    }
    let text = |selector: &str| browser.read(selector, "innerText");
    let follow = |selector: &str| browser.open(&browser.read(selector, "href"));
    // Each step waits for something that only its own page has.
    let rule = |action: &str| {
        browser.press("#decide [name=reason]", "Checked");
        browser.press(&format!("#decide [value={action}]"), "\n");
    };

    browser.open(&format!("{}/console/queue", server.url));
    browser.press("[name=key]", "root\n");
    follow(".choice h3 a");
    assert_eq!([text("#document mark"), text("#difference del")], [PIER_LIE, "1932."]);
    assert!(text("#document").contains(ADDED) && text("#difference").contains(ADDED));
    browser.press("#decide [name=reason]", "Checked");
    browser.shortcut('r');
    assert_eq!([text(".banner.good"), text("h1")], ["pier.txt is now rejected. See the ruling", "a.txt hold"]);

    follow(".banner.good a");
    assert_eq!(text("#decide [value=publish]"), "Publish it");
    rule("undo");
    assert_eq!(
        (text(".banner.good"), admin.served().concat().contains("1947")),
        ("pier.txt is now held.".to_owned(), false)
    );

    browser.open(&format!("{}/console/queue?source=c", server.url));
    assert!(["a.txt", "b.txt", "c.txt"].iter().all(|name| text(".choice").contains(name)));
    follow(".choice h3 a");
    follow(".known a[href*=version]");
    assert_eq!(text("#marked"), PIER);
    browser.open(&format!("{}/console/queue?source=c", server.url));
    follow(".choice h3 a");
    browser.press(".ruling summary", "\n");
    browser.press(".ruling [name=reason]", "\n");
    assert_eq!(text(".banner.good"), "That pair of sentences no longer counts.");
    rule("approve");
    assert_eq!((text(".filters [name=source] :checked"), admin.served().len()), ("c".to_owned(), 4));

    follow(".banner.good a");
    assert_eq!(text("#decide [value=rollback]"), "Roll back all 3");
    rule("rollback");
    assert!(text(".banner.good").contains("c.txt is now rolled back"));
    assert_eq!(admin.served().len(), 1);
}

#[test]
#[ignore = "needs chromedriver"]
fn an_analyst_reviews_on_sqlite() {
    an_analyst_reviews(Base::empty());
}

#[test]
#[ignore = "needs chromedriver, and PostgreSQL at TEST_DATABASE_URL"]
fn an_analyst_reviews_on_postgresql() {
    an_analyst_reviews(Base::empty().on_postgresql());
}
