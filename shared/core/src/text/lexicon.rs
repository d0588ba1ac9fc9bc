//! Function words, negations and pronouns of English and Russian, and the normalisation by which words are matched.

use std::{collections::HashSet, sync::LazyLock};

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};
use unicode_security::{MixedScript, skeleton};

use crate::pattern;

const FUNCTION_WORDS: &str = "a an the this that these those it its they them their theirs he him his she her hers we us \
    our you your i me my who whom whose which what when where why how there here is are was were be been being am has have \
    had having do does did will would shall should can could may might must of in on at to for from by with as into onto \
    about over under between among through during before after since until till within upon per via than then and or but \
    if so also both each any some such other another more most very just only too up out off while whereas although though \
    because however therefore thus moreover furthermore s re ve ll d m t itself themselves all many much \
    и в во на с со к ко у о об от до из за по для при над под про через между а но или же ли бы что чтобы как когда где \
    куда кто это этот эта эти этого этой этом этих тот та те то того том он она оно они его ее их ему ей им ним ней них \
    мы вы я был была было были быть есть является являются также тоже еще уже который которая которое которые которого \
    которой котором которых свой своей своих своего свою какой какая какие каком какое сколько почему после так все";

const NEGATIONS: &str = "not no never cannot neither nor none without nobody nothing не нет никогда нельзя ни без";

/// Words that point back to an earlier sentence for their subject.
const PRONOUNS: &str = "it its he his she her they their this these those он она оно они его ее их это этот эта эти";

/// Words that make an exception to what a sentence says.
const EXCEPTIONS: &str = "except excepting excluding unless only exempt apart кроме исключением только";

fn set(words: &'static str) -> HashSet<&'static str> {
    words.split_whitespace().collect()
}

pub fn is_function_word(lower: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| set(FUNCTION_WORDS));
    WORDS.contains(lower)
}

pub fn is_negation(lower: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| set(NEGATIONS));
    WORDS.contains(lower) || lower.ends_with("n't")
}

pub fn is_exception(lower: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| set(EXCEPTIONS));
    WORDS.contains(lower)
}

pub fn is_pronoun(lower: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| set(PRONOUNS));
    WORDS.contains(lower)
}

/// Whether the text opens like a question, even without a question mark: with a lower-case question word, or with a
/// capitalised one in a question's word order.
pub fn opens_a_query(text: &str) -> bool {
    pattern!(concat!(
        r"^(?:(?:who|what|when|where|why|which|how|does|did|is|are)\b|(?:Who|Which) [^,]*$",
        r"|(?:Who|What|When|Where|Why|How(?: many| much| long)?) (?:is|are|was|were|do|does|did) (?:the|a|an|I|you|we)\b[^,]*$)"
    ))
    .is_match(text)
}

pub fn is_cyrillic(text: &str) -> bool {
    let letters = || text.chars().filter(|c| c.is_alphabetic()).take(200);
    2 * letters().filter(|c| matches!(c, '\u{400}'..='\u{4ff}')).count() > letters().count()
}

/// Lower-cases a word, strips its accents and normalises apostrophes. In a mixed-script word, look-alike letters are
/// replaced by the ones that they imitate.
pub fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let lower = word.to_lowercase().replace('’', "'").replace('ё', "е");
    if !word.is_single_script() && !is_cyrillic(word) {
        let imitated = |c: char| if c.is_ascii() { c.to_string() } else { skeleton(&c.to_string()).collect() };
        return lower.chars().map(imitated).collect();
    }
    if is_cyrillic(word) {
        lower.nfc().filter(|c| !is_combining_mark(*c)).collect()
    } else {
        lower.nfkd().filter(|c| !is_combining_mark(*c)).collect()
    }
}

pub fn stem(lower: &str) -> String {
    let algorithm = if is_cyrillic(lower) { Algorithm::Russian } else { Algorithm::English };
    Stemmer::create(algorithm).stem(irregular(lower)).into_owned()
}

/// Returns the base form of a common irregular verb, which a stemmer cannot find.
fn irregular(word: &str) -> &str {
    match word {
        "began" | "begun" => "begin",
        "became" => "become",
        "bought" => "buy",
        "brought" => "bring",
        "built" => "build",
        "came" => "come",
        "chose" | "chosen" => "choose",
        "gave" | "given" => "give",
        "grew" | "grown" => "grow",
        "held" => "hold",
        "knew" | "known" => "know",
        "led" => "lead",
        "lost" => "lose",
        "made" => "make",
        "met" => "meet",
        "paid" => "pay",
        "ran" => "run",
        "sang" | "sung" => "sing",
        "sent" => "send",
        "sold" => "sell",
        "spent" => "spend",
        "taught" => "teach",
        "took" | "taken" => "take",
        "went" | "gone" => "go",
        "won" => "win",
        "wrote" | "written" => "write",
        other => other,
    }
}

/// Returns false for a non-Latin script, or for a long sentence that has no common English function word.
pub fn may_be_english(text: &str) -> bool {
    let letters = || text.chars().filter(|c| c.is_alphabetic());
    let words =
        || text.split(' ').filter(|word| word.starts_with(char::is_lowercase) && word.chars().all(char::is_alphabetic));
    let common = |word: &str| {
        word.is_ascii()
            && is_function_word(word)
            && !["a", "an", "in", "so", "was", "am", "also", "me", "on"].contains(&word)
    };
    2 * letters().filter(|c| *c > '\u{24f}').count() <= letters().count()
        && (words().count() < 9 || words().any(common))
}
