use archipel_core::random::Stream;

use super::*;
use crate::micromouse::generate::Generator;
use crate::micromouse::maze::Direction;

const DRAWING: &str = "\
o---o---o---o---o---o
|               | G |
o   o---o---o   o   o
|   |               |
o   o   o---o---o---o
|                   |
o   o---o---o---o   o
| S |               |
o---o---o---o---o---o
";

fn error(path: &str, bytes: impl AsRef<[u8]>) -> String {
    parse(path, bytes.as_ref()).unwrap_err().to_string()
}

/// A generated maze with the start and goal that the formats without marks imply.
fn unmarked() -> Maze {
    let maze = Generator::Simple.generate(16, &mut Stream::new(3));
    Maze::new(maze.grid, maze.walls)
}

fn as_maz(maze: &Maze) -> Vec<u8> {
    (0..256).map(|offset| maze.walls[maze.grid.cell(offset / 16, offset % 16)].0).collect()
}

fn as_num(maze: &Maze) -> String {
    let line = |cell| {
        let (x, y) = maze.grid.position(cell);
        let [n, e, s, w] = Direction::ALL.map(|side| u8::from(maze.walls[cell].has(side)));
        format!("{x} {y} {n} {e} {s} {w}\n")
    };
    (0..maze.grid.cells()).map(line).collect()
}

#[test]
fn a_drawing_has_north_on_top() {
    let maze = parse("a.txt", DRAWING.as_bytes()).unwrap();
    assert_eq!((maze.grid, maze.start), (Grid { width: 5, height: 4 }, 0));
    assert_eq!((&maze.goal, maze.walls[0].0, maze.shortest()), (&vec![19], 0b1110, Some(7)));
}

#[test]
fn without_marks_the_goal_is_the_centre() {
    let maze = parse("a.txt", DRAWING.replace(['S', 'G'], " ").as_bytes()).unwrap();
    assert_eq!((maze.start, maze.goal), (0, vec![7, 12]));
}

#[test]
fn drawings_read_alike_however_they_were_saved() {
    let clean = parse("a.txt", DRAWING.as_bytes()).unwrap();
    for saved in [
        format!("\u{feff}{}\r\n\r\n", DRAWING.replace('\n', "  \r\n")),
        format!("# Final\n\n  {}", DRAWING.replace('\n', "\n\n  ")),
        DRAWING.replace('o', "+").to_lowercase(),
        DRAWING.replace("o   o---o---o   o", "o   o . o...o   o").replace("| G", ". G"),
        DRAWING.replace(' ', "\u{a0}").trim_end().to_owned(),
    ] {
        assert_eq!(parse("A.MAZE", saved.as_bytes()).unwrap(), clean, "{saved}");
    }
}

#[test]
fn a_cell_is_as_wide_as_on_the_top_line() {
    let clean = parse("a.txt", DRAWING.as_bytes()).unwrap();
    // Which of a cell's four columns are written.
    for columns in [&[0, 2][..], &[0, 1, 2], &[0, 1, 1, 2, 3], &[0, 1, 1, 2, 3, 3]] {
        let redrawn = |line: &str| {
            let cell = |cell: &[u8]| -> Vec<u8> {
                columns.iter().filter_map(|&at| cell.get(at).copied()).collect()
            };
            line.as_bytes().chunks(4).flat_map(cell).chain([b'\n']).collect::<Vec<u8>>()
        };
        let text: Vec<u8> = DRAWING.replace('G', "@").lines().flat_map(redrawn).collect();
        assert_eq!(parse("a.txt", &text).unwrap(), clean, "{columns:?}");
    }
    let message = error("a.txt", "+-+-+-+-+\n|       |\n+ +=+ + +\n".to_owned() + &"|\n".repeat(6));
    assert!(message.contains("a.txt:3:4\n") && message.contains("a wall, `-`,"), "{message}");
    assert!(error("a.txt", "+++++").contains("top of a maze"));
}

#[test]
fn the_middle_post_may_have_a_label() {
    let (rim, cells, posts) = ("+-+-+-+-+", "|       |", "+ + + + +");
    let drawn = |middle| [rim, cells, posts, cells, middle, cells, posts, cells, rim].join("\n");
    assert_eq!(
        parse("a.txt", drawn("+ + A + +").as_bytes()).unwrap(),
        parse("a.txt", drawn(posts).as_bytes()).unwrap()
    );
    assert!(error("a.txt", drawn("+ A + + +")).contains("a post"));
}

