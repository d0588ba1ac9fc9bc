//! Reads the parts that a Word document or a slide embeds: charts, SmartArt and imported files. Pictures are counted.

use factwarden_core::{Result, document::Format};

use super::{Converted, convert, convert_inner, drawing, package::Package, xml};

/// `name` is the part whose embedded parts are read, and `place` is where it is, such as a slide.
pub fn read(package: &mut Package<'_>, name: &str, place: &str, depth: usize, converted: &mut Converted) -> Result<()> {
    let place = |what: &str| if place.is_empty() { what.to_owned() } else { format!("{place}, {what}") };
    for part in package.related(name)? {
        match part.kind.as_str() {
            "chart" => converted
                .add_all(&place("chart"), drawing::chart(xml::parse(&package.text(&part.name)?)?.root_element()))?,
            "diagramData" => converted
                .add_all(&place("diagram"), drawing::text(xml::parse(&package.text(&part.name)?)?.root_element()))?,
            "aFChunk" | "afChunk" | "package" | "oleObject" => {
                let bytes = package.bytes(&part.name)?;
                let is_web_archive = part.name.ends_with(".mht") || part.name.ends_with(".mhtml");
                let inner = if is_web_archive {
                    convert(Format::Email, &bytes, depth + 1)
                } else {
                    convert_inner(&part.name, &bytes, depth)
                };
                converted.include(inner, &place("embedded file"), "an embedded file")?;
            }
            "image" => converted.pictures += 1,
            "chartEx" | "media" | "video" => converted.unread.push(place("a chart of a newer kind, or a recording")),
            _ => {}
        }
    }
    Ok(())
}
