//! The one packed form of a genome, for the wire, the digest and checkpoints.

use std::ops::Deref;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A genome's genes, laid out as its [`Space`](crate::space::Space) says. Clones share memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Genome(Arc<[f64]>);

impl Genome {
    /// Appends the genes as little-endian bytes.
    pub fn pack_into(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.iter().flat_map(|gene| gene.to_le_bytes()));
    }

    /// The same on every machine.
    pub fn hash(&self) -> u64 {
        let mut bytes = Vec::with_capacity(8 * self.len());
        self.pack_into(&mut bytes);
        xxhash_rust::xxh3::xxh3_64(&bytes)
    }
}

/// The inverse of [`Genome::pack_into`]. `None` unless the bytes are whole genes.
pub fn unpack<Genes: FromIterator<f64>>(bytes: &[u8]) -> Option<Genes> {
    let (genes, rest) = bytes.as_chunks::<8>();
    rest.is_empty().then(|| genes.iter().copied().map(f64::from_le_bytes).collect())
}

impl Deref for Genome {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl<Genes: Into<Arc<[f64]>>> From<Genes> for Genome {
    fn from(genes: Genes) -> Self {
        Self(genes.into())
    }
}

impl FromIterator<f64> for Genome {
    fn from_iter<I: IntoIterator<Item = f64>>(genes: I) -> Self {
        Self(genes.into_iter().collect())
    }
}

impl Serialize for Genome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::with_capacity(self.len() * 8);
        self.pack_into(&mut bytes);
        serializer.serialize_bytes(&bytes)
    }
}

impl<'de> Deserialize<'de> for Genome {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = serde_bytes::ByteBuf::deserialize(deserializer)?;
        unpack(&bytes)
            .ok_or_else(|| D::Error::invalid_length(bytes.len(), &"a multiple of 8 bytes"))
    }
}
