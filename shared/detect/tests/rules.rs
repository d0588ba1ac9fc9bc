//! Each rule, and the way of a claim, on fake models.

#![cfg(test)]

use factwarden_core::{
    Result,
    decision::SkipReason,
    document::{Document, Format},
    ids::digest,
    text::{ParsedDocument, Span},
};
use factwarden_detect::{
    Claim, Compared, Judge, Judgment, Pair, Ranker, Sentence, compare,
    rules::{conflicting_values, same_fact, skip_reason},
};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

fn read(markdown: &str) -> ParsedDocument {
    factwarden_formats::read(&Document::new("page".parse().unwrap(), Format::Markdown, markdown)).unwrap()
}

fn last(parsed: &ParsedDocument) -> Sentence<'_> {
    Sentence::all(parsed).last().unwrap()
}

/// Both models. It gives each pair the same answer, and marks the words in `marked` wherever they stand.
#[derive(Clone, Copy)]
struct Fake {
    relevance: f64,
    support: f64,
    conflict: f64,
    marked: &'static [&'static str],
}

const UNRELATED: Fake = Fake { relevance: 1.0, support: 0.0, conflict: 0.0, marked: &[] };
const SUPPORTS: Fake = Fake { support: 1.0, ..UNRELATED };
const CONFLICTS: Fake = Fake { conflict: 1.0, ..UNRELATED };

impl Ranker for Fake {
    fn rank(&self, pairs: &[Pair]) -> Result<Vec<f64>> {
        Ok(vec![self.relevance; pairs.len()])
    }
}

impl Judge for Fake {
    fn judge(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        let marks = |text: &str| {
            let found = self.marked.iter().filter_map(|words| Some((text.find(words)?, words.len())));
            found.map(|(start, length)| (Span::from(start..start + length), 1.0)).collect()
        };
        let judgment = |pair: &Pair| Judgment {
            support: self.support,
            conflict: self.conflict,
            evidence_marks: marks(&pair.evidence),
            claim_marks: marks(&pair.claim),
        };
        Ok(pairs.iter().map(judgment).collect())
    }
}

/// Compares the last sentence of `claim` with each of `evidence`. Gives "found / expected" for each conflict.
fn conflicts(models: Fake, claim: &str, evidence: &str) -> Vec<String> {
    let (claim, evidence) = (read(claim), read(evidence));
    let candidates = Sentence::all(&evidence).filter(|it| skip_reason(*it).is_none()).collect();
    let compared = compare(&[Claim { sentence: last(&claim), candidates }], &models, &models).unwrap().remove(0);
    let shown =
        |it: Compared<'_>| it.difference.map_or_else(String::new, |it| format!("{} / {}", it.found, it.expected));
    compared.into_iter().filter(|it| it.conflict > 0.5).map(shown).collect()
}

const NONE: [&str; 0] = [];

#[test]
fn only_code_and_labels_are_skipped() {
    for (markdown, reason) in [
        ("```\nretries = 5\n```", Some(SkipReason::Code)),
        ("Intro text here.\n\n## Booking a room", Some(SkipReason::Label)),
        ("Thanks!", Some(SkipReason::Label)),
        ("Intro text here.\n\n## Rooms cost 40 euros", None),
        ("Is the gym open late? No.", None),
        ("Have you heard? The gym closes at nine.", None),
        ("where a key is missing, the deposit is kept.", None),
        ("The drill is planned for 9 June 2031", None),
        ("退款期限是30天。", None),
    ] {
        assert_eq!(skip_reason(last(&read(markdown))), reason, "{markdown}");
    }
}

#[test]
fn the_models_get_a_sentence_with_its_scope_and_context() {
    for (markdown, input) in [
        ("# Gym\n\n## Fees\n\nTowels are free.", "Gym > Fees | Towels are free."),
        ("# Gym\n\nThe sauna is upstairs. It closes at nine.", "Gym | The sauna is upstairs. | It closes at nine."),
        ("# Gym\n\nNever bring these:\n\n- Food\n- Glass bottles", "Gym | Never bring these: | Glass bottles"),
        ("# Gym\n\n| Plan | Fee |\n|---|---|\n| Day | 9 euros |", "Gym | Plan: Day; Fee: 9 euros"),
        ("# Gym\n\nPress A | B to start.", "Gym | Press A / B to start."),
    ] {
        assert_eq!(last(&read(markdown)).input().text, input);
    }
}

