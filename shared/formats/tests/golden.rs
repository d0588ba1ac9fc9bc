//! One golden set, as each tool and person writes it.

#![cfg(test)]

use factwarden_formats::golden::read;

fn assert_reads(extension: &str, bytes: &[u8]) -> Vec<String> {
    let set = read(extension, bytes).unwrap_or_else(|error| panic!("{error}: {}", String::from_utf8_lossy(bytes)));
    let found: Vec<_> = set.questions.iter().map(|one| (one.question.as_str(), one.answers.join("|"))).collect();
    assert_eq!(
        found,
        [("When, roughly?", "1962".into()), ("Who?", "Ada".into())],
        "{}",
        String::from_utf8_lossy(bytes)
    );
    set.skipped
}

#[test]
fn every_format_gives_the_same_questions() {
    for (extension, text) in [
        (
            "jsonl",
            "{\"id\":1,\"question\":\"When, roughly?\",\"answers\":[1962]}\n\n{\"Question\":\"Who?\",\"answer\":\"Ada\"}\r\n",
        ),
        (
            "jsonl",
            "{\"user_input\":\"When, roughly?\",\"response\":\"no\",\"reference\":\"1962\"}\n{\"question\":\"Who?\",\"answer\":\"no\",\"ground_truth\":\"Ada\"}",
        ),
        ("json", r#"{"question":["When, roughly?","Who?"],"ground_truth":["1962","Ada"],"contexts":[[],[]]}"#),
        (
            "json",
            r#"[{"input":"When, roughly?","actual_output":"no","expected_output":"1962"},{"input":"Who?","expected_output":"Ada"}]"#,
        ),
        (
            "json",
            r#"{"data":[{"paragraphs":[{"qas":[{"question":"When, roughly?","answers":[{"text":"1962"},{"text":"1962"}]},{"question":"Who?","answers":[{"text":"Ada"}]}]}]}]}"#,
        ),
        ("csv", "question,answer\n\"When, roughly?\",1962\nWho?,Ada"),
        ("CSV", "\u{feff}Questions;\r\n;\r\nQUESTION ;Expected answer\r\nWhen, roughly?;1962\r\n;\r\nWho?;Ada\r\n"),
        ("tsv", "Notes\tQuestion\tExpected\nold\tWhen, roughly?\t1962\n\tWho?\tAda\n"),
        ("csv", "query,__expected\n\"When, roughly?\",icontains: 1962\nWho?,Ada\n"),
    ] {
        assert_eq!(assert_reads(extension, text.as_bytes()), [""; 0]);
    }
    assert_reads("xlsx", include_bytes!("golden.xlsx"));
}

#[test]
fn promptfoo_code_is_listed_and_not_run() {
    let yaml = "prompts: [x]\ntests:\n- vars: {topic: 'When, roughly?'}\n  assert:\n  - {type: contains, value: 1962}\n  - {type: javascript, value: 'output.length < 9'}\n\
        - vars: {question: Who?, tone: dry}\n  assert: [{type: equals, value: Ada}, {type: equals, value: 'file://a.txt'}]\n- file://more.yaml\n";
    let skipped = assert_reads("yaml", yaml.as_bytes());
    assert!(skipped.len() == 3 && skipped[0].contains("entry 1") && skipped[0].contains("javascript"), "{skipped:?}");
}

#[test]
fn a_plain_list_has_no_answers() {
    for (extension, text) in
        [("txt", "Questions\n\n1. When, roughly?\n- Who?\n"), ("csv", "Question\nWhen, roughly?\nWho?\n")]
    {
        let set = read(extension, text.as_bytes()).unwrap();
        assert_eq!(
            set.questions.iter().map(|one| (one.question.as_str(), one.answers.len())).collect::<Vec<_>>(),
            [("When, roughly?", 0), ("Who?", 0)]
        );
    }
}

#[test]
fn an_ambiguous_file_names_its_cause() {
    for (extension, text, cause) in [
        ("csv", "When?,1962\n", "no column is headed Question"),
        ("csv", "question,answer\nWhen, roughly?,1962\n", "line 2 has more cells"),
        ("csv", "question,answer,Answer\na,b,c\n", "two columns"),
        ("csv", "question,answer\n,1962\n", "line 2: the question is empty"),
        ("jsonl", "{\"question\":\"Who?\"}\n{\"question\":\n", "line 2"),
        ("jsonl", "{\"text\":\"Who?\"}", "no field holds the question"),
        ("xlsx", "text", "not a spreadsheet"),
        ("txt", "\n", "no questions"),
    ] {
        let error = read(extension, text.as_bytes()).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn a_statement_with_no_question_is_a_pinned_fact() {
    for (extension, text) in [
        ("jsonl", r#"{"statement": "Dogs travel free.", "topic": "Pets"}"#),
        ("csv", "Our facts;\nTOPIC;Fact\n;\nPets;Dogs travel free.\n"),
        ("csv", "Question,Answer,Statement,Topic\n,,Dogs travel free.,Pets\n"),
    ] {
        let set = read(extension, text.as_bytes()).unwrap();
        let found: Vec<_> = set.questions.iter().map(|one| (one.question.as_str(), one.answers.join("|"))).collect();
        assert_eq!(found, [("Is this true? Pets: “Dogs travel free.”", "yes".into())], "{text}");
    }
    assert_eq!(
        read("tsv", b"Question\tAnswer\nWhich?\topinion, fact, rumour").unwrap().questions[0].question,
        "Which?"
    );
    let denied = read("csv", b"Statement,Answer\nDogs pay 40 euros.,no").unwrap_err();
    assert!(denied.to_string().contains("pinned as true"), "{denied}");
    assert_reads("csv", b"Kind,Question,Answer\nfact,\"When, roughly?\",1962\nstatement,Who?,Ada");
}

#[test]
fn an_answer_meets_all_of_promptfoos_assertions() {
    let yaml = "tests:\n- vars: {question: Who built it?}\n  assert:\n  - {type: contains, value: Holm}\n  \
        - {type: contains-any, value: [Ada Holm, the council]}\n";
    let read = read("yaml", yaml.as_bytes()).unwrap();
    assert_eq!(read.questions[0].answers, ["Ada Holm", "Holm the council"]);
}
