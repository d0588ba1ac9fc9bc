//! Aligns two sentences term by term, even where a clause has moved. The unmatched terms are their difference.

use std::ops::Range;

use factwarden_core::text::{Role, Term};

pub struct Alignment<'a> {
    pub claim: Side<'a>,
    pub evidence: Side<'a>,
}

pub struct Side<'a> {
    pub terms: &'a [Term],
    /// For each term, the index of the matching term in the other sentence.
    partners: Vec<Option<usize>>,
}

/// A range of the claim's terms that replaces a range of the evidence's terms. One of the two may be empty.
#[derive(Debug, Clone, PartialEq)]
pub struct Swap {
    pub claim: Range<usize>,
    pub evidence: Range<usize>,
    /// On how many sides (1 or 2) both ranges border on matching terms or on the edge of the sentence.
    pub anchors: usize,
}

impl<'a> Side<'a> {
    fn new(terms: &'a [Term]) -> Self {
        Self { terms, partners: vec![None; terms.len()] }
    }

    pub fn is_free(&self, at: usize) -> bool {
        self.partners.get(at).is_some_and(Option::is_none)
    }

    pub fn unmatched(&self) -> impl Iterator<Item = (usize, &'a Term)> {
        self.terms.iter().enumerate().filter(|(at, _)| self.is_free(*at))
    }

    /// The run of unmatched terms that starts at `at`.
    fn gap_from(&self, at: usize) -> Range<usize> {
        at..(at..).find(|end| !self.is_free(*end)).unwrap_or(at)
    }

    fn gap_until(&self, end: usize) -> Range<usize> {
        (0..end).rfind(|at| !self.is_free(*at)).map_or(0, |at| at + 1)..end
    }

    fn gaps(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.terms.len())
            .filter(|at| self.is_free(*at) && (*at == 0 || !self.is_free(at - 1)))
            .map(|at| self.gap_from(at))
    }

    /// Returns the other sentence's unmatched terms that correspond to a gap: first those after the match of the gap's
    /// left neighbour, then those before the match of its right neighbour.
    fn opposite(&self, gap: &Range<usize>, other: &Self) -> [Option<Range<usize>>; 2] {
        let left = gap.start.checked_sub(1).map_or(Some(0), |before| self.partners[before].map(|at| at + 1));
        let right = self.partners.get(gap.end).copied().unwrap_or(Some(other.terms.len()));
        [left.map(|at| other.gap_from(at)), right.map(|at| other.gap_until(at))]
    }
}

impl<'a> Alignment<'a> {
    pub fn new(claim: &'a [Term], evidence: &'a [Term]) -> Self {
        let mut alignment = Self { claim: Side::new(claim), evidence: Side::new(evidence) };
        let runs = common_runs(claim, evidence);
        let lone_value = |(at, _, length): &&(usize, usize, usize)| *length == 1 && claim[*at].value().is_some();
        runs.iter().filter(|run| !lone_value(run)).for_each(|run| alignment.join(*run));
        // A value in exactly the position of a different value is a swap, even if the evidence has it somewhere else.
        let in_place = |swap: &Swap| swap.anchors == 2 && swap.claim.len() == 1 && swap.evidence.len() == 1;
        let changes_a_value = |swap: &Swap| {
            evidence[swap.evidence.start].value().is_some()
                && !claim[swap.claim.start].agrees_with(&evidence[swap.evidence.start])
        };
        let swapped: Vec<Swap> =
            alignment.swaps().into_iter().filter(|swap| in_place(swap) && changes_a_value(swap)).collect();
        for run in runs.iter().filter(lone_value) {
            let (ours, theirs, _) = *run;
            if !swapped.iter().any(|swap| swap.claim.start == ours || swap.evidence.start == theirs) {
                alignment.join(*run);
            }
        }
        alignment
    }

