//! One process has a study at a time.

use std::time::Duration;

use archipel_coordinator::store::Lock;
use archipel_proto::{HoldStudyRequest, HoldStudyResponse, ListWorkersRequest};
use parking_lot::Mutex;
use pyo3::prelude::*;
use tokio::time::timeout;
use tonic::Streaming;

use crate::place::{Place, wait};

/// How long the news that a study is free may hold up its script.
const RELEASE_PATIENCE: Duration = Duration::from_millis(200);

pub enum Hold {
    Store {
        _lock: Lock,
    },
    /// It lasts as long as its stream.
    Coordinator(HoldStudyRequest, Box<Mutex<Streaming<HoldStudyResponse>>>),
}

impl Hold {
    pub fn take(py: Python, place: &mut Place, name: &str, owner: &str) -> PyResult<Self> {
        wait!(py, place, {
            if let Some(local) = place.session.here() {
                return Ok(Self::Store { _lock: local.queries().hold_study(name, owner)? });
            }
            let request = HoldStudyRequest { name: name.into(), owner: owner.into() };
            let mut stream = place.session.client.hold_study(request.clone()).await?.into_inner();
            stream.message().await?;
            Ok(Self::Coordinator(request, Mutex::new(stream).into()))
        })
    }

    /// Takes it anew if the coordinator has lost it, as in a restart.
    pub fn renew(&mut self, py: Python, place: &mut Place) -> PyResult<()> {
        let Self::Coordinator(request, stream) = self else { return Ok(()) };
        let next = stream.get_mut().message();
        if wait!(py, place, Ok(timeout(Duration::ZERO, next).await.is_ok()))? {
            *self = Self::take(py, place, &request.name, &request.owner)?;
        }
        Ok(())
    }

    pub fn release(self, py: Python, place: &mut Place) -> PyResult<()> {
        if let Self::Coordinator(_, stream) = self {
            drop(stream);
            // A connection sends nothing but during a call.
            let call = place.session.client.list_workers(ListWorkersRequest {});
            wait!(py, place, Ok(timeout(RELEASE_PATIENCE, call).await.is_ok()))?;
        }
        Ok(())
    }
}
