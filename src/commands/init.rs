//! `archipel init`.

use archipel_core::spec::Spec;

use crate::console::Context;
use crate::error::CommandError;
use crate::options::parse_problem_overrides;

#[derive(clap::Args)]
pub struct Init {
    /// A problem's name, as `archipel problems` lists them
    name: String,
    /// Changes a key. A bare one is a setting of the problem, such as height=10
    #[arg(long = "set", value_name = "KEY=VALUE")]
    changes: Vec<String>,
}

impl Init {
    pub fn execute(self, context: &Context) -> Result<(), CommandError> {
        let overrides = parse_problem_overrides(&self.changes)?;
        let spec = Spec::of_kind(
            &self.name,
            |kind| kind.example_settings(),
            &overrides,
            &context.registry,
        )?;
        let title = format!("# {}. Run this file with `archipel run FILE`.", spec.kind.summary());
        context.print(&spec.to_json(), || format!("{title}\n\n{}", spec.to_commented_toml()))
    }
}
