//! `archipel check`.

use archipel_coordinator::service::memory_for_runs;
use archipel_core::figures::bytes;
use serde_json::json;

use crate::console::{Context, tell};
use crate::error::CommandError;
use crate::notes::{tell_notes, tell_search};
use crate::options::SpecFile;
use crate::show::count;

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    spec: SpecFile,
}

impl Check {
    pub fn execute(self, context: &Context) -> Result<(), CommandError> {
        let spec = self.spec.load(None, None, &context.registry)?;
        tell_search(&spec);
        tell_notes(&spec);
        let (generation, search, finals) = (
            spec.generation_episodes(spec.evaluation.latest()),
            spec.most_episodes(),
            archipel_search::most_final_episodes(&spec),
        );
        let (memory, here) = (archipel_search::most_memory(&spec), memory_for_runs());
        if memory > here {
            tell(&format!(
                "Note: the run would need about {} of memory, so a coordinator here, which has {}, would refuse it.",
                bytes(memory),
                bytes(here)
            ));
        }
        let mut document = spec.to_json();
        document["cost"] = json!({ "generation_episodes": generation, "search_episodes": search, "validation_episodes": finals, "memory_bytes": memory });
        let search = match search {
            Some(episodes) => format!("at most {} episodes in all", count(episodes)),
            None => "until a stop rule is met".into(),
        };
        context.print(&document, || {
            format!(
                "{}\n# Cost: {} episodes a generation, {search}.\n# Then at most {} more to pick the winner and validate it.\n# Its coordinator needs about {} of memory for it.",
                spec.to_toml(),
                count(generation),
                count(finals),
                bytes(memory)
            )
        })
    }
}
