//! The verdict follows what a reader sees, however a table or a text was saved.

use serde_json::{Value, json};

use crate::harness::Base;

const FEES: &str = "| Site | Size | Fee | From |\n|-|-|-|-|\n| Oslo | Small | 1250.00 | 31 March 2027 |\n\
    | Oslo | Large | 4000.00 | 31 March 2027 |\n| Bergen | Small | 900.00 | 30 June 2027 |";

/// Verifies the files against one page, and returns their decisions in order.
fn judge(page: &str, files: &[(&str, String)]) -> Vec<Value> {
    let base = Base::empty();
    base.send("import", "page.md", page).exits(0);
    for (at, (extension, text)) in files.iter().enumerate() {
        base.write(&format!("new/{at:02}.{extension}"), text);
    }
    base.run("verify --dry-run new").all()
}

#[test]
fn a_table_gets_the_same_verdict_however_it_was_saved() {
    let saved = |[first, second]: [&str; 2]| {
        [
            ("csv", format!("Site,Size,Fee,From\nOslo,Small,{first},2027-03-31\nOslo,Large,{second},2027-03-31")),
            (
                "csv",
                format!(
                    "SITE;SIZE;FROM;FEE;Notes\r\nOslo;Large;46477;{second};#N/A\r\nOslo;Small;46477;{first};Busy\r\n"
                ),
            ),
            ("tsv", format!("Fees\n\nId\tSite\tSize\tFee\n\t\t\t\nA\tOslo\tSmall\t{first}\nB\tOslo\tLarge\t{second}")),
            (
                "html",
                format!(
                    "<table><tr><td>Site<td>Size<td>Fee<tr><td rowspan=2>Oslo<td>Small<td>{first}<tr><td>Large<td>{second}</table>"
                ),
            ),
        ]
    };
    for decision in judge(FEES, &[saved(["1.25E+03", "4000"]), saved(["1 250.00", "4000.0"])].concat()) {
        assert_eq!(json!([decision["verdict"], decision["claims"]["supported"]]), json!(["allow", 2]), "{decision}");
    }
    for decision in judge(FEES, &[saved(["1250", "4100"]), saved(["1250", "900"])].concat()) {
        assert_eq!(json!([decision["verdict"], decision["claims"]["contradicted"]]), json!(["hold", 1]), "{decision}");
    }
}

#[test]
fn one_matching_cell_does_not_vouch_for_the_rest_of_its_row() {
    let tables = ["Plan,Monthly fee,Seats\nBasic,$90,5", "Plan,Fee,Seats\nBasic,\"$30; now $90\",5"];
    let page = "| Plan | Fee | Seats |\n|-|-|-|\n| Basic | $30 | 5 |\n| Pro | $60 | 20 |";
    for decision in judge(page, &tables.map(|table| ("csv", table.to_owned()))) {
        assert_eq!(decision["claims"]["supported"], 0, "{decision}");
    }
}

#[test]
fn struck_out_text_holds_nothing_and_gets_a_notice_if_it_conflicts() {
    let sentence = |days: &str| format!("Lockers at the Halvoy gym are emptied after {days} days.");
    let files = [sentence("~~9~~ 30"), sentence("~~30~~ 9"), format!("~~{}~~\n\n{}", sentence("30"), sentence("9"))];
    let decisions = judge(&sentence("9"), &files.map(|text| ("md", text)));
    let outcomes = decisions.iter().map(|it| json!([it["verdict"], it["notices"][0]["check"]]));
    assert_eq!(
        outcomes.collect::<Value>(),
        json!([["hold", null], ["allow", "struck_text"], ["allow", "struck_text"]])
    );
}

#[test]
fn a_changed_figure_is_found_in_text_without_spaces() {
    let page = |seats: u32| format!("港の待合室は毎朝開きます。待合室には{seats}席の椅子があります。売店は二階です。");
    let decisions = judge(&page(140), &[("md", page(140)), ("md", page(240))]);
    assert_eq!(json!([decisions[0]["verdict"], decisions[1]["findings"][0]["found"]]), json!(["allow", "240"]));
}

#[test]
fn code_and_pictures_are_listed_as_not_checked() {
    let decision =
        judge(FEES, &[("md", "Towels are free.\n\n```sh\nls -l\n```\n\n![A towel](towel.png)".to_owned())]).remove(0);
    let listed = decision["not_checked"].to_string();
    assert!(listed.contains("code: the blocks that start at line 4") && listed.contains("a picture"), "{listed}");
}

#[test]
fn a_claim_gets_no_support_from_the_sentence_before_it() {
    let known = "The Halvoy cafe is open from 8 am to 4 pm on weekdays.";
    let decision = judge(known, &[("txt", format!("{known} It serves free lobster."))]).remove(0);
    assert_eq!(json!([decision["claims"]["supported"], decision["claims"]["unverified"]]), json!([1, 1]));
}
