//! Chat endpoints, mail servers and model hubs as they really behave. Stand-ins play them.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc::channel,
};

use serde_json::{Value, json};

use crate::{
    answerers::chat,
    harness::{Base, PIER, PIER_QUESTION},
    stand_in::StandIn,
};

fn answered_at(url: &str, settings: &str) -> Base {
    let base = Base::empty().set("FACTWARDEN_CONFIG", "settings.toml");
    base.write("settings.toml", format!("[answerer]\nkind = 'openai'\nurl = '{url}'\nmodel = 'm'\n{settings}"));
    base.send("import", "pier.txt", PIER).exits(0);
    base.write("golden.jsonl", PIER_QUESTION);
    base
}

#[test]
fn a_reply_that_is_cut_off_is_asked_for_again_and_never_counts_as_no_answer() {
    let cut_off = json!({"choices": [{"finish_reason": "length", "message": {"content": "<think>The pier"}}]});
    let llm = StandIn::start(json!([429, cut_off, 503, chat("<think>Perhaps 1947?</think>\n1932", -0.1)]));
    let base = answered_at(&llm.url, "");
    assert_eq!(base.run("golden import golden.jsonl").exits(0).one()["baseline"], "1932");
    let room = |(_, body): (_, String)| serde_json::from_str::<Value>(&body).unwrap()["max_tokens"].take();
    assert_eq!(llm.requests.try_iter().map(room).collect::<Vec<_>>(), [200, 200, 8392, 8392]);

    for (reply, cause) in
        [(cut_off, "cut off"), (chat("<think>Hm.</think>", -0.1), "no text"), (chat("", -0.1), "no text")]
    {
        llm.set(reply);
        assert_eq!(base.run("drift").fails_with(cause).out, "");
    }
    assert!(!base.readable("report").out.contains("All clear"));
}

#[test]
fn the_settings_shape_the_request_and_an_error_has_the_servers_message() {
    let llm = StandIn::start(json!({"status": 400, "error": {"message": "Unsupported value, for a-secret-key"}}));
    let settings = "headers = {api-key = 'a-secret-key'}\ndrop_parameters = ['temperature', 'max_tokens']\n\
        parameters = {max_completion_tokens = 900, reasoning_effort = 'low'}";
    let proxy = StandIn::start(json!(500));
    let base = answered_at(&format!("{}/deployments/m?api-version=1", llm.url), settings);
    let base = base.set("ALL_PROXY", &proxy.url).set("NO_PROXY", "");
    base.run("golden import golden.jsonl").fails_with("400 Bad Request: Unsupported value, for [secret]");
    let (head, body) = llm.requests.recv().unwrap();
    assert_eq!(head[0], "post /deployments/m/chat/completions?api-version=1 http/1.1");
    assert!(head.contains(&"api-key: a-secret-key".to_owned()));
    let body: Value = serde_json::from_str(&body).unwrap();
    assert_eq!(
        json!([body["temperature"], body["max_tokens"], body["max_completion_tokens"]]),
        json!([null, null, 900])
    );
}

#[test]
fn a_refused_recipient_does_not_keep_the_report_from_the_others() {
    let (listener, (deliver, delivered)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let base = Base::empty().set("FACTWARDEN_SMTP_URL", &format!("smtp://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let (mut lines, mut to) =
                (BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok), Vec::new());
            let mut say = |reply: &str| drop(write!(stream, "{reply}\r\n"));
            say("220 ready");
            while let Some(line) = lines.next() {
                match line.strip_prefix("RCPT TO:") {
                    Some("<gone@example.org>") => say("550 no such user"),
                    _ if line == "DATA" => {
                        say("354 go on");
                        lines.find(|line| line == ".");
                        deliver.send(to.clone()).unwrap();
                        say("250 taken");
                    }
                    recipient => {
                        to.extend(recipient.map(str::to_owned));
                        say("250 ok");
                    }
                }
            }
        }
    });
    let base = base.set("FACTWARDEN_REPORT_FROM", "fw@example.org");
    let base = base.set("FACTWARDEN_REPORT_TO", "ann@example.org, gone@example.org, bo@example.org");
    base.run("report --send").fails_with("did not reach gone@example.org");
    assert_eq!(delivered.try_iter().collect::<Vec<_>>(), [["<ann@example.org>"], ["<bo@example.org>"]]);
}

#[test]
fn a_download_that_breaks_off_goes_on_from_where_it_was() {
    let (listener, (note, asked)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let base = Base::empty().set("HF_ENDPOINT", &format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        let no_usage_files = ["404 No\r\n\r\n", "403 No\r\n\r\n"];
        let parts = ["200 OK\r\nContent-Length: 6\r\n\r\nabc", "206 Part\r\nContent-Length: 3\r\n\r\ndef"];
        let replies = no_usage_files.into_iter().chain(parts).chain(std::iter::repeat("401 No\r\n\r\n"));
        for (mut stream, reply) in listener.incoming().map(Result::unwrap).zip(replies) {
            let head = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            note.send(head.collect::<Vec<_>>().join("\n").to_lowercase()).unwrap();
            write!(stream, "HTTP/1.1 {reply}").unwrap();
        }
    });
    let base = base.set("HF_TOKEN", "hf_1").set("HF_HUB_OFFLINE", "0").set("FACTWARDEN_MODEL__CACHE", "models");
    let base = base.set("FACTWARDEN_MODEL__EMBEDDER", "own/model@main").set("FACTWARDEN_MODEL__OFFLINE", "false");
    base.run("search pier").fails_with("a private model needs HF_TOKEN");
    assert_eq!(std::fs::read(base.path("models/own/model/main/config.json")).unwrap(), b"abcdef");
    let again = asked.iter().nth(3).unwrap();
    assert!(again.contains("range: bytes=3-") && again.contains("authorization: bearer hf_1"), "{again}");
}
