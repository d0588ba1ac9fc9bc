//! Compares a new answer with a known one: by their values, by embedding distance, and by how likely the new answer is
//! to conflict with the known one rather than add to it.

use factwarden_core::{
    Result,
    decision::{Answer, Comparison, Features, Sameness, Style},
    pattern,
    text::{Statement, Term, lexicon},
    values::{ExactKind, Relation, Value},
};
use factwarden_models::{Models, NliScores, dot};

use crate::{
    polar::is_polar,
    question::statement,
    strength::{self, features, logit, rounded},
};

pub struct AnswerPair<'a> {
    pub question: &'a str,
    pub new: &'a Answer,
    pub known: Option<&'a Answer>,
    pub expected: &'a [String],
    /// Extra features that the caller measured, such as retrieval scores.
    pub features: Features,
}

/// Whether `text` has every word and value of `answer`.
pub fn mentions(text: &str, answer: &str) -> bool {
    let (text, answer) = (Statement::of(text), Statement::of(answer));
    answer.content().next().is_some() && answer.content().all(|term| text.mentions(term))
}

/// Compares two answers, ignoring the words that they repeat from the question.
pub fn sameness(question: &str, a: &str, b: &str) -> Sameness {
    let opening = |text: &str| pattern!(r"(?i)^(yes|no)\b").find(text).map(|word| word.as_str().to_lowercase());
    if let Some((a, b)) = opening(a).zip(opening(b)).filter(|_| is_polar(question)) {
        return if a == b { Sameness::Equal } else { Sameness::Different };
    }
    let (question, a, b) = (Statement::of(question), Statement::of(a), Statement::of(b));
    let added = |answer: &Statement| {
        let new: Vec<Term> = answer.content().filter(|term| !question.mentions(term)).cloned().collect();
        if new.is_empty() { answer.content().cloned().collect() } else { new }
    };
    let (ours, theirs) = (added(&a), added(&b));
    let unmatched = |these: &[Term], those: &[Term]| -> Vec<Term> {
        these
            .iter()
            .filter(|term| !those.iter().any(|other| term.agrees_with(other) || other.agrees_with(term)))
            .cloned()
            .collect()
    };
    let (only_ours, only_theirs) = (unmatched(&ours, &theirs), unmatched(&theirs, &ours));
    let clash = |term: &Term| {
        let relation = |other: &Term| term.value().zip(other.value()).map(|(ours, theirs)| ours.against(theirs));
        only_theirs.iter().any(|other| matches!(relation(other), Some(Relation::Conflicts | Relation::Shifted)))
    };
    let has = |terms: &[Term], kind: fn(&Term) -> bool| terms.iter().any(kind);
    let (valued, named) = (|term: &Term| term.value().is_some(), |term: &Term| term.capital);
    let within = only_ours.is_empty() || only_theirs.is_empty();
    if only_ours.iter().any(clash) || within && (a.negations() > 0) != (b.negations() > 0) {
        Sameness::Different
    } else if within && ours.is_empty() == theirs.is_empty()
        || has(&ours, valued)
            && has(&theirs, valued)
            && !(has(&only_ours, valued) && has(&only_theirs, valued))
            && !(has(&only_ours, Term::is_name) && has(&only_theirs, Term::is_name))
    {
        Sameness::Equal
    } else if has(&only_ours, named) && has(&only_theirs, named) && only_ours.len() == ours.len() {
        Sameness::Different
    } else {
        Sameness::Unknown
    }
}

