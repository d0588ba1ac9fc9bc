//! Blanks out what looks like a secret in a user's words, before they are stored. It cannot know every secret.

use factwarden_core::{pattern, text::Captures};

pub const BLANK: &str = "[secret]";

pub fn blanked(text: &str) -> String {
    let named = pattern!(concat!(
        r#"(?i)((?:password|passphrase|passwd|secret|token|(?:api ?|[_-])key|\bpin|пароль)["']?\s*[:=]\s*|\bbearer\s+"#,
        r"|\b(?:my|the|our) (?:password|passphrase|pin|token|api key) is )\S+"
    ));
    let text = named.replace_all(text, format!("${{1}}{BLANK}"));
    let text = pattern!(r"(://[^/\s:@]+:)\S+@").replace_all(&text, format!("${{1}}{BLANK}@"));
    let text =
        pattern!(r"(?s)-----BEGIN [A-Z ]*KEY-----.*?(?:-----END [A-Z ]*KEY-----|$)|\b[0-9](?:[ -]?[0-9]){12,18}\b")
            .replace_all(&text, BLANK);
    let random = |found: &Captures<'_>| {
        let mixed = |part: &str| {
            part.len() >= 16 && part.contains(|c: char| c.is_ascii_digit()) && part.contains(char::is_alphabetic)
        };
        if found[0].split(['-', '_', '/']).any(mixed) { BLANK.to_owned() } else { found[0].to_owned() }
    };
    pattern!(r"[A-Za-z0-9_+/=-]{16,}").replace_all(&text, random).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn secrets_go_and_questions_stay() {
        for (typed, stored) in [
            ("Why is fw_9f8e7d6c5b4a39281706f5e4 refused?", "Why is [secret] refused?"),
            ("My password is hunter2 and DB_PASSWORD=x1", "My password is [secret] and DB_PASSWORD=[secret]"),
            ("postgres://app:p@55@db/x fails", "postgres://app:[secret]@db/x fails"),
            ("password: P@ss-1 AWS_SECRET_ACCESS_KEY=ab/CD", "password: [secret] AWS_SECRET_ACCESS_KEY=[secret]"),
            ("My API key is abc123XYZ", "My API key is [secret]"),
            ("Charge 4111 1111 1111 1111.", "Charge [secret]."),
        ] {
            assert_eq!(super::blanked(typed), stored);
        }
        for honest in ["How do I reset my password?", "Is policies/travel-expenses-2026-final.md from 1932?"] {
            assert_eq!(super::blanked(honest), honest);
        }
    }
}
