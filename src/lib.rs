//! Island-model evolutionary search on a cluster, with reproducible results and honest scores.
//!
//! The `archipel` program is [`main`] with the [built-in](Registry::builtin) problems.

mod commands;
mod console;
mod fault;
mod follow;
mod network;
mod options;
mod session;
mod show;
mod signals;
mod subject;

use std::process::ExitCode;

/// The problems and algorithms that a program knows.
pub struct Registry(archipel_common::registry::Registry);

impl Registry {
    /// Those of the `archipel` program.
    pub fn builtin() -> Self {
        Self(archipel_common::registry::Registry::builtin())
    }
}

/// Carries out the process's command line, with every command of the `archipel` program.
pub fn main(registry: Registry) -> ExitCode {
    commands::main(registry.0)
}
