//! Maze files, alone or in a folder.

mod cells;
#[cfg(test)]
mod tests;
mod text;

use archipel_core::input::{Files, Invalid, Source};

use super::maze::{Grid, Maze, SIDES};

/// A maze with the path of its file.
pub type NamedMaze = (String, Maze);

#[derive(Clone, Copy)]
enum Format {
    Text,
    Maz,
    Num,
}

impl Format {
    fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "txt" | "maze" => Some(Self::Text),
            "maz" => Some(Self::Maz),
            "num" => Some(Self::Num),
            _ => None,
        }
    }
}

const EXTENSIONS: &str = "maze files end in .txt, .maze, .maz or .num";

/// The maze in a file, or those in a folder and below it in the order of their paths.
pub fn load(path: &str, files: &Files) -> Result<Vec<NamedMaze>, Invalid> {
    if path.trim().is_empty() {
        return Err(Invalid::new("the path is empty", "name a maze file or a folder of them"));
    }
    let mut paths = vec![path.to_owned()];
    if !files.is_file(path) {
        paths = files.listing(path)?.files;
        // Collections come with licences and notes.
        let is_note = |path: &str| {
            let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
            ["licen", "readme", "copying"].iter().any(|start| name.starts_with(start))
        };
        paths.retain(|path| Format::of(path).is_some() && !is_note(path));
    }
    if paths.is_empty() {
        return Err(Invalid::new(format!("there is no maze in `{path}`"), EXTENSIONS));
    }
    let named = |path: String| parse(&path, &files.read(&path)?).map(|maze| (path, maze));
    paths.into_iter().map(named).collect()
}

pub fn parse(path: &str, bytes: &[u8]) -> Result<Maze, Invalid> {
    match Format::of(path) {
        Some(Format::Text) => text::parse(&Source::decode(path, bytes)?),
        Some(Format::Maz) => cells::parse_maz(path, bytes),
        Some(Format::Num) => cells::parse_num(&Source::decode(path, bytes)?),
        None => Err(Invalid::new(format!("`{path}` is in no known format"), EXTENSIONS)),
    }
}

/// The lines that are neither blank nor comments, each with its number from 0.
fn content(source: &Source) -> impl Iterator<Item = (usize, &str)> {
    let lines = source.text().lines().map(str::trim_end).enumerate();
    lines.filter(|(_, line)| !line.is_empty() && !line.trim_start().starts_with('#'))
}

fn grid(width: usize, height: usize) -> Result<Grid, Invalid> {
    if SIDES.contains(&width) && SIDES.contains(&height) {
        return Ok(Grid { width, height });
    }
    Err(Invalid::new(
        format!("the maze is {width} × {height} cells"),
        format!("give each side {} to {} cells", SIDES.start(), SIDES.end()),
    ))
}