    fn join(&mut self, (ours, theirs, length): (usize, usize, usize)) {
        let free: Vec<usize> =
            (0..length).filter(|at| self.claim.is_free(ours + at) && self.evidence.is_free(theirs + at)).collect();
        if free.len() > 1 || free.iter().any(|at| self.claim.terms[ours + at].role != Role::Function) {
            for at in free {
                self.claim.partners[ours + at] = Some(theirs + at);
                self.evidence.partners[theirs + at] = Some(ours + at);
            }
        }
    }

    /// How many content terms the two have in common.
    pub fn shared(&self) -> usize {
        self.claim.terms.iter().enumerate().filter(|(at, term)| term.is_content() && !self.claim.is_free(*at)).count()
    }

    pub fn swaps(&self) -> Vec<Swap> {
        let mut swaps = Vec::new();
        for claim in self.claim.gaps() {
            match self.claim.opposite(&claim, &self.evidence) {
                [Some(left), Some(right)] if left == right => swaps.push(Swap { claim, evidence: left, anchors: 2 }),
                [left, right] => {
                    // The edge of a sentence is not enough as the only anchor.
                    let sides =
                        [left.filter(|_| claim.start > 0), right.filter(|_| claim.end < self.claim.terms.len())];
                    let opposite = sides.into_iter().flatten().filter(|evidence| !evidence.is_empty());
                    swaps.extend(opposite.map(|evidence| Swap { claim: claim.clone(), evidence, anchors: 1 }));
                }
            }
        }
        for evidence in self.evidence.gaps() {
            if let [Some(left), Some(right)] = self.evidence.opposite(&evidence, &self.claim)
                && left == right
                && left.is_empty()
            {
                swaps.push(Swap { claim: left, evidence, anchors: 2 });
            }
        }
        swaps
    }
}

/// Returns each run of agreeing terms as (start in the claim, start in the evidence, length). The longest runs come
/// first, with content terms counted twice.
fn common_runs(claim: &[Term], evidence: &[Term]) -> Vec<(usize, usize, usize)> {
    let agree =
        |ours: usize, theirs: usize| claim.get(ours).zip(evidence.get(theirs)).is_some_and(|(a, b)| a.agrees_with(b));
    let mut runs = Vec::new();
    for (ours, theirs) in (0..claim.len()).flat_map(|ours| (0..evidence.len()).map(move |theirs| (ours, theirs))) {
        if agree(ours, theirs) && (ours == 0 || theirs == 0 || !agree(ours - 1, theirs - 1)) {
            runs.push((ours, theirs, (0..).take_while(|at| agree(ours + at, theirs + at)).count()));
        }
    }
    runs.sort_by_cached_key(|(ours, theirs, length)| {
        let content = claim[*ours..ours + length].iter().filter(|term| term.is_content()).count();
        (std::cmp::Reverse(length + content), ours.abs_diff(*theirs))
    });
    runs
}

#[cfg(test)]
mod tests {
    use factwarden_core::text::Statement;

    use super::Alignment;

    #[test]
    fn swaps_are_what_stands_in_the_same_place() {
        for (claim, evidence, expected) in [
            ("The pier opened in 1931.", "The pier opened in 1932.", vec![("1931", "1932")]),
            ("In 1931, the old pier opened.", "The old pier opened in 1932.", vec![("In 1931", ""), ("", "in 1932")]),
            ("We own 3 ships and 5 boats.", "We own 5 ships and 3 boats.", vec![("3", "5"), ("5", "3")]),
            ("Guests are allowed on deck.", "Guests are not allowed on deck.", vec![("", "not")]),
            ("The trip takes two days by sea.", "The trip takes 48 hours by sea.", vec![]),
        ] {
            let (ours, theirs) = (Statement::of(claim), Statement::of(evidence));
            let swaps = Alignment::new(&ours.terms, &theirs.terms).swaps();
            let swaps = swaps.iter().filter(|swap| swap.anchors == 2);
            let found: Vec<_> = swaps
                .map(|swap| (ours.span(&swap.claim).of(claim), theirs.span(&swap.evidence).of(evidence)))
                .collect();
            assert_eq!(found, expected, "{claim}");
        }
    }
}
