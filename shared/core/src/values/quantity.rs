//! Amounts with their unit, bound and precision.

use super::{
    Relation, Value,
    calendar::Date,
    number::{self, Number},
    phrase,
    units::{self, DAY, Dimension, Unit, YEAR},
    word,
};
use crate::text::tokens::{Kind, Token};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    Exact,
    About,
    /// "More than" describes an amount, and is true of any larger one.
    Above,
    Below,
    /// "At least" states a rule, so a different figure is a different fact.
    Minimum,
    Maximum,
    Range,
}

const BOUNDS: [(Bound, &str); 5] = [
    (Bound::Minimum, "at least|no less than|no fewer than|not less than|a minimum of|≥|не менее|как минимум"),
    (Bound::Maximum, "at most|up to|no more than|not more than|a maximum of|within|≤|не более"),
    (Bound::Above, "more than|over|above|greater than|higher than|in excess of|>|более|более чем|свыше|больше"),
    (Bound::Below, "less than|fewer than|under|below|lower than|<|менее|менее чем|меньше"),
    (Bound::About, "about|around|approximately|approx .|approx|roughly|nearly|almost|circa|~|около|примерно|почти"),
];

const PERIODS: [(f64, &str); 6] = [
    (3600.0, "hourly"),
    (DAY, "daily|ежедневно"),
    (7.0 * DAY, "weekly|еженедельно"),
    (YEAR / 12.0, "monthly|ежемесячно"),
    (YEAR / 4.0, "quarterly|every quarter"),
    (YEAR, "yearly|annually|ежегодно"),
];

/// An amount after "about" may be off by this fraction.
const ABOUT: f64 = 0.1;

/// `low`, `high` and `step` are in the base unit of the dimension; `low` and `high` differ only in a range.
#[derive(Debug, Clone, PartialEq)]
pub struct Quantity {
    pub low: f64,
    pub high: f64,
    pub bound: Bound,
    pub dimension: Dimension,
    /// The size of the unit that it was written in.
    unit: f64,
    step: f64,
}

impl Quantity {
    pub(super) fn count(value: f64) -> Self {
        Self { low: value, high: value, bound: Bound::Exact, dimension: Dimension::Count, unit: 1.0, step: 1.0 }
    }

    pub(super) fn against(&self, known: &Self) -> Relation {
        use Dimension::{Celsius, Count, Fahrenheit, Money, Period, Rank};
        match (self.dimension, known.dimension) {
            (ours, theirs) if ours == theirs => self.on_one_scale(known),
            (Fahrenheit, Celsius) => self.in_celsius().on_one_scale(known),
            (Celsius, Fahrenheit) => self.on_one_scale(&known.in_celsius()),
            // Prices in two currencies may be conversions of each other, but hardly if their figures are equal.
            (Money(_), Money(_)) if equal(self.low, known.low) => Relation::Conflicts,
            (Money(_), Money(_)) => Relation::Shifted,
            (Period, _) | (_, Period) => Relation::Unrelated,
            (Count | Rank, _) | (_, Count | Rank) if equal(self.low / self.unit, known.low / known.unit) => {
                Relation::Agrees
            }
            (Count, Rank) | (Rank, Count) => Relation::Shifted,
            _ => Relation::Unrelated,
        }
    }

    /// The figure as it was written, without its unit.
    pub fn figure(&self) -> f64 {
        self.low / self.unit
    }

    fn in_celsius(&self) -> Self {
        let celsius = |degrees: f64| (degrees - 32.0) / 1.8;
        Self { low: celsius(self.low), high: celsius(self.high), unit: 1.0 / 1.8, ..self.clone() }
    }

    fn on_one_scale(&self, known: &Self) -> Relation {
        use Bound::*;
        let same_figure = self.rounds(self.low, known.low, known) && self.rounds(self.high, known.high, known);
        let (our_low, our_high) = self.interval();
        let (their_low, their_high) = known.interval();
        let disjoint = our_low > their_high || their_low > our_high;
        let covers = our_low <= their_low && their_high <= our_high;
        match (self.bound, known.bound) {
            (Above | Minimum, Below | Maximum) | (Below | Maximum, Above | Minimum) if same_figure || disjoint => {
                Relation::Conflicts
            }
            (Above | Below, Exact) if equal(self.low, known.low) => Relation::Compatible,
            (Above | Below, Exact) if disjoint => Relation::Conflicts,
            _ if same_figure => Relation::Agrees,
            _ if disjoint => Relation::Conflicts,
            (Minimum, Minimum) | (Maximum, Maximum) | (Range, Range) => Relation::Conflicts,
            (About, About) | (Above | Minimum, Above | Minimum) | (Below | Maximum, Below | Maximum) => {
                Relation::Shifted
            }
            (Exact, Minimum | Maximum) | (Minimum | Maximum, Exact) => Relation::Shifted,
            _ if covers => Relation::Agrees,
            _ => Relation::Compatible,
        }
    }

    /// Whether one figure is an honest rounding or conversion of the other.
    fn rounds(&self, ours: f64, theirs: f64, known: &Self) -> bool {
        let (gap, size) = ((ours - theirs).abs(), ours.abs().max(theirs.abs()));
        let coarser = self.step.max(known.step);
        let converted = !equal(self.unit, known.unit);
        // "50" for "48" is a change; "48,000" for "48,212" and "2.5" for "2.48" are not.
        let coarse_on_purpose =
            coarser >= 100.0 * self.step.min(known.step) * 0.999 || self.step.min(known.step) < self.unit;
        let money = matches!(self.dimension, Dimension::Money(_)) && coarser < 1000.0;
        equal(ours, theirs) || gap <= coarser / 2.0 && gap <= 0.03 * size && (converted || coarse_on_purpose) && !money
    }

