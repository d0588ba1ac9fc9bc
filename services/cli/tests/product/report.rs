//! The drift report, its schedule, its mail, and the webhook.

use std::{process::Command, time::Duration};

use factwarden_core::{caller::Caller, ids::Tenant};
use factwarden_report::{Nightly, ReportSettings};
use hmac::{Hmac, KeyInit, Mac};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    harness::{Base, PIER, PIER_LIE, engine},
    programs::{Mailpit, eventually, free_port},
    stand_in::StandIn,
    visitor::Visitor,
};

#[test]
fn the_report_is_never_all_clear_unless_it_checked() {
    let subject = |base: &Base| base.run("report").exits(0).one()["subject"].as_str().unwrap().to_owned();
    let (empty, base) = (Base::empty(), Base::with_pier());
    empty.run("drift").exits(1);
    assert!(subject(&empty).contains("NOT CHECKED") && subject(&base).contains("NOT CHECKED"));
    base.run("drift").exits(0);
    assert_eq!(subject(&base), "[factwarden] All clear: 0 to review, 0 rolled back");
    base.run("golden remove pier").exits(0);
    base.run("drift").exits(1);
    assert!(subject(&base).contains("NOT CHECKED"));
}

#[test]
fn the_report_stays_small_and_inert_and_withholds_labelled_text() {
    let base = Base::with_pier().set("FACTWARDEN_PUBLIC_URL", "https://kb.example.org/");
    base.send("import --access board", "secret.txt", "The merger closes in 2031.").exits(0);
    base.send("ingest", "leak.txt", "The merger closes in 2029.").exits(3);
    assert!(!base.run("report").exits(0).out.contains("2031"));

    let line = |number: usize| {
        format!(
            "{}\n",
            json!({"id": format!("<img src=x>{number}{}", "&".repeat(900)), "text": PIER.replace("1932", &(1947 + number).to_string())})
        )
    };
    base.send("ingest", "many.jsonl", &(0..14).map(line).collect::<String>()).exits(3);
    base.run("drift").exits(0);
    let report = base.run("report --out report.html").exits(0).one();
    let html = std::fs::read_to_string(base.folder.path().join("report.html")).unwrap();
    assert_eq!(
        json!([report["subject"], report["html"]]),
        json!(["[factwarden] Action needed: 15 to review, 0 rolled back", html])
    );
    assert!(html.len() < 60_000 && !html.contains("<img") && html.contains("And 5 more"));
    assert_eq!(html.matches("href=\"https://kb.example.org/console/decisions/").count(), 10);
    assert!(report["text"].as_str().unwrap().contains(
        "Question: When did the Halvoy pier open?\n  Answer before: 1932\n  This document's own answer: 1947"
    ));
}

#[test]
fn the_webhook_is_signed_ordered_and_retried() {
    const SECRET: &str = "sixteen characters";
    let receiver = StandIn::start(json!(503));
    let base =
        Base::with_pier().set("FACTWARDEN_WEBHOOK__URL", &receiver.url).set("FACTWARDEN_WEBHOOK__SECRET", SECRET);
    let server = base.serve();
    let next = || {
        let (head, body) = receiver.requests.recv_timeout(Duration::from_secs(120)).unwrap();
        let (time, signature) =
            head.iter().find_map(|line| line.strip_prefix("factwarden-signature: t=")?.split_once(",v1=")).unwrap();
        let signer = Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes()).unwrap();
        signer.chain_update(format!("{time}.{body}")).verify_slice(&hex::decode(signature).unwrap()).unwrap();
        serde_json::from_str::<Value>(&body).unwrap()
    };
    let held = server.admin().send("ingest", "pier.txt", PIER_LIE).exits(3).id();
    assert_eq!(next()["id"], held);
    server.admin().run(&format!("review approve {held} --reason r")).exits(0);
    server.admin().run("rollback pier.txt --reason r").exits(0);
    receiver.set(json!(204));
    let mut events = vec![next()["event"].clone()];
    while events.last().unwrap() != "rollback" {
        events.push(next()["event"].clone());
    }
    events.dedup();
    assert_eq!(events, ["hold", "approval", "rollback"]);
}

