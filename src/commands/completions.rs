//! `archipel completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::console::write_out;
use crate::error::CommandError;

#[derive(clap::Args)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<(), CommandError> {
        // A user's own program has its own name.
        let program = std::env::args_os()
            .next()
            .and_then(|path| Some(std::path::Path::new(&path).file_name()?.to_str()?.to_owned()));
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut super::Line::command(),
            program.unwrap_or("archipel".into()),
            &mut script,
        );
        write_out(&script)
    }
}