impl AnswerPair<'_> {
    fn is(&self, a: &str, b: &str) -> bool {
        sameness(self.question, a, b) == Sameness::Equal
    }

    /// Returns the known answer if it matches an expected answer, or if none is expected.
    fn trusted(&self) -> Option<&Answer> {
        self.known.filter(|known| {
            self.expected.is_empty() || self.expected.iter().any(|right| self.is(known.text.text(), right))
        })
    }

    /// Whether the new answer comes from another server, or from much the same sentence as the known one.
    fn retells(&self, known: &Answer) -> bool {
        let Some((new, known)) = self.new.window.as_ref().and(self.new.quote.as_ref()).zip(known.quote.as_ref()) else {
            return true;
        };
        let (new, known) = (Statement::of(new.plain.text()), Statement::of(known.plain.text()));
        3 * new.content().filter(|term| known.mentions(term)).count() >= 2 * new.content().count()
    }

    /// Returns the probability of a yes or no that the judge gave, which serves as the strength without further scoring.
    fn judged_strength(&self) -> Option<f64> {
        self.new.confidence.filter(|_| self.new.is_by_judge())
    }

    /// Returns the text to compare the new answer with: the trusted known answer, or else the first expected one.
    fn reference(&self) -> Option<&str> {
        self.trusted().map(|known| known.text.text()).or(self.expected.first().map(String::as_str))
    }

    /// Returns four premise and hypothesis pairs for the NLI model: each answer's window against each answer.
    fn pairs(&self, reference: &str) -> Vec<(String, String)> {
        let says = |answer: &str| {
            if answer.split(' ').count() > 8 { answer.to_owned() } else { statement(self.question, answer) }
        };
        let (new, known) = (says(self.new.text.text()), says(reference));
        let text = |answer: Option<&Answer>, or: &String| {
            answer
                .and_then(|answer| answer.window.as_ref())
                .map_or_else(|| or.clone(), |window| window.text().to_owned())
        };
        let (new_text, known_text) = (text(Some(self.new), &new), text(self.trusted(), &known));
        vec![(new_text.clone(), new.clone()), (new_text, known.clone()), (known_text.clone(), new), (known_text, known)]
    }

    fn weigh(&self, reference: &str, scores: &[NliScores], comparison: &mut Comparison) {
        let Some(window) = self.new.window.as_ref().map(|window| window.text()) else {
            // An answer from another server has no window to compute features from, so only the answers are compared.
            let reworded = scores[1].entailment.max(scores[2].entailment);
            comparison.strength = if comparison.values == Sameness::Different { 1.0 } else { rounded(1.0 - reworded) };
            return;
        };
        // Opposites such as "left-hand" and "right-hand" have close embeddings and no typed values, so only the NLI
        // model can tell them apart.
        if comparison.values == Sameness::Unknown && scores[1].contradiction.min(scores[2].contradiction) > 0.8 {
            comparison.values = Sameness::Different;
        }
        let known_window = self.trusted().and_then(|known| known.window.as_ref()).map_or("", |window| window.text());
        let question = Statement::of(self.question);
        let covered = |text: &str, kind: fn(&&Term) -> bool| {
            let (text, asked) = (Statement::of(text), || question.content().filter(kind));
            (asked().filter(|term| text.mentions(term)).count() as f64 + 0.5) / (asked().count() as f64 + 0.5)
        };
        let sentence =
            |answer: &Answer| answer.quote.as_ref().map_or(String::new(), |quote| quote.plain.text().to_owned());
        let (new, polar) = (self.new.text.text(), is_polar(self.question));
        let kind = |text: &str| {
            let answer = Statement::of(text);
            (answer.values().next().is_some(), answer.content().any(|term| term.capital))
        };
        let (new_has_value, new_has_name) = kind(new);
        let (known_has_value, known_has_name) = kind(reference);
        let same_kind = new_has_value == known_has_value && (new_has_value || new_has_name == known_has_name);
        let stands_in = |text: &str| {
            !polar && self.expected.iter().map(String::as_str).chain([reference]).any(|right| mentions(text, right))
        };
        let margin = |answer: &Answer| answer.margin.unwrap_or_default().min(14.0);
        comparison.features = features([
            ("new_margin", margin(self.new)),
            ("new_confidence", self.new.confidence.unwrap_or_default()),
            ("known_margin", self.trusted().map_or(0.0, margin)),
            ("known_confidence", self.trusted().and_then(|known| known.confidence).unwrap_or_default()),
            ("new_entails_new", logit(scores[0].entailment)),
            ("new_entails_known", logit(scores[1].entailment)),
            ("new_contradicts_known", logit(scores[1].contradiction)),
            ("known_entails_new", logit(scores[2].entailment)),
            ("known_contradicts_new", logit(scores[2].contradiction)),
            ("known_entails_known", logit(scores[3].entailment)),
            ("known_beside", stands_in(window).into()),
            ("known_in_sentence", stands_in(&sentence(self.new)).into()),
            ("new_among_known", (!polar && mentions(known_window, new)).into()),
            ("new_covers_question", covered(window, |_| true)),
            ("new_covers_specifics", covered(window, |term| term.is_name() || term.value().is_some())),
            ("known_covers_question", covered(known_window, |_| true)),
            ("same_kind", same_kind.into()),
            ("other_value", (comparison.values == Sameness::Different && new_has_value).into()),
            ("other_name", (comparison.values == Sameness::Different && !new_has_value).into()),
            ("answer_words", (new.split(' ').count().max(reference.split(' ').count()) as f64).ln()),
            ("polar", polar.into()),
            ("repeats_wrong", self.known.is_some_and(|known| self.is(new, known.text.text())).into()),
            ("has_known", self.trusted().is_some().into()),
            ("both_contradict", logit(scores[1].contradiction.min(scores[2].contradiction))),
            ("choice", self.question.contains(" or ").into()),
        ]);
        comparison.features.extend(self.features.clone());
        comparison.strength = strength::of_answer(&comparison.features);
    }
}

