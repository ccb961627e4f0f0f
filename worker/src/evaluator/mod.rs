//! Runs users' programs, and only those in spec files that this worker's operator named.

mod installed;
mod keeper;
mod once;
mod persistent;
mod process;
mod reply;
mod scratch;
mod tail;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::{Arc, Once};
use std::time::Duration;

use archipel_core::episode::{Cancel, Episode, Failure, Outcome};
use archipel_core::problem::{Notation, Problem};
use archipel_core::program::{Mode, Program};
use installed::Installed;
use process::Launcher;

/// A program that this worker may run.
#[derive(Clone)]
pub struct Offer(Arc<Installed>);

impl Offer {
    /// The offer of a problem read from a spec file in `folder`, if a program plays it.
    pub fn new(problem: &Problem, folder: &Path) -> Option<Self> {
        Some(Self(Arc::new(Installed::new(problem.program()?.clone(), folder))))
    }
}

/// The evaluator of the offer that fits a run's program, or else why none does.
pub fn choose(offers: &[Offer], wanted: &Program) -> Result<Evaluator, String> {
    const SHOWN: usize = 5;
    let name = &wanted.name;
    let offers = offers.iter().map(|Offer(installed)| installed);
    let closest = (offers.clone().filter(|installed| installed.program.name == *name))
        .map(|installed| (installed, installed.program.differences(wanted)))
        .min_by_key(|(_, differences)| differences.len());
    let Some((installed, differences)) = closest else {
        let names: Vec<_> = offers.map(|offer| format!("`{}`", offer.program.name)).collect();
        let only =
            if names.is_empty() { "".into() } else { format!(", only {}", names.join(", ")) };
        return Err(format!(
            "`{name}` is not offered{only}: start a worker with `archipel worker --offer SPEC`"
        ));
    };
    if !differences.is_empty() {
        let mut shown = differences[..differences.len().min(SHOWN)].join("; ");
        if differences.len() > SHOWN {
            shown += &format!("; and {} more", differences.len() - SHOWN);
        }
        return Err(format!(
            "the offer of `{name}` does not fit: {shown}. Restart the worker with `--offer` of \
             the run's spec and files"
        ));
    }
    let launcher = Launcher::new(installed.folder.clone(), wanted.threads);
    Ok(Evaluator {
        installed: installed.clone(),
        threads: wanted.threads,
        launcher,
        pool: persistent::Pool::default(),
        advised: Once::new(),
    })
}

/// How one episode is to be played.
pub struct Attempt<'a> {
    pub timeout: Option<Duration>,
    /// Asks for a process that has played nothing yet.
    pub fresh: bool,
    pub cancel: &'a Cancel,
    /// Carries advice to the run's status.
    pub hint: &'a dyn Fn(&str),
}

/// Plays episodes in a user's program, with a process for each thread that calls at once.
/// Dropping it ends them all.
pub struct Evaluator {
    /// How many of a worker's threads one episode takes.
    pub(crate) threads: u32,
    installed: Arc<Installed>,
    pool: persistent::Pool,
    launcher: Launcher,
    advised: Once,
}

impl Evaluator {
    pub fn play(
        &self,
        genes: &[f64],
        episode: Episode,
        attempt: &Attempt,
    ) -> Result<Outcome, Failure> {
        const TRIES: usize = 3;
        let program = &self.installed.program;
        let request = Request::new(program, genes, episode)
            .ok_or_else(|| Failure::new("the genome does not fit the program's parameters"))?;
        for _ in 0..TRIES {
            let edition = self.installed.edition().map_err(Failure::new)?;
            let played = match program.mode {
                Mode::Persistent => {
                    self.pool.play(program, &self.launcher, edition, &request, attempt)
                }
                Mode::Once => {
                    self.advised.call_once(|| {
                        once::unused_parameter(program)
                            .iter()
                            .for_each(|advice| (attempt.hint)(advice))
                    });
                    once::play(program, &self.launcher, &request, attempt)
                }
            };
            // A file that was edited and put back meanwhile may have been read in between.
            if self.installed.edition().map_err(Failure::new)? == edition {
                return played;
            }
        }
        Err(Failure::new(
            "the program's files are rewritten during every episode: list in `files` only those \
             that it reads",
        ))
    }

    /// The outcomes of as many of the first episodes as a quick program plays in one go, often none.
    pub fn burst<'a>(
        &self,
        episodes: impl Iterator<Item = (&'a [f64], Episode)>,
        attempt: &Attempt,
    ) -> Vec<Outcome> {
        let Ok(edition) = self.installed.edition() else { return Vec::new() };
        let program = &self.installed.program;
        let requests = episodes.map_while(|(genes, episode)| Request::new(program, genes, episode));
        let outcomes = self.pool.burst(edition, requests, attempt);
        if self.installed.edition() == Ok(edition) { outcomes } else { Vec::new() }
    }

    /// Says which of the program's files is no longer the version that was offered, if one is not.
    /// Every episode then fails, through no fault of its candidate.
    pub fn outdated(&self) -> Option<String> {
        self.installed.edition().err()
    }
}

/// What a program is told of an episode.
struct Request {
    parameters: serde_json::Value,
    seed: u32,
}

impl Request {
    /// `None` if the genes are not of the parameters' types.
    fn new(Program { parameters, .. }: &Program, genes: &[f64], episode: Episode) -> Option<Self> {
        let seed = short_seed(episode);
        parameters.fit(genes).then(|| Self { parameters: parameters.write_genome(genes), seed })
    }
}

/// A seed below 2³¹, which every language's generator takes. The purpose stays in the top bits.
fn short_seed(episode: Episode) -> u32 {
    (episode.seed >> 33) as u32
}
