//! Converts a PowerPoint presentation: each slide's title, text, tables, charts and speaker's notes.

use factwarden_core::{Result, text::BlockKind};
use roxmltree::Node;

use super::{
    Converted, Part, drawing, embedded,
    package::Package,
    xml::{self, attribute, is, within},
};

const PRESENTATION: &str = "ppt/presentation.xml";

pub fn read(bytes: &[u8], depth: usize, converted: &mut Converted) -> Result<()> {
    let mut package = Package::open(bytes)?;
    converted.notes = package.notes()?;
    let presentation = package.text(PRESENTATION)?;
    let presentation = xml::parse(&presentation)?;
    let listed = within(presentation.root_element(), "sldId").into_iter();
    let order: Vec<&str> = listed
        .flat_map(|slide| slide.attributes().filter(|it| it.namespace().is_some()).map(|it| it.value()))
        .collect();
    let mut slides = package.related(PRESENTATION)?;
    slides.retain(|part| part.kind == "slide");
    slides.sort_by_cached_key(|slide| order.iter().position(|id| *id == slide.id).unwrap_or(usize::MAX));
    for (slide, number) in slides.iter().zip(1..) {
        let (place, text) = (format!("slide {number}"), package.text(&slide.name)?);
        let tree = xml::parse(&text)?;
        converted.add_all(&place, shapes(tree.root_element()))?;
        converted.notes.extend(tree.descendants().filter_map(|node| attribute(node, "descr")).map(str::to_owned));
        embedded::read(&mut package, &slide.name, &place, depth, converted)?;
        for notes in package.related(&slide.name)?.iter().filter(|part| part.kind == "notesSlide") {
            converted.add_all(
                &format!("{place}, notes"),
                drawing::text(xml::parse(&package.text(&notes.name)?)?.root_element()),
            )?;
        }
    }
    Ok(())
}

/// Returns a slide's text, with its title first, wherever that is drawn.
fn shapes(slide: Node<'_, '_>) -> Vec<Part> {
    let is_title = |shape: &Node<'_, '_>| {
        let is_marked =
            |node: Node<'_, '_>| is(node, "ph") && matches!(attribute(node, "type"), Some("title" | "ctrTitle"));
        is(*shape, "sp") && shape.descendants().any(is_marked)
    };
    let trees = within(slide, "spTree");
    let (titles, others): (Vec<_>, Vec<_>) = trees.iter().flat_map(|tree| tree.children()).partition(is_title);
    let heading = |part| match part {
        Part::Block(_, runs) => Part::Block(BlockKind::Heading(2), runs),
        other => other,
    };
    titles.into_iter().flat_map(drawing::text).map(heading).chain(others.into_iter().flat_map(drawing::text)).collect()
}
