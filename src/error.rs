//! How a command ends when it does not succeed.

use archipel_coordinator::Error;
use archipel_core::input::Invalid;
use tonic::Code;

#[derive(Debug)]
pub enum CommandError {
    /// The run or the connection failed.
    Failed(String),
    /// Bad usage or bad input.
    Input(String),
    /// With what to do to go on.
    Interrupted(String),
    /// Whoever read our output has had enough, as `head` does.
    Unread,
}

impl CommandError {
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

impl From<Invalid> for CommandError {
    fn from(invalid: Invalid) -> Self {
        Self::Input(invalid.to_string())
    }
}

impl From<Error> for CommandError {
    fn from(error: Error) -> Self {
        tonic::Status::from(error).into()
    }
}

impl From<tonic::Status> for CommandError {
    fn from(status: tonic::Status) -> Self {
        match status.code() {
            Code::InvalidArgument | Code::NotFound | Code::FailedPrecondition => {
                Self::Input(status.message().into())
            }
            _ => Self::Failed(status.message().into()),
        }
    }
}
