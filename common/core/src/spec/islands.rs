//! The `[[islands]]` tables.

use serde_json::{Value, json};

use super::ResultOrder;
use super::overrides::Override;
use super::print::Section;
use crate::algorithm::{Algorithm, AlgorithmKind, Setup};
use crate::defaults::IslandDefaults;
use crate::domain::Domain;
use crate::encoding::Encoding;
use crate::genome::Genome;
use crate::input::{Invalid, InvalidKind, Node, Settings, Table};
use crate::limits;
use crate::random::Stream;
use crate::registry::Registry;

/// Some islands that are alike but for their random streams.
#[derive(Clone)]
pub struct IslandGroup {
    pub algorithm: AlgorithmKind,
    pub count: usize,
    pub population: usize,
    /// Generations under way at once.
    pub window: usize,
    /// Whether its algorithm searches the spec's [encoding](Encoding), behind a preprocessor.
    pub preprocess: bool,
    /// Every key of the table.
    pub settings: Settings,
    /// The table with only the algorithm's own keys left to read.
    own_keys: Table,
}

impl IslandGroup {
    /// A new island's algorithm.
    pub fn create(&self, domain: &Domain, stream: Stream, starts: &[Genome]) -> Box<dyn Algorithm> {
        let setup =
            Setup { domain, population: self.population, window: self.window, stream, starts };
        (self.algorithm.create)(&mut self.own_keys.clone(), setup)
            .expect("these settings were checked with the spec")
    }

    pub fn read(
        node: &Node,
        defaults: &[IslandDefaults],
        (own, encoding): (&Domain, &Encoding),
        registry: &Registry,
    ) -> Result<Self, Invalid> {
        let mut table = node.table()?;
        let names = registry.algorithm_names();
        let default_name = defaults.first().map_or(names[0], |island| island.algorithm);
        let options: Vec<_> = registry.algorithms.iter().map(|kind| (kind.name, *kind)).collect();
        let algorithm =
            table.choice("algorithm", default_name, &options, "How these islands search")?;
        let suits = |kind: &AlgorithmKind| {
            kind.finds_front == own.has_front()
                && [own, &encoding.domain].iter().any(|domain| (kind.suits)(&domain.space))
        };
        if !suits(&algorithm) {
            let suited = registry.algorithms.iter().filter(|kind| suits(kind));
            let suited: Vec<_> = suited.map(|kind| kind.name).collect();
            let fault = match (algorithm.finds_front, own.objectives) {
                (true, 1) => "is for several objectives, and this problem has one score".into(),
                (false, count @ 2..) => {
                    format!("is for one objective, and this problem has {count}")
                }
                _ => "cannot search this problem's genomes".into(),
            };
            let message = format!("`{}` {fault}", algorithm.name);
            return Err(table.invalid(
                "algorithm",
                message,
                format!("use one of: {}", suited.join(", ")),
            ));
        }
        let count = table.integer("count", 1, 1..=limits::ISLANDS, "This many islands alike")?;
        if let Some(advised) = defaults.iter().find(|island| island.algorithm == algorithm.name) {
            table.fill_from(&advised.to_value());
        }
        let about = "Leaves constants out, plays every start, and without noise no genome twice";
        let written = table.optional("preprocess", about).map(|node| node.boolean()).transpose()?;
        let is_needed = encoding.is_needed || !(algorithm.suits)(&own.space);
        if is_needed && written == Some(false) {
            let message = format!("`{}` cannot search these parameters without it", algorithm.name);
            return Err(table.invalid("preprocess", message, "remove it"));
        }
        let preprocess = is_needed || written.unwrap_or(algorithm.preprocesses);
        let domain = if preprocess { &encoding.domain } else { own };
        let sizes = algorithm.min_population..=limits::POPULATION;
        let default_population = (algorithm.default_population)(domain);
        let population =
            table.integer("population", default_population, sizes, "Candidates per generation")?;
        let about =
            "Generations under way at once, so that threads need not wait for a slow episode";
        let window = table.optional("window", about);
        let window = window.map_or(Ok(1), |window| window.integer(1..=limits::WINDOW))?;
        if window > 1 && !algorithm.overlaps {
            let able = registry.algorithms.iter().filter(|kind| kind.overlaps);
            let able: Vec<_> = able.map(|kind| kind.name).collect();
            let message = format!("`{}` has one generation under way at a time", algorithm.name);
            let help = format!("remove `window`, or use one of: {}", able.join(", "));
            return Err(table.invalid("window", message, help));
        }
        let own_keys = table.clone();
        (algorithm.create)(
            &mut table,
            Setup { domain, population, window, stream: Stream::new(0), starts: &[] },
        )?;
        Ok(Self {
            algorithm,
            count,
            population,
            window,
            preprocess,
            settings: table.finish()?,
            own_keys,
        })
    }
}

