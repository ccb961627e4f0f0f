//! Spends `search.parallel` on whatever was measured to reach a good answer soonest. docs/width.md has
//! the measurements.

use archipel_core::defaults::{Budget, IslandDefaults, SearchDefaults};
use archipel_core::domain::Domain;
use archipel_core::limits;
use archipel_core::spec::{ResultOrder, Width};

use super::{builtin, guided, portfolio, surrogate};

/// Up to this width, twice as many episodes are asked for as can play, so that no thread waits for a
/// slow one. A wider search loses more by its older news than it gains by the extra candidates.
const MOST_OVERLAPPED: usize = 64;
/// Under noise, more candidates than this teach less than more episodes of each.
const MOST_NOISY_CANDIDATES: usize = 512;
/// A problem that is better searched on several islands gets more of them, rather than larger ones.
const MOST_ON_ONE_OF_SEVERAL: usize = 256;
/// Migration was measured to gain only among more islands than this.
const FEW_ISLANDS: usize = 4;
/// In arrival order, a wider search asks for several candidates at a time, which saves messages.
const MOST_SINGLES: usize = 256;
/// From this width, `surrogate` reaches BBOB's targets in fewer waves than `guided`.
const LEAST_SURROGATE: usize = 32;
/// `guided` gives each generation to one of its parts, so a wide search has about this many at once.
const GUIDED_GENERATIONS: usize = 8;
const MOST_GUIDED_CANDIDATES: usize = 256;

pub fn widen(
    narrow: SearchDefaults,
    domain: &Domain,
    width: Width,
    episodes: Option<u32>,
) -> SearchDefaults {
    let mut wide = SearchDefaults { former: None, ..narrow };
    wide.episodes = if domain.noisy { episodes.unwrap_or(narrow.episodes) } else { 1 };
    for island in &mut wide.islands {
        let kind = builtin().into_iter().find(|kind| kind.name == island.algorithm);
        let usual = kind.map_or(1, |kind| (kind.default_population)(domain));
        island.keys.entry("population").or_insert(usual.into());
    }
    let before = candidates(&wide.islands);
    let is_portfolio = wide.islands[0].algorithm == portfolio::KIND.name;
    let is_guided = wide.islands[0].algorithm == guided::KIND.name;
    let is_plain = domain.constraints.count() == 0 && domain.conditions.is_none();
    let wants_surrogate =
        is_portfolio || is_guided && is_plain && width.episodes >= LEAST_SURROGATE;
    if wants_surrogate && (surrogate::KIND.suits)(&domain.space) {
        let preprocess = wide.islands[0].keys.remove_entry("preprocess");
        wide.islands = vec![surrogate_island(width)];
        wide.islands[0].keys.extend(preprocess);
        wide.reason = "up to 200 numbers without noise, at this width";
    } else if is_guided {
        let (population, window) = guided_shape(width);
        wide.islands = vec![with_window(wide.islands[0].clone().population(population), window)];
    } else {
        if is_portfolio {
            wide.islands[0].algorithm = "cmaes";
        }
        enlarge(&mut wide, domain, width, episodes.is_none());
    }
    choose_migration(&mut wide);
    // A wider search needs more evaluations for the same answer, though fewer for each thread.
    let narrow_episodes = before * narrow.episodes.min(wide.episodes) as usize;
    let growth = libm::pow(width.episodes as f64 / narrow_episodes as f64, 0.75).max(1.0);
    let grown = |count: u64| (count as f64 * growth) as u64;
    wide.budget = match wide.budget {
        Budget::Evaluations(count) => Budget::Evaluations(grown(count)),
        Budget::Steps(count) => Budget::Steps(grown(count)),
        Budget::Generations(count) => {
            Budget::Generations(count * wide.islands[0].size("window") as u64)
        }
    };
    wide
}