#[test]
fn a_bar_between_two_walls_means_nothing() {
    let (rim, cells, posts) = ("+-+-+-+-+", "|       |", "+ + + + +");
    let drawn = |last| [rim, cells, posts, cells, posts, cells, posts, last, rim].join("\n");
    assert_eq!(
        parse("a.txt", drawn("|||     |").as_bytes()).unwrap(),
        parse("a.txt", drawn("| |     |").as_bytes()).unwrap()
    );
    assert!(error("a.txt", drawn("||      |")).contains("a.txt:8:2"));
}

#[test]
fn a_broken_drawing_gets_its_line_and_column() {
    for (good, bad, place, words) in [
        ("| S |", "| X |", "8:3", "`X`"),
        ("| S |", "  S |", "8:1", "outer wall"),
        ("| G |", "| G", "2:20", "outer wall"),
        ("| G |", "| G | |", "2:23", "first line ends"),
        ("| G |", "| S |", "2:19", "second `S`"),
        ("| S |", "| G |", "8:3", "start lies in the goal"),
        ("o   o   o---o", "o   o   o-- o", "5:12", "`---`, or as many spaces"),
        ("o   o   o---o", "o   o   o-=-o", "5:11", "`=`"),
        ("o   o---o---o   o   o\n", "", "3:1", "a post"),
        ("|\no---o---o---o---o---o\n", "|\n", "8:1", "breaks off"),
        ("o---o---o---o---o---o\n|  ", "Final\n|  ", "1:1", "top of a maze"),
    ] {
        let message = error("a.txt", DRAWING.replacen(good, bad, 1));
        assert!(
            message.contains(&format!("a.txt:{place}\n")) && message.contains(words),
            "{message}"
        );
    }
    assert!(error("a.txt", "").contains("top of a maze"));
    assert!(error("a.txt", "o---o\n|   |\no---o").contains("1 × 1"));
}

#[test]
fn lists_of_cells_give_the_same_maze() {
    let maze = unmarked();
    assert_eq!(parse("a.MAZ", &as_maz(&maze)).unwrap(), maze);
    let shuffled: Vec<String> =
        as_num(&maze).lines().rev().map(|line| line.replace(' ', "\t")).collect();
    assert_eq!(parse("a.num", (shuffled.join("\r\n") + "\r\n\r\n").as_bytes()).unwrap(), maze);
}

#[test]
fn a_broken_list_of_cells_gets_its_place() {
    let good = as_num(&unmarked());
    let (first, rest) = good.split_once('\n').unwrap();
    for (line, place, words) in [
        ("0 0 0 2 1 1", "1:7", "`2`"),
        ("0 64 0 1 1 1", "1:3", "below 64"),
        ("0 0 0 1 1", "1:10", "5 numbers"),
        ("0 0 0 1 1 1 1", "1:13", "`1`"),
        ("0 0 1 1 0 1", "1:9", "the maze ends there"),
        ("", "256:1", "without the cell (0, 0)"),
        (&format!("{first}\n{first}"), "2:1", "already on line 1"),
    ] {
        let message = error("a.num", format!("{line}\n{rest}"));
        assert!(
            message.contains(&format!("a.num:{place}\n")) && message.contains(words),
            "{message}"
        );
    }
    let mut bytes = as_maz(&unmarked());
    assert!(error("a.maz", &bytes[1..]).contains("has 255"));
    (bytes[17], bytes[18]) = (bytes[17] & !1, bytes[18] | 4);
    let message = error("a.maz", bytes);
    assert!(message.contains("byte 17") && message.contains("(1, 2) has a wall"), "{message}");
}

#[test]
fn a_folder_travels_without_its_other_files() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("mazes/old")).unwrap();
    let write = |name, bytes: &[u8]| std::fs::write(folder.path().join("mazes").join(name), bytes);
    write("b.TXT", DRAWING.as_bytes()).unwrap();
    write("old/a.maz", &as_maz(&unmarked())).unwrap();
    write("LICENSE", b"MIT").unwrap();
    let files = Files::on_disk(folder.path());
    let mazes = load("mazes", &files).unwrap();
    assert!(load("mazes/LICENSE", &Files::on_disk(folder.path())).is_err());
    drop(folder);

    let bundle = files.into_bundle();
    assert_eq!(bundle.contents.keys().collect::<Vec<_>>(), ["mazes/b.TXT", "mazes/old/a.maz"]);
    assert_eq!(load("mazes", &Files::bundled(bundle)).unwrap(), mazes);
    assert!(load("mazes", &Files::none()).unwrap_err().to_string().contains("no maze in `mazes`"));
}
