//! A replay as drawings, for displays that have more than characters.
//!
//! Lengths are in hundredths of a cell, to the right and down from the top left.

use std::collections::HashMap;
use std::ops::Range;

use crate::view::Color;

/// The side of a cell, and of the square round (0, 0) in which a figure is drawn.
pub const CELL: i32 = 100;
/// That of outlines.
pub const DARK: Paint = Paint::Rgb(0x2b3138);
/// A whole cell.
pub const SQUARE: Figure = &[Shape::area("M-50-50H50V50H-50Z", Paint::Tint)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Paint {
    /// A shade that suits the display's background.
    Named(Color),
    /// As `0xrrggbb`, for things that look the same on any background.
    Rgb(u32),
    /// The sprite's own.
    Tint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Geometry {
    /// The inside of a path, in the notation of SVG.
    Area(&'static str),
    /// A line along a path, with round ends.
    Line {
        path: &'static str,
        width: u8,
    },
    Disc {
        x: i8,
        y: i8,
        radius: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub geometry: Geometry,
    pub paint: Paint,
    pub has_outline: bool,
}

impl Shape {
    pub const fn area(path: &'static str, paint: Paint) -> Self {
        Self { geometry: Geometry::Area(path), paint, has_outline: false }
    }

    pub const fn line(path: &'static str, width: u8, paint: Paint) -> Self {
        Self { geometry: Geometry::Line { path, width }, paint, has_outline: false }
    }

    pub const fn disc(x: i8, y: i8, radius: u8, paint: Paint) -> Self {
        Self { geometry: Geometry::Disc { x, y, radius }, paint, has_outline: false }
    }

    pub const fn outlined(self) -> Self {
        Self { has_outline: true, ..self }
    }
}

/// Shapes from the back to the front.
pub type Figure = &'static [Shape];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Figure(Figure),
    /// One line, centred, and a cell high.
    Text(String),
}

/// All of a sprite but its place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Look {
    pub subject: Subject,
    /// Higher layers cover lower ones.
    pub layer: u8,
    pub tint: Paint,
    /// In percent.
    pub opacity: u8,
    /// Across and down, in percent. A negative one mirrors.
    pub scale: [i32; 2],
    /// Clockwise, in degrees, after the scale.
    pub turn: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sprite {
    pub look: Look,
    pub x: i32,
    pub y: i32,
}

impl Sprite {
    pub fn new(layer: u8, figure: Figure) -> Self {
        Self::of(layer, Subject::Figure(figure))
    }

    /// It covers all figures.
    pub fn text(text: impl Into<String>, height: i32) -> Self {
        Self::of(u8::MAX, Subject::Text(text.into())).scaled(height, height)
    }

    pub fn rectangle(layer: u8, [left, top, width, height]: [i32; 4], paint: Paint) -> Self {
        const FROM_CORNER: Figure = &[Shape::area("M0 0H100V100H0Z", Paint::Tint)];
        Self::new(layer, FROM_CORNER).at(left, top).scaled(width, height).tinted(paint)
    }

    /// A bar that shows the share `left / full`, and turns red as that runs out. It takes two layers.
    pub fn health_bar(layer: u8, bounds: [i32; 4], left: u32, full: u32) -> [Self; 2] {
        let [x, y, width, height] = bounds;
        let filled = (u64::from(left) * width as u64).div_ceil(full.into()) as i32;
        let color = [Color::Red, Color::Orange, Color::Green][(3 * filled / width).min(2) as usize];
        [
            Self::rectangle(layer, [x - 2, y - 2, width + 4, height + 4], DARK),
            Self::rectangle(layer + 1, [x, y, filled, height], Paint::Named(color)),
        ]
    }

    fn of(layer: u8, subject: Subject) -> Self {
        let tint = Paint::Named(Color::Plain);
        let look = Look { subject, layer, tint, opacity: 100, scale: [100; 2], turn: 0 };
        Self { look, x: 0, y: 0 }
    }

    pub fn at(self, x: i32, y: i32) -> Self {
        Self { x, y, ..self }
    }

    /// Moved from (0, 0) to the middle of a cell.
    pub fn in_cell(self, column: usize, row: usize) -> Self {
        let middle = |cell| CELL * cell as i32 + CELL / 2;
        self.moved(middle(column), middle(row))
    }

    pub fn moved(self, right: i32, down: i32) -> Self {
        Self { x: self.x + right, y: self.y + down, ..self }
    }

    pub fn tinted(self, tint: Paint) -> Self {
        Self { look: Look { tint, ..self.look }, ..self }
    }

    pub fn colored(self, color: Color) -> Self {
        self.tinted(Paint::Named(color))
    }

    pub fn faded(self, opacity: u8) -> Self {
        Self { look: Look { opacity, ..self.look }, ..self }
    }

    pub fn scaled(self, across: i32, down: i32) -> Self {
        Self { look: Look { scale: [across, down], ..self.look }, ..self }
    }

    pub fn turned(self, turn: i32) -> Self {
        Self { look: Look { turn, ..self.look }, ..self }
    }
}

/// The drawings of all frames. Most sprites stay for many frames, so each is kept once for its stay.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub width: i32,
    pub height: i32,
    /// Each entry's sprites lie round (0, 0), in one cell.
    pub legend: Vec<(Vec<Sprite>, String)>,
    /// Shown in every frame.
    pub backdrop: Vec<Sprite>,
    stays: Vec<(Sprite, Range<usize>)>,
    /// The place of each sprite's latest stay.
    latest: HashMap<Sprite, usize>,
    frames: usize,
}

impl Scene {
    pub fn new(width: i32, height: i32) -> Self {
        Self { width, height, ..Self::default() }
    }

    pub fn explain(&mut self, sprites: impl IntoIterator<Item = Sprite>, meaning: &str) {
        self.legend.push((sprites.into_iter().collect(), meaning.into()));
    }

    pub fn push_frame(&mut self, sprites: impl IntoIterator<Item = Sprite>) {
        let frame = self.frames;
        self.frames += 1;
        for sprite in sprites {
            match self.latest.get(&sprite).map(|&at| &mut self.stays[at].1) {
                Some(stay) if stay.end >= frame => stay.end = self.frames,
                _ => {
                    self.latest.insert(sprite.clone(), self.stays.len());
                    self.stays.push((sprite, frame..self.frames));
                }
            }
        }
    }

    /// Each sprite with the frames that show it.
    pub fn stays(&self) -> impl Iterator<Item = (&Sprite, Range<usize>)> {
        let backdrop = self.backdrop.iter().map(|sprite| (sprite, 0..self.frames));
        backdrop.chain(self.stays.iter().map(|(sprite, frames)| (sprite, frames.clone())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sprite_is_kept_once_for_each_unbroken_stay() {
        let mut scene = Scene::new(CELL, CELL);
        let at = |x| Sprite::text("a", 10).at(x, 0);
        scene.backdrop.push(at(0));
        for frame in [&[1, 2, 2][..], &[1], &[2, 1], &[]] {
            scene.push_frame(frame.iter().map(|&x| at(x)));
        }
        let stays: Vec<_> = scene.stays().map(|(sprite, frames)| (sprite.x, frames)).collect();
        assert_eq!(stays, [(0, 0..4), (1, 0..3), (2, 0..1), (2, 2..3)]);
    }

    #[test]
    fn the_last_point_of_health_shows_in_red() {
        let filled = |left| {
            let [_, Sprite { look, .. }] = Sprite::health_bar(0, [0, 0, 60, 5], left, 4000);
            (look.scale[0], look.tint)
        };
        assert_eq!(filled(1), (1, Paint::Named(Color::Red)));
        assert_eq!(filled(4000), (60, Paint::Named(Color::Green)));
    }
}
