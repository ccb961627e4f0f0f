//! `surrogate`, a search for wide clusters. It shares each generation among three emitters that differ: CMA-ES
//! for the lie of the land, local searches on a quadratic model, and a search along the axes.
//!
//! These constants, and those of the local search, were tuned with `benches/width` on BBOB, with other
//! instances than the manual reports.

use std::sync::Arc;

use archipel_core::algorithm::{AnyRecipe, Setup};
use archipel_core::input::{Invalid, Table};

use crate::emitter::newton::Newton;
use crate::emitter::sampler::cmaes::{Cmaes, Selectivity};
use crate::emitter::sampler::driver::{Sampler, SamplerSettings};
use crate::island::recipe::{Ending, Progress, Recipe, Row};
use crate::recipes::rows;

const CMAES_SHARE: f64 = 0.5;
/// CMA-ES at first updates after this share of the width. Following fewer than the usual half of its samples,
/// it gets there in fewer updates.
const FIRST_UPDATE_SHARE: f64 = 0.25;
const SELECTIVITY: Selectivity = Selectivity { share: 0.2, scale_pace: 0.5 };
/// The share of the axes on trial, once a prediction has held, and while they have found the best.
const AXES_TRIAL_SHARE: f64 = 0.15;
const AXES_SHARE: f64 = 0.3;
const AXES_LEADING_SHARE: f64 = 1.0;
/// The axes learn little from more values of a gene at once than about this.
const AXES_VALUES: f64 = 20.0;
/// The share of the local searches, and that of a first one or of one that has found the best.
const NEWTON_SHARE: f64 = 0.5;
const NEWTON_LEADING_SHARE: f64 = 0.7;
const MOST_NEWTONS: usize = 6;

pub fn read(table: &mut Table, setup: Setup) -> Result<AnyRecipe, Invalid> {
    if setup.domain.noisy {
        let message = "`surrogate` cannot search a noisy problem";
        return Err(table.invalid("algorithm", message, "use `guided`"));
    }
    let about = "Whether its parts pass on their best points, and width goes to the one that gains";
    let cooperate = table.boolean("cooperate", true, about)?;
    let (width, genes) = (setup.population * setup.window, setup.domain.space.max_genes());

    let samples = Cmaes::least_samples(genes).max((FIRST_UPDATE_SHARE * width as f64) as usize);
    let sampling = SamplerSettings { samples, plays_centre: false };
    let cmaes = Row::new(
        "cmaes",
        3 * genes * genes + 2 * width * (genes + 6),
        move |context, beginning| {
            let domain = context.domain;
            let cmaes = |initial| {
                Cmaes::new(rows::usual_cmaes(genes), domain, initial).with_selectivity(SELECTIVITY)
            };
            Some(Sampler::new(sampling, context, beginning, cmaes))
        },
    );

    let of_axes = move |progress: &Progress| {
        let share: f64 = match progress.is_confirmed {
            _ if !progress.has_results => 0.0,
            true if progress.leads && cooperate => AXES_LEADING_SHARE,
            true => AXES_SHARE,
            false => AXES_TRIAL_SHARE,
        };
        share.min(AXES_VALUES * genes as f64 / width as f64)
    };

    let points = Newton::points(genes);
    let newton = Row::new("newton", (2 * genes + 2 * points) * genes, move |context, beginning| {
        Some(Newton::new(cooperate, context, beginning))
    });
    let of_newton = move |progress: &Progress| {
        if progress.restarts == 0 || progress.leads && cooperate {
            NEWTON_LEADING_SHARE
        } else {
            NEWTON_SHARE
        }
    };
    let copies = ((NEWTON_SHARE * width as f64 / points as f64) as usize).clamp(1, MOST_NEWTONS);

    let all = vec![
        Row { learns: false, ..cmaes }.share(|_| CMAES_SHARE).ending(Ending::Restart),
        rows::axes(setup).share(of_axes),
        Row { copies, learns: false, ..newton }.share(of_newton).ending(Ending::Restart),
    ];
    Ok(Arc::new(Recipe { takes_turns: false, ..Recipe::new(all, setup.population) }))
}
