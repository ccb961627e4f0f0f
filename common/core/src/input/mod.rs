//! Reading what users write. Specs, genomes and level files all go through here, so each gets the
//! same tolerance (byte order marks, CRLF, letter case) and the same kind of error.

mod files;
mod invalid;
mod locate;
mod node;
mod source;
mod table;
#[cfg(test)]
mod tests;

pub use files::{Bundle, Files};
pub use invalid::{Invalid, Key, KeyPath, nearest, printable};
pub use node::Node;
pub use source::Source;
pub(crate) use source::from_toml;
pub(crate) use table::same_name;
pub use table::{Setting, Settings, Table};
