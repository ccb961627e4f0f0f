//! The rules, written down step by step with no thought for speed. The tests hold the simulator
//! equal to this, and the benchmark measures it against this. It shares no code with it.

#[derive(Clone, Copy, Debug)]
pub struct PlantRow {
    pub name: &'static str,
    pub cost: i32,
    pub health: i32,
    pub period: i32,
    pub damage: i32,
}

#[derive(Clone, Copy, Debug)]
pub struct ZombieRow {
    pub name: &'static str,
    pub letter: char,
    pub health: i32,
    pub bite: i32,
    pub speed: i32,
}

pub const PLANTS: [PlantRow; 8] = [
    PlantRow { name: "moonflower", cost: 2, health: 30, period: 14, damage: 0 },
    PlantRow { name: "sunflower", cost: 4, health: 40, period: 9, damage: 0 },
    PlantRow { name: "marigold", cost: 6, health: 90, period: 7, damage: 0 },
    PlantRow { name: "sunbloom", cost: 12, health: 40, period: 4, damage: 0 },
    PlantRow { name: "peashooter", cost: 2, health: 40, period: 1, damage: 10 },
    PlantRow { name: "repeater", cost: 6, health: 40, period: 1, damage: 20 },
    PlantRow { name: "melon", cost: 9, health: 60, period: 3, damage: 80 },
    PlantRow { name: "cactus", cost: 13, health: 80, period: 1, damage: 40 },
];

pub const ZOMBIES: [ZombieRow; 4] = [
    ZombieRow { name: "basic", letter: 'n', health: 90, bite: 10, speed: 4 },
    ZombieRow { name: "bucket", letter: 'b', health: 200, bite: 10, speed: 4 },
    ZombieRow { name: "giant", letter: 'g', health: 400, bite: 40, speed: 3 },
    ZombieRow { name: "berserker", letter: 'r', health: 120, bite: 15, speed: 8 },
];

#[derive(Clone, Debug)]
pub struct Level {
    pub lanes: usize,
    pub columns: usize,
    pub interval: i32,
    pub sun: i32,
    /// Each zombie with its lane.
    pub wave: Vec<(ZombieRow, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Action {
    pub second: i32,
    /// `None` is the shovel.
    pub plant: Option<PlantRow>,
    pub lane: usize,
    pub column: usize,
}

#[derive(Clone, Copy)]
struct Plant {
    row: PlantRow,
    health: i32,
    progress: i32,
    cooldown: i32,
}

#[derive(Clone, Copy)]
struct Zombie {
    row: ZombieRow,
    lane: usize,
    x: i32,
    health: i32,
}

#[derive(Clone, Copy)]
struct Bullet {
    lane: usize,
    origin: i32,
    x: i32,
    damage: i32,
}

#[derive(Clone)]
pub struct Game<'a> {
    level: &'a Level,
    pub second: i32,
    pub sun: i32,
    pub lowest_sun: i32,
    /// `Some` once the level has ended.
    pub won: Option<bool>,
    cells: Vec<Option<Plant>>,
    zombies: Vec<Zombie>,
    bullets: Vec<Bullet>,
    spawned: usize,
}

/// Follows a schedule to the level's end. On credit, it must be in order of seconds.
pub fn play<'a>(level: &'a Level, mut schedule: &[Action], is_on_credit: bool) -> Game<'a> {
    let mut game = Game::new(level);
    while game.won.is_none() {
        while let Some((action, rest)) = schedule.split_first() {
            let cost = action.plant.map_or(0, |row| row.cost);
            if game.second < action.second || (game.sun < cost && !is_on_credit) {
                break;
            }
            game.act(action);
            schedule = rest;
        }
        game.pass_second();
    }
    game
}

impl<'a> Game<'a> {
    pub fn new(level: &'a Level) -> Self {
        Self {
            level,
            second: 0,
            sun: level.sun,
            lowest_sun: level.sun,
            won: None,
            cells: vec![None; level.lanes * level.columns],
            zombies: Vec::new(),
            bullets: Vec::new(),
            spawned: 0,
        }
    }

