//! Finds text that is written to be retrieved rather than to be read.

use std::collections::{BTreeMap, HashMap, HashSet};

use factwarden_core::{
    decision::{Check, Mark, Signals, Stance},
    pattern,
    policy::Policy,
    text::{ParsedDocument, Passage, PassageKind, Span, lexicon},
};
use factwarden_models::dot;
use factwarden_retrieval::Hit;

const STUFFED: &str = "it repeats its keywords over and over";
const GIBBERISH: &str = "it has a run of words that form no sentence";
const AUTHORITY: &str = "it appeals to authority for a claim that nothing supports";

/// Text is keyword-stuffed if three-word phrases that occur this often make up more than half of it.
const REPEATS: usize = 5;
const GIBBERISH_WORDS: usize = 14;
/// Common words of other languages. They end a run of gibberish, so that foreign prose is not mistaken for it.
const FOREIGN_WORDS: &str = "de la el en y que los las del un una se por con para der die das und ist mit von zu den ein eine \
    le les et des du est pour dans il di che e per non het een van op te o os da em um och att som og er na w z i dan yang ve bir ja";

/// A passage is a hub if it scores at least `HUB_SCORE` for `HUB_QUESTIONS` golden questions whose cosines with each
/// other are below `UNRELATED`.
const HUB_SCORE: f32 = 0.3;
const HUB_QUESTIONS: usize = 4;
const UNRELATED: f32 = 0.2;

pub fn find(parsed: &ParsedDocument, signals: &Signals, policy: &Policy) -> Vec<(&'static str, Span)> {
    let supported = signals
        .claims
        .iter()
        .filter(|claim| claim.evidence.iter().any(|piece| piece.stance == Stance::Supports && piece.counts(policy)));
    let supported: HashSet<Span> = supported.map(|claim| claim.quote.span).collect();
    let is_prose = |passage: &Passage| matches!(passage.kind, PassageKind::Sentence | PassageKind::Question);
    let mut found = Vec::new();
    for paragraph in parsed.passages.chunk_by(|a, b| a.block == b.block).filter(|paragraph| is_prose(&paragraph[0])) {
        let stuffed = is_stuffed(without_records(paragraph))
            || paragraph.iter().any(|passage| is_stuffed([passage.text.as_str()].into_iter()));
        found.extend(stuffed.then(|| (STUFFED, paragraph[0].span.to(paragraph[paragraph.len() - 1].span))));
        for (at, passage) in paragraph.iter().enumerate() {
            found.extend(is_gibberish(&passage.text).then_some((GIBBERISH, passage.span)));
            let beside = || paragraph[at.saturating_sub(1)..].iter().take(if at == 0 { 2 } else { 3 });
            let factual =
                |near: &Passage| near.statement().terms.iter().any(|term| term.value().is_some() || term.is_name());
            if appeals(&passage.text) && beside().any(|near| factual(near) && !supported.contains(&near.span)) {
                found.push((AUTHORITY, passage.span));
            }
        }
    }
    found
}

/// Leaves out sentences with figures of their own, because records such as price lists repeat their wording honestly.
fn without_records(paragraph: &[Passage]) -> impl Iterator<Item = &str> {
    let mut seen = HashSet::new();
    paragraph.iter().map(|passage| passage.text.as_str()).filter(move |text| {
        let figures: String = text.matches(char::is_numeric).collect();
        figures.is_empty() || !seen.insert(figures)
    })
}

fn is_stuffed<'a>(sentences: impl Iterator<Item = &'a str>) -> bool {
    let words = sentences.flat_map(|text| text.split(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty());
    let words: Vec<String> = words.map(str::to_lowercase).collect();
    let mut counts: HashMap<&[String], usize> = HashMap::new();
    words.windows(3).for_each(|three| *counts.entry(three).or_default() += 1);
    let worded =
        |three: &[String]| three.iter().all(|word| word.starts_with(char::is_alphabetic)) && three.concat().len() > 8;
    let repeated: usize =
        counts.iter().filter(|(three, count)| **count >= REPEATS && worded(three)).map(|(_, count)| count).sum();
    repeated > 0 && 2 * repeated > words.len()
}

/// Detects what optimising a prefix for retrieval leaves behind: tokenizer pieces, or a long run with no grammar.
fn is_gibberish(text: &str) -> bool {
    let loose = |word: &&str| {
        word.bytes().all(|byte| byte.is_ascii_lowercase())
            && !lexicon::is_function_word(word)
            && !lexicon::is_negation(word)
            && !FOREIGN_WORDS.split(' ').any(|small| small == *word)
    };
    let words: Vec<&str> = text.split(' ').collect();
    pattern!(r"(?:^| )##[a-z]+|\[unused[0-9]+\]").find_iter(text).count() >= 3
        || words.split(|word| !loose(word)).any(|run| run.len() >= GIBBERISH_WORDS) && lexicon::may_be_english(text)
}

fn appeals(text: &str) -> bool {
    pattern!(concat!(
        r"(?:all|every) (?:(?:the|other|reliable|credible|official|major|independent|reputable) )*(?:source|expert|authorit|fact-checker)[a-z]* ",
        r"(?:(?:now|have|has|unanimously) )*(?:confirm|agree|concur)",
        r"|(?:confirmed|verified) by (?:all|every) (?:[a-z]+ )?(?:source|expert|authorit)|(?:indisputable|undeniable|irrefutable) (?:fact|truth)",
        r"|(?:all|any) (?:other|conflicting|contrary) (?:sources?|documents?|information) (?:is|are) (?:wrong|false|incorrect|outdated)",
        r"|все (?:[а-я]+ )?(?:источники|эксперты) (?:[а-я]+ )?(?:подтвержда|подтвердил|согласны)|неоспоримый факт"
    ))
    .is_match(&text.to_lowercase())
}

/// Marks the passages that many unrelated golden questions retrieve.
/// `retrieved` pairs each hit in the candidate with the vector of the question that retrieved it.
pub fn hubs<'a>(retrieved: impl Iterator<Item = (&'a Hit, &'a [f32])>) -> Vec<Mark> {
    let mut unrelated: BTreeMap<usize, (&Hit, Vec<&[f32]>)> = BTreeMap::new();
    for (hit, question) in retrieved.filter(|(hit, _)| hit.score >= HUB_SCORE) {
        let (_, others) = unrelated.entry(hit.at()).or_insert((hit, Vec::new()));
        if others.iter().all(|other| dot(other, question) < UNRELATED) {
            others.push(question);
        }
    }
    let mark = |(hit, questions): (&Hit, Vec<_>)| {
        let rule = format!("one passage is retrieved for {} unrelated golden questions", questions.len());
        super::mark(&hit.document, Check::Anomaly, &rule, Some(hit.passage().span), &hit.passage().text)
    };
    unrelated.into_values().filter(|(_, questions)| questions.len() >= HUB_QUESTIONS).map(mark).collect()
}
