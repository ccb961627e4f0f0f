//! Which parameters matter: each one's total Sobol index, on a [model](super::model) of the score.
//!
//! A search narrows the parameters that matter most, so in its own samples those seem to matter least.
//! Hence the model is fitted to evaluations that lie far apart, and is asked about the whole range.

use archipel_core::problem::Column;
use archipel_core::random::Stream;
use archipel_core::statistics::mean;

use super::model::{Folds, Input, Model, Start};
use super::selection::Selection;
use crate::web::parts::Extent;
use crate::web::report::ranks::quantile;

/// The evaluations that a model is fitted to. Noise needs more.
const POINTS: usize = 400;
const NOISY_POINTS: usize = 1200;
const DRAWS: usize = 1000;
/// Models of different parts of the points must agree on every share within this of their median.
const MOST_DISAGREEMENT: f64 = 0.1;
const LEAST_FIT: f64 = 0.25;
/// A search that has covered less of the usual parameter's range says nothing about the bounds.
const LEAST_COVERAGE: f64 = 0.3;

pub enum Importance {
    /// With how many feasible evaluations are needed.
    TooFew(usize),
    Constant,
    Unexplained,
    Found(Shares),
}

pub struct Shares {
    /// For each column. They add up to 1.
    pub shares: Vec<f64>,
    pub fit: f64,
    pub points: usize,
    /// Whether it is about the bounds, and not only the range that was searched.
    pub is_within_bounds: bool,
    /// Whether the model is of the scores' ranks, since it could not follow the scores.
    pub is_of_ranks: bool,
}

/// One for each objective.
pub fn importances(selection: &Selection) -> Vec<Importance> {
    let (spec, columns) = (&selection.spec, &selection.columns);
    let mut entries = selection.entries();
    entries.retain(|entry| entry.recorded.fitness.is_feasible());
    let needed = 20 + 3 * columns.len();
    let objectives = 0..spec.problem.domain.objectives;
    if entries.len() < needed {
        return objectives.map(|_| Importance::TooFew(needed)).collect();
    }
    let (ranges, is_within_bounds) =
        ranges(selection, entries.iter().map(|entry| &entry.recorded.genome[..]));
    let input = |genes: &[f64]| -> Input {
        let position = |((value, column), range): ((Option<f64>, &Column), &Extent)| match column
            .gene
            .is_number()
        {
            true => Some(range.share(column.gene.position_of(value?))),
            false => value,
        };
        selection.values(genes).zip(columns).zip(&ranges).map(position).collect()
    };
    let inputs: Vec<Input> = entries.iter().map(|entry| input(&entry.recorded.genome)).collect();
    let chosen = far_apart(&inputs, if spec.problem.domain.noisy { NOISY_POINTS } else { POINTS });
    let inputs: Vec<&Input> = chosen.iter().map(|&at| &inputs[at]).collect();
    let options: Vec<usize> = columns
        .iter()
        .map(|one| if one.gene.is_number() { 0 } else { one.options.len() })
        .collect();
    let importance = |objective: usize| {
        let scores: Vec<f64> = chosen
            .iter()
            .map(|&at| entries[at].scores(spec).nth(objective).unwrap_or(0.0))
            .collect();
        let extent = Extent::of(scores.iter().copied());
        if extent.low == extent.high {
            return Importance::Constant;
        }
        let scaled: Vec<f64> = scores.iter().map(|&score| extent.share(score)).collect();
        let fit = |scores: &[f64]| {
            let [chosen, parabolas] = [Start::Constant, Start::Parabolas]
                .map(|start| Folds::fit(&inputs, scores, &options, start));
            // Parabolas credit an idle parameter with what they miss of the others, so they must do far better.
            if 4.0 * (1.0 - parabolas.fit) < 1.0 - chosen.fit { parabolas } else { chosen }
        };
        let (mut model, mut is_of_ranks) = (fit(&scaled), false);
        if model.fit < 2.0 * LEAST_FIT {
            let ranks: Vec<f64> = scores
                .iter()
                .map(|own| scores.iter().filter(|other| *other < own).count() as f64)
                .collect();
            let of_ranks = fit(&ranks);
            if of_ranks.fit > model.fit + LEAST_FIT / 2.0 {
                (model, is_of_ranks) = (of_ranks, true);
            }
        }
        if model.fit.is_nan() || model.fit < LEAST_FIT {
            return Importance::Unexplained;
        }
        let shares_by = |model: &Model| {
            let effects = total_effects(selection, &entries[0].recorded.genome, &ranges, |genes| {
                model.predict(&input(genes))
            });
            let sum: f64 = effects.iter().sum();
            effects.iter().map(|effect| effect / sum).collect()
        };
        let each: Vec<Vec<f64>> = model.models.iter().map(shares_by).collect();
        // The median, since now and then one model credits a parameter by chance.
        let median = |at: usize| {
            let mut own: Vec<f64> = each.iter().map(|shares| shares[at]).collect();
            own.sort_by(f64::total_cmp);
            quantile(&own, 0.5)
        };
        let medians: Vec<f64> = (0..columns.len()).filter_map(median).collect();
        let sum: f64 = medians.iter().sum();
        let shares: Vec<f64> = medians.iter().map(|one| one / sum).collect();
        let agrees = |own: &Vec<f64>| {
            own.iter().zip(&shares).all(|(own, all)| (own - all).abs() <= MOST_DISAGREEMENT)
        };
        if !each.iter().all(agrees) {
            return Importance::Unexplained;
        }
        Importance::Found(Shares {
            shares,
            fit: model.fit,
            points: chosen.len(),
            is_within_bounds,
            is_of_ranks,
        })
    };
    objectives.map(importance).collect()
}

