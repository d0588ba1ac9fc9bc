//! Reads the zip archive of XML files that holds an office document.

use std::io::{Cursor, Read};

use factwarden_core::{Result, error::Context, pattern, text::Regex};
use zip::ZipArchive;

use super::{
    BAD,
    xml::{self, DAMAGED, all_text, attribute},
};
use crate::{decode, too_large};

const MAX_UNPACKED_BYTES: usize = 256 << 20;

/// A part of the package that another part refers to.
pub struct Related {
    pub id: String,
    /// The last word of the relationship's type, such as `chart`.
    pub kind: String,
    pub name: String,
}

pub struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).context(BAD, DAMAGED)?;
        let mut size = 0u64;
        for at in 0..archive.len() {
            size = size.saturating_add(archive.by_index_raw(at).context(BAD, DAMAGED)?.size());
        }
        if size > MAX_UNPACKED_BYTES as u64 {
            return Err(too_large("its size when unpacked", MAX_UNPACKED_BYTES));
        }
        Ok(Self(archive))
    }

    /// Returns the names that match, in order.
    pub fn names(&self, wanted: &Regex) -> Vec<String> {
        let mut names: Vec<String> =
            self.0.file_names().flatten().filter(|name| wanted.is_match(name)).map(String::from).collect();
        names.sort();
        names
    }

    pub fn bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        let (file, mut bytes) = (self.0.by_name(name).context(BAD, DAMAGED)?, Vec::new());
        let declared = file.size();
        file.take(declared).read_to_end(&mut bytes).context(BAD, DAMAGED)?;
        Ok(bytes)
    }

    pub fn text(&mut self, name: &str) -> Result<String> {
        Ok(decode(&self.bytes(name)?)?.into_owned())
    }

    /// Returns the text of each file whose name matches, sorted by name.
    pub fn texts(&mut self, wanted: &Regex) -> Result<Vec<String>> {
        self.names(wanted).iter().map(|name| self.text(name)).collect()
    }

    /// Returns the parts that a part refers to, leaving out what is not in the package.
    pub fn related(&mut self, name: &str) -> Result<Vec<Related>> {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        let list = format!("{folder}/_rels/{file}.rels");
        if self.0.index_for_name(&list).is_none() {
            return Ok(Vec::new());
        }
        let list = self.text(&list)?;
        let related = |node: roxmltree::Node<'_, '_>| {
            let target = attribute(node, "Target")?;
            let mut path: Vec<&str> = folder.split('/').filter(|_| !target.starts_with('/')).collect();
            for step in target.split('/').filter(|step| !["", "."].contains(step)) {
                if step == ".." { path.truncate(path.len().saturating_sub(1)) } else { path.push(step) }
            }
            let (id, kind) =
                (attribute(node, "Id")?.to_owned(), attribute(node, "Type")?.rsplit('/').next()?.to_owned());
            Some(Related { id, kind, name: path.join("/") }).filter(|it| self.0.index_for_name(&it.name).is_some())
        };
        Ok(xml::parse(&list)?.root_element().children().filter_map(related).collect())
    }

    /// The document's properties, and its editors' comments.
    pub fn notes(&mut self) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        let names = pattern!(r"^(?:docProps/(?:core|custom)|(?:word|xl)/comments[0-9]*|ppt/comments/[^/]+|meta)\.xml$");
        for xml in self.texts(names)? {
            notes.extend(xml::parse(&xml)?.root_element().children().map(all_text));
        }
        Ok(notes)
    }
}