fn surrogate_island(Width { episodes, order }: Width) -> IslandDefaults {
    let (population, under_way) = match order {
        ResultOrder::Arrival => (episodes.div_ceil(MOST_SINGLES), episodes.max(2)),
        ResultOrder::Fixed if (2..=MOST_OVERLAPPED).contains(&episodes) => {
            (episodes.div_ceil(16), 2 * episodes)
        }
        ResultOrder::Fixed => (episodes.min(limits::POPULATION), episodes),
    };
    let island = IslandDefaults::of(surrogate::KIND.name).population(population);
    with_window(island, under_way.div_ceil(population))
}

/// The population and the window.
fn guided_shape(Width { episodes, order }: Width) -> (usize, usize) {
    let population = match order {
        ResultOrder::Arrival => episodes.div_ceil(2 * GUIDED_GENERATIONS),
        ResultOrder::Fixed => {
            episodes.div_ceil(GUIDED_GENERATIONS).max(episodes.min(4).div_ceil(2))
        }
    };
    let population =
        population.min(MOST_GUIDED_CANDIDATES).max(episodes.div_ceil(limits::WINDOW - 1));
    let window = match order {
        ResultOrder::Arrival => episodes.div_ceil(population) + 1,
        ResultOrder::Fixed if (2..=MOST_OVERLAPPED).contains(&episodes) => {
            (2 * episodes).div_ceil(population)
        }
        ResultOrder::Fixed => episodes.div_ceil(population),
    };
    (population, window)
}

/// Keeps the algorithms, and gives them more candidates, episodes or generations at once.
fn enlarge(
    wide: &mut SearchDefaults,
    domain: &Domain,
    Width { episodes, order }: Width,
    may_add_episodes: bool,
) {
    let generation = |wide: &SearchDefaults| candidates(&wide.islands) * wide.episodes as usize;
    let wanted = match order {
        ResultOrder::Arrival => episodes / 16,
        ResultOrder::Fixed if episodes <= MOST_OVERLAPPED => 3 * episodes / 4,
        ResultOrder::Fixed => episodes,
    };
    if domain.noisy && may_add_episodes {
        let most = MOST_NOISY_CANDIDATES * wide.episodes as usize;
        wide.episodes *= wanted.div_ceil(most).max(1) as u32;
    }
    let before = generation(wide);
    for island in &mut wide.islands {
        let population = island.size("population");
        let (grown, count) = ((population * wanted / before).max(population), island.size("count"));
        let copies =
            if count > 1 && !domain.noisy { grown.div_ceil(MOST_ON_ONE_OF_SEVERAL) } else { 1 };
        island.keys.insert("count".into(), (count * copies).into());
        island.keys.insert("population".into(), (grown / copies).min(limits::POPULATION).into());
    }
    let window = match order {
        // One more, since an island asks only once a whole generation has room.
        ResultOrder::Arrival => episodes.div_ceil(generation(wide)) + 1,
        ResultOrder::Fixed if episodes <= MOST_OVERLAPPED => {
            (9 * episodes / 4).div_ceil(generation(wide))
        }
        ResultOrder::Fixed => 1,
    };
    wide.islands = wide.islands.drain(..).map(|island| with_window(island, window)).collect();
}

/// Unless the problem has a choice of its own.
fn choose_migration(wide: &mut SearchDefaults) {
    if !wide.migration.is_empty() {
        return;
    }
    let islands: usize = wide.islands.iter().map(|island| island.size("count")).sum();
    let keys = match islands > FEW_ISLANDS {
        true => vec![("topology", "full".into()), ("every", 25.into()), ("lag", 0.into())],
        false => vec![("topology", "none".into())],
    };
    wide.migration.extend(keys.into_iter().map(|(key, value)| (key.into(), value)));
}

fn with_window(island: IslandDefaults, window: usize) -> IslandDefaults {
    if window > 1 { island.with("window", window) } else { island }
}

fn candidates(islands: &[IslandDefaults]) -> usize {
    let of = |island: &IslandDefaults| island.size("count") * island.size("population");
    islands.iter().map(of).sum()
}
