//! Groups a PDF page's letters into lines, and a line's letters into pieces that are set apart by wide gaps.

use std::collections::BTreeMap;

use factwarden_core::pattern;
use hayro_interpret::kurbo::Point;

use super::{Run, pdf_ink::Letter};
use crate::inline::Look;

/// Gaps are measured in ems. One wider than `SPACE` separates words, and one wider than `PIECE` may separate cells. Only
/// a line with a gap wider than `COLUMN` starts a table.
const SPACE: f64 = 0.15;
const PIECE: f64 = 0.8;
const COLUMN: f64 = 1.8;

pub struct Line {
    pub pieces: Vec<Piece>,
    pub has_columns: bool,
    pub start: Point,
    pub end: Point,
    /// The font size of most of its letters, in half-points.
    pub size: u32,
}

pub struct Piece {
    pub runs: Vec<Run>,
    pub left: f64,
    pub right: f64,
}

impl Line {
    pub fn joined(&self, separator: &str) -> Vec<Run> {
        self.pieces.iter().map(|piece| piece.runs.clone()).collect::<Vec<_>>().join(&Run::shown(separator))
    }
}

pub fn commonest(weighted: impl Iterator<Item = (u32, usize)>) -> u32 {
    let mut weights: BTreeMap<u32, usize> = BTreeMap::new();
    weighted.for_each(|(value, weight)| *weights.entry(value).or_default() += weight);
    weights.into_iter().rev().max_by_key(|(_, weight)| *weight).map_or(0, |(value, _)| value)
}

/// Measures the gap between two letters in ems, both along the direction of writing and across it.
fn step(letter: &Letter, next: &Letter) -> (f64, f64) {
    let way = Some(letter.end - letter.start)
        .filter(|way| way.hypot() > 0.0)
        .map_or((1.0, 0.0).into(), |way| way.normalize());
    let step = (next.start - letter.end) / letter.size.max(next.size).max(f64::MIN_POSITIVE);
    (step.dot(way), step.cross(way).abs())
}

pub fn lines(letters: &[Letter]) -> Vec<Line> {
    letters
        .chunk_by(|a, b| matches!(step(a, b), (along, across) if across < 0.6 && along > -1.5))
        .filter_map(line)
        .collect()
}

fn line(letters: &[Letter]) -> Option<Line> {
    let size = commonest(letters.iter().map(|letter| ((2.0 * letter.size).round() as u32, 1)));
    let (mut pieces, mut has_columns) = (Vec::<Piece>::new(), false);
    // These are the last letter, and the last one that stands on the line.
    let (mut last, mut grounded) = (None::<&Letter>, None::<&Letter>);
    for letter in letters.iter().filter(|letter| !letter.text.trim().is_empty()) {
        let (gap, _) = last.map_or((f64::INFINITY, 0.0), |last| step(last, letter));
        let is_bullet = |piece: &Piece| matches!(&piece.runs[..], [only] if pattern!(r"^(?:\W|[0-9.]{1,6}[.)]|[a-z][.)])$").is_match(&only.text));
        if gap > PIECE && !matches!(&pieces[..], [only] if is_bullet(only)) {
            has_columns |= gap > COLUMN && !pieces.is_empty();
            pieces.push(Piece { runs: Vec::new(), left: letter.start.x, right: letter.end.x });
        }
        let raised = gap < PIECE
            && grounded
                .is_some_and(|base| letter.size < 0.85 * base.size && base.start.y - letter.start.y > 0.15 * base.size);
        let (piece, look) = (pieces.last_mut()?, Look { struck: letter.struck, raised });
        if gap > SPACE && !raised && !piece.runs.is_empty() {
            let is_inside = piece.runs.last().is_some_and(|run| (run.hidden, run.look) == (letter.hidden, look));
            piece.runs.push(Run {
                hidden: is_inside && letter.hidden,
                look: if is_inside { look } else { Look::default() },
                ..Run::shown(" ")
            });
        }
        piece.runs.push(Run { text: letter.text.clone(), hidden: letter.hidden, look });
        merge_last(&mut piece.runs);
        piece.right = letter.end.x;
        (last, grounded) = (Some(letter), if raised { grounded } else { Some(letter) });
    }
    Some(Line { pieces, has_columns, start: letters.first()?.start, end: last?.end, size })
}

/// Joins the last runs for as long as they look alike.
fn merge_last(runs: &mut Vec<Run>) {
    while let [.., before, last] = &mut runs[..]
        && (before.hidden, before.look) == (last.hidden, last.look)
    {
        before.text += &last.text;
        runs.pop();
    }
}