#[test]
#[ignore = "needs mailpit"]
fn one_mail_a_day_across_outages_restarts_and_downtime() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let settings = ReportSettings {
        time_zone: Some("Europe/Oslo".into()),
        smtp_url: Some(format!("smtp://127.0.0.1:{port}")),
        from: Some("factwarden@example.org".into()),
        to: Some("a@example.org; B <b@example.org>".into()),
        ..ReportSettings::default()
    };
    // Each tick is a new process. 02:00 in Oslo is 01:00 UTC in winter.
    let tick = |minutes| {
        let now = "2090-01-10T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_mins(minutes);
        Nightly::new(&settings)
            .unwrap()
            .unwrap()
            .tick(&engine(folder.path(), None).context(Caller::admin("test", Tenant::default())), now)
    };
    tick(0).and(tick(59)).unwrap();
    assert!(tick(60).unwrap_err().message.contains("not sent"));
    let mailpit = Mailpit::start(port, &[]);
    for (minutes, mails) in [(60, 0), (61, 1), (62, 1), (24 * 60, 1), (5 * 24 * 60, 2), (5 * 24 * 60 + 30, 2)] {
        tick(minutes).unwrap();
        assert_eq!(mailpit.mails().len(), mails, "after {minutes} minutes");
    }
    let mail = mailpit.mails().remove(0);
    assert!(
        mail["Text"].as_str().unwrap().starts_with("NOT CHECKED")
            && mail["HTML"].as_str().unwrap().contains("<h1")
            && mail["To"][1]["Name"] == "B"
    );
}

#[test]
#[ignore = "needs mailpit and openssl"]
fn mail_goes_by_implicit_tls_and_starttls_to_a_trusted_server_only() {
    let base =
        Base::empty().set("FACTWARDEN_REPORT_FROM", "f@example.org").set("FACTWARDEN_REPORT_TO", "a@example.org");
    base.write("users", "ada:p@ss").send("import", "pier.txt", PIER).exits(0);
    let certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE";
    assert!(
        Command::new("openssl")
            .args(certificate.split(' '))
            .current_dir(&base.folder)
            .output()
            .unwrap()
            .status
            .success()
    );
    let [cert, key, users] =
        ["cert.pem", "key.pem", "users"].map(|name| base.folder.path().join(name).display().to_string());
    for (required, scheme, query) in
        [("--smtp-require-tls", "smtps", ""), ("--smtp-require-starttls", "smtp", "?tls=required")]
    {
        let port = free_port();
        let mailpit = Mailpit::start(
            port,
            &[required, "--smtp-tls-cert", &cert, "--smtp-tls-key", &key, "--smtp-auth-file", &users],
        );
        let send = |trusted: Option<&String>| {
            let url = format!("{scheme}://ada:p%40ss@localhost:{port}{query}");
            base.command("report --send")
                .env("FACTWARDEN_SMTP_URL", url)
                .envs(trusted.map(|file| ("SSL_CERT_FILE", file)))
                .output()
                .unwrap()
                .status
                .code()
        };
        assert_eq!((send(None), send(Some(&cert)), mailpit.mails().len()), (Some(1), Some(0), 1), "{scheme}");
    }
}

#[test]
#[ignore = "needs mailpit, and PostgreSQL at TEST_DATABASE_URL"]
fn several_processes_send_one_mail() {
    let (port, tenant) = (free_port(), factwarden_core::ids::BatchId::generate().as_str().to_lowercase());
    let settings = ReportSettings {
        smtp_url: Some(format!("smtp://127.0.0.1:{port}")),
        from: Some("factwarden@example.org".into()),
        to: Some("a@example.org".into()),
        ..ReportSettings::default()
    };
    let (mailpit, together) = (Mailpit::start(port, &[]), std::sync::Barrier::new(3));
    let process = || {
        let folder = tempfile::tempdir().unwrap();
        let engine = engine(folder.path(), Some(std::env::var("TEST_DATABASE_URL").unwrap()));
        let context = engine.context(Caller::admin("test", tenant.parse().unwrap()));
        ["10T01", "10T02", "10T03", "11T02"].map(|hour| {
            together.wait();
            Nightly::new(&settings)?.unwrap().tick(&context, format!("2090-01-{hour}:00:00Z").parse().unwrap())
        })
    };
    let ticks = std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(process)).map(|thread| thread.join().unwrap()));
    assert!(ticks.iter().flatten().all(Result::is_ok), "{ticks:?}");
    assert_eq!(mailpit.mails().len(), 2);
}

