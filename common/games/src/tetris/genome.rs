//! Weights as genes and as JSON.
//!
//! A genome of the space has a gene for each of the problem's features. One that weighs other
//! features, such as a preset of another set, has a gene for the whole catalogue and a spare one,
//! so that its length tells it apart.

use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Node, Table};
use archipel_core::space::{Block, Gene, Space};
use serde_json::Value;

use super::feature::{ALL, COUNT, Feature, NAMES, PerFeature, RICH, SETS};
use super::weights::MAX_WEIGHT;

/// How far from a `[[start]]` genome to look first, as a share of a weight's reach.
const SPREAD: f64 = 0.06;

/// The features that a search weighs, in the order of its genes.
#[derive(Clone, Debug)]
pub struct GeneLayout(Vec<Feature>);

impl GeneLayout {
    pub fn read(settings: &mut Table) -> Result<Self, Invalid> {
        let about =
            "What the rating weighs: dellacherie, bcts, dt, rich, quadratic, or a list of features";
        let node = settings.or("features", "dellacherie", about);
        if !node.value.is_array() {
            let (name, count) = node.choice(&SETS.map(|set| (set.0, set)))?;
            settings.resolve(name.into());
            return Ok(Self(ALL[..count].to_vec()));
        }
        let mut features = Vec::new();
        for name in node.list()? {
            features.push(unlisted_feature(&name, &features)?);
        }
        if features.is_empty() {
            return Err(node.expected("at least one feature, such as [\"holes\"]"));
        }
        settings.resolve(features.iter().map(|feature| feature.name()).collect());
        Ok(Self(features))
    }

    pub fn features(&self) -> &[Feature] {
        &self.0
    }

    pub fn space(&self) -> Space {
        let block = |feature: &Feature| Block::Genes {
            gene: Gene::real(-feature.reach(), feature.reach()),
            length: 1,
            spread: Some(SPREAD * feature.reach()),
        };
        Space::new(self.0.iter().map(block).collect())
    }

    /// The features that a genome weighs, with their weights.
    pub fn entries(&self, genes: &[f64]) -> Vec<(Feature, f64)> {
        let features = if genes.len() == self.0.len() {
            &self.0
        } else {
            let used = genes.iter().rposition(|&weight| weight != 0.0).map_or(0, |last| last + 1);
            &ALL[..SETS.iter().map(|set| set.1).find(|&count| count >= used).unwrap_or(COUNT)]
        };
        features.iter().copied().zip(genes.iter().copied()).collect()
    }

    pub fn weights(&self, genes: &[f64]) -> PerFeature<f64> {
        spread_out(&self.entries(genes))
    }

    /// A plain list for a published set, and otherwise each weight under its feature's name.
    pub fn write(&self, genes: &[f64]) -> Value {
        let entries = self.entries(genes);
        let is_set = |count| entries.iter().map(|entry| &entry.0).eq(&ALL[..count]);
        let reads_back = genes.len() == self.0.len() || entries.len() != self.0.len();
        if reads_back && SETS.iter().any(|&(_, count)| count < RICH && is_set(count)) {
            return entries.iter().map(|entry| entry.1).collect();
        }
        entries.iter().map(|(feature, weight)| (feature.name(), *weight)).collect()
    }

    pub fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid> {
        self.read_weights(genome, &self.0)
    }

    /// Reads a preset, whose plain list always weighs a published set of features.
    pub fn read_preset(&self, genome: &Node) -> Result<Genome, Invalid> {
        self.read_weights(genome, ALL)
    }

    /// A plain list of the length of `likeliest` is taken to weigh those features.
    fn read_weights(&self, genome: &Node, likeliest: &[Feature]) -> Result<Genome, Invalid> {
        let (mut features, mut weights) = (Vec::new(), Vec::new());
        if genome.value.as_object().is_some_and(|names| !names.is_empty()) {
            for (name, weight) in genome.entries()? {
                let name = Node { value: name.into(), path: weight.path.clone() };
                features.push(unlisted_feature(&name, &features)?);
                weights.push(weight);
            }
        } else {
            weights = genome.list().unwrap_or_default();
            let mut sets = [likeliest].into_iter().chain(SETS.map(|(_, count)| &ALL[..count]));
            features.extend(sets.find(|set| set.len() == weights.len()).ok_or_else(|| {
                genome.expected(&format!(
                    "a list of {} weights (or of 6, 8 or 9 for a published set), or weights by name",
                    self.0.len()
                ))
            })?);
        }
        let read = |(feature, weight): (Feature, &Node)| {
            Ok((feature, weight.number(-MAX_WEIGHT..=MAX_WEIGHT)?))
        };
        let entries: Vec<_> =
            features.into_iter().zip(&weights).map(read).collect::<Result<_, _>>()?;
        let weights = spread_out(&entries);
        Ok(match self.left_out(&weights) {
            None if entries.len() >= self.0.len() => self.own_genes(&weights, 1.0),
            _ => weights.0.into_iter().chain([0.0]).collect(),
        })
    }

    /// The same player as a genome of the space. Only the ratios of weights matter, so weights
    /// out of bounds are scaled to leave room on every side.
    pub fn start_from(&self, genes: &[f64]) -> Result<Genome, Invalid> {
        let weights = self.weights(genes);
        if let Some(feature) = self.left_out(&weights) {
            return Err(Invalid::new(
                format!("this genome weighs `{}`, which the search leaves out", feature.name()),
                "add it to the problem's `features`, or start from another genome",
            ));
        }
        let share = |&feature: &Feature| weights[feature].abs() / feature.reach();
        let largest = self.0.iter().map(share).fold(0.0, f64::max);
        Ok(self.own_genes(&weights, if largest > 1.0 { 0.5 / largest } else { 1.0 }))
    }

    /// A feature that has a weight but no gene.
    fn left_out(&self, weights: &PerFeature<f64>) -> Option<Feature> {
        ALL.iter().copied().find(|&feature| weights[feature] != 0.0 && !self.0.contains(&feature))
    }

    fn own_genes(&self, weights: &PerFeature<f64>, scale: f64) -> Genome {
        self.0.iter().map(|&feature| weights[feature] * scale).collect()
    }
}

fn spread_out(entries: &[(Feature, f64)]) -> PerFeature<f64> {
    let mut weights = PerFeature([0.0; COUNT]);
    for &(feature, weight) in entries {
        weights[feature] = weight;
    }
    weights
}

fn unlisted_feature(name: &Node, listed: &[Feature]) -> Result<Feature, Invalid> {
    let feature = ALL[name.position_among(NAMES)?];
    if listed.contains(&feature) {
        return Err(
            name.invalid(format!("`{}` is given twice", feature.name()), "keep one of the two")
        );
    }
    Ok(feature)
}
