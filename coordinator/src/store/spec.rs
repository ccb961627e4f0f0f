//! A run's spec, as the store keeps it.

use archipel_core::input::Bundle;
use archipel_core::spec::Spec;
use serde::{Deserialize, Serialize};

/// A resolved spec with the files that it names.
#[derive(Serialize, Deserialize)]
pub struct StoredSpec {
    pub text: String,
    pub bundle: Bundle,
}

impl StoredSpec {
    pub fn of(spec: &Spec) -> Self {
        Self { text: spec.to_toml(), bundle: Bundle::clone(&spec.bundle) }
    }
}
