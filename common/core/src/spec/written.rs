//! A spec as its user wrote it. Unlike the resolved spec, that does not change with a release's defaults.

use serde_json::{Map, Value, json};

use super::overrides::Override;
use crate::input::{Invalid, same_name};

/// The most `[[islands]]` tables that a plan has.
const MOST_PLANNED: usize = 2;

/// The document with its overrides applied, so that a file and `--set` say the same thing alike.
#[derive(Clone, Debug, PartialEq)]
pub struct Written(Value);

impl Written {
    pub fn new(mut document: Value, overrides: &[Override]) -> Result<Self, Invalid> {
        for one in overrides {
            if let (Some(place), Value::Object(root)) = (one.island(), &mut document) {
                make_island_table(root, place);
            }
            one.apply(&mut document)?;
        }
        Ok(Self(document))
    }

    pub fn document(&self) -> &Value {
        &self.0
    }

    /// With a table in place of the name of a file of parameters, which no bundle holds.
    pub(super) fn with_parameters(mut self, parameters: Value) -> Self {
        let change = Override::new("problem.parameters", Some(parameters), String::new());
        change.apply(&mut self.0).expect("the spec has that key");
        self
    }
}

/// Lets an override reach a planned island, for which the document has no table.
fn make_island_table(root: &mut Map<String, Value>, place: usize) {
    let key = root.keys().find(|key| same_name(key, "islands")).cloned();
    let empty = || vec![json!({}); place.min(MOST_PLANNED)].into();
    let tables = root.entry(key.unwrap_or("islands".into())).or_insert_with(empty);
    if tables.is_object() {
        *tables = json!([tables.take()]);
    }
}
