//! Records what a PDF page draws: each letter, its location, and whether a person can see it.

use std::collections::HashMap;

use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, FillRule, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, Paint, SoftMask, TransformExt,
    font::{Glyph, GlyphRun},
    hayro_cmap::BfString,
    hayro_syntax::{page::Page, xref::XRef},
    interpret_page,
    kurbo::{BezPath, Point, Rect, Shape},
};

/// The smallest legible font size, in points.
const LEAST_LEGIBLE: f64 = 2.5;
const STAMP_LETTERS: usize = 24;
/// The size of one em in a glyph's own coordinates.
const EM: f64 = 1000.0;

pub struct Letter {
    pub text: String,
    /// Where its baseline starts and ends, from the top left of the page.
    pub start: Point,
    pub end: Point,
    pub size: f64,
    pub hidden: bool,
    pub struck: bool,
    /// The letter is drawn in invisible mode, like the OCR layer of a scan.
    unpainted: bool,
}

/// A painted shape or image that may be the background of text. `colour` is `None` unless it is one solid colour.
struct Ground {
    bounds: Rect,
    outline: Option<(BezPath, FillRule)>,
    colour: Option<[u8; 4]>,
}

#[derive(Default)]
pub struct Ink {
    pub letters: Vec<Letter>,
    /// The number of glyphs that their font does not map to a character.
    unknown: usize,
    pictures: Vec<Rect>,
    /// Finds a letter that was already drawn at a spot, because outlined and some bold letters are drawn twice.
    drawn: HashMap<(i64, i64, String), usize>,
    grounds: Vec<Ground>,
    /// Thin, visible, horizontal lines.
    rules: Vec<Rect>,
    /// The stack of clipping rectangles. It starts with the page, and each lies within the one before.
    clips: Vec<Rect>,
    opacities: Vec<f32>,
}

impl Ink {
    /// `layers` is the file whose catalog says which layers are switched off.
    pub fn of<'a>(page: &Page<'a>, layers: &'a XRef, cache: &InterpreterCache<'a>) -> Self {
        let (width, height) = page.render_dimensions();
        let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
        let transform = page.initial_transform(true).to_kurbo();
        let mut ink = Self { clips: vec![bounds], ..Self::default() };
        interpret_page(
            page,
            &mut Context::new(transform, bounds, cache, layers, InterpreterSettings::default()),
            &mut ink,
        );
        for letter in ink.letters.iter_mut().filter(|letter| letter.unpainted) {
            letter.hidden = !ink.pictures.iter().any(|picture| picture.inflate(2.0, 2.0).contains(letter.start));
        }
        ink.rules.sort_by(|a, b| a.center().y.total_cmp(&b.center().y));
        for letter in &mut ink.letters {
            let (top, bottom) = (letter.start.y - 0.45 * letter.size, letter.start.y - 0.15 * letter.size);
            let through = ink.rules[ink.rules.partition_point(|rule| rule.center().y < top)..].iter();
            let middle = letter.start.midpoint(letter.end).x;
            letter.struck =
                through.take_while(|rule| rule.center().y < bottom).any(|rule| rule.x0 < middle && middle < rule.x1);
        }
        ink
    }

    fn is_scan(&self) -> bool {
        let pictured: f64 = self.pictures.iter().map(Rect::area).sum();
        self.letters.len() < STAMP_LETTERS && self.clips.first().is_some_and(|page| 2.0 * pictured > page.area())
    }

    /// Whether any text could be extracted. A scan with a stamp, such as a page number, is still a scan.
    pub fn has_text(&self) -> bool {
        !self.is_scan() && !self.letters.is_empty()
    }

    /// Counts the pictures that are large enough to hold text, unless the page is a scan with a text layer.
    pub fn large_pictures(&self) -> usize {
        let is_large = |picture: &&Rect| self.clips.first().is_some_and(|page| 50.0 * picture.area() > page.area());
        self.pictures.iter().filter(is_large).filter(|_| !self.letters.iter().any(|letter| letter.unpainted)).count()
    }

    /// Whether the page's text, or much of it, could not be extracted.
    pub fn is_unread(&self) -> bool {
        self.is_scan() || self.letters.is_empty() && !self.pictures.is_empty() || 4 * self.unknown > self.letters.len()
    }

    fn clip(&self) -> Rect {
        self.clips.last().copied().unwrap_or_default()
    }

    fn colour(&self, paint: &Paint<'_>) -> Option<[u8; 4]> {
        let Paint::Color(colour) = paint else { return None };
        let [red, green, blue, alpha] = colour.to_rgba().to_rgba8();
        Some([red, green, blue, (f32::from(alpha) * self.opacities.iter().product::<f32>()) as u8])
    }

    fn ground(&self, at: Point) -> Option<[u8; 4]> {
        let covers = |ground: &&Ground| {
            let inside = |(outline, rule): &(BezPath, FillRule)| match rule {
                FillRule::EvenOdd => outline.winding(at) % 2 != 0,
                FillRule::NonZero => outline.winding(at) != 0,
            };
            ground.bounds.contains(at) && ground.outline.as_ref().is_none_or(inside)
        };
        self.grounds.iter().rev().find(covers).map_or(Some([255; 4]), |ground| ground.colour)
    }
}

