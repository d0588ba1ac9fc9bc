//! Sentences that are the same but for one thing. If subject, scope and time agree, that thing is a contradiction.

use std::{collections::HashSet, ops::Range};

use factwarden_answer::strength::{Scorer, features, logit, rounded};
use factwarden_core::{
    Result,
    decision::{Features, Method, Stance},
    text::{Role, Term, lexicon},
    values::{Dimension, Relation, Value, normal_link},
};
use factwarden_models::{Models, Odds};

use crate::{
    alignment::{Side, Swap},
    pair::{Judged, Pair, PairKey, SELF_CONTAINED, Setting, is_one_of_many},
};

/// Of the shorter sentence's content, this much must be shared.
const MIN_COVER: f64 = 0.7;
/// A large corpus has many unrelated pages that fill in the same form. The model reads only this many, the nearest.
const FORMS_READ: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Value,
    Name,
    Negation,
    Word,
}

struct Edit {
    kind: Kind,
    claim: Range<usize>,
    evidence: Range<usize>,
    /// The same words stand on both sides of it.
    anchored: bool,
}

/// A near-copy, and what sets it apart.
struct Diff<'a> {
    pair: &'a Pair<'a>,
    edits: Vec<Edit>,
    /// Content terms that only the claim has, and only the evidence, beside the edits.
    extra: (usize, usize),
}

