//! Who may do what. One rule guards gRPC and HTTP alike.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    /// To play episodes.
    Compute,
    /// To read, submit and steer runs.
    Control,
}

/// It keeps only hashes: they compare in the same time whatever the lengths, and no log can leak them.
#[derive(Clone, Default)]
pub struct Access {
    token: Option<[u8; 32]>,
    worker_token: Option<[u8; 32]>,
}

/// A certificate chain and its private key, as PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificates: Vec<u8>,
    pub key: Vec<u8>,
}

impl Access {
    /// The default, without a token, lets everybody in.
    pub fn guarded(token: &str, worker_token: Option<&str>) -> Self {
        Self {
            token: Some(hash(token.as_bytes())),
            worker_token: worker_token.map(|token| hash(token.as_bytes())),
        }
    }

    pub fn is_guarded(&self) -> bool {
        self.token.is_some()
    }

    pub fn has_worker_token(&self) -> bool {
        self.worker_token.is_some()
    }

    pub fn allows(&self, token: &[u8], right: Right) -> bool {
        let given = hash(token);
        let opens = |token: Option<[u8; 32]>| token.is_some_and(|token| token.ct_eq(&given).into());
        !self.is_guarded()
            | opens(self.token)
            | (opens(self.worker_token) & (right == Right::Compute))
    }
}

/// The token in an `authorization` header, or nothing.
pub fn bearer(header: Option<&[u8]>) -> &[u8] {
    match header.and_then(|header| header.split_at_checked("Bearer ".len())) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case(b"Bearer ") => token.trim_ascii(),
        _ => &[],
    }
}

fn hash(token: &[u8]) -> [u8; 32] {
    Sha256::digest(token).into()
}
