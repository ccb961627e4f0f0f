//! What a run's recorded evaluations tell about its problem, and how its threads were used.

mod curves;
mod parameters;
mod selection;
mod table;
mod timeline;

use maud::{Markup, html};
pub use selection::{Filter, Selection};
pub use timeline::timeline;

use super::parts::card;

/// `can_search` is whether a coordinator is behind the page, to filter all evaluations.
pub fn sections(selection: &mut Selection, can_search: bool) -> Markup {
    if selection.total() == 0 {
        let remark = match selection.spec.evaluation.latest().record {
            true => "No generation has been stored yet.",
            false => {
                "This run keeps no evaluations. Set record = \"all\" under [evaluation], or extend it with evaluation.record=all."
            }
        };
        return card("Evaluations", remark, html! {});
    }
    html! { (curves::section(selection)) (parameters::sections(selection)) (table::section(selection, can_search)) }
}
