//! `mirror` as a pull request check.

use std::process::Command;

use serde_json::json;

use crate::{
    harness::Base,
    mirror::{FAQ, PRICES, site},
};

#[test]
fn a_working_tree_is_compared_with_a_commit_and_no_knowledge_base_is_touched() {
    let base = Base::empty();
    base.write("docs/prices.md", PRICES).write("docs/faq, 100%.md", FAQ);
    for arguments in ["init -q", "add docs", "-c user.name=test -c user.email=test@example.org commit -qm first"] {
        assert!(Command::new("git").current_dir(base.path("")).args(arguments.split(' ')).status().unwrap().success());
    }
    base.run("mirror docs --against nothing").fails_with("git has no commit");
    base.write("docs/prices.md", PRICES.replace("40", "90"));
    let lines = base.readable("mirror docs --against HEAD --format github").exits(3).out;
    for start in [
        "::error file=docs/prices.md,line=3,title=contradiction::",
        "::notice file=docs/prices.md,line=3,title=fact changed::changed: The backup add-on costs $40 a month. → ",
        "::warning file=docs/faq%2C 100%25.md,line=3,title=stale page::still says: The backup add-on costs $40 a month.%0A",
        "### Pages left stale (1)",
    ] {
        assert!(lines.lines().any(|line| line.starts_with(start)), "{start}\n{lines}");
    }
    assert!(!base.path("factwarden-data").exists());

    let base = base.set("GITHUB_STEP_SUMMARY", "summary.md");
    base.write("docs/faq, 100%.md", FAQ.replace("40", "90") + "\nSee `<img src=x>` here.\n");
    base.readable("--data cache mirror docs --against HEAD --owner --format github").exits(0);
    let summary = std::fs::read_to_string(base.path("summary.md")).unwrap();
    assert!(summary.contains("### Facts changed (3)") && summary.contains("### Pages left stale (0)"), "{summary}");
    assert!(summary.contains(r"\<img src=x\>"), "{summary}");
    assert_eq!(base.run("--data cache documents list").out, "");

    let deleted = base.remove("docs/prices.md").readable("mirror docs --against HEAD --owner --format github").exits(0);
    assert!(deleted.out.contains("::notice file=docs/prices.md,title=page deleted or renamed::the page is deleted"));
    base.write("new/a.md", PRICES).run("mirror new --against HEAD").exits(0);
}

#[test]
fn sarif_has_a_result_with_its_file_and_line_for_each_finding() {
    let base = site();
    let log = base
        .write("docs/new page.md", "# News\n\nThe backup add-on costs $75 a month.")
        .readable("mirror docs --dry-run --format sarif");
    let log = log.exits(3).one();
    let result = &log["runs"][0]["results"][0];
    assert_eq!(json!([log["version"], result["ruleId"], result["level"]]), json!(["2.1.0", "contradiction", "error"]));
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "docs/new%20page.md"}, "region": {"startLine": 3}})
    );
}
