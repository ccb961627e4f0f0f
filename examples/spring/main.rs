//! The lightest coil spring that bears its load (Arora, "Introduction to Optimum Design").
//! `cargo run --release --example spring -- run examples/spring/spring.toml`

use archipel::{Candidate, Episode, Error, Parameter, Problem, Registry, Reply};

struct Spring;

impl Problem for Spring {
    fn name(&self) -> &str {
        "spring"
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![
            Parameter::real("wire", 0.05..=2.0).log(),
            Parameter::real("coil", 0.25..=1.3),
            Parameter::integer("turns", 2..=15),
        ]
    }

    fn constraints(&self) -> usize {
        4
    }

    fn reply(&self, spring: &Candidate, _: &Episode) -> Result<Reply, Error> {
        let (wire, coil) = (spring.real("wire"), spring.real("coil"));
        let (turns, index) = (spring.integer("turns") as f64, coil / wire);
        let stiff = 1.0 - index * index * index * turns / (71_785.0 * wire);
        let shear = index * (4.0 * index - 1.0) / (12_566.0 * (index - 1.0)) + 1.0 / 5_108.0;
        let surge = 1.0 - 140.45 * wire / (coil * coil * turns);
        let excess = [stiff, shear / (wire * wire) - 1.0, surge, (wire + coil) / 1.5 - 1.0];
        Ok(Reply::new((turns + 2.0) * coil * wire * wire).constraints(excess))
    }
}

fn main() -> std::process::ExitCode {
    archipel::main(Registry::builtin().with(Spring))
}
