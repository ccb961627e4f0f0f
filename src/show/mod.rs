//! Results as text for people.

mod front;
mod progress;
mod run;

pub use archipel_core::figures::{count, counted, duration, estimate, number, shortened};
use archipel_core::input::{Settings, printable};
use comfy_table::{Table, presets};
pub use progress::Progress;
pub use run::{genome_table, infeasibility, run, runs};
use serde_json::Value;

/// Columns without rules. An empty header is left out.
pub fn table<Row: IntoIterator<Item = String>>(
    header: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = Row>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    if !header.is_empty() {
        table.add_row(header.iter().map(|name| printable(name.as_ref())));
    }
    for row in rows {
        table.add_row(row.into_iter().map(|cell| printable(&cell).replace('\n', " ")));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

pub fn settings(settings: &Settings) -> String {
    const WIDEST: usize = 40;
    let rows = settings.0.iter().map(|setting| {
        let default = setting.value.as_ref().map_or(String::new(), Value::to_string);
        [setting.key.clone(), shortened(&default, WIDEST), setting.about.clone()]
    });
    table(&["SETTING", "DEFAULT", "MEANING"], rows)
}
