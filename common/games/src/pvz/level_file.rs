//! Reads a level from TOML.

use archipel_core::input::{Files, Invalid, Node, Source, Table};
use serde_json::Value;

use super::level::{self, Level, MAX_COLUMNS, MAX_LANES, PlantKind, Spawn, ZombieKind};
use super::model::{HiddenState, MAX_STATES, WaveModel};
use super::producers::MAX_WORK;

/// These two keep the longest episode so short that it need not be cancelled.
const MAX_SPAWNS: usize = 1_000;
const MAX_SECONDS: i32 = 10_000;
/// Rows of the table of plants, and of that of zombies.
const MAX_KINDS: usize = 26;

/// The level that the setting `level` names: a number or a path.
pub fn named(setting: &Node, files: &Files) -> Result<Level, Invalid> {
    let number = match &setting.value {
        Value::String(path) => match path.trim().parse::<i64>() {
            Ok(number) => Node { value: number.into(), ..setting.clone() },
            Err(_) => return read(&files.source(path).map_err(|error| error.at(&setting.path))?),
        },
        _ => setting.clone(),
    };
    let number = number
        .integer(1..=level::BUILT_IN.len())
        .map_err(|_| setting.expected("1, 2, 3, 4, or the path of a level file in \"quotes\""))?;
    read(&Source::new("level", level::BUILT_IN[number - 1]))
}

pub fn read(source: &Source) -> Result<Level, Invalid> {
    source.read_toml(|root| {
        let mut table = root.table()?;
        let lanes = table.integer("lanes", 1, 1..=MAX_LANES, "")?;
        let columns = table.integer("columns", 9, 1..=MAX_COLUMNS, "")?;
        let pace = table.required("interval", "seconds between spawns")?;
        let interval = pace.integer(1..=MAX_SECONDS)?;
        let sun = table.required("sun", "the sun at the start")?.integer(0..=1_000_000)?;
        let letters = table.required("zombies", "a letter per zombie, such as \"nnbr\"")?;
        let digits = table.optional("zombie_lanes", "");
        let unknown = table.integer("unknown", 0, 0..=MAX_SPAWNS, "")?;
        let available = table.optional("plants", "");
        let plant_rows = table.optional("plant", "");
        let zombie_rows = table.optional("zombie", "");
        let states = table.optional("state", "");
        table.finish()?;

        let plants = only(available, read_plants(plant_rows)?)?;
        let zombies = read_zombies(zombie_rows)?;
        let known = read_wave(&letters, digits, &zombies, lanes)?;
        if known.is_empty() && unknown == 0 {
            let help = "give a letter per zombie, such as \"nnbr\", or set `unknown`";
            return Err(letters.invalid("the level has no zombies", help));
        }
        let model = match states {
            Some(states) => read_model(&states, &zombies)?,
            None => WaveModel::standard(zombies.len()),
        };
        let level = Level { lanes, columns, interval, sun, plants, zombies, known, unknown, model };
        if level.last_spawn() > MAX_SECONDS {
            let message = format!("the last zombie would spawn at second {}", level.last_spawn());
            let help =
                format!("shorten `interval` or the wave: the limit is {MAX_SECONDS} seconds");
            return Err(pace.invalid(message, help));
        }
        Ok(level)
    })
}

/// The rows of a table, by their names in lower case.
fn rows(table: Option<Node>) -> Result<Vec<(String, Node)>, Invalid> {
    let mut rows: Vec<(String, Node)> = Vec::new();
    for (name, row) in table.map_or(Ok(Vec::new()), |table| table.entries())? {
        let name = name.trim().to_lowercase().replace('-', "_");
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_plain || !(1..=32).contains(&name.len()) {
            let help = "use 1 to 32 ASCII letters, digits and underscores";
            return Err(row.invalid(format!("`{name}` cannot be a name"), help));
        }
        if rows.iter().any(|(earlier, _)| *earlier == name) {
            return Err(row.invalid(format!("`{name}` is given twice"), "keep one of the two"));
        }
        check_room(rows.len(), MAX_KINDS, &row)?;
        rows.push((name, row));
    }
    Ok(rows)
}

