//! Keeps the in-process Qdrant's write-ahead log small.
//!
//! qdrant-edge appends every write to its log, but never replays or truncates it. Only the log's position matters, since
//! it numbers the writes. The newest full segment carries that position, so the older ones can go.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// The size of a segment. Qdrant's default is 32 MiB.
pub const SEGMENT_BYTES: usize = 1 << 20;

/// The segments that are no longer needed, the oldest first.
fn spent(shard: &Path) -> io::Result<Vec<PathBuf>> {
    let mut closed = Vec::new();
    for entry in fs::read_dir(shard.join("wal"))? {
        let entry = entry?;
        let first_write = entry.file_name().to_str().and_then(|name| name.strip_prefix("closed-")?.parse::<u64>().ok());
        closed.extend(first_write.map(|first_write| (first_write, entry.path())));
    }
    closed.sort();
    closed.pop();
    Ok(closed.into_iter().map(|(_, path)| path).collect())
}

pub fn spent_bytes(shard: &Path) -> io::Result<u64> {
    spent(shard)?.iter().map(|path| Ok(fs::metadata(path)?.len())).sum()
}

/// The shard must be closed. The oldest segment goes first, so a crash leaves no gap, which Qdrant would refuse.
pub fn truncate(shard: &Path) -> io::Result<()> {
    spent(shard)?.iter().try_for_each(fs::remove_file)
}
