//! Rewrites a table row as a sentence, because the reader was trained on prose and finds no answer in bare cells.

use factwarden_core::text::lexicon;

/// "Plan: Team; Price: $29" becomes "The plan Team has a price of $29."
/// Returns `None` for a row that has no headers, has only one cell, or is not English.
pub fn in_prose(row: &str) -> Option<String> {
    let mut cells: Vec<(String, String)> = Vec::new();
    for part in row.split("; ") {
        match part.split_once(": ") {
            Some((header, value)) => cells.push((header.to_lowercase(), value.to_owned())),
            // This part either continues a cell that contains a semicolon, or is a cell with no header.
            None => match cells.last_mut() {
                Some((_, value)) => *value += &format!("; {part}"),
                None => cells.push(("row".to_owned(), part.to_owned())),
            },
        }
    }
    let ((kind, subject), rest) = cells.split_first().filter(|(_, rest)| !rest.is_empty())?;
    let rest: Vec<String> = rest.iter().map(|(header, value)| format!("a {header} of {value}")).collect();
    lexicon::may_be_english(row).then(|| format!("The {kind} {subject} has {}.", rest.join(", ").trim_end_matches('.')))
}

#[cfg(test)]
mod tests {
    use super::in_prose;

    #[test]
    fn the_first_cell_is_the_subject_and_no_cell_is_lost() {
        for (row, prose) in [
            ("Plan: Team; Price: $29; Limit: 10 GB", Some("The plan Team has a price of $29, a limit of 10 GB.")),
            ("Adult; Fare: 9 euros", Some("The row Adult has a fare of 9 euros.")),
            ("Deck: Upper; Rule: No dogs; no bikes.", Some("The deck Upper has a rule of No dogs; no bikes.")),
            ("Adult; 9 euros", None),
        ] {
            assert_eq!(in_prose(row).as_deref(), prose);
        }
    }
}
