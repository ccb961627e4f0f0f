//! The encoding of all that a store keeps: CBOR of the types' own serde forms.
//!
//! A released store holds the names of their fields. So a new field needs `#[serde(default)]`, and any
//! other change needs a migration of the store.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub type DecodeError = ciborium::de::Error<std::io::Error>;
pub type EncodeError = ciborium::ser::Error<std::io::Error>;

/// Appends the value to `bytes`.
pub fn encode(value: &impl Serialize, mut bytes: Vec<u8>) -> Vec<u8> {
    encode_into(value, &mut bytes).expect("plain data encodes into memory");
    bytes
}

pub fn encode_into(value: &impl Serialize, writer: impl std::io::Write) -> Result<(), EncodeError> {
    ciborium::into_writer(value, writer)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    ciborium::from_reader(bytes)
}
