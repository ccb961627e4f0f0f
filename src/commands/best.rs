//! `archipel best`.

use crate::console::{Context, print_json, print_text, tell};
use crate::error::CommandError;
use crate::session::Target;
use crate::show::{genome_table, infeasibility};

#[derive(clap::Args)]
pub struct Best {
    /// Prints the genome as a table for people, which otherwise goes to standard error
    #[arg(long)]
    table: bool,
    #[command(flatten)]
    target: Target,
}

impl Best {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        let status = self.target.place.open(&context.registry)?.status(&self.target.run).await?;
        infeasibility(&status).iter().for_each(|note| tell(note));
        let best =
            status.best.filter(|best| best.search_score.is_some() || best.validation.is_some());
        let best = best.ok_or_else(|| {
            CommandError::Failed(format!(
                "run {0} has no best yet\n  help: `archipel status {0}` shows why",
                status.run
            ))
        })?;
        match genome_table(&best).filter(|_| !context.json) {
            Some(table) if self.table => return print_text(&table),
            Some(table) => tell(&table),
            None => {}
        }
        print_json(&best.genome)
    }
}
