//! The data folder, which one process uses at a time.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use factwarden_core::{Code, Result, error::Context, ids::Tenant};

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
            Ok(()) => Ok(Self { path: std::path::absolute(path).context(Code::Storage, &what)?, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(Code::DataInUse.error(format!(
                "the data folder {} is in use by another factwarden; if that is a server, reach it with --url",
                path.display()
            ))),
            Err(TryLockError::Error(error)) => Err(error).context(Code::Storage, what),
        }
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