impl<'a> Device<'a> for Ink {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let Some(middle) = run.glyphs().get(run.glyphs().len() / 2) else { return };
        let ground = self.ground(props.transform * middle.transform() * Point::new(EM / 4.0, EM / 4.0));
        let faint = self
            .colour(&props.paint)
            .is_some_and(|ink| ink[3] < 13 || ground.is_some_and(|ground| super::blends(&ink[..3], &ground)));
        for glyph in run.glyphs() {
            let text = match glyph.as_unicode() {
                Some(BfString::Char(letter)) => letter.to_string(),
                Some(BfString::String(letters)) => letters,
                None => {
                    self.unknown += 1;
                    continue;
                }
            };
            let advance = match &**glyph {
                Glyph::Outline(glyph) => glyph.advance_width(),
                Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let on_page = |x: f64, y: f64| props.transform * glyph.transform() * Point::new(x, y);
            let (start, end) = (on_page(0.0, 0.0), on_page(advance.map_or(EM / 2.0, f64::from), 0.0));
            let size = start.distance(on_page(0.0, EM));
            let outside = !self.clip().inflate(size, size).contains(start);
            let hidden = faint || outside || size < LEAST_LEGIBLE && matches!(**glyph, Glyph::Outline(_));
            let (spot, unpainted) = (start.to_vec2() * 10.0 / size, matches!(mode, DrawMode::Invisible));
            let first = *self.drawn.entry((spot.x as i64, spot.y as i64, text.clone())).or_insert(self.letters.len());
            match self.letters.get_mut(first).filter(|letter| letter.start.distance(start) < size / 5.0) {
                Some(letter) => letter.hidden &= hidden || unpainted,
                None => self.letters.push(Letter { text, start, end, size, hidden, struck: false, unpainted }),
            }
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        let outline = props.transform * path;
        let (extent, ink) = (outline.bounding_box(), self.colour(&props.paint));
        if extent.height() < LEAST_LEGIBLE && extent.width() > LEAST_LEGIBLE && !matches!(mode, DrawMode::Invisible) {
            let shows = ink.is_some_and(|ink| ink[3] > 127 && !super::blends(&ink[..3], &[255; 3]));
            self.rules.extend(Some(extent).filter(|_| shows && self.clip().contains(extent.center())));
        }
        let (DrawMode::Fill(rule) | DrawMode::FillAndStroke(rule, _)) = mode else { return };
        let solid = |colour: &[u8; 4]| colour[3] == 255 && props.soft_mask.is_none();
        let (bounds, colour) = (extent.intersect(self.clip()), ink.filter(solid));
        // A thin shape, such as a rule or an underline, is not a background.
        if bounds.width().min(bounds.height()) > LEAST_LEGIBLE {
            self.grounds.push(Ground { bounds, outline: Some((outline, *rule)), colour });
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let bounds =
            props.transform.transform_rect_bbox(Rect::new(0.0, 0.0, image.width().into(), image.height().into()));
        self.pictures.push(bounds);
        self.grounds.push(Ground { bounds, outline: None, colour: None });
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        self.clips.push(clip.path.bounding_box().intersect(self.clip()));
    }

    fn pop_clip(&mut self) {
        self.clips.truncate(self.clips.len().max(2) - 1);
    }

    fn push_transparency_group(&mut self, opacity: f32, _: Option<SoftMask<'a>>, _: BlendMode) {
        self.opacities.push(opacity);
    }

    fn pop_transparency_group(&mut self) {
        self.opacities.pop();
    }
}
