//! Reading what users write. Specs, genomes and level files all go through here, so each gets the
//! same tolerance (byte order marks, CRLF, letter case) and the same kind of error.

mod excerpt;
mod files;
mod folder;
mod invalid;
mod locate;
mod names;
mod node;
mod paths;
mod source;
pub mod store_files;
mod table;
#[cfg(test)]
mod tests;

pub use excerpt::{escape_controls, printable};
pub use files::{Bundle, Files};
pub use folder::{Listing, is_passed_over};
pub use invalid::{Invalid, InvalidKind, Key, KeyPath};
pub(crate) use names::find_name;
pub use names::nearest;
pub use names::same_name;
pub use node::Node;
pub(crate) use node::has_no_null;
pub use paths::{is_hash, stays_inside};
pub use source::Source;
pub(crate) use source::from_toml;
pub use table::{Setting, Settings, Table};
