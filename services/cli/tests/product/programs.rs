//! Real programs that some tests start: a mail server and a browser. And the Qdrant server that others are given.

use std::{
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    time::Duration,
};

use serde_json::{Value, json};

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    (0..1200)
        .find_map(|_| {
            attempt().or_else(|| {
                std::thread::sleep(Duration::from_millis(100));
                None
            })
        })
        .unwrap()
}

fn start(command: &mut Command, ports: &[u16]) -> Child {
    let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    ports.iter().for_each(|port| drop(eventually(|| TcpStream::connect(("127.0.0.1", *port)).ok())));
    process
}

fn call(url: String, body: Option<Value>) -> Value {
    let agent = crate::harness::agent();
    let response = if let Some(body) = body { agent.post(url).send_json(body) } else { agent.get(url).call() };
    response.unwrap().body_mut().read_json().unwrap()
}

/// Its gRPC address.
pub fn qdrant_url() -> String {
    std::env::var("TEST_QDRANT_URL").unwrap()
}

/// Through REST, on the port before that of gRPC, so that nothing of factwarden's is in between.
pub fn qdrant(method: &str, path: &str, body: Value) -> Value {
    let (host, port) =
        qdrant_url().rsplit_once(':').map(|(host, port)| (host.to_owned(), port.parse::<u16>().unwrap())).unwrap();
    let request = ureq::http::Request::builder().method(method).uri(format!("{host}:{}/{path}", port - 1));
    let request = request.header("Content-Type", "application/json").body(body.to_string()).unwrap();
    let mut reply: Value = crate::harness::agent().run(request).unwrap().body_mut().read_json().unwrap();
    assert_eq!(reply["status"], "ok", "{reply}");
    reply["result"].take()
}

pub struct Mailpit(Child, String);

impl Mailpit {
    pub fn start(smtp: u16, options: &[&str]) -> Self {
        let web = free_port();
        let addresses = [format!("--smtp=127.0.0.1:{smtp}"), format!("--listen=127.0.0.1:{web}")];
        let mut command = Command::new("mailpit");
        command.args(addresses).args(["--disable-version-check", "--smtp-disable-rdns"]).args(options);
        Self(start(&mut command, &[web, smtp]), format!("http://127.0.0.1:{web}/api/v1"))
    }

    pub fn mails(&self) -> Vec<Value> {
        let listed = call(format!("{}/messages", self.1), None);
        listed["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|mail| call(format!("{}/message/{}", self.1, mail["ID"].as_str().unwrap()), None))
            .collect()
    }

    pub fn page(&self, mail: &Value) -> String {
        self.1.replace("api/v1", &format!("view/{}.html", mail["ID"].as_str().unwrap()))
    }
}

impl Drop for Mailpit {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Chromium, driven through WebDriver.
pub struct Browser(Child, String);

impl Browser {
    pub fn start() -> Self {
        let port = free_port();
        let driver = start(Command::new("chromedriver").arg(format!("--port={port}")), &[port]);
        let arguments = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--no-first-run",
        ];
        let options = json!({"args": arguments, "mobileEmulation": {"deviceMetrics": {"width": 375, "height": 800, "touch": false}}});
        let wanted =
            json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": options, "timeouts": {"implicit": 60_000}}}});
        let session = call(format!("http://127.0.0.1:{port}/session"), Some(wanted));
        Self(driver, format!("http://127.0.0.1:{port}/session/{}", session["value"]["sessionId"].as_str().unwrap()))
    }

    fn command(&self, path: &str, body: Option<Value>) -> Value {
        let value = call(format!("{}/{path}", self.1), body)["value"].take();
        assert!(value["error"].is_null(), "{path}: {value}");
        value
    }

    fn element(&self, selector: &str) -> String {
        let found = self.command("element", Some(json!({"using": "css selector", "value": selector})));
        format!("element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    pub fn open(&self, url: &str) {
        self.command("url", Some(json!({"url": url})));
    }

    /// A line break presses Enter.
    pub fn press(&self, selector: &str, keys: &str) {
        self.command(
            &format!("{}/value", self.element(selector)),
            Some(json!({"text": keys.replace('\n', "\u{e007}")})),
        );
    }

    /// Presses a letter with Alt and Shift, as an `accesskey` needs.
    pub fn shortcut(&self, letter: char) {
        let keys = ['\u{e00a}', '\u{e008}', letter];
        let strokes = |kind| keys.map(|key| json!({"type": kind, "value": key}));
        let actions = [strokes("keyDown"), strokes("keyUp")].concat();
        self.command("actions", Some(json!({"actions": [{"type": "key", "id": "keyboard", "actions": actions}]})));
    }

    /// Waits for the element. No page may be wider than the screen.
    pub fn read(&self, selector: &str, property: &str) -> String {
        let value = self.command(&format!("{}/property/{property}", self.element(selector)), None);
        assert_eq!(
            self.command(
                "execute/sync",
                Some(json!({"script": "return document.documentElement.scrollWidth", "args": []}))
            ),
            375
        );
        value.as_str().unwrap().to_owned()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        drop(crate::harness::agent().delete(&self.1).call());
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}
