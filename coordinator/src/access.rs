//! Who may do what. One rule guards gRPC and HTTP alike.

use std::net::SocketAddr;

use archipel_core::input::Source;
use archipel_sys::User;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// For a caller that [`Access::admits`] does not.
pub const OWNER_ONLY: &str = "this coordinator has no token, so only the user who started it may use \
                              it\n  help: for other users, proxies and scrapers, start it with \
                              --token-file FILE";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    /// To play episodes.
    Compute,
    /// To read, submit and steer runs.
    Control,
}

/// It keeps only hashes: they compare in the same time whatever the lengths, and no log can leak them.
/// The default has no token, and lets in only the user of this process.
#[derive(Clone, Default)]
pub struct Access {
    token: Option<[u8; 32]>,
    worker_token: Option<[u8; 32]>,
    tls_key: Option<[u8; 32]>,
    is_open_to_all: bool,
}

/// The two ends of a caller's TCP connection.
#[derive(Clone, Copy)]
pub struct Caller {
    pub own: SocketAddr,
    pub dialled: SocketAddr,
}

/// A certificate chain and its private key, as PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificates: Vec<u8>,
    pub key: Vec<u8>,
}

impl Access {
    pub fn guarded(token: &str, worker_token: Option<&str>, identity: Option<&Identity>) -> Self {
        Self {
            token: Some(hash(token.as_bytes())),
            worker_token: worker_token.map(|token| hash(token.as_bytes())),
            tls_key: identity.and_then(|identity| hash_of_text(&identity.key)),
            is_open_to_all: false,
        }
    }

    pub fn open_to_all() -> Self {
        Self { is_open_to_all: true, ..Self::default() }
    }

    pub fn is_guarded(&self) -> bool {
        self.token.is_some()
    }

    pub fn is_for_owner_only(&self) -> bool {
        !self.is_guarded() && !self.is_open_to_all
    }

    pub fn has_worker_token(&self) -> bool {
        self.worker_token.is_some()
    }

    /// Whether a caller may make requests at all. One whose user cannot be named is not the owner.
    pub fn admits(&self, caller: Option<Caller>) -> bool {
        let user =
            |Caller { own, dialled }| archipel_sys::connection_owner(own, dialled).ok().flatten();
        !self.is_for_owner_only() || caller.and_then(user) == Some(User::current())
    }

    /// What an admitted caller may do with this token.
    pub fn allows(&self, token: &[u8], right: Right) -> bool {
        let given = hash(token);
        let opens = |token: Option<[u8; 32]>| token.is_some_and(|token| token.ct_eq(&given).into());
        !self.is_guarded()
            | opens(self.token)
            | (opens(self.worker_token) & (right == Right::Compute))
    }

    /// Whether a file with these contents holds one of the tokens, or the TLS key.
    pub fn is_secret(&self, contents: &[u8]) -> bool {
        let found = hash_of_text(contents);
        found.is_some() && [self.token, self.worker_token, self.tls_key].contains(&found)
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

/// It reads the text as a token's file is read.
fn hash_of_text(file: &[u8]) -> Option<[u8; 32]> {
    Some(hash(Source::decode("", file).ok()?.text().trim().as_bytes()))
}
