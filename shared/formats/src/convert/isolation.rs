//! A converter runs in a process of its own, under limits, so that a hostile file can end only that process.

use std::{
    io::{Read, Write},
    path::PathBuf,
    process::{Command, Stdio},
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use factwarden_core::{Code, Result, document::Format, error::Context};

use super::{BAD, Converted};

/// The hidden command of the binary that calls [`serve`].
pub const COMMAND: &str = "convert-file";
const MEMORY_GIB: u64 = 1;
const SECONDS: u64 = 60;

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Sets the binary that runs conversions. Until this is called, files are converted in this process.
pub fn use_program(program: PathBuf) {
    PROGRAM.get_or_init(|| program);
}

pub(crate) fn convert(format: Format, bytes: &[u8]) -> Result<Converted> {
    static SEATS: [Mutex<()>; 4] = [const { Mutex::new(()) }; 4];
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let Some(program) = PROGRAM.get() else { return super::convert(format, bytes, 0) };
    let _seat =
        SEATS[TURN.fetch_add(1, Ordering::Relaxed) % SEATS.len()].lock().unwrap_or_else(PoisonError::into_inner);
    let mut command = Command::new(program);
    command.args([COMMAND, &format.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().context(Code::Internal, "starting the converter")?;
    // The child reads all its input before it writes, so this cannot deadlock. A failed write is ignored, because a
    // child that died is detected below by its missing output.
    drop(child.stdin.take().map(|mut input| input.write_all(bytes)));
    let output = child.wait_with_output().context(Code::Internal, "waiting for the converter")?;
    let reply: std::result::Result<Converted, (Code, String)> = serde_json::from_slice(&output.stdout).map_err(|_| {
        BAD.error(format!(
            "the {format} file cannot be read: it is damaged, nests too deeply, or needs over {MEMORY_GIB} GiB or {SECONDS} seconds"
        ))
    })?;
    reply.map_err(|(code, message)| code.error(message))
}

/// Converts standard input to standard output.
pub fn serve(format: Format) -> std::io::Result<()> {
    #[cfg(unix)]
    for (resource, limit) in
        [(rlimit::Resource::DATA, MEMORY_GIB << 30), (rlimit::Resource::CPU, SECONDS), (rlimit::Resource::CORE, 0)]
    {
        // macOS refuses a limit on memory that is below what it has already reserved for the process.
        if cfg!(target_os = "macos") && resource == rlimit::Resource::DATA {
            continue;
        }
        let (soft_limit, _) = resource.get()?;
        let limit = limit.min(soft_limit);
        resource.set(limit, limit)?;
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    let reply = super::convert(format, &bytes, 0).map_err(|error| (error.code, error.message));
    std::io::stdout().write_all(&serde_json::to_vec(&reply)?)
}
