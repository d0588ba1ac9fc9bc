//! Downloads a model's file from the Hugging Face Hub. A download that breaks off goes on from where it was.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, IsTerminal},
    path::Path,
    sync::LazyLock,
    time::Duration,
};

use factwarden_core::{Code, Result, error::Context};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};
use ureq::{Body, http::Response};

use crate::net;

const UNAVAILABLE: Code = Code::ModelUnavailable;
const TIMEOUT: Duration = Duration::from_secs(2 * 3600);
/// How many times a broken download is taken up again in one run.
const RESUMPTIONS: usize = 5;

pub struct Download {
    pub name: String,
    pub revision: String,
    pub hashes: Option<[&'static str; 3]>,
    pub offline: bool,
}

impl Download {
    fn url(&self, file: &str) -> String {
        let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        format!("{}/{}/resolve/{}/{file}", hub.trim_end_matches('/'), self.name, self.revision)
    }

    /// Returns `None` if the model has no such file, or a mirror does not give it.
    pub fn small_file(&self, file: &str) -> Result<Option<String>> {
        let url = self.url(file);
        match ask(&url, 0)? {
            missing if matches!(missing.status().as_u16(), 403 | 404) => Ok(None),
            response => successful(response, &url)?.into_body().read_to_string().map(Some).context(UNAVAILABLE, &url),
        }
    }

    pub fn file(&self, file: &str, expected: Option<&str>, folder: &Path) -> Result<()> {
        let url = self.url(file);
        let partial = folder.join(format!("{file}.partial"));
        let on_disk = |result: io::Result<()>| result.context(UNAVAILABLE, partial.display());
        // Without a hash, nothing would show that an earlier run's part is of another file.
        if expected.is_none() && partial.exists() {
            on_disk(fs::remove_file(&partial))?;
        }
        let mut resumed = 0;
        loop {
            match self.receive(request(&url, &partial)?, file, &partial) {
                Err(_) if resumed < RESUMPTIONS => resumed += 1,
                received => break received.context(UNAVAILABLE, &url)?,
            }
        }
        if let Some(expected) = expected
            && sha256(&partial).context(UNAVAILABLE, partial.display())? != expected
        {
            on_disk(fs::remove_file(&partial))?;
            return Err(UNAVAILABLE.error(format!("{url} does not have the pinned SHA-256")));
        }
        on_disk(fs::rename(&partial, folder.join(file)))
    }

    fn receive(&self, response: Response<Body>, file: &str, partial: &Path) -> io::Result<()> {
        static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
        let size = response.body().content_length().unwrap_or_default();
        if !io::stderr().is_terminal() {
            eprintln!("Downloading {}/{file} ({:.1} MB)", self.name, size as f64 / 1e6);
        }
        let style =
            ProgressStyle::with_template("{wide_msg} {bar:24} {bytes}/{total_bytes}").map_err(io::Error::other)?;
        let bar = BARS.add(ProgressBar::new(size).with_style(style).with_message(format!("Downloading {}", self.name)));
        // A server may ignore the range, and send the whole file.
        let mut out =
            if response.status() == 206 { File::options().append(true).open(partial) } else { File::create(partial) }?;
        let mut body = BufReader::with_capacity(1 << 20, bar.wrap_read(response.into_body().into_reader()));
        let copied = io::copy(&mut body, &mut out);
        bar.finish_and_clear();
        copied.and_then(|_| out.sync_all())
    }
}

/// Asks for a file from that offset on. ureq does not pass the token on when it is redirected.
fn ask(url: &str, from: u64) -> Result<Response<Body>> {
    let token = std::env::var("HF_TOKEN").ok().filter(|token| !token.trim().is_empty());
    let send = || {
        let range = (from > 0).then(|| ("Range", format!("bytes={from}-")));
        let headers = token.iter().map(|token| ("Authorization", format!("Bearer {}", token.trim()))).chain(range);
        headers.fold(net::agent(url, Some(TIMEOUT)).get(url), |it, (name, value)| it.header(name, value)).call()
    };
    net::with_retries(send)?.context(UNAVAILABLE, url)
}

/// Asks for what `partial` still lacks.
fn request(url: &str, partial: &Path) -> Result<Response<Body>> {
    match ask(url, fs::metadata(partial).map_or(0, |it| it.len()))? {
        beyond_the_end if beyond_the_end.status() == 416 => successful(ask(url, 0)?, url),
        response => successful(response, url),
    }
}

fn successful(response: Response<Body>, url: &str) -> Result<Response<Body>> {
    let hint = if matches!(response.status().as_u16(), 401 | 403) { "; a private model needs HF_TOKEN" } else { "" };
    match response.status() {
        status if status.is_success() => Ok(response),
        status => Err(UNAVAILABLE.error(format!("{url} answered {status}{hint}"))),
    }
}

fn sha256(file: &Path) -> io::Result<String> {
    let (mut file, mut hash) = (BufReader::with_capacity(1 << 20, File::open(file)?), Sha256::new());
    while let chunk @ [_, ..] = file.fill_buf()? {
        hash.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hex::encode(hash.finalize()))
}
