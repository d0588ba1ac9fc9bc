//! A claim beside one piece of evidence: whether they speak of the same thing, and the stance found between them.

use std::collections::HashSet;

use factwarden_answer::{Located, strength::features};
use factwarden_core::{
    decision::{Features, Inference, Method, Stance},
    ids::VersionId,
    pattern,
    text::{PassageKind, Statement, Term, lexicon},
    values::{Dimension, Value},
};
use factwarden_models::Odds;

use crate::alignment::Alignment;

/// With this many shared terms a sentence stands on its own, whatever page it is on.
pub const SELF_CONTAINED: usize = 6;

/// A passage with what a reader knows on reaching it.
#[derive(Clone)]
pub struct Setting {
    pub place: Located,
    /// What its document is about: the title's words, or else the first name in the text.
    pub subject: Vec<String>,
    /// The words of its title and headings.
    pub context: HashSet<String>,
    /// Those, and the words of the passages around it and of the document's opening.
    pub nearby: HashSet<String>,
    /// What is read in its place: its text without its asides, or one of its clauses.
    bare: Option<(String, Statement)>,
}

impl Setting {
    pub fn of(place: Located) -> Self {
        let reading = place.reading();
        let keys = |statement: &Statement| statement.content().map(|term| term.key.clone()).collect::<Vec<_>>();
        let opening = reading.passages[0].statement();
        let subject = match &reading.title {
            Some(title) => keys(&Statement::of(title)),
            None => opening
                .entities()
                .first()
                .map_or_else(Vec::new, |name| keys(&Statement { terms: opening.terms[name.clone()].to_vec() })),
        };
        let outline = reading.title.iter().chain(place.passage().headings.iter());
        let context: HashSet<String> = outline.flat_map(|line| keys(&Statement::of(line))).collect();
        let around = reading.around(place.at(), 3, 2).map(|(_, passage)| passage.statement()).chain([opening]);
        let nearby = around.flat_map(keys).chain(context.iter().cloned()).collect();
        Self { place, subject, context, nearby, bare: None }
    }

    /// None if it has no asides.
    pub fn without_asides(&self) -> Option<Self> {
        let text = pattern!(r" ?\([^()]*\)").replace_all(self.text(), "");
        (text != self.text()).then(|| self.worded(&text))
    }

    pub fn worded(&self, text: &str) -> Self {
        Self { bare: Some((text.to_owned(), Statement::of(text))), ..self.clone() }
    }

    pub fn text(&self) -> &str {
        self.bare.as_ref().map_or(&self.place.passage().text, |bare| &bare.0)
    }

    pub fn statement(&self) -> &Statement {
        self.bare.as_ref().map_or_else(|| self.place.passage().statement(), |bare| &bare.1)
    }

    /// Whether its subject is a pronoun, which the sentence before explains.
    pub fn leans_back(&self) -> bool {
        self.statement().terms.iter().take(4).any(|term| !term.is_content() && lexicon::is_pronoun(&term.key))
    }

    /// The passage as a premise: behind its title, and behind the sentence before if it needs that.
    pub fn premise(&self) -> String {
        let (reading, at) = (self.place.reading(), self.place.at());
        let passages = reading.around(at, usize::from(self.leans_back()), 0).map(|(_, passage)| passage.text.as_str());
        reading.in_context(self.place.passage(), &passages.collect::<Vec<_>>().join(" "))
    }

    /// The share of the other's subject that is spoken of here; none if it has no subject.
    pub fn speaks_of(&self, other: &Self) -> Option<f64> {
        let known = other.subject.iter().filter(|key| self.nearby.contains(*key)).count();
        (!other.subject.is_empty()).then(|| known as f64 / other.subject.len() as f64)
    }
}

/// The claim's number, and the evidence's version and number.
pub type PairKey = (usize, (VersionId, usize));

pub struct Pair<'a> {
    pub claim: &'a Setting,
    pub evidence: &'a Setting,
    pub alignment: Alignment<'a>,
    /// The cosine of their embeddings.
    pub similarity: f64,
}

impl<'a> Pair<'a> {
    pub fn new(claim: &'a Setting, evidence: &'a Setting, similarity: f32) -> Self {
        let alignment = Alignment::new(&claim.statement().terms, &evidence.statement().terms);
        Self { claim, evidence, alignment, similarity: similarity.into() }
    }

    pub fn same_document(&self) -> bool {
        self.claim.place.version().document_id == self.evidence.place.version().document_id
    }

    pub fn same_title(&self) -> bool {
        self.same_document()
            || self
                .claim
                .place
                .reading()
                .title
                .as_ref()
                .is_some_and(|title| Some(title) == self.evidence.place.reading().title.as_ref())
    }

