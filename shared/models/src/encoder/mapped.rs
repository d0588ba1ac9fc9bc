//! Numbers that are either in memory or mapped from a file. Mapped ones cost no time to load, and processes share them.

#![allow(unsafe_code, reason = "mapping a file, and reading its bytes as numbers, cannot be done without it")]

use std::{
    fs::File,
    io,
    ops::{Deref, Range},
    sync::Arc,
};

use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;

use super::cpu::{COLUMNS, GROUP, Weights};

const _: () = assert!(size_of::<Weights>() == GROUP * COLUMNS + 2 * size_of::<[f32; COLUMNS]>());
// SAFETY: its fields are arrays of numbers, and the assertion above shows that it has no padding.
unsafe impl Zeroable for Weights {}
unsafe impl Pod for Weights {}

pub enum Numbers<T> {
    Owned(Vec<T>),
    Mapped(Arc<Mmap>, Range<usize>),
}

impl<T: Pod> Deref for Numbers<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Owned(numbers) => numbers,
            Self::Mapped(file, bytes) => bytemuck::cast_slice(&file[bytes.clone()]),
        }
    }
}

/// A file that is a series of arrays, which are taken in the order in which they were written.
pub struct Arrays {
    file: Arc<Mmap>,
    taken: usize,
}

impl Arrays {
    pub fn map(file: &File) -> io::Result<Self> {
        // SAFETY: factwarden puts these files in place by renaming, and never writes to one that is there.
        Ok(Self { file: Arc::new(unsafe { Mmap::map(file) }?), taken: 0 })
    }

    /// Returns `None` if the file is too short, or the array would not be aligned.
    pub fn take<T: Pod>(&mut self, count: usize) -> Option<Numbers<T>> {
        let bytes = self.taken..self.taken + count * size_of::<T>();
        bytemuck::try_cast_slice::<u8, T>(self.file.get(bytes.clone())?).ok()?;
        self.taken = bytes.end;
        Some(Numbers::Mapped(self.file.clone(), bytes))
    }
}