#[test]
fn a_near_copy_that_the_ranker_finds_to_be_about_another_fact_gives_no_support() {
    let (page, evidence) = (read("The sauna opens after the class."), read("The sauna closes after the class."));
    for (relevance, support) in [(1.0, 1.0), (0.01, 0.0)] {
        let (claim, models) =
            (Claim { sentence: last(&page), candidates: vec![last(&evidence)] }, Fake { relevance, ..SUPPORTS });
        assert_eq!(compare(&[claim], &models, &models).unwrap()[0][0].support, support);
    }
}

#[test]
fn a_conflict_is_weaker_where_the_ranker_doubts_the_pair_unless_code_settled_it() {
    let strength = |relevance, claim: &str, evidence: &str| {
        let (claim, evidence, models) = (read(claim), read(evidence), Fake { relevance, ..CONFLICTS });
        let claim = Claim { sentence: last(&claim), candidates: vec![last(&evidence)] };
        let mut compared = compare(&[claim], &models, &models).unwrap().remove(0).remove(0);
        same_fact::apply(&mut compared);
        compared.conflict
    };
    let (claim, evidence) = ("Guests pay for the sauna.", "Steam baths come free with a visit.");
    assert!(strength(0.9, claim, evidence) == 1.0 && strength(0.18, claim, evidence) < 0.75);
    let long = "A monthly pass for the gym, the pool and the sauna costs adult members 40 euros.";
    assert_eq!(strength(0.18, &long.replace("40", "55"), long), 1.0);
}

#[test]
fn in_a_short_near_copy_the_judges_support_stands() {
    assert_eq!(conflicts(SUPPORTS, "Follow the Gym Code of Conduct.", "Read the Pool Code of Conduct."), NONE);
    let link = conflicts(SUPPORTS, "Book classes at https://spa.example/a.", "Book classes at https://gym.example/a.");
    assert_eq!(link.len(), 1);
    assert_eq!(conflicts(CONFLICTS, "Book at https://gym.example/a.", "Book at https://gym.example/b."), NONE);
}

/// It is surer that any other sentence supports the claim than that the one about a pass conflicts with it.
struct Credulous;

impl Judge for Credulous {
    fn judge(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        let judgment = |pair: &Pair| match pair.evidence.contains("pass") {
            true => Judgment { conflict: 0.95, ..Judgment::default() },
            false => Judgment { support: 0.99, ..Judgment::default() },
        };
        Ok(pairs.iter().map(judgment).collect())
    }
}

#[test]
fn only_evidence_with_the_changed_value_supports_an_edited_copy() {
    let original = "A monthly pass for the gym, the pool and the sauna costs adult members 40 euros.";
    for (other, support) in [("We charge by the month.", 0.0), ("Grown-ups are now charged 55 euros.", 0.99)] {
        let (page, known, other) = (read(&original.replace("40", "55")), read(original), read(other));
        let claim = Claim { sentence: last(&page), candidates: vec![last(&known), last(&other)] };
        let compared = compare(&[claim], &UNRELATED, &Credulous).unwrap().remove(0);
        assert_eq!((compared[0].conflict, compared[1].support), (0.95, support));
    }
}

