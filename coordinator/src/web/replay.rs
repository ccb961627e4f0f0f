//! An episode for `assets/replay.js` to play.

use std::collections::HashMap;

use archipel_core::episode::{Episode, catch_panic};
use archipel_core::input::Node;
use archipel_core::spec::Spec;
use archipel_core::view::{Color, Replay, Tile};
use maud::{Markup, html};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::page;
use crate::Error;
use crate::status::Status;

/// One self-contained page that plays an episode.
pub fn replay_file(title: &str, remark: &str, replay: &Replay) -> String {
    page::file(
        title,
        html! { h1 { (title) } p.lead { (remark) } section.card { (player(replay)) } },
    )
}

/// The first held-out episode of a run's best genome, so that the replay is not a lucky pick.
pub fn of_best(spec: &Spec, status: &Status) -> Result<Option<Replay>, Error> {
    /// However many ask, replays take at most one core from the coordinator.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let problem = &spec.problem;
    let (Some(best), Some(replays)) = (&status.best, &problem.replays) else {
        return Ok(None);
    };
    let genome = problem.notation.read_genome(&Node::root(best.genome.clone()))?;
    let _guard = ONE_AT_A_TIME.lock();
    catch_panic(|| Some(replays.replay(&genome, Episode::validation(spec.seed, 0))))
        .map_err(Error::ReplayPanicked)
}

pub fn player(replay: &Replay) -> Markup {
    html! {
        div.player data-replay=(encode(replay)) {
            div.stage { canvas role="img" aria-label="The episode" {} }
            div.panel {
                div.transport {
                    button.primary.play type="button" { "Play" }
                    select.speed aria-label="Speed" {
                        @for speed in [0.25, 0.5, 1.0, 2.0, 4.0, 16.0] {
                            option value=(speed) selected[speed == 1.0] { (speed) "×" }
                        }
                    }
                    span.position {}
                    input type="range" aria-label="Frame" min="0"
                        max=(replay.frames.len().saturating_sub(1)) value="0";
                }
                pre.caption {}
                ul.key {
                    @for (_, meaning) in &replay.legend { li { canvas aria-hidden="true" {} (meaning) } }
                }
            }
        }
    }
}

/// Each frame is its caption, its focus, and the tiles that changed, as places and palette numbers.
fn encode(replay: &Replay) -> Value {
    let (mut numbers, mut palette) = (HashMap::new(), Vec::new());
    let mut number_of = |tile: Tile| {
        *numbers.entry(tile).or_insert_with(|| {
            palette.push(json!([String::from_iter(tile.text), name(tile.ink), name(tile.paper)]));
            palette.len() - 1
        })
    };
    let legend: Vec<usize> = replay.legend.iter().map(|(tile, _)| number_of(*tile)).collect();
    let (mut before, mut frames): (&[Tile], _) = (&[], Vec::new());
    for frame in &replay.frames {
        let changed =
            frame.tiles.iter().enumerate().filter(|&(at, tile)| before.get(at) != Some(tile));
        let changes: Vec<usize> = changed.flat_map(|(at, &tile)| [at, number_of(tile)]).collect();
        frames.push(json!([frame.caption.join("\n"), frame.focus, changes]));
        before = &frame.tiles;
    }
    let (width, height) =
        replay.frames.first().map_or((0, 0), |frame| (frame.width, frame.height()));
    json!({
        "width": width,
        "height": height,
        "pace": replay.pace.as_secs_f64() * 1000.0,
        "lattice": replay.lattice,
        "palette": palette,
        "legend": legend,
        "frames": frames,
    })
}

/// As the style sheet names it.
fn name(color: Color) -> String {
    format!("{color:?}").to_lowercase()
}
