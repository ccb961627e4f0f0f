//! A run's program as it is now, for `--accept-changes`.

use std::path::PathBuf;

use archipel_core::input::{Files, Node};
use archipel_core::problem::Problem;
use archipel_core::registry::Registry;
use archipel_core::spec::{ProblemSpec, Spec, folder_of};
use archipel_proto::ChangedProgram;
use serde_json::Value;

use crate::error::CommandError;
use crate::options::Compute;
use crate::session::{Session, read_spec};

pub struct PresentProgram {
    pub changed: ChangedProgram,
    /// With the folder that it runs in, if it is a command.
    pub command: Option<(Problem, PathBuf)>,
}

/// That of the offer with the run's name. Without an offer, the run's own files are read again, in the
/// folder that it was started from or else in this one.
pub async fn present_program(
    session: &mut Session,
    run: &str,
    compute: &Compute,
    registry: &Registry,
) -> Result<PresentProgram, CommandError> {
    let problem = read_spec(&session.get_run(run).await?.spec)?["problem"].take();
    let of = |settings: Value, hashes, command| PresentProgram {
        changed: ChangedProgram { problem: settings.to_string(), hashes, same_scores: false },
        command,
    };
    if problem["kind"] != "command" {
        return Ok(of(problem, Default::default(), None));
    }
    for path in &compute.offered {
        let offer = Spec::load(path, &[], registry)?;
        if offer.problem.program().is_some_and(|program| problem["name"] == program.name) {
            let command = Some((offer.problem.clone(), folder_of(path).into()));
            return Ok(of(offer.problem_settings.to_value(), offer.bundle.hashes.clone(), command));
        }
    }
    if !compute.offered.is_empty() {
        let message = format!("no --offer is of the run's program, {}", problem["name"]);
        return Err(CommandError::input(message, "offer the spec that the run was started from"));
    }
    let own_folder = match session.here() {
        Some(local) => local.queries().spec_folder(run.parse()?)?,
        None => None,
    };
    let files = Files::on_disk(own_folder.clone().unwrap_or(".".into()));
    let read =
        ProblemSpec::read(&Node::at("problem", problem), &files, registry).map_err(|error| {
            CommandError::Input(format!("{error}\n  or name the program's spec with --offer SPEC"))
        })?;
    // Only a command that was started on this machine is offered again by itself.
    let is_remote = session.is_remote();
    let command = own_folder.or(is_remote.then(|| ".".into())).map(|folder| (read.problem, folder));
    Ok(of(read.settings.to_value(), files.into_bundle().hashes, command))
}
