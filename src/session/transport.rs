//! The way to a run service: over a network, or straight to one in this process. Commands are
//! written once, against the gRPC API, and work on both.

use std::task::{Context, Poll};

use archipel_coordinator::api::Api;
use archipel_proto::run_service_server::RunServiceServer;
use tonic::body::Body;
use tonic::codegen::{BoxFuture, Service, http};
use tonic::transport::{Channel, Error};

#[derive(Clone)]
pub enum Transport {
    Remote(Channel),
    Local(RunServiceServer<Api>),
}

impl Service<http::Request<Body>> for Transport {
    type Response = http::Response<Body>;
    type Error = Error;
    type Future = BoxFuture<Self::Response, Error>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), Error>> {
        match self {
            Self::Remote(channel) => channel.poll_ready(context),
            Self::Local(_) => Poll::Ready(Ok(())),
        }
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        match self {
            Self::Remote(channel) => Box::pin(channel.call(request)),
            Self::Local(service) => {
                let response = service.call(request);
                Box::pin(async { response.await.map_err(|never| match never {}) })
            }
        }
    }
}
