//! The data folder, which one process uses at a time.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use factwarden_core::{Code, Result, error::Context, ids::Tenant};

/// The file in which a server leaves its address.
const SERVER_URL: &str = "server-url";

pub struct DataFolder {
    path: PathBuf,
    /// The operating system releases this lock when the process ends, even after a crash.
    _lock: File,
}

impl DataFolder {
    pub fn open(path: &Path) -> Result<Self> {
        let what = format!("cannot use {} as the data folder", path.display());
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let is_new = !path.exists();
        let lock = builder
            .recursive(true)
            .create(path)
            // The folder is often made inside a checkout, where the ledger must not be committed by accident.
            .and_then(|()| if is_new { fs::write(path.join(".gitignore"), "*\n") } else { Ok(()) })
            .and_then(|()| File::create(path.join("lock")))
            .context(Code::Storage, &what)?;
        match lock.try_lock() {
            Ok(()) => {
                // The file is usually absent. If it is there, it was left by a server that has ended.
                drop(fs::remove_file(path.join(SERVER_URL)));
                Ok(Self { path: std::path::absolute(path).context(Code::Storage, &what)?, _lock: lock })
            }
            Err(TryLockError::WouldBlock) => {
                Err(Code::DataInUse
                    .error(format!("the data folder {} is in use by another factwarden", path.display())))
            }
            Err(TryLockError::Error(error)) => Err(error).context(Code::Storage, what),
        }
    }

    /// Notes the address of the server that has the folder open.
    pub fn announce(folder: &Path, url: &str) -> Result<()> {
        fs::write(folder.join(SERVER_URL), url).context(Code::Storage, folder.display())
    }

    /// The address of the server that has the folder open, if it is a server that has.
    pub fn server_url(folder: &Path) -> Option<String> {
        fs::read_to_string(folder.join(SERVER_URL)).ok()
    }

    /// The SQLite ledger of a data folder. Reading it needs no lock.
    pub fn ledger(folder: &Path) -> PathBuf {
        folder.join("ledger.sqlite")
    }

    pub fn ledger_url(&self) -> String {
        sqlite_url(&Self::ledger(&self.path))
    }

    pub fn index(&self, tenant: &Tenant) -> PathBuf {
        self.path.join("index").join(tenant.as_str())
    }
}

pub fn sqlite_url(path: &Path) -> String {
    let escape = |byte: &u8| {
        if byte.is_ascii_alphanumeric() || b"/.".contains(byte) {
            char::from(*byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    format!("sqlite:{}?mode=rwc", path.as_os_str().as_encoded_bytes().iter().map(escape).collect::<String>())
}