pub(super) fn candidates(groups: &[IslandGroup]) -> u64 {
    groups.iter().map(|group| group.count as u64 * group.population as u64).sum()
}

/// Refuses arrival order where nothing could arrive out of order.
pub(super) fn check_order(
    islands: &Node,
    groups: &[IslandGroup],
    order: ResultOrder,
) -> Result<(), Invalid> {
    if order == ResultOrder::Fixed || groups.iter().any(|group| group.window > 1) {
        return Ok(());
    }
    Err(islands
        .invalid(
            "with `order = \"arrival\"` an island needs several generations under way",
            "give one a `window` of 2 or more, or leave the islands to `search.parallel`",
        )
        .of_kind(InvalidKind::ArrivalWithoutWindow))
}

/// The islands as written, or else the problem's, with the overrides applied.
pub(super) fn written_or_default(
    written: Option<Node>,
    defaults: &[IslandDefaults],
    overrides: &[&Override],
) -> Result<Node, Invalid> {
    let is_default = written.is_none();
    let islands = written
        .map_or_else(|| defaults.iter().map(IslandDefaults::to_value).collect(), |node| node.value);
    // `[islands]` for `[[islands]]` is a common slip with only one meaning.
    let islands = if islands.is_object() { json!([islands]) } else { islands };
    let mut document = json!({ "islands": islands });
    if is_default {
        // Keys that the problem advises for one algorithm mean nothing to another.
        for index in overrides.iter().filter_map(|one| one.island_whose_algorithm_is_set()) {
            if let Some(Value::Object(island)) = document["islands"].get_mut(index) {
                island.retain(|key, _| ["count", "preprocess"].contains(&key.as_str()));
            }
        }
    }
    overrides.iter().try_for_each(|one| one.apply(&mut document))?;
    Ok(Node::at("islands", document["islands"].take()))
}

pub(super) fn read_all(
    islands: &Node,
    defaults: &[IslandDefaults],
    (domain, encoding): (&Domain, &Encoding),
    registry: &Registry,
    sections: &mut Vec<Section>,
) -> Result<Vec<IslandGroup>, Invalid> {
    let mut groups = Vec::new();
    let (mut count, mut genes) = (0, 0);
    for node in islands.list()? {
        let group = IslandGroup::read(&node, defaults, (domain, encoding), registry)?;
        count += group.count;
        genes += (group.count * group.population * group.window) as u64
            * domain.space.max_genes() as u64;
        if count > limits::ISLANDS {
            let message = format!("{count} islands are over the limit of {}", limits::ISLANDS);
            return Err(node.invalid(message, "lower `count`"));
        }
        if genes > limits::GENERATION_GENES {
            let message = format!(
                "a generation would hold {genes} genes, over the limit of {}",
                limits::GENERATION_GENES
            );
            return Err(node
                .invalid(message, "lower `search.parallel`, or `population`, `window` or `count`")
                .of_kind(InvalidKind::GenerationTooLarge));
        }
        sections.push(Section::item("islands", group.settings.clone()));
        groups.push(group);
    }
    if groups.is_empty() {
        return Err(
            islands.invalid("there are no islands", "add an [[islands]] table, or remove the key")
        );
    }
    Ok(groups)
}