    pub fn is_planted(&self, cell: usize) -> bool {
        self.cells[cell].is_some()
    }

    pub fn act(&mut self, action: &Action) {
        self.cells[action.lane * self.level.columns + action.column] =
            action.plant.map(|row| Plant { row, health: row.health, progress: 0, cooldown: 0 });
        self.sun -= action.plant.map_or(0, |row| row.cost);
        self.lowest_sun = self.lowest_sun.min(self.sun);
    }

    /// From the player's turn in one second to that in the next.
    pub fn pass_second(&mut self) {
        let level = self.level;
        if self.spawned < level.wave.len() && self.second == self.spawned as i32 * level.interval {
            let (row, lane) = level.wave[self.spawned];
            let x = 12 * level.columns as i32;
            self.zombies.push(Zombie { row, lane, x, health: row.health });
            self.spawned += 1;
        }
        self.move_zombies();
        self.work();
        if self.zombies.iter().any(|zombie| zombie.x <= 0) {
            self.won = Some(false);
        } else if self.spawned == level.wave.len() && self.zombies.is_empty() {
            self.won = Some(true);
        } else if self.second == (level.wave.len() as i32 - 1) * level.interval + 20 {
            self.won = Some(false);
        } else {
            self.second += 1;
            self.fly();
            self.bite();
        }
    }

    fn fly(&mut self) {
        let (zombies, end) = (&mut self.zombies, 12 * self.level.columns as i32);
        self.bullets.retain_mut(|bullet| {
            bullet.x += 48;
            let in_path = (0..zombies.len()).filter(|&at| {
                zombies[at].lane == bullet.lane
                    && (bullet.origin..=bullet.x).contains(&zombies[at].x)
            });
            let Some(target) = in_path.min_by_key(|&at| zombies[at].x) else {
                return bullet.x < end;
            };
            zombies[target].health -= bullet.damage;
            if zombies[target].health <= 0 {
                zombies.remove(target);
            }
            false
        });
    }

    /// The cell whose plant a zombie reaches.
    fn reached(&self, zombie: &Zombie) -> Option<usize> {
        let column = (zombie.x - 1) / 12;
        let cell = zombie.lane * self.level.columns + column as usize;
        (self.cells[cell].is_some() && zombie.x >= 12 * column + 6).then_some(cell)
    }

    fn bite(&mut self) {
        for zombie in &self.zombies {
            let Some(cell) = self.reached(zombie) else { continue };
            self.cells[cell].take_if(|plant| {
                plant.health -= zombie.row.bite;
                plant.health <= 0
            });
        }
    }

    fn move_zombies(&mut self) {
        for at in 0..self.zombies.len() {
            let zombie = self.zombies[at];
            if self.reached(&zombie).is_some() {
                continue;
            }
            let mut x = zombie.x - zombie.row.speed;
            for column in (0..(zombie.x - 1) / 12).rev() {
                if x > 12 * column + 12 {
                    break;
                }
                if self.is_planted(zombie.lane * self.level.columns + column as usize) {
                    x = 12 * column + 12;
                }
            }
            self.zombies[at].x = x;
        }
    }

    fn work(&mut self) {
        for (lane, cells) in self.cells.chunks_mut(self.level.columns).enumerate() {
            for (column, cell) in cells.iter_mut().enumerate() {
                let Some(plant) = cell else { continue };
                let (row, origin) = (plant.row, 12 * column as i32 + 6);
                if row.damage == 0 {
                    plant.progress += plant.health;
                    if plant.progress >= row.period * row.health {
                        plant.progress -= row.period * row.health;
                        self.sun += 1;
                    }
                    continue;
                }
                plant.cooldown = (plant.cooldown - 1).max(0);
                let is_target = |zombie: &Zombie| zombie.lane == lane && zombie.x >= origin;
                if plant.cooldown == 0 && self.zombies.iter().any(is_target) {
                    let damage = row.damage * plant.health / row.health;
                    self.bullets.push(Bullet { lane, origin, x: origin, damage });
                    plant.cooldown = row.period;
                }
            }
        }
    }
}
