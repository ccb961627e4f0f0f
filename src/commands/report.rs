//! `archipel report`.

use std::path::PathBuf;

use archipel_proto::ReportRunsRequest;

use crate::console::Context;
use crate::error::CommandError;
use crate::output::check_output;
use crate::session::Place;

#[derive(clap::Args)]
#[command(after_help = "Runs that differ only in their seeds count as one spec. \
                        `archipel run SPEC --repeat 10` makes ten of them.")]
pub struct Report {
    /// The runs' numbers, as `archipel list` shows them
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<String>,
    /// The page to write
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
    #[command(flatten)]
    place: Place,
}

impl Report {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        check_output(&self.out, "--out", &self.place.remote.files())?;
        let mut session = self.place.open(&context.registry)?;
        let reply = session.client.report_runs(ReportRunsRequest { ids: self.runs }).await;
        context.write_page(&self.out, &session.answer(reply)?.html)
    }
}