fn check_room(taken: usize, limit: usize, row: &Node) -> Result<(), Invalid> {
    if taken < limit {
        return Ok(());
    }
    Err(row.invalid(format!("a level has at most {limit} of these"), "remove some"))
}

/// A number of a table's row, which a standard row already has and a new one must give.
fn figure(row: &mut Table, key: &str, standard: Option<i32>, min: i32) -> Result<i32, Invalid> {
    let range = min..=30_000;
    match standard {
        Some(standard) => row.integer(key, standard, range, ""),
        None => row
            .required(key, "this name is not a standard one, so it needs every key")?
            .integer(range),
    }
}

fn read_plants(table: Option<Node>) -> Result<Vec<PlantKind>, Invalid> {
    let mut plants = level::standard_plants();
    for (name, node) in rows(table)? {
        if name == "shovel" {
            return Err(node.invalid("`shovel` is not a plant", "choose another name"));
        }
        let place = plants.iter().position(|kind| kind.name == name);
        let (standard, mut row) = (place.map(|place| &plants[place]), node.table()?);
        let kind = PlantKind {
            cost: figure(&mut row, "cost", standard.map(|kind| kind.cost), 0)?,
            health: figure(&mut row, "health", standard.map(|kind| kind.health), 1)?,
            period: figure(&mut row, "period", standard.map(|kind| kind.period), 1)?,
            damage: figure(&mut row, "damage", standard.map(|kind| kind.damage), 0)?,
            name,
        };
        row.finish()?;
        if kind.is_producer() && kind.period * kind.health > MAX_WORK {
            let message = format!("period {} × health {} is too much", kind.period, kind.health);
            let help = format!("keep a producer's period × health at {MAX_WORK} or less");
            return Err(node.invalid(message, help));
        }
        match place {
            Some(place) => plants[place] = kind,
            None => check_room(plants.len(), MAX_KINDS, &node).map(|()| plants.push(kind))?,
        }
    }
    Ok(plants)
}

/// The plants that `available` names, or all.
fn only(available: Option<Node>, plants: Vec<PlantKind>) -> Result<Vec<PlantKind>, Invalid> {
    let Some(available) = available else { return Ok(plants) };
    let names: Vec<&str> = plants.iter().map(|kind| kind.name.as_str()).collect();
    let mut places = Vec::new();
    for name in available.list()? {
        places.push(name.position_among(&names)?);
    }
    if places.is_empty() {
        return Err(available.expected("the name of one plant or more"));
    }
    places.sort_unstable();
    places.dedup();
    Ok(places.into_iter().map(|place| plants[place].clone()).collect())
}

fn read_zombies(table: Option<Node>) -> Result<Vec<ZombieKind>, Invalid> {
    let mut zombies = level::standard_zombies();
    for (name, node) in rows(table)? {
        let place = zombies.iter().position(|kind| kind.name == name);
        let (standard, mut row) = (place.map(|place| &zombies[place]), node.table()?);
        let letter = match standard {
            Some(kind) => row.or("letter", kind.letter.to_string(), ""),
            None => {
                row.required("letter", "this name is not a standard one, so it needs every key")?
            }
        };
        let is_free = |c| zombies.iter().all(|kind| kind.letter != c || kind.name == name);
        let letter = (letter.text()?.trim().to_lowercase().parse::<char>().ok())
            .filter(|&c| c.is_ascii_lowercase() && is_free(c))
            .ok_or_else(|| letter.expected("one letter from a to z that no other zombie has"))?;
        let kind = ZombieKind {
            letter,
            health: figure(&mut row, "health", standard.map(|kind| kind.health), 1)?,
            bite: figure(&mut row, "bite", standard.map(|kind| kind.bite), 0)?,
            speed: figure(&mut row, "speed", standard.map(|kind| kind.speed), 1)?,
            name,
        };
        row.finish()?;
        match place {
            Some(place) => zombies[place] = kind,
            None => zombies.push(kind),
        }
    }
    Ok(zombies)
}