#[test]
fn the_report_names_what_it_counts_and_what_became_of_each_document() {
    let base = Base::with_pier().set("FACTWARDEN_ADMIN_KEY", "root");
    let server = base.serve();
    let admin = server.client("root");
    let facts = "A ferry ticket costs 12 euros. The lighthouse is 25 metres tall. The museum has 14 rooms.";
    admin.send("import", "facts.txt", facts).exits(0);
    let lies = "A ferry ticket costs 30 euros. The lighthouse is 60 metres tall. The museum has 9 rooms.";
    admin.send("ingest", "lies.txt", lies).exits(3);
    for name in ["deleted", "erased", "restored", "withdrawn"] {
        admin.send("import", &format!("{name}.txt"), &format!("This page is to be {name}.")).exits(0);
    }
    admin.send("import --access board", "plans.txt", "The merger closes in 2031.").exits(0);
    for command in ["delete deleted.txt", "erase erased.txt", "rollback withdrawn.txt", "rollback plans.txt"] {
        admin.run(&format!("{command} --reason r")).exits(0);
    }
    let rollback = admin.run("rollback restored.txt --reason r").id();
    admin.run(&format!("undo {rollback} --reason r")).exits(0);
    admin.run("delete pier.txt --reason r").exits(0);
    admin.run("drift").exits(3);

    let report = admin.run("report").exits(0).one();
    assert_eq!(report["subject"], "[factwarden] Action needed: 1 to review, 2 rolled back, 1 changed answer");
    let overview = Visitor::signed_in(&server, "root").visit("", &[]).1;
    assert!(overview.contains("<strong>1</strong>to review") && overview.contains("1 changed answer"), "{overview}");
    let text = report["text"].as_str().unwrap();
    let headline = |name: &str| text.split(&format!("* {name}.txt")).nth(1).unwrap().lines().nth(1).unwrap().trim();
    assert_eq!(
        ["deleted", "erased", "restored", "withdrawn"].map(headline),
        ["Deleted", "Erased", "Withdrawn, and since restored", "Rolled back"]
    );
    assert!(
        ["30", "60", "9"]
            .iter()
            .all(|lie| text.contains(&format!("says \"{lie}")) || text.contains(&format!("Claimed: {lie}"))),
        "{text}"
    );
    assert!(!text.contains("plans.txt"), "{text}");
}

#[test]
#[ignore = "needs mailpit"]
fn every_tenant_with_recipients_gets_its_own_report() {
    let port = free_port();
    let mailpit = Mailpit::start(port, &[]);
    let base = Base::empty()
        .set("FACTWARDEN_SMTP_URL", &format!("smtp://127.0.0.1:{port}"))
        .set("FACTWARDEN_REPORT_FROM", "factwarden@example.org")
        .set("FACTWARDEN_TENANT_REPORT_TO__SALES", "sales@example.org")
        .set("FACTWARDEN_TENANT_REPORT_TO__SUPPORT", "support@example.org")
        .set("FACTWARDEN_REPORT_SCHEDULE", "*/2 * * * * *");
    let _server = base.serve();
    for tenant in ["sales", "support"] {
        let is_theirs = |mail: &Value| mail["To"][0]["Address"] == format!("{tenant}@example.org");
        let mail = eventually(|| mailpit.mails().into_iter().find(is_theirs));
        assert!(mail["Subject"].as_str().unwrap().starts_with(&format!("[factwarden {tenant}]")), "{mail}");
    }
}
