//! Level files.

use super::*;

const SMALL: &str = "lanes = 2\ninterval = 9\nsun = 6\nzombies = 'nb'\nzombie_lanes = '01'\n";

fn level(text: &str) -> Result<Level, Invalid> {
    level_file::read(&Source::new("lawn.toml", text))
}

#[test]
fn a_level_reads_alike_however_it_is_typed() {
    let clean = level(&format!("{SMALL}[plant.melon]\ncost = 1")).unwrap();
    let untidy = "\u{feff}Lanes = 2\r\n\r\nINTERVAL = 9.0\r\nsun = 6 # little\r\nzombies = 'N, B'\r\n\
                  zombie-lanes = '0 1'\r\n[Plant.Melon]\r\nCost = 1";
    assert_eq!(level(untidy).unwrap(), clean);
    assert_eq!((clean.plants[6].cost, clean.plants[6].damage), (1, 80));
}

#[test]
fn a_bad_level_shows_the_line_the_value_and_the_fix() {
    let changed = |from: &str, to: &str| SMALL.replace(from, to);
    let with = |more: &str| format!("{SMALL}{more}");
    let state = |keys: &str| with(&format!("[state.calm]\n{keys}"));
    let cases: [(String, &[&str]); 22] = [
        (changed("lanes = 2", "lanes = 0"), &["lawn.toml:1:9", "0 is not", "from 1 to 8"]),
        (with("columns = 1000000"), &["6 | columns = 1000000", "from 1 to 16"]),
        (with("colums = 3"), &["lawn.toml:6:1", "did you mean `columns`?"]),
        (changed("sun = 6", "sun = nan"), &["3 | sun = nan", "finite"]),
        (changed("sun = 6", "sun = -1"), &["3 | sun = -1", "from 0 to"]),
        (changed("sun = 6", "sun 6"), &["lawn.toml:3", "not valid TOML"]),
        (changed("interval = 9\n", ""), &["lawn.toml", "add `interval`"]),
        (with("unknown = 1000").replace("= 9", "= 99"), &["2 | interval = 99", "shorten"]),
        (changed("'nb'", "'nx'"), &["lawn.toml:4", "`x`", "n (basic)"]),
        (changed("'nb'", "''").replace("'01'", "''"), &["lawn.toml:4", "no zombies"]),
        (changed("'01'", "'02'"), &["lawn.toml:5", "no lane `2`", "raise `lanes`"]),
        (changed("'01'", "'0'"), &["lawn.toml:5", "1 lanes are given for 2"]),
        (changed("zombie_lanes = '01'", ""), &["add `zombie_lanes`"]),
        (with("plants = ['mellon']"), &["lawn.toml:6", "did you mean `melon`?"]),
        (with("[plant.melon]\nperiod = 0"), &["7 | period = 0", "from 1 to"]),
        (with("[plant.daisy]\ncost = 1"), &["lawn.toml:6", "`health` is missing"]),
        (with("[plant.shovel]"), &["lawn.toml:6", "another name"]),
        (with("[plant.marigold]\nperiod = 900"), &["900 × health 90", "32767"]),
        (with("[zombie.giant]\nletter = 'n'"), &["lawn.toml:7", "no other zombie"]),
        (state("start = 1\nnext.calm = 0.5\ndraws.n = 1"), &["lawn.toml:8", "add up to 0.500"]),
        (state("start = 1\nnext.clam = 1\ndraws.n = 1"), &["lawn.toml:8", "did you mean `calm`?"]),
        (state("next.calm = 1\ndraws.n = 1"), &["`start` chances add up to 0.000"]),
    ];
    for (text, parts) in cases {
        assert_says(&from_file(&text, "").err().expect(&text), parts);
    }
}

#[test]
fn a_level_that_does_not_exist_is_explained() {
    let refusal = |settings| build(&Kind, settings).err().unwrap();
    assert_says(&refusal("level = 5"), &["1 | level = 5", "1, 2, 3, 4, or the path"]);
    assert_says(&refusal("level = 'gone.toml'"), &["1 | level = 'gone.toml'", "`gone.toml`"]);
}

#[test]
fn the_largest_figures_overflow_nothing() {
    let text = "lanes = 8\ncolumns = 16\ninterval = 10\nsun = 1000000\nzombies = ''\nunknown = 1000
        plant.free = { cost = 0, health = 30000, period = 1, damage = 0 }
        plant.cannon = { cost = 0, health = 30000, period = 1, damage = 30000 }
        zombie.basic = { health = 30000, bite = 1, speed = 1 }
        zombie.berserker = { bite = 30000, speed = 30000 }";
    for player in ["policy", "schedule"] {
        let problem = &from_file(text, &format!("player = '{player}'")).unwrap();
        for index in 0..3 {
            let genes = problem.domain.sample(&mut Stream::new(index.into()));
            assert_eq!(play(problem, &genes, index).flaw(), None);
            let replay =
                problem.replays.as_ref().unwrap().replay(&genes, Episode::validation(1, index));
            assert!((1..=3_001).contains(&replay.frames.len()));
        }
    }
}