/// Each column's positions that count, and whether those are all within its bounds.
fn ranges<'a>(
    selection: &Selection,
    genomes: impl Iterator<Item = &'a [f64]>,
) -> (Vec<Extent>, bool) {
    let values: Vec<Vec<_>> = genomes.map(|genes| selection.values(genes).collect()).collect();
    let searched = |(at, column): (usize, &Column)| {
        Extent::of(values.iter().filter_map(|all| Some(column.gene.position_of(all[at]?))))
    };
    let (mut ranges, whole): (Vec<_>, _) = (
        selection.columns.iter().enumerate().map(searched).collect(),
        Extent { low: 0.0, high: 1.0 },
    );
    let is_covered = |range: &&Extent| range.high - range.low >= LEAST_COVERAGE;
    let is_within_bounds = 2 * ranges.iter().filter(is_covered).count() > ranges.len();
    for (range, column) in ranges.iter_mut().zip(&selection.columns) {
        // One whose bounds are a mere formality keeps its searched range.
        let is_bounded = is_within_bounds && range.high - range.low >= LEAST_COVERAGE / 10.0;
        if is_bounded || range.low > range.high || !column.gene.is_number() {
            *range = whole;
        }
    }
    (ranges, is_within_bounds)
}

/// The places of up to `count` inputs, each the farthest from those before it.
fn far_apart(inputs: &[Input], count: usize) -> Vec<usize> {
    let flat: Vec<Vec<f64>> =
        inputs.iter().map(|input| input.iter().map(|x| x.unwrap_or(-0.5)).collect()).collect();
    let (mut nearest, mut chosen) = (vec![f64::MAX; inputs.len()], Vec::new());
    while chosen.len() < count.min(inputs.len()) {
        let next =
            (0..inputs.len()).max_by(|&a, &b| nearest[a].total_cmp(&nearest[b])).unwrap_or(0);
        for (nearest, other) in nearest.iter_mut().zip(&flat) {
            *nearest = nearest.min(
                other.iter().zip(&flat[next]).map(|(a, b)| ((a - b) * (a - b)).min(1.0)).sum(),
            );
        }
        nearest[next] = -1.0;
        chosen.push(next);
    }
    chosen
}

