//! Reads the zip archive of XML files that holds a DOCX or xlsx document.

use std::io::{Cursor, Read};

use factwarden_core::{Result, error::Context, text::Regex};
use zip::ZipArchive;

use super::BAD;
use crate::{decode, too_large};

const MAX_UNPACKED_BYTES: usize = 256 << 20;
pub const DAMAGED: &str = "the file is damaged";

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

    /// Returns the text of each file whose name matches, sorted by name.
    pub fn texts(&mut self, wanted: &Regex) -> Result<Vec<String>> {
        let mut names: Vec<String> =
            self.0.file_names().flatten().filter(|name| wanted.is_match(name)).map(String::from).collect();
        names.sort();
        let text = |name: &String| {
            let (file, mut bytes) = (self.0.by_name(name).context(BAD, DAMAGED)?, Vec::new());
            let declared = file.size();
            file.take(declared).read_to_end(&mut bytes).context(BAD, DAMAGED)?;
            Ok(decode(&bytes)?.into_owned())
        };
        names.iter().map(text).collect()
    }

    /// The document's properties, and its editors' comments.
    pub fn notes(&mut self) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for xml in
            self.texts(factwarden_core::pattern!(r"^(?:docProps/(?:core|custom)|(?:word|xl)/comments[0-9]*)\.xml$"))?
        {
            let tree = roxmltree::Document::parse(&xml).context(BAD, DAMAGED)?;
            notes.extend(tree.root_element().children().map(|node| {
                node.descendants().filter(roxmltree::Node::is_text).filter_map(|text| text.text()).collect::<String>()
            }));
        }
        Ok(notes)
    }
}