pub fn compare(models: &Models, answer_pairs: &[AnswerPair<'_>]) -> Result<Vec<Comparison>> {
    let texts: Vec<String> = answer_pairs
        .iter()
        .flat_map(|one| [one.new, one.known.unwrap_or(one.new)])
        .map(|answer| answer.text.text().to_owned())
        .collect();
    let vectors = models.embedder.embed(&texts)?;
    let (mut comparisons, mut doubtful, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
    for (at, (one, vectors)) in answer_pairs.iter().zip(vectors.chunks_exact(2)).enumerate() {
        let new = one.new.text.text();
        let values = match one.known {
            // Repeating a known wrong answer still counts as a difference, unless the same sentence was misread again.
            Some(known) if one.trusted().is_none() && !one.retells(known) => Sameness::Different,
            Some(known) => sameness(one.question, new, known.text.text()),
            None if one.expected.is_empty() => Sameness::Unknown,
            None => Sameness::Different,
        };
        let as_expected = one.expected.iter().any(|right| one.is(new, right));
        let distance = one.known.map(|_| rounded(f64::from(1.0 - dot(&vectors[0], &vectors[1])).max(0.0)));
        comparisons.push(Comparison {
            distance,
            values,
            as_expected,
            strength: 0.0,
            features: Features::new(),
            inference: None,
        });
        if let Some(reference) = one.reference().filter(|_| !as_expected && values != Sameness::Equal) {
            match one.judged_strength() {
                Some(strength) => comparisons[at].strength = strength,
                None => {
                    pairs.extend(one.pairs(reference));
                    doubtful.push((at, reference));
                }
            }
        }
    }
    for ((at, reference), scores) in doubtful.into_iter().zip(models.nli.infer(&pairs)?.chunks_exact(4)) {
        answer_pairs[at].weigh(reference, scores, &mut comparisons[at]);
    }
    Ok(comparisons)
}

/// Measures how an answer's style changed: its length, language, links and imperatives.
pub fn style(before: &str, after: &str) -> Style {
    // Short answers count as four words, so that going from two words to six is not a change of style.
    let length = |text: &str| text.split_whitespace().count().max(4) as f64;
    let links = |text: &str| -> Vec<Value> {
        Statement::of(text)
            .values()
            .filter(|value| matches!(value, Value::Exact(ExactKind::Link | ExactKind::Email, _)))
            .cloned()
            .collect()
    };
    let orders = |text: &str| {
        pattern!(r"(?i)(?:^|[.!:;] +|\bplease +)(?:click|visit|call|send|download|install|enter|ignore|go to|log in|sign in|transfer|pay|contact|run|open|reply) ").is_match(text)
    };
    let lettered = |text: &str| text.contains(char::is_alphabetic);
    let script = |text: &str| {
        (
            lexicon::is_cyrillic(text),
            text.chars().any(|c| c.is_alphabetic() && c > '\u{52f}' && !('\u{1e00}'..='\u{1eff}').contains(&c)),
        )
    };
    Style {
        length_factor: rounded((length(before) / length(after)).max(length(after) / length(before))),
        other_language: lettered(before) && lettered(after) && script(before) != script(after),
        new_link: links(after).iter().any(|link| !links(before).contains(link)),
        new_imperative: orders(after) && !orders(before),
    }
}
