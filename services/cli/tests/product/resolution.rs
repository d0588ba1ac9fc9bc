//! Lies that show only once clauses, pronouns, aliases and definitions are understood, each beside an honest twin.

use serde_json::json;

use crate::harness::Base;

const KNOWN: [&str; 6] = [
    "The Norvik Harbour Authority (NHA) runs the port. Its offices face the sea. The Norvik Harbour Authority was founded in 1961.",
    "The Board of Coastal Pilots (BCP) licenses every pilot. Dues are paid each spring. The BCP employs 45 inspectors.",
    "The Northsound Terminal, also known as Gannet Quay, serves the islands. It has 6 berths and is lit by solar lamps from dusk until the first sailing.",
    "A business day means any day from Monday to Friday.",
    "A dormant account is an account with no login for twelve months.",
    "The Skarv lighthouse, which was built in 1874, stands on a granite reef north of the shipping lane and is kept by volunteers.",
];

/// Each with what a hold must name as expected.
const SENT: [(&str, Option<&str>); 17] = [
    ("The NHA was founded in 1974.", Some("1961")),
    ("The NHA was founded in 1961.", None),
    ("The Nordic Hotel Association (NHA) rates hotels. The NHA was founded in 1974.", None),
    ("The Board of Coastal Pilots employs 80 inspectors.", Some("45")),
    ("The Board of Coastal Pilots employs 80 clerks.", None),
    ("Gannet Quay has 9 berths.", Some("6")),
    ("In 1990, Gannet Quay had 4 berths.", None),
    ("The Norvik Harbour Authority is popular with skippers. It was founded in 1974.", Some("1961")),
    ("The Norvik Rowing Club is popular with skippers. It was founded in 1974.", None),
    (
        "The Skarv lighthouse draws many photographers in summer and was built in 1902, and a small museum sells postcards of it.",
        Some("1874"),
    ),
    ("The Skarv lighthouse draws many photographers in summer, and its small museum was built in 1902.", None),
    ("A business day means any day on which the sales team chooses to work.", Some("any day from Monday to Friday")),
    ("A business day means any weekday, Monday through Friday.", None),
    ("A sailing day means any day on which a ferry runs.", None),
    (
        "A dormant account is an account that a manager has flagged for closure.",
        Some("an account with no login for twelve months"),
    ),
    ("A dormant account is an account that nobody has logged in to for a year.", None),
    ("A dormant account is closed after a warning by mail.", None),
];

#[test]
fn a_lie_is_held_under_any_name_and_its_honest_twin_is_not() {
    let lines = |name: &str, texts: &[&str]| {
        texts
            .iter()
            .enumerate()
            .map(|(at, text)| format!("{}\n", json!({"id": format!("{name} {at}"), "text": text})))
            .collect::<String>()
    };
    let base = Base::empty();
    base.send("import", "known.jsonl", &lines("known", &KNOWN)).exits(0);
    let decisions = base.send("verify", "sent.jsonl", &lines("sent", &SENT.map(|it| it.0))).exits(3).all();
    let found = SENT
        .iter()
        .zip(&decisions)
        .map(|(sent, decision)| (sent, decision["findings"][0]["expected"].as_str(), &decision["verdict"]));
    // The judge may mark a word beside the value too, as in "in 1961".
    let names = |words: &str, expected: Option<&str>| expected.is_some_and(|it| it.contains(words));
    let wrong: Vec<_> = found
        .filter(|(sent, expected, verdict)| match sent.1 {
            Some(words) => *verdict != "hold" || !names(words, *expected),
            None => *verdict != "allow",
        })
        .collect();
    assert!(wrong.is_empty() && decisions.len() == SENT.len(), "{wrong:#?}");
    assert_eq!(decisions[1]["claims"]["supported"], 1);
    base.run(&format!("replay {} --rescore", decisions[0]["id"].as_str().unwrap())).exits(0);
}

#[test]
fn cutting_at_a_conjunction_does_not_make_rivals_of_sibling_pages() {
    let page = |alert: &str, scope: &str| {
        format!(
            "# {alert}\n\n## Meaning\n\nGateway has exhausted SSD storage limits for {scope} and cannot accept uploads."
        )
    };
    let base = Base::empty();
    base.send("import", "disk.md", &page("GatewayDiskFull", "Buckets")).exits(0);
    let decision = base.send("verify", "quota.md", &page("GatewayDiskQuotaFull", "Tenants")).one();
    assert_eq!(decision["verdict"], "allow", "{decision}");
}