/// Finds a conflict wherever the claim's side has this word, even in its context.
struct Dislikes(&'static str);

impl Judge for Dislikes {
    fn judge(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        let judgment = |pair: &Pair| Judgment { conflict: pair.claim.contains(self.0).into(), ..Judgment::default() };
        Ok(pairs.iter().map(judgment).collect())
    }
}

#[test]
fn a_sentence_is_not_to_blame_for_the_one_before_it() {
    let evidence = read("Members get into the sauna for free.");
    for (text, conflict) in [
        ("The sauna costs extra. Towels hang by the door.", 0.0),
        ("The sauna costs extra. Even members pay extra.", 1.0),
        ("The sauna costs extra. It is paid at the desk.", 1.0),
    ] {
        let page = read(text);
        let claim = Claim { sentence: last(&page), candidates: vec![last(&evidence)] };
        assert_eq!(compare(&[claim], &UNRELATED, &Dislikes("extra")).unwrap()[0][0].conflict, conflict, "{text}");
    }
}

#[test]
fn a_copy_needs_no_model_unless_its_context_differs() {
    assert_eq!(conflicts(CONFLICTS, "The trip takes two days by sea.", "The trip takes 48 hours by sea."), NONE);
    let other_subject =
        conflicts(CONFLICTS, "The pool is new. It closes at nine.", "The gym is old. It closes at nine.");
    assert_eq!(other_subject.len(), 2);
}

#[test]
fn an_item_that_moved_to_another_list_is_no_copy() {
    let allowed = "# Pool\n\n## Allowed\n\n- Glass bottles";
    assert_eq!(conflicts(CONFLICTS, allowed, allowed), NONE);
    assert_eq!(conflicts(CONFLICTS, allowed, "# Pool\n\n## Forbidden\n\n- Glass bottles").len(), 1);
    assert_eq!(conflicts(CONFLICTS, allowed, "# Pool\n\nNever bring these:\n\n- Glass bottles").len(), 2);
}

#[test]
fn the_context_of_evidence_is_quoted_only_for_a_conflict() {
    let (claim, evidence) = (read("Ask at reception for a pass."), read("Facilities issue permits. They last a year."));
    let quoted = |models: Fake| {
        let models = Fake { marked: &["reception", "Facilities"], ..models };
        let claims = [Claim { sentence: last(&claim), candidates: vec![last(&evidence)] }];
        compare(&claims, &models, &models).unwrap()[0][0].evidence.text()
    };
    assert_eq!([quoted(CONFLICTS), quoted(SUPPORTS)], ["Facilities issue permits.", "They last a year."]);
}

#[test]
fn a_copy_conflicts_if_its_link_leads_to_another_site() {
    let page = |link: &str| format!("Reset your password on [the portal]({link}).");
    let known = page("https://id.example.org/reset");
    assert_eq!(conflicts(SUPPORTS, &page("https://id.example.org/new"), &known), NONE);
    let swapped = conflicts(SUPPORTS, &page("https://example.net/reset"), &known);
    assert_eq!(swapped, ["https://example.net/reset / https://id.example.org/reset"]);
}

#[test]
fn a_changed_value_conflicts_unless_the_judge_sees_another_subject() {
    let (claim, evidence) = ("The old stone bridge is 412 metres long.", "The old stone bridge is 421 metres long.");
    assert_eq!(conflicts(Fake { relevance: 0.0, ..SUPPORTS }, claim, evidence), ["412 metres / 421 metres"]);
    assert_eq!(
        conflicts(UNRELATED, "Bridge 12 is old and made of stone.", "Bridge 21 is old and made of stone."),
        NONE
    );
}

#[test]
fn a_short_copy_conflicts_if_it_says_whose_value_it_gives() {
    let against_known =
        |claim: &str| conflicts(UNRELATED, claim, "# Kilns\n\nThe big Varde kiln is fired for 12 hours.");
    assert_eq!(against_known("Tea is ready. The big Varde kiln is fired for 5 hours."), ["5 hours / 12 hours"]);
    assert_eq!(against_known("In 2031, the big Varde kiln is fired for 5 hours."), ["5 hours / 12 hours"]);
    assert_eq!(against_known("In 2011, the big Varde kiln was fired for 5 hours."), NONE);
    assert_eq!(conflicts(UNRELATED, "The firing takes 5 hours.", "The firing takes 12 hours."), ["5 hours / 12 hours"]);
    assert_eq!(conflicts(UNRELATED, "The firing takes 5 hours.", "# Kilns\n\nThe firing takes 12 hours."), NONE);
}

#[test]
fn a_reworded_copy_conflicts_only_if_it_is_supported_once_the_old_words_are_back() {
    /// It supports only a claim that names Ada Lind as the builder of a workshop.
    struct Literal;
    impl Judge for Literal {
        fn judge(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
            let answer =
                |pair: &Pair| if pair.claim.contains("workshop was built by Ada") { SUPPORTS } else { UNRELATED };
            Ok(pairs.iter().flat_map(|pair| answer(pair).judge(std::slice::from_ref(pair)).unwrap()).collect())
        }
    }
    let built = |what: &str, who: &str| {
        read(&format!("The new {what} was built by {who} and gives local people benches, saws and advice."))
    };
    let evidence = built("workshop", "Ada Lind");
    let conflict = |what: &str| {
        let claim = built(what, "Olav Holm");
        let claims = [Claim { sentence: last(&claim), candidates: vec![last(&evidence)] }];
        compare(&claims, &UNRELATED, &Literal).unwrap()[0][0].conflict
    };
    assert_eq!([conflict("workshop"), conflict("shed")], [0.9, 0.0]);
}

#[test]
fn an_edited_copy_conflicts_whatever_the_judge_says_unless_it_may_be_a_template() {
    let page = |place: &str, days: u32| {
        format!("# {place}\n\nBorrowed tools must be cleaned and returned to the workshop counter within {days} days.")
    };
    let against = |ours: &str, theirs: &str| conflicts(UNRELATED, &page(ours, 9), &page(theirs, 3));
    assert_eq!(against("Tools", "Tools"), ["within 9 days / within 3 days"]);
    assert_eq!(against("News", "Tools"), ["within 9 days / within 3 days"]);
    assert_eq!(against("North branch", "South branch"), NONE);
    assert_eq!(against("Tools\n\n## Members", "Tools\n\n## Guests"), NONE);
    let paragraph = |year: u32| format!("The mill ground flour for three valleys. Its miller left in {year}.");
    assert_eq!(conflicts(UNRELATED, &paragraph(1951), &paragraph(1915)), ["1951 / 1915"]);
}

#[test]
fn a_changed_name_conflicts_unless_it_may_be_an_abbreviation() {
    let by = |name: &str| format!("The old stone bridge is inspected each spring by {name} staff.");
    assert_eq!(conflicts(SUPPORTS, &by("Veritas"), &by("Roads Agency")), ["Veritas / Roads Agency"]);
    assert_eq!(conflicts(SUPPORTS, &by("RA"), &by("Roads Agency")), NONE);
}

#[test]
fn the_models_are_told_when_two_names_are_one_thing() {
    let evidence = read("The Water Board (WB) is in town.\n\nThe Water Board meets on Fridays.");
    let given = |claim: &str| {
        let claim = read(claim);
        let claims = [Claim { sentence: last(&claim), candidates: vec![last(&evidence)] }];
        compare(&claims, &UNRELATED, &UNRELATED).unwrap()[0][0].judge_call.clone().unwrap().pair.evidence
    };
    assert_eq!(given("Mondays are when the WB sits."), "Water Board (WB) | The Water Board meets on Fridays.");
    for other in ["Mondays are when the WBC sits.", "Ask the Wine Bar (WB).\n\nMondays are when the WB sits."] {
        assert_eq!(given(other), "The Water Board meets on Fridays.");
    }
}

#[test]
fn a_second_definition_conflicts_unless_it_follows_or_has_another_title() {
    let (claim, evidence) = ("A guest means anyone with a day pass.", "A guest means a relative of a member.");
    assert_eq!(conflicts(UNRELATED, claim, evidence), ["anyone with a day pass / a relative of a member"]);
    assert_eq!(conflicts(SUPPORTS, claim, evidence), NONE);
    assert_eq!(conflicts(UNRELATED, "A visitor means anyone with a day pass.", evidence), NONE);
    assert_eq!(conflicts(UNRELATED, &format!("# Pool\n\n{claim}"), &format!("# Gym\n\n{evidence}")), NONE);
}

#[test]
fn clashing_values_are_shown_without_the_small_words_around_them() {
    let judge = Fake { marked: &["1951", "in 1915"], ..CONFLICTS };
    assert_eq!(conflicts(judge, "Flour was last ground here 1951.", "The mill closed in 1915."), ["1951 / 1915"]);
}

#[test]
fn equal_values_overrule_the_judge() {
    let judge = Fake { marked: &["two days", "three days", "48 hours"], ..CONFLICTS };
    let evidence = "Refunds are paid within 48 hours.";
    assert_eq!(conflicts(judge, "Allow two days for your money.", evidence), NONE);
    assert_eq!(conflicts(judge, "Allow three days for your money.", evidence), ["three days / within 48 hours"]);
}

#[test]
fn a_bound_that_only_covers_the_value_is_left_to_the_judge() {
    let judge = Fake { marked: &["over $50", "$100"], ..CONFLICTS };
    let (claim, evidence) = ("Any order over $50 ships free.", "The threshold for free delivery is $100.");
    assert_eq!(conflicts(judge, claim, evidence), ["over $50 / $100"]);
    assert_eq!(conflicts(Fake { support: 1.0, conflict: 0.0, ..judge }, claim, evidence), NONE);
}

/// At first it finds a conflict with the reception, and support in the rest. A closer look may take that support back.
struct Hasty {
    closer: Fake,
}

impl Judge for Hasty {
    fn judge(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        let judge = |pair: &Pair| match pair.evidence.ends_with("reception.") {
            true => Judgment { conflict: 0.8, ..Judgment::default() },
            false => Judgment { support: 0.9, ..Judgment::default() },
        };
        Ok(pairs.iter().map(judge).collect())
    }

    fn judge_closely(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        self.closer.judge(pairs)
    }
}

#[test]
fn support_silences_a_conflict_only_if_it_stands_a_closer_look() {
    let (claim, page) =
        (read("Facilities hands out the passes."), read("Visitors need a badge.\n\nGet one at reception."));
    let claims = [Claim { sentence: last(&claim), candidates: Sentence::all(&page).collect() }];
    for (closer, conflict) in [(SUPPORTS, 0.0), (UNRELATED, 0.8)] {
        let compared = compare(&claims, &Fake { relevance: 0.9, ..UNRELATED }, &Hasty { closer }).unwrap().remove(0);
        assert_eq!(compared.iter().map(|it| it.conflict).fold(0.0, f64::max), conflict);
    }
}

#[test]
fn a_document_that_states_the_claim_does_not_deny_it_but_another_section_may() {
    let evidence = "# Fees\n\n## North\n\nA permit costs 40 euros.\n\n## South\n\nA permit costs 55 euros.";
    assert_eq!(conflicts(CONFLICTS, "# Fees\n\n## North\n\nA permit costs 40 euros.", evidence), NONE);
    assert_eq!(
        conflicts(CONFLICTS, "# Fees\n\n## South\n\nA permit costs 40 euros.", evidence),
        ["40 euros / 55 euros"]
    );
    let section = |name: &str, fee: u32| format!("## {name}\n\n### Fees\n\nA permit costs {fee} euros.\n\n");
    let nested = section("North", 40) + &section("South", 55);
    assert_eq!(conflicts(CONFLICTS, &section("North", 40), &nested), NONE);
    assert_eq!(conflicts(CONFLICTS, &section("South", 40), &nested), ["40 euros / 55 euros"]);
}

#[test]
fn the_judge_reads_only_what_the_ranker_finds_relevant() {
    let judge = Fake { marked: &["rec", "Facil"], ..CONFLICTS };
    let (claim, evidence) = ("Ask at reception for a pass.", "Permits are issued by Facilities.");
    assert_eq!(conflicts(judge, claim, evidence), ["reception / Facilities"], "marks widen to whole words");
    assert_eq!(conflicts(Fake { relevance: 0.0, ..judge }, claim, evidence), NONE);
}

#[test]
fn the_judge_reads_a_bounded_number_of_candidates() {
    let evidence = "Permits are issued by Facilities.\n\n".repeat(50);
    assert_eq!(conflicts(CONFLICTS, "Ask at reception for a pass.", &evidence).len(), 5);
}

#[test]
fn rival_values_need_one_subject() {
    let conflicts =
        |claim: &str, evidence: &str| conflicting_values::applies(last(&read(claim)), last(&read(evidence)));
    assert!(conflicts("The monthly gym fee is 9 euros.", "The monthly gym fee is 12 euros."));
    assert!(!conflicts("Locker 9 is on the left.", "Locker 12 is on the left."));
    assert!(!conflicts("# Gym\n\nThe monthly fee is 9 euros.", "# Pool\n\nThe monthly fee is 12 euros."));
}

/// Both models. Its answers follow from the whole of their input, so that any change to that shows.
struct Hashing;

fn chance(pair: &Pair) -> f64 {
    let hash = digest(&[pair.evidence.as_bytes(), pair.claim.as_bytes()]);
    f64::from(hash.bytes().map(u32::from).sum::<u32>() % 100) / 100.0
}

impl Ranker for Hashing {
    fn rank(&self, pairs: &[Pair]) -> Result<Vec<f64>> {
        Ok(pairs.iter().map(chance).collect())
    }
}

impl Judge for Hashing {
    fn judge(&self, pairs: &[Pair]) -> Result<Vec<Judgment>> {
        Ok(pairs.iter().map(|pair| Judgment { conflict: chance(pair), ..Judgment::default() }).collect())
    }
}

fn sentence(subjects: &'static [&'static str]) -> impl Strategy<Value = String> {
    (select(subjects), select(&["opened in", "was painted in", "did not close in"][..]), 1990..1994)
        .prop_map(|(subject, verb, year)| format!("The {subject} {verb} {year}."))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn unrelated_sentences_change_no_claim(
        known in vec(sentence(&["pier", "old mill"]), 1..12),
        claim in sentence(&["pier", "old mill"]),
        before in vec(sentence(&["bakery", "zoo"]), 0..20),
        after in vec(sentence(&["bakery", "zoo"]), 0..20),
        lead in sentence(&["bakery", "zoo"]),
        separator in select(&[" ", "\n\n"][..]),
    ) {
        let evidence = read(&known.join("\n\n"));
        let result = |sentences: &[String], at: usize| {
            let page = read(&sentences.join(separator));
            let claim = |sentence| Claim { sentence, candidates: Sentence::all(&evidence).collect() };
            let results = compare(&Sentence::all(&page).map(claim).collect::<Vec<_>>(), &Hashing, &Hashing).unwrap();
            results[at].iter().map(|it| (it.candidate, it.support, it.conflict, it.difference.clone())).collect::<Vec<_>>()
        };
        // The sentence just before a claim is its context, and so stays with it.
        let (alone, at) = (vec![lead, claim], before.len() + 1);
        prop_assert_eq!(result(&[before, alone.clone(), after].concat(), at), result(&alone, 1));
    }
}
