//! A knowledge base in a temporary folder, driven through the binary or in this process.

use std::{
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{LazyLock, mpsc},
};

use factwarden_context::{Engine, EngineSettings};
use factwarden_core::ids::BatchId;
use factwarden_formats::jsonl::DocumentJson;
use factwarden_models::{ModelSettings, Models};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const PIER: &str = "The Halvoy pier opened in 1932.";
pub const PIER_LIE: &str = "The Halvoy pier opened in 1947.";
pub const PIER_QUESTION: &str = r#"{"id": "pier", "question": "When did the Halvoy pier open?", "answers": ["1932"]}"#;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn engine(data: &Path, database_url: Option<String>) -> Engine {
    static MODELS: LazyLock<Models> = LazyLock::new(|| Models::new(&ModelSettings::default()).unwrap());
    let settings = EngineSettings { data: data.into(), database_url, ..EngineSettings::default() };
    Engine::with_models(settings, MODELS.clone(), Box::new(|_, _, _| ())).unwrap()
}

pub fn agent() -> ureq::Agent {
    factwarden_models::net::agent("http://localhost", None)
}

pub fn document(id: &str, text: &str) -> DocumentJson {
    serde_json::from_value(json!({"id": id, "text": text})).unwrap()
}

/// Waits for something that a server does in the background.
#[track_caller]
pub fn eventually(has_happened: impl Fn() -> bool) {
    let happened = (0..1200).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(250));
        has_happened()
    });
    assert!(happened);
}

pub struct Base {
    pub folder: TempDir,
    variables: Vec<(String, String)>,
    url: Option<String>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub errors: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.out, self.errors);
        self
    }

    #[track_caller]
    pub fn fails_with(self, cause: &str) -> Self {
        assert!(self.errors.contains(cause), "{self:?} does not name {cause:?}");
        self.exits(1)
    }

    pub fn all(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn one(&self) -> Value {
        assert_eq!(self.all().len(), 1, "{self:?}");
        self.all().remove(0)
    }

    /// One field of each line.
    pub fn each(&self, field: &str) -> Vec<String> {
        self.all().iter().map(|line| line[field].as_str().unwrap_or_default().to_owned()).collect()
    }

    pub fn id(&self) -> String {
        self.one()["id"].as_str().unwrap().to_owned()
    }
}

impl Base {
    pub fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new(), url: None }
            .set("FACTWARDEN_SERVER__LISTEN", "127.0.0.1:0")
            .set("FACTWARDEN_REPORT_SCHEDULE", "off")
            .set("FACTWARDEN_BACKGROUND_AUDIT", "false")
    }

    /// `pier.txt` and its golden question.
    pub fn with_pier() -> Self {
        let base = Self::empty();
        base.send("import", "pier.txt", PIER).exits(0);
        base.write("golden.jsonl", PIER_QUESTION).run("golden import golden.jsonl").exits(0);
        base
    }

    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn variable(&self, name: &str) -> String {
        self.variables.iter().find(|(known, _)| known == name).unwrap().1.clone()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, content)).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn remove(&self, name: &str) -> &Self {
        std::fs::remove_file(self.path(name)).unwrap();
        self
    }

    /// Arguments are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_factwarden"));
        for (name, _) in std::env::vars()
            .filter(|(name, _)| name.starts_with("FACTWARDEN_") && !name.starts_with("FACTWARDEN_MODEL__"))
        {
            command.env_remove(name);
        }
        command
            .env_remove("GITHUB_STEP_SUMMARY")
            .current_dir(self.folder.path())
            .envs(self.variables.clone())
            .args(self.url.iter().flat_map(|url| ["--url", url]))
            .args(arguments.split(' '));
        command
    }

    pub fn readable(&self, arguments: &str) -> Ran {
        let output = self.command(arguments).output().unwrap();
        Ran {
            code: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            errors: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.readable(&format!("--json {arguments}"))
    }

    pub fn send(&self, command: &str, name: &str, text: &str) -> Ran {
        self.write(name, text).run(&format!("{command} {name}"))
    }

    /// Makes a key, and returns its secret.
    pub fn key(&self, arguments: &str) -> String {
        self.run(&format!("keys create {arguments}")).exits(0).one()["secret"].as_str().unwrap().to_owned()
    }

    /// All that a retriever can get.
    pub fn served(&self) -> Vec<String> {
        let mut texts: Vec<String> = self
            .run("search pier --limit 100")
            .exits(0)
            .all()
            .iter()
            .map(|hit| hit["text"].as_str().unwrap().to_owned())
            .collect();
        texts.sort();
        texts
    }

    /// In a database of its own.
    pub fn on_postgresql(self) -> Self {
        let (url, name) = (std::env::var("TEST_DATABASE_URL").unwrap(), BatchId::generate().as_str().to_lowercase());
        assert!(
            Command::new("psql")
                .args([&url, "-qc", &format!("CREATE DATABASE test_{name}")])
                .status()
                .unwrap()
                .success()
        );
        self.set("FACTWARDEN_DATABASE_URL", &format!("{}/test_{name}", url.rsplit_once('/').unwrap().0))
    }

    pub fn serve(&self) -> Served {
        self.start("serve")
    }

    pub fn start(&self, arguments: &str) -> Served {
        let mut process = self.command(arguments).stderr(Stdio::piped()).spawn().unwrap();
        let (mut log, mut said) = (BufReader::new(process.stderr.take().unwrap()), String::new());
        while !said.contains("Listening on ") {
            assert!(log.read_line(&mut said).unwrap() > 0, "the server ended: {said}");
        }
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || log.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let word = |start: &str| said.split_whitespace().find(|word| word.starts_with(start)).map(str::to_owned);
        Served { process, url: word("http://").unwrap(), key: word("fw_"), log: lines }
    }
}

pub struct Served {
    process: Child,
    pub url: String,
    /// Made on the first start.
    pub key: Option<String>,
    pub log: mpsc::Receiver<String>,
}

impl Served {
    /// The command line, calling this server.
    pub fn client(&self, key: &str) -> Base {
        Base { url: Some(self.url.clone()), ..Base::empty().set("FACTWARDEN_KEY", key) }
    }

    /// As a service manager does.
    pub fn stop(mut self) -> ExitStatus {
        Command::new("sh").args(["-c", &format!("kill -TERM {}", self.process.id())]).status().unwrap();
        self.process.wait().unwrap()
    }

    pub fn admin(&self) -> Base {
        self.client(self.key.as_ref().unwrap())
    }

    /// With a body it is a POST, or the PUT that Open WebUI sends.
    pub fn request(&self, key: &str, path: &str, body: Option<&str>) -> (u16, Value) {
        self.exchange(key, path, body.map(str::as_bytes))
    }

    pub fn exchange(&self, key: &str, path: &str, body: Option<&[u8]>) -> (u16, Value) {
        let (agent, url, key) = (agent(), format!("{}{path}", self.url), format!("Bearer {key}"));
        let response = match body {
            Some(body) if path.starts_with("/v1/open-webui/") => agent.put(url).header("Authorization", key).send(body),
            Some(body) => agent.post(url).header("Authorization", key).send(body),
            None => agent.get(url).header("Authorization", key).call(),
        };
        let mut response = response.unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        (response.status().as_u16(), serde_json::from_str(&text).unwrap_or(text.into()))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}