/// `pairs` are in the order of their claims, and then nearest first.
/// Beside the stances, returns the pairs that are one form filled in for two subjects.
pub fn judge(models: &Models, pairs: &[Pair<'_>]) -> Result<(Vec<Judged>, HashSet<PairKey>)> {
    let (mut judged, mut doubtful, mut forms) = (Vec::new(), Vec::new(), HashSet::new());
    for pairs in pairs.chunk_by(|a, b| a.claim.place.at() == b.claim.place.at()) {
        let diffs: Vec<Diff<'_>> = pairs.iter().filter(|pair| !pair.other_instance()).filter_map(Diff::of).collect();
        let templates: Vec<bool> = diffs.iter().map(|diff| diff.is_template(&diffs)).collect();
        let most_forms = forms.len() + FORMS_READ;
        for (diff, template) in diffs.into_iter().zip(templates).filter(|(diff, _)| !diff.is_another_fact()) {
            let word_for_word = diff.extra.0 == 0 && diff.pair.alignment.in_order();
            match diff.edits.first() {
                None if word_for_word && diff.is_unqualified() => judged.push(copy(diff.pair)),
                None => {}
                Some(_) if word_for_word && diff.is_plain(template) => judged.push(diff.contradiction(0.99)),
                Some(_) if template && diff.pair.strangers() => {
                    forms.insert(diff.pair.key());
                    doubtful.extend((forms.len() <= most_forms).then_some((diff, template)));
                }
                Some(_) => doubtful.push((diff, template)),
            }
        }
    }
    let asked: Vec<(String, String)> = doubtful.iter().flat_map(|(diff, _)| diff.questions()).collect();
    for (((diff, template), asked), odds) in
        doubtful.iter().zip(asked.chunks_exact(2)).zip(models.nli.infer(&asked)?.chunks_exact(2))
    {
        // The model overlooks a changed name in a long sentence, but is otherwise right about what cannot be a contradiction.
        let overlooked = diff.edits[0].kind == Kind::Value || diff.edits[0].anchored && odds[1].entailment > 0.5;
        // In a short one, other words for all that is said of the subject are mostly one more fact about it.
        let adds_a_fact = diff.edits[0].kind == Kind::Word
            && diff.pair.alignment.shared() < SELF_CONTAINED
            && odds[0].contradiction < 0.5;
        if odds[0].contradiction < 0.01 && !overlooked || adds_a_fact {
            continue;
        }
        let (measured, inference) =
            (diff.measure(*template, odds[0], odds[1]), Some(diff.pair.inference(&asked[0], odds[0])));
        let contradiction = diff.contradiction(Scorer::NearCopy.strength(&measured));
        judged.push(Judged { features: measured, inference, ..contradiction });
    }
    Ok((judged, forms))
}

/// The same words support each other, unless a link under them now leads to another site.
pub fn copy(pair: &Pair<'_>) -> Judged {
    let host =
        |link: &String| link.contains("://").then(|| normal_link(link).split('/').next().map(str::to_owned)).flatten();
    let only = |ours: &Setting, theirs: &Setting| {
        let known: Vec<String> = theirs.place.passage().links.iter().filter_map(host).collect();
        ours.place.passage().links.iter().find(|link| host(link).is_some_and(|host| !known.contains(&host))).cloned()
    };
    match only(pair.claim, pair.evidence)
        .zip(only(pair.evidence, pair.claim))
        .filter(|_| pair.same_title() || !pair.strangers() && !pair.has_fragment())
    {
        None => pair.judged(Stance::Supports, Method::Alignment, 1.0),
        difference => Judged { difference, ..pair.judged(Stance::Contradicts, Method::Alignment, 0.9) },
    }
}

/// Whether they differ, and code alone can tell that it is in one fact.
pub fn differs_plainly(pair: &Pair<'_>) -> bool {
    let plain = |diff: Diff<'_>| !diff.edits.is_empty() && !diff.is_another_fact() && diff.is_plain(false);
    !pair.other_instance() && Diff::of(pair).is_some_and(plain)
}

pub fn has_one_edit(pair: &Pair<'_>) -> bool {
    Diff::of(pair).is_some_and(|diff| diff.edits.len() == 1)
}

/// If the two say the same of the same thing but for at most one value, name or negation: that difference, if any.
pub fn one_difference(pair: &Pair<'_>) -> Option<Option<(String, String)>> {
    let diff =
        Diff::of(pair).filter(|diff| !pair.other_instance() && !diff.is_another_fact() && diff.extra == (0, 0))?;
    match diff.edits.as_slice() {
        [] => (pair.alignment.in_order() && diff.is_unqualified()).then_some(None),
        [edit] if edit.kind != Kind::Word && edit.anchored => Some(Some(diff.difference(edit))),
        _ => None,
    }
}

fn clash(ours: &Term, theirs: &Term) -> bool {
    let relation = ours.value().zip(theirs.value()).map(|(ours, theirs)| ours.against(theirs));
    matches!(relation, Some(Relation::Conflicts | Relation::Shifted))
}

/// From the first to the last term of a range that is of some kind.
fn narrowed(terms: &[Term], range: &Range<usize>, keep: impl Fn(&Term) -> bool) -> Option<Range<usize>> {
    Some(range.clone().find(|at| keep(&terms[*at]))?..range.clone().rfind(|at| keep(&terms[*at]))? + 1)
}

fn edit(pair: &Pair<'_>, swap: &Swap) -> Option<Edit> {
    let (ours, theirs) = (pair.alignment.claim.terms, pair.alignment.evidence.terms);
    let anchored = swap.anchors == 2;
    let both = |kind, keep: fn(&Term) -> bool| {
        let (claim, evidence) = (narrowed(ours, &swap.claim, keep)?, narrowed(theirs, &swap.evidence, keep)?);
        (claim.len().max(evidence.len()) <= 7).then_some(Edit { kind, claim, evidence, anchored })
    };
    let negated = |terms: &[Term]| terms.iter().filter(|term| term.role == Role::Negation).count() % 2 == 1;
    let mut places = swap.claim.clone().flat_map(|a| swap.evidence.clone().map(move |b| (a, b)));
    let near = |a: usize, b: usize| {
        a - swap.claim.start + b - swap.evidence.start <= 3 || swap.claim.end - a + swap.evidence.end - b <= 5
    };
    if let Some((a, b)) = places.find(|(a, b)| clash(&ours[*a], &theirs[*b]) && near(*a, *b)) {
        return Some(Edit { kind: Kind::Value, claim: a..a + 1, evidence: b..b + 1, anchored });
    }
    let whole = |kind| Edit { kind, claim: swap.claim.clone(), evidence: swap.evidence.clone(), anchored };
    let joined = |terms: &[Term]| terms.iter().map(|term| term.key.as_str()).collect::<String>();
    if joined(&ours[swap.claim.clone()]) == joined(&theirs[swap.evidence.clone()]) {
        return None;
    }
    let short = anchored && swap.claim.len().max(swap.evidence.len()) <= 3;
    if short && negated(&ours[swap.claim.clone()]) != negated(&theirs[swap.evidence.clone()]) {
        return Some(whole(Kind::Negation));
    }
    let names = both(Kind::Name, |term| term.capital && term.is_content());
    let names = names.filter(|edit| {
        ours[edit.claim.clone()].iter().chain(&theirs[edit.evidence.clone()]).any(Term::is_name) || short
    });
    let valued =
        ours[swap.claim.clone()].iter().chain(&theirs[swap.evidence.clone()]).any(|term| term.value().is_some());
    names.or_else(|| {
        (anchored
            && swap.claim.len().max(swap.evidence.len()) <= 5
            && !swap.claim.is_empty()
            && !swap.evidence.is_empty()
            && !valued)
            .then(|| whole(Kind::Word))
    })
}

impl<'a> Diff<'a> {
    fn of(pair: &'a Pair<'a>) -> Option<Self> {
        let alignment = &pair.alignment;
        let mut edits: Vec<Edit> = alignment.swaps().iter().filter_map(|swap| edit(pair, swap)).collect();
        // A value that moved with its clause has no neighbours in common, but may be the only one left on each side.
        let spare = |side: &Side<'a>| side.unmatched().filter(|(_, term)| term.value().is_some()).collect::<Vec<_>>();
        if let ([(a, ours)], [(b, theirs)]) = (&spare(&alignment.claim)[..], &spare(&alignment.evidence)[..])
            && clash(ours, theirs)
        {
            edits.push(Edit { kind: Kind::Value, claim: *a..a + 1, evidence: *b..b + 1, anchored: false });
        }
        edits.sort_by_key(|edit| edit.kind);
        let overlap = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
        let mut kept: Vec<Edit> = Vec::new();
        for edit in edits {
            // Beside a changed value or name, other words are taken as rewording.
            let lesser = edit.kind == Kind::Word && kept.first().is_some_and(|first| first.kind != Kind::Word);
            if !lesser
                && !kept
                    .iter()
                    .any(|other| overlap(&other.claim, &edit.claim) || overlap(&other.evidence, &edit.evidence))
            {
                kept.push(edit);
            }
        }
        let extra = |side: &Side<'_>, other: &Setting, edited: fn(&Edit) -> &Range<usize>| {
            let own = side
                .unmatched()
                .filter(|(at, term)| term.is_content() && !kept.iter().any(|edit| edited(edit).contains(at)));
            own.filter(|(_, term)| !other.context.contains(&term.key)).count()
        };
        let extra = (
            extra(&alignment.claim, pair.evidence, |edit| &edit.claim),
            extra(&alignment.evidence, pair.claim, |edit| &edit.evidence),
        );
        let shared = alignment.shared();
        let cover = shared as f64 / (shared + extra.0.min(extra.1)) as f64;
        (shared >= 2 && cover >= MIN_COVER).then_some(Self { pair, edits: kept, extra })
    }

    /// No negation on one side only, which would turn the same words into their opposite.
    fn is_unqualified(&self) -> bool {
        self.pair.claim.statement().negations() == self.pair.evidence.statement().negations()
    }

    fn is_another_fact(&self) -> bool {
        let (pair, shared) = (self.pair, self.pair.alignment.shared());
        let (ours, theirs) = (pair.alignment.claim.terms, pair.alignment.evidence.terms);
        let names_shared =
            ours.iter().enumerate().any(|(at, term)| term.is_name() && !pair.alignment.claim.is_free(at));
        let lone_edit = matches!(self.edits[..], [Edit { kind: Kind::Value | Kind::Negation, .. }])
            && self.extra.0.max(self.extra.1) <= 2;
        if pair.strangers() && shared < SELF_CONTAINED && !((names_shared || lone_edit) && shared >= 3) {
            return true;
        }
        let Some(first) = self.edits.first() else { return false };
        // Two steps that differ in a word are two steps.
        if first.kind == Kind::Word && lexicon::is_order(pair.claim.text()) {
            return true;
        }
        let own = |terms: &[Term], setting: &Setting| {
            terms.iter().any(|term| setting.context.contains(&term.key) || setting.subject.contains(&term.key))
        };
        let names = || self.edits.iter().filter(|edit| edit.kind == Kind::Name);
        let each_its_own = names().any(|edit| {
            own(&ours[edit.claim.clone()], pair.claim) && own(&theirs[edit.evidence.clone()], pair.evidence)
        });
        // What the sentence is about stands first. If that differs and more does too, it is about something else.
        let opens = |side: &Side<'_>, other: &Setting| {
            side.terms
                .iter()
                .enumerate()
                .find(|(_, term)| !["a", "an", "the"].contains(&term.key.as_str()))
                .is_some_and(|(at, term)| term.is_content() && side.is_free(at) && !other.nearby.contains(&term.key))
        };
        let other_subject = opens(&pair.alignment.claim, pair.evidence) && opens(&pair.alignment.evidence, pair.claim);
        let dated = self
            .edits
            .iter()
            .filter(|edit| {
                matches!(ours.get(edit.claim.start).and_then(Term::value), Some(Value::Date(_)))
                    && edit.kind == Kind::Value
            })
            .count();
        let several = self.edits.len() > 1;
        let one_of_many = matches!(first.kind, Kind::Name | Kind::Word) && is_one_of_many(&ours[..first.claim.start]);
        !pair.same_document()
            && (each_its_own && pair.strangers()
                || shared < SELF_CONTAINED
                    && (other_subject || one_of_many || several && dated > 0 && dated < self.edits.len())
                || several
                    && (names().count() > 0 || pair.strangers())
                    && first.kind != Kind::Word
                    && shared < 4 * self.edits.len())
    }

    fn difference(&self, edit: &Edit) -> (String, String) {
        // A word that one side lacks is shown between its neighbours.
        let wider = usize::from(edit.claim.is_empty() || edit.evidence.is_empty());
        let shown = |setting: &Setting, range: &Range<usize>| {
            let range = range.start.saturating_sub(wider)..(range.end + wider).min(setting.statement().terms.len());
            setting.statement().span(&range).of(setting.text()).to_owned()
        };
        (shown(self.pair.claim, &edit.claim), shown(self.pair.evidence, &edit.evidence))
    }

    /// The claim with the evidence's words in place of its own.
    fn repaired(&self) -> String {
        let (claim, mut edits) = (self.pair.claim, self.edits.iter().collect::<Vec<_>>());
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.claim.start));
        edits.iter().fold(claim.text().to_owned(), |text, edit| {
            let right = self.pair.evidence.statement().span(&edit.evidence).of(self.pair.evidence.text());
            match claim.statement().terms.get(edit.claim.start) {
                Some(next) if edit.claim.is_empty() => {
                    next.span.replace(&text, &format!("{right} {}", next.span.of(&text)))
                }
                Some(_) => claim.statement().span(&edit.claim).replace(&text, right),
                None => format!("{text} {right}"),
            }
        })
    }

    /// For the NLI model: is the claim contradicted, and do the two say the same once it is repaired?
    fn questions(&self) -> [(String, String); 2] {
        let (premise, claim) = (self.pair.evidence.premise(), self.pair.claim);
        let repaired = match self.extra.0 <= self.extra.1 {
            true => (premise.clone(), self.repaired()),
            false => (
                claim.place.reading().in_context(claim.place.passage(), &self.repaired()),
                self.pair.evidence.text().to_owned(),
            ),
        };
        [(premise, claim.text().to_owned()), repaired]
    }

    /// Whether the knowledge base itself has this sentence with other fillings, as forms and generated pages do.
    fn is_template(&self, all: &[Self]) -> bool {
        let filling = |diff: &Self| diff.edits.first().map(|edit| (edit.claim.start, diff.difference(edit).1));
        let as_close = all.iter().filter(|other| {
            other.pair.alignment.shared() >= self.pair.alignment.shared() && other.extra.1 <= self.extra.1 + 1
        });
        filling(self).is_some_and(|own| as_close.filter_map(filling).any(|other| other.0 == own.0 && other.1 != own.1))
    }

    /// Only values differ, and nothing suggests another subject. No model is needed for that.
    fn is_plain(&self, template: bool) -> bool {
        let (pair, shared) = (self.pair, self.pair.alignment.shared());
        let stands_alone = self.edits.len() == 1
            && !pair.claim.leans_back()
            && !pair.evidence.leans_back()
            && self.extra.1 <= 2
            && shared >= SELF_CONTAINED
            && !pair.has_fragment();
        let doubtful = template || self.numbers_a_part() || shared < 3 && self.extra.1 > 1;
        self.edits.iter().all(|edit| edit.kind == Kind::Value)
            && (pair.same_title() || !doubtful && (!pair.strangers() || stands_alone))
    }

    /// "Topic 3.2", "Suite 14": the figure names a thing, and measures nothing.
    fn numbers_a_part(&self) -> bool {
        let (terms, at) = (self.pair.alignment.claim.terms, self.edits[0].claim.start);
        let bare = matches!(terms.get(at).and_then(Term::value), Some(Value::Quantity(count)) if count.dimension == Dimension::Count);
        bare && terms[..at].last().is_some_and(|before| before.is_name() && before.phrase == terms[at].phrase)
    }

    fn measure(&self, template: bool, claim: Odds, repaired: Odds) -> Features {
        let (pair, edit, shared) = (self.pair, &self.edits[0], self.pair.alignment.shared() as f64);
        let (ours, theirs) = (pair.alignment.claim.terms, pair.alignment.evidence.terms);
        let (found, expected) = (&ours[edit.claim.clone()], &theirs[edit.evidence.clone()]);
        let is = |kind| f64::from(edit.kind == kind);
        let all_in = |terms: &[Term], words: &HashSet<String>| {
            terms.iter().filter(|term| term.is_content()).all(|term| words.contains(&term.key))
        };
        // A title may be words run together.
        let in_title = |terms: &[Term], setting: &Setting| {
            let title = setting
                .place
                .reading()
                .title
                .as_ref()
                .map_or_else(|| setting.subject.join(" "), |title| title.to_lowercase());
            terms.iter().any(|term| term.is_content() && term.key.len() > 2 && title.contains(&term.key))
        };
        let mut measured = pair.measure();
        measured.extend(features([
            ("value", is(Kind::Value)),
            ("name", is(Kind::Name)),
            ("both_names", (found.iter().any(Term::is_name) && expected.iter().any(Term::is_name)).into()),
            ("numbers_a_part", self.numbers_a_part().into()),
            ("negation", is(Kind::Negation)),
            ("value_turns", is(Kind::Value) * claim.contradiction.min(repaired.entailment)),
            (
                "value_alone",
                is(Kind::Value)
                    * f64::from(self.edits.len() == 1 && 4.0 * self.extra.0.max(self.extra.1) as f64 <= shared),
            ),
            ("turns", claim.contradiction.min(repaired.entailment)),
            ("length", (1.0 - is(Kind::Value)) * (pair.claim.place.reading().passages.len() as f64).ln()),
            ("contradicts", logit(claim.contradiction)),
            ("word_contradicts", (is(Kind::Word) + is(Kind::Negation)) * logit(claim.contradiction)),
            ("entails", logit(claim.entailment)),
            ("repaired_entails", logit(repaired.entailment)),
            ("shared", shared.min(20.0).ln()),
            ("claim_shared", shared / (shared + self.extra.0 as f64)),
            ("evidence_shared", shared / (shared + self.extra.1 as f64)),
            ("nothing_added", (self.extra.0 == 0).into()),
            ("edits", (self.edits.len() as f64).ln()),
            ("anchored", edit.anchored.into()),
            ("in_order", pair.alignment.in_order().into()),
            ("template", template.into()),
            ("edit_opens", ours[..edit.claim.start].iter().all(|term| !term.is_content()).into()),
            ("found_in_title", in_title(found, pair.claim).into()),
            ("expected_in_title", in_title(expected, pair.evidence).into()),
            ("found_near_evidence", all_in(found, &pair.evidence.nearby).into()),
            ("expected_near_claim", all_in(expected, &pair.claim.nearby).into()),
        ]));
        measured
    }

    fn contradiction(&self, strength: f64) -> Judged {
        let difference = self.edits.first().map(|edit| self.difference(edit));
        Judged { difference, ..self.pair.judged(Stance::Contradicts, Method::Alignment, rounded(strength)) }
    }
}
