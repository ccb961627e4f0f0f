//! Errors across gRPC: a code and a message for any client, and for ours which error it is.

use tonic::metadata::MetadataValue;
use tonic::{Code, Status};

use crate::{Class, Error};

const KEY: &str = "archipel-error-bin";

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = match error.class() {
            Class::BadInput => Code::InvalidArgument,
            Class::NotFound => Code::NotFound,
            Class::Refused => Code::FailedPrecondition,
            Class::Failed => Code::Aborted,
            Class::TimedOut => Code::DeadlineExceeded,
            Class::Store => Code::DataLoss,
        };
        let mut status = Self::new(code, error.to_string());
        if let Ok(json) = serde_json::to_vec(&error) {
            status.metadata_mut().insert_bin(KEY, MetadataValue::from_bytes(&json));
        }
        status
    }
}

/// The error behind a status, without its texts, if this release knows it.
pub fn error_of(status: &Status) -> Option<Error> {
    serde_json::from_slice(&status.metadata().get_bin(KEY)?.to_bytes().ok()?).ok()
}
