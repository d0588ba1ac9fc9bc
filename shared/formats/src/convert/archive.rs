//! Converts a zip of pages, as Confluence and Notion export them. It is one document, with a section for each page.

use factwarden_core::{Code, Result, document::Format, pattern, text::BlockKind};

use super::{Converted, Part, Run, convert_inner, package::Package};
use crate::{format_of, markup::extract};

/// An export may hold further archives, and may itself be attached to a mail.
const MAX_DEPTH: usize = 2;

pub fn read(bytes: &[u8], depth: usize, converted: &mut Converted) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Code::TooLarge.error(format!("an archive may lie inside at most {MAX_DEPTH} other files")));
    }
    let (mut package, mut others) = (Package::open(bytes)?, 0);
    let names = package.names(pattern!("[^/]$"));
    for (name, number) in names.iter().filter(|name| !pattern!(r"(?:^|/)(?:\.[^./]|__MACOSX/)").is_match(name)).zip(1..)
    {
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        if format_of(extension).is_none() && extension != "zip" {
            let is_picture = pattern!("(?i)^(?:png|jpe?g|gif|svg|webp|bmp|tiff?)$").is_match(extension);
            others += usize::from(!is_picture && !["css", "js"].contains(&extension));
            continue;
        }
        let page = convert_inner(name, &package.bytes(name)?, depth);
        if let Some(page) = page.as_ref().ok().filter(|_| extension != "zip") {
            // The file's name comes first, so that the first page's title is not taken for that of the whole archive.
            converted.add(name, Part::Block(BlockKind::Code, vec![Run::shown(name)]))?;
            converted.add(name, Part::Block(BlockKind::Heading(1), vec![Run::shown(title(page, stem))]))?;
        }
        converted.include(page, name, &format!("file {number} of the archive"))?;
    }
    converted.unread.extend((others > 0).then(|| format!("files of the archive in other formats: {others}")));
    Ok(())
}

/// Returns the page's own title, or else its file's name without the id that a wiki appends.
fn title(page: &Converted, stem: &str) -> String {
    let own = page.parts.first().and_then(|(_, part)| match part {
        Part::Source(format @ (Format::Html | Format::Markdown), text) => extract(*format, text.clone()).ok()?.title,
        _ => None,
    });
    let name = stem.rsplit('/').next().unwrap_or_default();
    own.or(page.title.clone())
        .unwrap_or_else(|| pattern!(r"[ _](?:[0-9a-f]{32}|[0-9]{5,})$").replace(name, "").into_owned())
}