/// The kind of zombie that a letter stands for, in either case.
fn kind_of(letter: char, zombies: &[ZombieKind]) -> Result<usize, Invalid> {
    zombies.iter().position(|kind| kind.letter == letter.to_ascii_lowercase()).ok_or_else(|| {
        let known: Vec<_> =
            zombies.iter().map(|kind| format!("{} ({})", kind.letter, kind.name)).collect();
        Invalid::new(
            format!("no zombie has the letter `{letter}`"),
            format!("the letters are: {}", known.join(", ")),
        )
    })
}

/// The characters of a text, which spaces, line ends and commas may group.
fn symbols(node: &Node) -> Result<Vec<char>, Invalid> {
    Ok(node.text()?.chars().filter(|&c| !c.is_whitespace() && c != ',').collect())
}

fn read_wave(
    letters: &Node,
    digits: Option<Node>,
    zombies: &[ZombieKind],
    lanes: usize,
) -> Result<Vec<Spawn>, Invalid> {
    let mut wave = Vec::new();
    for letter in symbols(letters)? {
        check_room(wave.len(), MAX_SPAWNS, letters)?;
        let kind = kind_of(letter, zombies).map_err(|error| error.at(&letters.path))?;
        wave.push(Spawn { kind, lane: 0 });
    }
    let Some(node) = digits else {
        if lanes == 1 || wave.is_empty() {
            return Ok(wave);
        }
        let help = format!("add `zombie_lanes`: a digit from 0 to {} per zombie", lanes - 1);
        return Err(letters.invalid(format!("these zombies need a lane each, of {lanes}"), help));
    };
    let digits = symbols(&node)?;
    if digits.len() != wave.len() {
        let message = format!("{} lanes are given for {} zombies", digits.len(), wave.len());
        return Err(node.invalid(message, "write one digit per letter of `zombies`"));
    }
    for (spawn, digit) in wave.iter_mut().zip(digits) {
        let lane = digit.to_digit(10).map(|lane| lane as usize).filter(|&lane| lane < lanes);
        spawn.lane = lane.ok_or_else(|| {
            let help = format!("write digits from 0 to {}, or raise `lanes`", lanes - 1);
            node.invalid(format!("there is no lane `{digit}`"), help)
        })?;
    }
    Ok(wave)
}

fn read_model(table: &Node, zombies: &[ZombieKind]) -> Result<WaveModel, Invalid> {
    let rows = rows(Some(table.clone()))?;
    let names: Vec<String> = rows.iter().map(|(name, _)| name.clone()).collect();
    let letters: Vec<String> = zombies.iter().map(|kind| kind.letter.into()).collect();
    let (mut states, mut starts) = (Vec::new(), Vec::new());
    for (name, node) in rows {
        check_room(states.len(), MAX_STATES, &node)?;
        let mut row = node.table()?;
        starts.push(row.number("start", 0.0, 0.0..=1.0, "")?);
        let next = chances(&row.required("next", "the chance of each state to follow")?, &names)?;
        let draws = chances(&row.required("draws", "the chance of each letter")?, &letters)?;
        row.finish()?;
        states.push(HiddenState { name, start: 0.0, next, draws });
    }
    normalise(&mut starts, table, "the states' `start` chances")?;
    for (state, start) in states.iter_mut().zip(starts) {
        state.start = start;
    }
    Ok(WaveModel { states })
}

/// The chance of each name, 0 where the table leaves it out.
fn chances(node: &Node, names: &[String]) -> Result<Vec<f64>, Invalid> {
    let mut table = node.table()?;
    let chances = names.iter().map(|name| table.number(name, 0.0, 0.0..=1.0, ""));
    let mut chances = chances.collect::<Result<Vec<_>, _>>()?;
    table.finish()?;
    normalise(&mut chances, node, "these chances")?;
    Ok(chances)
}

/// Scales chances to a sum of 1. Their sum may be off by rounding, as in three times 0.33.
fn normalise(chances: &mut [f64], node: &Node, what: &str) -> Result<(), Invalid> {
    let sum = chances.iter().sum::<f64>() + 0.0;
    if (sum - 1.0).abs() > 0.015 {
        return Err(node.invalid(format!("{what} add up to {sum:.3}"), "make them add up to 1"));
    }
    chances.iter_mut().for_each(|chance| *chance /= sum);
    Ok(())
}
