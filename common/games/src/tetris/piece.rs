//! The seven pieces and where they can lie.

use super::WIDTH;

/// A piece, as its place in [`LETTERS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Piece(pub u8);

pub const LETTERS: &str = "IOTZSJL";

/// Each orientation's rows from the top, in the order that breaks ties. The next one is a quarter
/// turn anticlockwise about the cell marked `@`.
const DRAWINGS: [&[&str]; 7] = [
    &["#/#/@/#", "#@##"],
    &["##/@#"],
    &["#./@#/#.", ".#./#@#", ".#/#@/.#", "#@#/.#."],
    &[".#/@#/#.", "##./.@#"],
    &["#./#@/.#", ".##/#@."],
    &["#../#@#", ".#/.@/##", "#@#/..#", "##/@./#."],
    &["#@#/#..", "#./@./##", "..#/#@#", "##/.@/.#"],
];

static SHAPES: [[Shape; 4]; 7] = {
    let mut shapes = [[Shape::NONE; 4]; 7];
    let mut index = 0;
    while index < 7 * 4 {
        let (piece, orientation) = (index / 4, index % 4);
        if orientation < DRAWINGS[piece].len() {
            shapes[piece][orientation] = Shape::drawn(DRAWINGS[piece][orientation].as_bytes());
        }
        index += 1;
    }
    shapes
};

impl Piece {
    pub const ALL: [Self; 7] = [Self(0), Self(1), Self(2), Self(3), Self(4), Self(5), Self(6)];

    pub fn of_letter(letter: char) -> Option<Self> {
        LETTERS.find(letter.to_ascii_uppercase()).map(|index| Self(index as u8))
    }

    pub fn letter(self) -> char {
        LETTERS.as_bytes()[self.index()].into()
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    /// One shape per orientation.
    pub fn shapes(self) -> &'static [Shape] {
        &SHAPES[self.index()][..DRAWINGS[self.index()].len()]
    }

    /// In its first orientation that is no higher than wide.
    pub fn lying(self, column: u8, row: u8) -> Placement {
        let orientation = self.shapes().iter().position(|shape| shape.height <= shape.width);
        Placement { piece: self, orientation: orientation.unwrap_or(0) as u8, column, row }
    }

    /// Every orientation in every column at one row, in the order that breaks ties.
    pub fn across(self, row: u8) -> impl Iterator<Item = Placement> {
        (0..).zip(self.shapes()).flat_map(move |(orientation, shape)| {
            let columns = 0..=WIDTH as u8 - shape.width;
            columns.map(move |column| Placement { piece: self, orientation, column, row })
        })
    }
}

/// One orientation of a piece.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// From the bottom, with bit 0 on the left.
    pub rows: [u16; 4],
    pub width: u8,
    pub height: u8,
    /// The column and row of the cell about which it turns.
    pub centre: (u8, u8),
}

impl Shape {
    const NONE: Self = Self { rows: [0; 4], width: 0, height: 0, centre: (0, 0) };

    const fn drawn(drawing: &[u8]) -> Self {
        let mut shape = Self::NONE;
        while (shape.width as usize) < drawing.len() && drawing[shape.width as usize] != b'/' {
            shape.width += 1;
        }
        let stride = shape.width + 1;
        shape.height = (drawing.len() as u8 + 1) / stride;
        let mut index = 0;
        while index < drawing.len() as u8 {
            let (column, row) = (index % stride, shape.height - 1 - index / stride);
            if matches!(drawing[index as usize], b'#' | b'@') {
                shape.rows[row as usize] |= 1 << column;
            }
            if drawing[index as usize] == b'@' {
                shape.centre = (column, row);
            }
            index += 1;
        }
        shape
    }
}

/// A piece in one orientation, with its leftmost column and its bottom row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub piece: Piece,
    pub orientation: u8,
    pub column: u8,
    pub row: u8,
}

impl Placement {
    #[inline]
    pub fn shape(self) -> &'static Shape {
        &SHAPES[self.piece.index()][usize::from(self.orientation)]
    }

    /// Its cells in the board's rows, from its own bottom row up.
    #[inline]
    pub fn rows(self) -> [u16; 4] {
        self.shape().rows.map(|row| row << self.column)
    }

    /// The first row above it.
    #[inline]
    pub fn top(self) -> usize {
        usize::from(self.row) + usize::from(self.shape().height)
    }

    /// The column and row of each of its four cells.
    pub fn cells(self) -> impl Iterator<Item = (usize, usize)> {
        (usize::from(self.row)..).zip(self.rows()).flat_map(|(row, bits)| {
            (0..WIDTH)
                .filter(move |column| bits >> column & 1 == 1)
                .map(move |column| (column, row))
        })
    }

    /// Moved right and up, unless that crosses a wall or the floor.
    pub fn shifted(self, right: i8, up: i8) -> Option<Self> {
        let column = self.column.checked_add_signed(right)?;
        let row = self.row.checked_add_signed(up)?;
        (usize::from(column + self.shape().width) <= WIDTH).then_some(Self { column, row, ..self })
    }

    /// Turned anticlockwise about its centre, unless that crosses a wall or the floor.
    pub fn turned(self, quarters: u8) -> Option<Self> {
        let orientation = (self.orientation + quarters) % self.piece.shapes().len() as u8;
        let turned = Self { orientation, ..self };
        let (from, to) = (self.shape().centre, turned.shape().centre);
        turned.shifted(from.0 as i8 - to.0 as i8, from.1 as i8 - to.1 as i8)
    }
}
