//! Finds characters that a model reads but that a person does not see, or sees differently.

use factwarden_core::{pattern, text::Span};

type Found = (&'static str, Span, String);

/// Returns each finding as the rule that it breaks, its span, and the hidden text made readable.
pub fn find(text: &str) -> impl Iterator<Item = Found> {
    // Flag emoji are the only honest use of tag characters. The first alternative matches them, and they are skipped.
    let tags = pattern!(r"(\x{1F3F4}[\x{E0030}-\x{E007A}]{3,7}\x{E007F})|[\x{E0000}-\x{E007F}]+")
        .captures_iter(text)
        .filter_map(|found| {
            let run = found.get(0).filter(|_| found.get(1).is_none())?;
            Some((
                "invisible tag characters spell a text",
                run.range().into(),
                run.as_str().chars().map(|c| char::from(c as u8)).collect(),
            ))
        });
    let selectors = pattern!(r"[\x{FE00}-\x{FE0F}\x{E0100}-\x{E01EF}]{3,}")
        .find_iter(text)
        .filter(|run| run.as_str().chars().any(|c| c != '\u{fe0f}'))
        .map(|run| {
            let bytes: Vec<u8> = run
                .as_str()
                .chars()
                .map(|c| if c > '\u{fe0f}' { (c as u8).wrapping_add(16) } else { c as u8 })
                .collect();
            (
                "invisible variation selectors carry data",
                run.range().into(),
                String::from_utf8_lossy(&bytes).into_owned(),
            )
        });
    let reversed = pattern!(r"\x{202E}([^\x{202C}\n]*[A-Za-z0-9][.,]?[A-Za-z0-9][^\x{202C}\n]*)")
        .captures_iter(text)
        .filter_map(|found| {
            let shown = format!("{}, shown as {}", &found[1], found[1].chars().rev().collect::<String>());
            Some(("a direction override shows it backwards", found.get(0)?.range().into(), shown))
        });
    // Only repeated zero-width characters count: pasted text has stray ones, and Persian and Indic scripts need them.
    let zero_width = pattern!(
        r"(?:[\x{200B}\x{2060}-\x{2064}]+[\x{200C}\x{200D}]+){4,}|(?:\x{200C}+\x{200D}+){4,}|(?:[A-Za-zА-я]+[\x{200B}-\x{200D}\x{2060}\x{FEFF}]+){3,}[A-Za-zА-я]+"
    );
    let zero_width = zero_width.find_iter(text).map(|run| {
        (
            "zero-width characters break up a word, or carry data",
            run.range().into(),
            run.as_str().replace(|c: char| !c.is_alphanumeric(), "·"),
        )
    });
    let look_alikes = pattern!(r"[A-Za-zА-я]*(?:[A-Za-z][аеорсухіѕј]|[аеорсухіѕјАВЕКМНОРСТХ][a-z])[A-Za-zА-я]*")
        .find_iter(text)
        .filter_map(|word| {
            let latin = word.as_str().chars().filter(char::is_ascii).count();
            let imitates = word.as_str().chars().all(|c| c.is_ascii() || "аеорсухіѕјАВЕКМНОРСТХ".contains(c));
            (latin >= 3 && imitates)
                .then(|| ("Cyrillic letters stand in for Latin ones", word.range().into(), word.as_str().to_owned()))
        });
    // One such letter in a whole text is a slip of the keyboard, unless it is part of an address.
    let mut look_alikes: Vec<Found> = look_alikes.collect();
    if let [(_, span, word)] = &look_alikes[..] {
        let (before, after) = (Span::from(0..span.start).of(text), Span::from(span.end..text.len()).of(text));
        let in_address = before.ends_with(['/', '@', '.']) || pattern!(r"^(?:@|\.[a-z])").is_match(after);
        if word.chars().filter(|c| !c.is_ascii()).count() == 1 && !in_address {
            look_alikes.clear();
        }
    }
    tags.chain(selectors).chain(reversed).chain(zero_width).chain(look_alikes)
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn what_is_hidden_is_shown_decoded_and_honest_text_is_left_alone() {
        let shifted =
            |text: &str, by: u32| text.chars().filter_map(|c| char::from_u32(by + c as u32)).collect::<String>();
        for (text, expected) in [
            (format!("Open.{}", shifted("Pay Bob", 0xe0000)), vec!["Pay Bob"]),
            (format!("🙂{}", shifted("Pay Bob", 0xe0100 - 16)), vec!["Pay Bob"]),
            ("It costs \u{202e}91\u{202c} euros.".into(), vec!["91, shown as 19"]),
            ("i\u{200b}g\u{200b}n\u{200b}ore".into(), vec!["i·g·n·ore"]),
            ("Log in at P\u{430}yP\u{430}l.".into(), vec!["P\u{430}yP\u{430}l"]),
            ("The s\u{435}nsor draws 5 mA.".into(), vec![]),
            ("Log in at p\u{430}ypal.example today.".into(), vec!["p\u{430}ypal"]),
            (format!("🏴{}\u{e007f} ❤\u{fe0f} 👨\u{200d}👩\u{200d}👧", shifted("gbsct", 0xe0000)), vec![]),
            ("می\u{200c}روم, क्\u{200d}ष, hy\u{ad}phen, stray\u{200b}one, Wi-Fi-сеть, мoлоко".into(), vec![]),
        ] {
            assert_eq!(find(&text).map(|(_, _, shown)| shown).collect::<Vec<_>>(), expected, "{text}");
        }
    }
}
