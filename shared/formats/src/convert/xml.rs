//! Finds elements and attributes in the XML of office files, by their names without a namespace.

use factwarden_core::{Result, error::Context};
use roxmltree::{Document, Node};

use super::BAD;

pub const DAMAGED: &str = "the file is damaged";

pub fn parse(xml: &str) -> Result<Document<'_>> {
    Document::parse(xml).context(BAD, DAMAGED)
}

pub fn is(node: Node<'_, '_>, name: &str) -> bool {
    node.tag_name().name() == name
}

pub fn child<'a>(node: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| is(*child, name))
}

pub fn attribute<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

/// Finds the nearest descendants with this name, looking through any elements that wrap them.
pub fn within<'a>(parent: Node<'a, 'a>, name: &str) -> Vec<Node<'a, 'a>> {
    parent.children().flat_map(|node| if is(node, name) { vec![node] } else { within(node, name) }).collect()
}

pub fn all_text(node: Node<'_, '_>) -> String {
    node.descendants().filter(Node::is_text).filter_map(|text| text.text()).collect()
}
