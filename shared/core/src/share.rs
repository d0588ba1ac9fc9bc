//! A measured proportion, with its confidence interval.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Share {
    pub count: usize,
    pub of: usize,
    pub percent: f64,
    /// Wilson's 95% confidence interval, in percent.
    pub low: f64,
    pub high: f64,
}

impl Share {
    pub fn new(count: usize, of: usize) -> Self {
        const Z: f64 = 1.96;
        let (size, share) = (of as f64, count as f64 / of.max(1) as f64);
        let middle = (count as f64 + Z * Z / 2.0) / (size + Z * Z);
        let reach = Z * (size * share * (1.0 - share) + Z * Z / 4.0).sqrt() / (size + Z * Z);
        let percent = |share: f64| (share.clamp(0.0, 1.0) * 1000.0).round() / 10.0;
        Self { count, of, percent: percent(share), low: percent(middle - reach), high: percent(middle + reach) }
    }
}

impl FromIterator<bool> for Share {
    fn from_iter<I: IntoIterator<Item = bool>>(cases: I) -> Self {
        let (count, of) = cases.into_iter().fold((0, 0), |(count, of), case| (count + usize::from(case), of + 1));
        Self::new(count, of)
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.of {
            0 => f.pad("not measured"),
            of => f.pad(&format!("{}/{of}, {:.1}% ({:.0} to {:.0})", self.count, self.percent, self.low, self.high)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Share;

    /// The first two are worked examples in Newcombe (1998), Statistics in Medicine 17.
    #[test]
    fn the_interval_is_wilsons() {
        let bounds = [(81, 263), (0, 20), (0, 0)].map(|(count, of)| Share::new(count, of)).map(|it| (it.low, it.high));
        assert_eq!(bounds, [(25.5, 36.6), (0.0, 16.1), (0.0, 100.0)]);
    }
}
