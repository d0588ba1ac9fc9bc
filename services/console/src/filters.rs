//! Custom filters for the templates.

/// Capitalises the first letter, and leaves the rest unchanged.
#[askama::filter_fn]
pub fn sentence(text: impl std::fmt::Display, _: &dyn askama::Values) -> askama::Result<String> {
    let text = text.to_string();
    Ok(text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect())
}
