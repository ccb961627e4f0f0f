//! How a command ends when it does not succeed.

use archipel_common::input::Invalid;
use archipel_coordinator::Error;
use tonic::Code;

#[derive(Debug)]
pub enum Fault {
    /// The run or the connection failed.
    Failed(String),
    /// Bad usage or bad input.
    Input(String),
    /// With what to do to go on.
    Interrupted(String),
    /// Whoever read our output has had enough, as `head` does.
    Unread,
}

impl Fault {
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Unread => 0,
            Self::Failed(_) => 1,
            Self::Input(_) => 2,
            Self::Interrupted(_) => 130,
        }
    }

    pub fn input(message: impl Into<String>, help: impl Into<String>) -> Self {
        Invalid::new(message, help).into()
    }
}

impl From<Invalid> for Fault {
    fn from(invalid: Invalid) -> Self {
        Self::Input(invalid.to_string())
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        tonic::Status::from(error).into()
    }
}

impl From<tonic::Status> for Fault {
    fn from(status: tonic::Status) -> Self {
        match status.code() {
            Code::InvalidArgument | Code::NotFound | Code::FailedPrecondition => {
                Self::Input(status.message().into())
            }
            _ => Self::Failed(status.message().into()),
        }
    }
}
