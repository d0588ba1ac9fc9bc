//! **A term that is given another meaning** is a conflict, unless one definition follows from the other.
//!
//! "A working day is a day on which the office is open" and "A working day is a day that the client names" could both be
//! true as sentences, so the judge sees no conflict. As definitions, only one can hold. Two documents with different titles,
//! such as two contracts, may each define a term for themselves; those are left to the judge.

use factwarden_core::{Result, decision::Method, pattern, text::Statement};

use crate::{Compared, Difference, Judge, Pair, Sentence};

pub fn apply(claim: Sentence<'_>, compared: &mut [Compared<'_>], judge: &dyn Judge) -> Result<()> {
    let Some(ours) = Definition::of(claim.text()) else { return Ok(()) };
    for compared in compared.iter_mut().filter(|it| it.method == Method::Inference) {
        let is_apart = claim.has_another_title_than(compared.evidence);
        let rival = Definition::of(compared.evidence.text()).filter(|theirs| theirs.term == ours.term && !is_apart);
        let (Some(theirs), Some(asked)) = (rival, &compared.judge_call) else { continue };
        let reversed = Pair { evidence: asked.pair.claim.clone(), claim: asked.pair.evidence.clone() };
        let follows = judge.judge(&[reversed])?.iter().map(|it| it.support).fold(compared.support, f64::max);
        if 1.0 - follows > compared.conflict {
            compared.conflict = 1.0 - follows;
            compared.difference = Some(Difference { found: ours.meaning.into(), expected: theirs.meaning.into() });
        }
    }
    Ok(())
}

struct Definition<'a> {
    /// The keys of the defined term's words, which ignore case and endings.
    term: Vec<String>,
    meaning: &'a str,
}

impl<'a> Definition<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let text = text.trim_end_matches(['.', ' ']);
        let stated = pattern!(concat!(
            r#"^(?:The term |An? |The )?["“]?(\w[\w-]*(?: [\w-]+){0,3}?)["”]? "#,
            r"(?:means|shall mean|is defined as|are defined as|refers to|означает|—\s*это) (.+)$"
        ));
        // This matches a definition that repeats and narrows the term's last word: "A working day is a day that ...".
        let implied = pattern!(
            r"^An? ((?:[\w-]+ ){1,3}([\w-]+)) is ((?:an?|any|every) ([\w-]+) .+|one (?:that|which|who|whose|with) .+)$"
        );
        let implied = || {
            let parts = implied.captures(text).filter(|it| it.get(4).is_none_or(|noun| *noun.as_str() == it[2]))?;
            parts.get(1).zip(parts.get(3))
        };
        let (term, meaning) = stated.captures(text).and_then(|it| it.get(1).zip(it.get(2))).or_else(implied)?;
        let (words, meaning) = (Statement::of(term.as_str()).terms, meaning.as_str());
        // "This means that ..." draws a conclusion, and is not a definition.
        let is_named = words.iter().all(|word| word.is_content() || word.key == "of");
        let is_definition = is_named && !pattern!(r"^(?:that|you|we|it|they|there) ").is_match(meaning);
        is_definition.then(|| Self { term: words.into_iter().map(|word| word.key).collect(), meaning })
    }
}
