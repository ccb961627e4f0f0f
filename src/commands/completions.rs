//! `archipel completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::console::{Context, write_out};
use crate::error::CommandError;

#[derive(clap::Args)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn execute(self, context: &Context) -> Result<(), CommandError> {
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut super::Line::command(),
            &context.program,
            &mut script,
        );
        write_out(&script)
    }
}
