//! The HTTP side: probes and metrics.

mod metrics;
mod tls;

use std::io;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tokio::net::TcpListener;

use crate::access::{Access, Identity, Right, bearer};
use crate::{Coordinator, Error};

/// Serves until it is dropped.
pub fn serve(
    coordinator: &Coordinator,
    listener: TcpListener,
    access: &Access,
    identity: Option<&Identity>,
) -> io::Result<impl Future<Output = io::Result<()>> + use<>> {
    let acceptor = identity.map(tls::acceptor).transpose()?;
    let router = Router::new()
        .route("/metrics", get(metrics::page))
        .layer(middleware::from_fn_with_state(access.clone(), guard))
        // Probes tell nothing of any run, and a kubelet has no token.
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .with_state(coordinator.clone());
    Ok(async move {
        match acceptor {
            Some(acceptor) => axum::serve(tls::Listener::new(listener, acceptor), router).await,
            None => axum::serve(listener, router).await,
        }
    })
}

async fn guard(State(access): State<Access>, request: Request, next: Next) -> Response {
    let token =
        bearer(request.headers().get(header::AUTHORIZATION).map(|header| header.as_bytes()));
    if access.allows(token, Right::Control) {
        return next.run(request).await;
    }
    let advice = "send the coordinator's token as `Authorization: Bearer TOKEN`\n";
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], advice).into_response()
}

async fn readiness(State(coordinator): State<Coordinator>) -> (StatusCode, &'static str) {
    if coordinator.is_closed() {
        (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let code = match self {
            Self::BadInput(_) => StatusCode::BAD_REQUEST,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Refused(_) => StatusCode::CONFLICT,
            Self::Failed(_) | Self::Store(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (code, self.to_string()).into_response()
    }
}