    fn interval(&self) -> (f64, f64) {
        match self.bound {
            Bound::Exact | Bound::Range => (self.low, self.high),
            Bound::About => (self.low - ABOUT * self.low.abs(), self.high + ABOUT * self.high.abs()),
            Bound::Above | Bound::Minimum => (self.low, f64::INFINITY),
            Bound::Below | Bound::Maximum => (f64::NEG_INFINITY, self.high),
        }
    }
}

fn equal(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-12 * a.abs().max(b.abs())
}

struct Amount {
    number: Number,
    unit: Option<Unit>,
    tokens: usize,
}

fn amount(tokens: &[Token<'_>]) -> Option<Amount> {
    let currency = units::currency(tokens);
    let mut at = currency.map_or(0, |unit| unit.tokens);
    let mut number = number::read(tokens.get(at..)?)?;
    at += number.tokens;
    if currency.is_some() && word(tokens, at) == "m" {
        number = Number { value: number.value * 1e6, step: number.step * 1e6, scale: 1e6, ..number };
        at += 1;
    }
    let hyphen = usize::from(word(tokens, at) == "-");
    let after = tokens.get(at + hyphen..).and_then(units::read).filter(|unit| {
        !number.ordinal && currency.is_none_or(|before| before.dimension == unit.dimension && unit.size == 1.0)
    });
    Some(Amount { number, unit: currency.or(after), tokens: at + after.map_or(0, |unit| hyphen + unit.tokens) })
}

fn period(tokens: &[Token<'_>]) -> Option<(Quantity, usize)> {
    let every =
        |length: f64| Quantity { dimension: Dimension::Period, unit: length, step: length, ..Quantity::count(length) };
    if let Some(found) = PERIODS.iter().find_map(|(length, names)| Some((every(*length), phrase(tokens, names)?))) {
        return Some(found);
    }
    let at = phrase(tokens, "every|once a|once every|once per|каждый|каждую|каждые|раз в")?;
    let number = number::read(&tokens[at..]).filter(|number| !number.ordinal);
    let at = at + number.map_or(0, |number| number.tokens);
    let unit = units::read(&tokens[at..]).filter(|unit| unit.dimension == Dimension::Duration)?;
    Some((every(number.map_or(1.0, |number| number.value) * unit.size), at + unit.tokens))
}

pub(super) fn read(tokens: &[Token<'_>], before: Option<&Token<'_>>) -> Option<(Value, usize)> {
    if let Some((period, length)) = period(tokens) {
        return Some((Value::Quantity(period), length));
    }
    let bound = BOUNDS.iter().find_map(|(bound, names)| Some((*bound, phrase(tokens, names)?)));
    let (mut bound, mut at) = bound.unwrap_or((Bound::Exact, 0));
    let between = phrase(tokens, "between|от").is_some();
    let minus = matches!(word(tokens, at), "-" | "−")
        && tokens.get(at + 1).is_some_and(|next| next.span.start == tokens[at].span.end)
        && before.is_some_and(|before| before.span.end < tokens[0].span.start && before.kind == Kind::Word);
    at += usize::from(between || minus);
    let first = amount(tokens.get(at..)?)?;
    let digits = &tokens[at];
    at += first.tokens;
    if let Some(year) = Date::year(digits).filter(|_| first.tokens == 1 && !minus) {
        return (at == 1).then_some((Value::Date(year), 1));
    }
    // In "one of them" and "no one", the word "one" is not a quantity.
    if digits.lower == "one"
        && first.tokens == 1
        && (word(tokens, at) == "of" || before.is_some_and(|before| before.lower == "no"))
    {
        return None;
    }
    let joint = phrase(&tokens[at..], if between { "and|до" } else { "-|–|to" });
    let last = joint.and_then(|joint| amount(&tokens[at + joint..])).filter(|last| {
        let same_unit = first.unit.zip(last.unit).is_none_or(|(a, b)| a.dimension == b.dimension && a.size == b.size);
        let change = before.is_some_and(|before| before.lower == "from") && word(tokens, at) == "to";
        same_unit && !change && !last.number.ordinal && last.number.value > first.number.value
    });
    if between && last.is_none() {
        return None;
    }
    let unit = first.unit.or(last.as_ref().and_then(|last| last.unit));
    let size = unit.map_or(1.0, |unit| unit.size);
    let mut low = first.number.value * size * if minus { -1.0 } else { 1.0 };
    let mut high = low;
    if let Some(last) = last {
        high = last.number.value * size;
        // In "2 to 3 million", the "million" applies to both numbers.
        if first.number.scale == 1.0 && low * last.number.scale < high {
            low *= last.number.scale;
        }
        (bound, at) = (Bound::Range, at + 1 + last.tokens);
    } else if let Some((after, length)) =
        [(Bound::Minimum, "or more|or above|and above"), (Bound::Maximum, "or less|or fewer|or below")]
            .iter()
            .find_map(|(bound, names)| Some((*bound, phrase(&tokens[at..], names)?)))
    {
        (bound, at) = (after, at + length);
    }
    let bare = if first.number.ordinal { Dimension::Rank } else { Dimension::Count };
    let dimension = unit.map_or(bare, |unit| unit.dimension);
    Some((Value::Quantity(Quantity { low, high, bound, dimension, unit: size, step: first.number.step * size }), at))
}
