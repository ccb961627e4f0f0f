//! The ground, and places on it.

use std::ops::Add;

use archipel_core::random::Stream;

/// The shares of the map that patches are dropped on. They overlap, so they cover a little less.
const PLAIN_SHARE: f64 = 0.25;
const WALL_SHARE: f64 = 0.15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ground {
    Plain,
    Swamp,
    Wall,
}

/// A tile's column and row, from the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub x: i32,
    pub y: i32,
}

impl Add<(i32, i32)> for Spot {
    type Output = Self;

    fn add(self, (right, down): (i32, i32)) -> Self {
        Self { x: self.x + right, y: self.y + down }
    }
}

impl Spot {
    pub fn range(self, other: Self) -> i32 {
        (self.x - other.x).abs().max((self.y - other.y).abs())
    }

    /// The square of the straight distance, which settles ties of range.
    pub fn squared(self, other: Self) -> i32 {
        (self.x - other.x).pow(2) + (self.y - other.y).pow(2)
    }

    pub fn neighbours(self) -> [Self; 8] {
        [(0, -1), (1, 0), (0, 1), (-1, 0), (1, -1), (1, 1), (-1, 1), (-1, -1)]
            .map(|step| self + step)
    }

    /// The tiles at exactly this range, which is 1 or more.
    pub fn ring(self, range: i32) -> impl Iterator<Item = Self> {
        (-range..range).flat_map(move |along| {
            [(along, -range), (range, along), (-along, range), (-range, -along)]
                .map(|offset| self + offset)
        })
    }
}

/// A square whose rim is wall, so every open tile has eight neighbours on the map.
#[derive(Clone, Debug, PartialEq)]
pub struct Map {
    pub size: i32,
    tiles: Vec<Ground>,
    /// For each row, a bit for each open column.
    open_rows: Vec<u128>,
}

impl Map {
    /// Asks for the ground of the tiles within the rim.
    pub fn new(size: i32, mut ground: impl FnMut(Spot) -> Ground) -> Self {
        let tiles = vec![Ground::Wall; (size * size) as usize];
        let mut map = Self { size, tiles, open_rows: vec![0; size as usize] };
        for spot in (1..size - 1).flat_map(|y| (1..size - 1).map(move |x| Spot { x, y })) {
            map.set(spot, ground(spot));
        }
        map
    }

    /// Swamp with round patches of plain and of wall. All its open tiles are connected.
    pub fn generate(size: i32, stream: &mut Stream) -> Self {
        let mut map = Self::new(size, |_| Ground::Swamp);
        map.scatter(Ground::Plain, PLAIN_SHARE, stream);
        map.scatter(Ground::Wall, WALL_SHARE, stream);
        map.fill_hollows();
        map
    }

    pub fn tiles(&self) -> usize {
        self.tiles.len()
    }

    /// A number below [`tiles`](Self::tiles), for a spot on the map.
    pub fn index(&self, spot: Spot) -> usize {
        (spot.y * self.size + spot.x) as usize
    }

    /// The spot must be on the map.
    pub fn ground(&self, spot: Spot) -> Ground {
        self.tiles[self.index(spot)]
    }

    /// The spot may lie off the map.
    pub fn is_open(&self, spot: Spot) -> bool {
        self.is_within_rim(spot) && self.ground(spot) != Ground::Wall
    }

    /// The 32 tiles from `from` rightward, with a bit set for each open one.
    pub fn open_run(&self, from: Spot) -> u32 {
        let row = self.open_rows.get(from.y as usize).copied().unwrap_or(0);
        (if from.x < 0 { row << -from.x } else { row >> from.x }) as u32
    }

    fn is_within_rim(&self, spot: Spot) -> bool {
        (1..self.size - 1).contains(&spot.x) && (1..self.size - 1).contains(&spot.y)
    }

    fn set(&mut self, spot: Spot, ground: Ground) {
        let index = self.index(spot);
        let row = &mut self.open_rows[spot.y as usize];
        *row = *row & !(1 << spot.x) | u128::from(ground != Ground::Wall) << spot.x;
        self.tiles[index] = ground;
    }

    fn scatter(&mut self, ground: Ground, share: f64, stream: &mut Stream) {
        let mut left = (share * self.tiles() as f64) as i32;
        while left > 0 {
            let [x, y] = [(); 2].map(|()| stream.below(self.size as usize) as i32);
            let (centre, squared_radius) = (Spot { x, y }, 2 + stream.below(15) as i32);
            for spot in (-4..=4).flat_map(|down| (-4..=4).map(move |right| centre + (right, down)))
            {
                if spot.squared(centre) <= squared_radius && self.is_within_rim(spot) {
                    self.set(spot, ground);
                    left -= 1;
                }
            }
        }
    }

    /// Turns all but the largest connected area into wall.
    fn fill_hollows(&mut self) {
        let mut unseen = self.open_rows.clone();
        let mut areas = Vec::new();
        while let Some(y) = unseen.iter().position(|&row| row != 0) {
            let mut area = vec![0; unseen.len()];
            area[y] = 1 << unseen[y].trailing_zeros();
            let mut has_grown = true;
            while std::mem::take(&mut has_grown) {
                for y in 1..area.len() - 1 {
                    let near = area[y - 1] | area[y] | area[y + 1];
                    let new = (near | near << 1 | near >> 1) & unseen[y];
                    (area[y], unseen[y]) = (area[y] | new, unseen[y] & !new);
                    has_grown |= new != 0;
                }
            }
            areas.push(area);
        }
        areas.sort_by_key(|area| area.iter().map(|row| row.count_ones()).sum::<u32>());
        areas.pop();
        for (y, &row) in areas.iter().flat_map(|area| (0..).zip(area)).filter(|(_, row)| **row != 0)
        {
            for x in (0..self.size).filter(|x| row >> x & 1 == 1) {
                self.set(Spot { x, y }, Ground::Wall);
            }
        }
    }
}
