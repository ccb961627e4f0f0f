//! The programs that a worker's operator lets it run, and the choice of one for a run.

use std::path::Path;
use std::sync::Arc;

use archipel_core::problem::Problem;
use archipel_core::program::Program;

use super::watched::{FileChanged, WatchedProgram};
use super::{Evaluator, Host, ProcessPool};

/// A program that this worker may run.
#[derive(Clone)]
pub struct Offer(pub(super) Arc<WatchedProgram>);

impl Offer {
    /// The offer of a problem read from a spec file in `folder`, if a program plays it.
    pub fn new(problem: &Problem, folder: &Path) -> Option<Self> {
        Some(Self(Arc::new(WatchedProgram::new(problem.program()?.clone(), folder))))
    }

    /// The same inside a user's own process.
    pub fn hosted(problem: &Problem, folder: &Path, host: Arc<Host>) -> Option<Self> {
        let mut watched = WatchedProgram::new(problem.program()?.clone(), folder);
        watched.host = Some(host);
        Some(Self(watched.into()))
    }

    pub fn program(&self) -> &Program {
        &self.0.program
    }
}

/// Why a worker cannot run the program that a run wants.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum OfferError {
    #[error("{}: start a worker with `archipel worker --offer SPEC`, or with `--run-submitted`", self.reason())]
    NotOffered { name: String, offered: Vec<String> },
    #[error(
        "{}. Restart the worker with `--offer` of the run's spec and files, or `resume` the run with \
         --accept-changes",
        self.reason()
    )]
    Differs { name: String, differences: Vec<String> },
    #[error(transparent)]
    FileChanged(#[from] FileChanged),
}

impl OfferError {
    /// Without the advice, which is for a worker's operator.
    pub fn reason(&self) -> String {
        match self {
            Self::NotOffered { name, offered } => {
                format!("`{name}` is not offered{}", only(offered))
            }
            Self::Differs { name, differences } => {
                format!("the offer of `{name}` does not fit: {}", first_few(differences))
            }
            Self::FileChanged(changed) => changed.reason(),
        }
    }
}

fn only(offered: &[String]) -> String {
    if offered.is_empty() { String::new() } else { format!(", only `{}`", offered.join("`, `")) }
}

fn first_few(differences: &[String]) -> String {
    let (shown, rest) = differences.split_at(differences.len().min(5));
    let more = if rest.is_empty() { String::new() } else { format!("; and {} more", rest.len()) };
    shown.join("; ") + &more
}

/// The evaluator of the offer that fits a run's program.
pub fn choose(
    offers: &[Offer],
    wanted: &Program,
    pool: &Arc<ProcessPool>,
) -> Result<Evaluator, OfferError> {
    let name = wanted.name.clone();
    let offers = offers.iter().map(|Offer(watched)| watched);
    let closest = (offers.clone().filter(|watched| watched.program.name == name))
        .map(|watched| (watched, watched.program.differences(wanted)))
        .min_by_key(|(_, differences)| differences.len());
    match closest {
        Some((watched, differences)) if differences.is_empty() => {
            Ok(Evaluator::new(watched.clone(), wanted, pool))
        }
        Some((_, differences)) => Err(OfferError::Differs { name, differences }),
        None => {
            let offered = offers.map(|watched| watched.program.name.clone()).collect();
            Err(OfferError::NotOffered { name, offered })
        }
    }
}