/// For each column, the mean square of what drawing it anew changes (Jansen, 1999). A parameter counts
/// only where it is active, and a choice also for those that it switches on.
fn total_effects(
    selection: &Selection,
    any: &[f64],
    ranges: &[Extent],
    predict: impl Fn(&[f64]) -> f64,
) -> Vec<f64> {
    let (mut stream, mut genes) = (Stream::new(0), any.to_vec());
    let mut draw = |column: &Column, range: &Extent| {
        column.gene.value_at(stream.between(range.low, range.high))
    };
    let mut squares = vec![Vec::new(); ranges.len()];
    for _ in 0..DRAWS.min(20 * DRAWS / ranges.len()) {
        for (column, range) in selection.columns.iter().zip(ranges) {
            genes[column.place] = draw(column, range);
        }
        let before = predict(&genes);
        for ((column, range), squares) in selection.columns.iter().zip(ranges).zip(&mut squares) {
            let kept = std::mem::replace(&mut genes[column.place], draw(column, range));
            let change = predict(&genes) - before;
            squares.push(change * change);
            genes[column.place] = kept;
        }
    }
    squares.into_iter().map(|squares| mean(squares.into_iter())).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use archipel_core::episode::Outcome;
    use archipel_core::input::{Files, Source};
    use archipel_core::spec::Spec;
    use archipel_search::{Search, registry};
    use serde_json::Value;

    use super::super::Filter;
    use super::*;

    /// Of a number by its name, and of the whole genome.
    type Formula = fn(&dyn Fn(&str) -> f64, &Value) -> f64;

    /// After a real search.
    fn importance(keys: &str, seed: u64, formula: Formula) -> (Importance, Vec<String>) {
        let text =
            format!("seed = {seed}\nproblem.kind = 'command'\nproblem.command = ['-']\n{keys}");
        let spec = Arc::new(
            Spec::read(&Source::new("spec", &text), &[], Files::none(), &registry()).unwrap(),
        );
        let mut search = Search::new(spec.clone(), 0);
        while search.measurement().is_none() {
            while search.run_job(0.0) {}
            while let Some(pending) = search.poll_round() {
                let play = |slot| {
                    let (genes, episode) = pending.round.slot(slot);
                    let named: Value =
                        spec.problem.notation.parameters(genes).into_iter().collect();
                    let luck = if spec.problem.domain.noisy {
                        Stream::new(episode.seed ^ genes.hash()).normal()
                    } else {
                        0.0
                    };
                    (
                        slot,
                        Ok(Outcome::new(
                            formula(&|name| named[name].as_f64().unwrap_or(0.0), &named) + luck,
                        )),
                    )
                };
                search.handle_played(pending.round.owner, (0..pending.round.slots()).map(play));
            }
        }
        let mut selection = Selection::new(spec, Filter::default());
        search.take_changes().journal.evaluations.into_iter().for_each(|one| selection.take(one));
        (
            importances(&selection).remove(0),
            selection.columns.into_iter().map(|one| one.name).collect(),
        )
    }

    /// The names from the most important down, without those under a thousandth.
    fn ranking(keys: &str, seed: u64, formula: Formula) -> String {
        let (Importance::Found(found), names) = importance(keys, seed, formula) else {
            return "none".into();
        };
        let mut named: Vec<_> =
            found.shares.into_iter().zip(names).filter(|(share, _)| *share > 1e-3).collect();
        named.sort_by(|a, b| b.0.total_cmp(&a.0));
        named.into_iter().map(|(_, name)| name).collect::<Vec<_>>().join(" ")
    }

    fn reals(names: &str, min: f64, max: f64) -> String {
        names
            .chars()
            .map(|name| format!("problem.parameters.{name} = {{ min = {min}, max = {max} }}\n"))
            .collect()
    }

    fn square(x: f64) -> f64 {
        x * x
    }

    #[test]
    fn the_ranking_is_right_although_samples_crowd_round_the_optimum() {
        for (seed, search) in (1..).zip([
            "",
            "islands = [{ algorithm = 'cmaes' }]",
            "islands = [{ algorithm = 'ga' }]",
            "problem.noisy = true",
        ]) {
            let keys = format!("{search}\nstop.evaluations = 1000\n{}", reals("abcdef", -5.0, 5.0));
            let bowl = ranking(&keys, seed, |x, _| {
                2.0 * square(x("a") - 1.0)
                    + 8.0 * square(x("c") + 1.0)
                    + square(x("d") - 1.0)
                    + 4.0 * square(x("f") - 1.0)
            });
            assert_eq!(bowl, "c f a d", "{search}");
            let cones = ranking(&keys, seed, |x, _| {
                9.0 * (x("e") - 1.0).abs()
                    + 3.0 * (x("b") + 1.0).abs()
                    + 27.0 * (x("d") - 1.0).abs()
            });
            assert!(cones.starts_with("d e b"), "{search}: {cones}");
        }
    }

    #[test]
    fn a_search_that_goes_straight_to_the_optimum_still_tells() {
        for (seed, evaluations) in [(1, 600), (2, 600), (3, 600), (1, 200), (2, 200)] {
            let keys =
                format!("stop.evaluations = {evaluations}\n{}", reals("abcdefghij", -5.0, 5.0));
            let bowl = ranking(&keys, seed, |x, _| {
                (1..)
                    .zip('a'..='j')
                    .map(|(weight, name)| {
                        libm::pow(1.3, weight.into()) * square(x(&name.to_string()) - 1.0)
                    })
                    .sum()
            });
            assert_eq!(bowl, "j i h g f e d c b a", "{seed} {evaluations}");
        }
    }

    /// Sobol's g-function, whose total indices are 0.79, 0.24, 0.03, 0.01 and twice next to nothing.
    #[test]
    fn kinks_that_interact_get_the_right_ranking_or_none() {
        let product: Formula = |x, _| {
            let factor =
                |(name, a): (char, f64)| ((4.0 * x(&name.to_string()) - 2.0).abs() + a) / (1.0 + a);
            ('a'..='f').zip([0.0, 1.0, 4.5, 9.0, 99.0, 99.0]).map(factor).product()
        };
        // The default search has only about 30 evaluations away from the optimum, and `de` has five times as many.
        for (search, least) in [
            ("stop.evaluations = 500", 0),
            ("stop.evaluations = 1000\nislands = [{ algorithm = 'de' }]", 3),
        ] {
            let keys = format!("{search}\n{}", reals("abcdef", 0.0, 1.0));
            let mut found: Vec<_> = (1..=5).map(|seed| ranking(&keys, seed, product)).collect();
            found.retain(|names| names != "none");
            let is_right = found.iter().all(|names| names.starts_with("a b c"));
            assert!(found.len() >= least && is_right, "{search}: {found:?}");
        }
    }

    /// Ishigami's function, whose total indices are 0.56, 0.44 and 0.24. `c` has no effect by itself.
    #[test]
    fn a_parameter_that_matters_only_with_another_counts() {
        let keys = format!(
            "islands = [{{ algorithm = 'de' }}]\nstop.evaluations = 1500\n{}",
            reals("abcd", -std::f64::consts::PI, std::f64::consts::PI)
        );
        let ishigami = ranking(&keys, 1, |x, _| {
            libm::sin(x("a")) * (1.0 + 0.1 * square(square(x("c"))))
                + 7.0 * square(libm::sin(x("b")))
        });
        assert!(ishigami.starts_with("a b c"), "{ishigami}");
    }

    #[test]
    fn log_scales_and_conditions_are_respected() {
        let keys = "stop.evaluations = 300\n[problem.parameters]\nrate = { min = 1e-6, max = 1, log = true }\n\
            kernel = { choices = ['flat', 'poly'] }\ndegree = { min = 0, max = 1, when = { kernel = 'poly' } }\nidle = { min = 0, max = 1 }";
        let found = ranking(keys, 1, |x, all| {
            square(libm::log10(x("rate")) + 4.0)
                + if all["kernel"] == "poly" { 2.0 + 3.0 * x("degree") } else { 0.0 }
        });
        assert_eq!(found, "rate kernel degree");
    }

    #[test]
    fn it_says_when_nothing_can_be_told() {
        let with = |keys: &str| format!("{keys}\n{}", reals("abc", 0.0, 1.0));
        assert!(matches!(
            importance(&with("stop.evaluations = 14"), 1, |x, _| x("a")).0,
            Importance::TooFew(29)
        ));
        assert!(matches!(
            importance(&with("stop.evaluations = 99"), 1, |_, _| 1.0).0,
            Importance::Constant
        ));
        assert!(matches!(
            importance(&with("problem.noisy = true"), 1, |_, _| 0.0).0,
            Importance::Unexplained
        ));
    }
}
