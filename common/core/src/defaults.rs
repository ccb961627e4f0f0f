//! How a problem is searched where its spec does not say.

use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct SearchDefaults {
    /// A user's own island takes the keys that it leaves out from the first of these with its
    /// algorithm, in the [first released](Self::first_released) defaults.
    pub islands: Vec<IslandDefaults>,
    /// What they were chosen for, to follow "for".
    pub reason: &'static str,
    /// Keys of `[migration]`.
    pub migration: Map<String, Value>,
    /// Per evaluation and in validation. Without noise both are 1 all the same.
    pub episodes: u32,
    pub validation_episodes: u32,
    pub budget: Budget,
    /// What these replaced, if that was released. With them an unchanged spec file resolves as it
    /// did then, which is how `run --resume` finds a run that the earlier release began.
    pub former: Option<Box<Self>>,
}

/// The default stop rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    Generations(u64),
    Evaluations(u64),
    Steps(u64),
}

/// One `[[islands]]` table.
#[derive(Clone, Debug, PartialEq)]
pub struct IslandDefaults {
    pub algorithm: &'static str,
    /// `count`, `population` and the algorithm's own, which only it knows.
    pub keys: Map<String, Value>,
}

impl SearchDefaults {
    pub fn new(islands: impl Into<Vec<IslandDefaults>>, budget: Budget) -> Self {
        let islands = islands.into();
        Self {
            islands,
            reason: "this problem",
            migration: Map::new(),
            episodes: 8,
            validation_episodes: 1000,
            budget,
            former: None,
        }
    }

    /// A spec that names its islands goes by these, so that it means the same in every release.
    pub fn first_released(&self) -> &Self {
        self.former.as_deref().map_or(self, Self::first_released)
    }

    pub fn with_migration(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.migration.insert(key.into(), value.into());
        self
    }

    pub fn episodes(self, episodes: u32, validation_episodes: u32) -> Self {
        Self { episodes, validation_episodes, ..self }
    }
}

impl IslandDefaults {
    pub fn of(algorithm: &'static str) -> Self {
        Self { algorithm, keys: Map::new() }
    }

    pub fn count(self, count: usize) -> Self {
        self.with("count", count)
    }

    pub fn population(self, population: usize) -> Self {
        self.with("population", population)
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.keys.insert(key.into(), value.into());
        self
    }

    /// A key that is a whole number, or 1 if it is absent.
    pub fn size(&self, key: &str) -> usize {
        self.keys.get(key).and_then(Value::as_u64).unwrap_or(1) as usize
    }

    /// As a spec would have it.
    pub fn to_value(&self) -> Value {
        self.clone().with("algorithm", self.algorithm).keys.into()
    }
}