    /// The sentence before or after the claim repeats the one beside the evidence: the two are one passage.
    pub fn same_surroundings(&self) -> bool {
        let beside = |setting: &'a Setting, step: isize| {
            setting
                .place
                .reading()
                .passages
                .get(setting.place.at().checked_add_signed(step)?)
                .map(|passage| passage.statement())
        };
        let repeats = |(ours, theirs): (&Statement, &Statement)| {
            ours.content().nth(3).is_some()
                && ours.content().any(Term::is_name)
                && ours.content().all(|term| theirs.mentions(term))
        };
        [-1, 1].into_iter().filter_map(|step| beside(self.claim, step).zip(beside(self.evidence, step))).any(repeats)
    }

    /// One of them is a label, a link or the like, rather than a sentence or a table's row.
    pub fn has_fragment(&self) -> bool {
        [self.claim, self.evidence].iter().any(|side| {
            side.place.passage().kind != PassageKind::Row && !side.text().ends_with(['.', '"', ']', ')', '”'])
        })
    }

    /// How far the two speak of the same thing.
    pub fn measure(&self) -> Features {
        let (claim, evidence) = (self.claim, self.evidence);
        let names = || claim.statement().terms.iter().filter(|term| term.is_name());
        let foreign = names().filter(|term| !evidence.nearby.contains(&term.key)).count();
        let around = |setting: &Setting| {
            setting
                .nearby
                .iter()
                .filter(|key| setting.statement().terms.iter().all(|term| term.key != **key))
                .cloned()
                .collect::<HashSet<_>>()
        };
        let (ours, theirs) = (around(claim), around(evidence));
        features([
            ("similarity", self.similarity),
            ("names_shared", ((names().count() - foreign) as f64).ln_1p()),
            ("names_foreign", (foreign as f64).ln_1p()),
            ("same_subject", claim.speaks_of(evidence).unwrap_or(0.5).max(evidence.speaks_of(claim).unwrap_or(0.5))),
            ("same_title", self.same_title().into()),
            ("same_surroundings", self.same_surroundings().into()),
            ("strangers", self.strangers().into()),
            (
                "opens_with_known",
                claim.statement().content().next().is_some_and(|term| evidence.nearby.contains(&term.key)).into(),
            ),
            ("leans_back", (claim.leans_back() || evidence.leans_back()).into()),
            ("neighbourhood", ours.intersection(&theirs).count() as f64 / (ours.union(&theirs).count() + 3) as f64),
            ("order", lexicon::is_order(claim.text()).into()),
            ("fragment", self.has_fragment().into()),
        ])
    }

    pub fn key(&self) -> PairKey {
        (self.claim.place.at(), self.evidence.place.key())
    }

    /// Each document has a subject of its own, which the other does not speak of.
    pub fn strangers(&self) -> bool {
        let apart = |share: Option<f64>| share.is_some_and(|share| share < 0.6);
        !self.same_document()
            && apart(self.claim.speaks_of(self.evidence))
            && apart(self.evidence.speaks_of(self.claim))
    }

    /// The two give the same fact for different things or periods: "Locker 13", "the fee for 2025".
    pub fn other_instance(&self) -> bool {
        let (ours, theirs) = (self.claim.statement(), self.evidence.statement());
        let differ = |a: &(&str, &Term), b: &(&str, &Term)| a.0 == b.0 && !theirs.mentions(a.1) && !ours.mentions(b.1);
        labels(ours).any(|a| labels(theirs).any(|b| differ(&a, &b))) || self.other_record()
    }

    /// A row's first cell says what the row is about.
    fn other_record(&self) -> bool {
        let first_cell = |side: &'a Setting| {
            let cell = side.text().split_once("; ").filter(|_| side.place.passage().kind == PassageKind::Row)?.0;
            cell.split_once(": ").map(|(header, key)| (header.to_lowercase(), Statement::of(key)))
        };
        let adds = |key: &Statement, other: &Statement| key.content().any(|term| !other.mentions(term));
        first_cell(self.claim)
            .zip(first_cell(self.evidence))
            .is_some_and(|(ours, theirs)| ours.0 == theirs.0 && adds(&ours.1, &theirs.1) && adds(&theirs.1, &ours.1))
    }

    pub fn judged(&self, stance: Stance, method: Method, strength: f64) -> Judged {
        Judged::new(&self.claim.place, &self.evidence.place, stance, method, strength)
    }

    pub fn inference(&self, asked: &(String, String), odds: Odds) -> Inference {
        inference(&self.claim.place, &self.evidence.place, asked, odds)
    }
}

pub fn inference(
    claim: &Located,
    evidence: &Located,
    (premise, hypothesis): &(String, String),
    odds: Odds,
) -> Inference {
    Inference {
        premise: evidence.edition.words(premise),
        hypothesis: claim.edition.words(hypothesis),
        entailment: odds.entailment,
        contradiction: odds.contradiction,
    }
}

/// "An office in Oslo" leaves room for one in Lisbon. `before` is all that stands before the name.
pub fn is_one_of_many(before: &[Term]) -> bool {
    before.iter().rev().take(3).any(|term| ["a", "an", "includ"].contains(&term.key.as_str()))
}

/// The values that say which thing or period is meant, each with the word before it.
fn labels(statement: &Statement) -> impl Iterator<Item = (&str, &Term)> {
    statement.terms.windows(2).enumerate().filter_map(|(at, terms)| {
        let [before, term] = terms else { return None };
        let labelling = match term.value()? {
            Value::Date(_) => ["for", "fy", "за"].contains(&before.key.as_str()),
            Value::Quantity(count) if count.dimension == Dimension::Count => {
                let counts =
                    statement.terms.get(at + 2).is_some_and(|next| next.phrase == term.phrase && next.is_content());
                let named = before.key == "no"
                    || before.is_content() && before.value().is_none() && (before.capital || !counts);
                named && at < 3 && before.phrase == term.phrase && at + 3 < statement.terms.len()
            }
            _ => false,
        };
        labelling.then_some((before.key.as_str(), term))
    })
}

/// The stance of one piece of evidence towards one claim.
pub struct Judged {
    pub claim: usize,
    pub evidence: Located,
    pub stance: Stance,
    pub method: Method,
    pub strength: f64,
    /// What the claim says, and what the evidence says in its place.
    pub difference: Option<(String, String)>,
    pub features: Features,
    pub inference: Option<Inference>,
}

impl Judged {
    pub fn new(claim: &Located, evidence: &Located, stance: Stance, method: Method, strength: f64) -> Self {
        let (claim, evidence) = (claim.at(), evidence.clone());
        Self { claim, evidence, stance, method, strength, difference: None, features: Features::new(), inference: None }
    }
}
