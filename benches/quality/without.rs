//! The `archipel` program, whose `guided` and `surrogate` lack the emitters that the variable `WITHOUT`
//! names. `parts.py` is its user.

use std::process::ExitCode;

use archipel_core::algorithm::{AnyRecipe, Setup};
use archipel_core::input::{Invalid, Table};

fn read(algorithm: &str, table: &mut Table, setup: Setup) -> Result<AnyRecipe, Invalid> {
    let whole = archipel_search::registry().algorithm(algorithm).expect("it is built in").read;
    let name = std::env::var("WITHOUT").unwrap_or_default();
    Ok(archipel_search::without(&whole(table, setup)?, &name))
}

fn main() -> ExitCode {
    let mut registry = archipel::internal::registry();
    for kind in &mut registry.algorithms {
        match kind.name {
            "guided" => kind.read = |table, setup| read("guided", table, setup),
            "surrogate" => kind.read = |table, setup| read("surrogate", table, setup),
            _ => {}
        }
    }
    archipel::internal::main(registry, std::env::args_os().collect()).into()
}
