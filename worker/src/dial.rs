//! Reaching a coordinator, for workers and clients alike.

use std::error::Error;
use std::io;
use std::time::Duration;

use archipel_core::input::Invalid;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_rustls::rustls::{self, CertificateError};
use tonic::metadata::{Ascii, MetadataValue};
use tonic::service::Interceptor;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Uri};
use tonic::{Code, Request, Status};
use tower::{BoxError, ServiceExt};

pub use crate::port_owner::PortOwners;
use crate::port_owner::{ForeignPort, PortCheck};

const DEFAULT_PORT: u16 = 7470;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Lets a batch travel in one HTTP/2 frame and one write. The default of 16 KiB would take several.
const FRAME_BYTES: u32 = 1 << 20;
/// HTTP/2 pings notice a connection that has gone silent without closing.
const PING_EVERY: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(10);

/// A coordinator's address, with the TLS settings and the token for it.
#[derive(Clone)]
pub struct Dialer {
    endpoint: Endpoint,
    port_check: PortCheck,
    pub credentials: Credentials,
}

/// Adds the token to each request.
#[derive(Clone, Default)]
pub struct Credentials(Option<MetadataValue<Ascii>>);

impl Interceptor for Credentials {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}

impl Dialer {
    /// `address` is a URL or `host:port`. It is dialled with TLS if it starts with `https://` or
    /// there is an `authority`: a certificate authority's certificate, in PEM.
    pub fn new(
        address: &str,
        token: Option<&str>,
        authority: Option<Vec<u8>>,
    ) -> Result<Self, Invalid> {
        let malformed = || {
            Invalid::new(
                format!("`{address}` is not a coordinator's address"),
                "write HOST:PORT, http://HOST:PORT or https://HOST:PORT",
            )
        };
        let trimmed = address.trim().trim_end_matches('/');
        let (scheme, host) = trimmed.split_once("://").unwrap_or(("", trimmed));
        let is_secure = match scheme.to_ascii_lowercase().as_str() {
            "https" => true,
            "" | "http" => authority.is_some(),
            _ => return Err(malformed()),
        };
        let has_port = host.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
        let port = if has_port || scheme.eq_ignore_ascii_case("https") {
            String::new()
        } else {
            format!(":{DEFAULT_PORT}")
        };
        let uri: Uri = format!("{}://{host}{port}", if is_secure { "https" } else { "http" })
            .parse()
            .map_err(|_| malformed())?;
        if uri.host().is_none_or(str::is_empty)
            || has_port && uri.port().is_none()
            || host.contains(['/', '@'])
        {
            return Err(malformed());
        }
        let mut endpoint = Endpoint::from(uri)
            .connect_timeout(CONNECT_TIMEOUT)
            .max_frame_size(FRAME_BYTES)
            .http2_keep_alive_interval(PING_EVERY)
            .keep_alive_timeout(PING_TIMEOUT);
        if is_secure {
            let tls = ClientTlsConfig::new().timeout(CONNECT_TIMEOUT);
            let tls = authority.map_or_else(
                || tls.clone().with_native_roots(),
                |pem| tls.clone().ca_certificate(Certificate::from_pem(pem)),
            );
            let unusable = |error| {
                Invalid::new(
                    format!("cannot use TLS: {}", root_cause(&error)),
                    "give the authority's PEM certificate with --tls-ca FILE",
                )
            };
            endpoint = endpoint.tls_config(tls).map_err(unusable)?;
        }
        let header = token
            .map(|token| format!("Bearer {token}").parse::<MetadataValue<Ascii>>())
            .transpose();
        let mut header = header.map_err(|_| {
            Invalid::new("the token is not one line of plain text", "use letters and digits")
        })?;
        header.iter_mut().for_each(|header| header.set_sensitive(true));
        // Another user's coordinator is of no use without a token. TLS verifies it by itself.
        let owners = match (is_secure, token) {
            (true, _) => PortOwners::Any,
            (false, Some(_)) => PortOwners::First,
            (false, None) => PortOwners::Trusted,
        };
        Ok(Self { endpoint, port_check: PortCheck::new(owners), credentials: Credentials(header) })
    }

    /// Changes whose loopback ports it dials without TLS.
    pub fn with_port_owners(mut self, owners: PortOwners) -> Self {
        if self.endpoint.uri().scheme_str() != Some("https") {
            self.port_check.owners = owners;
        }
        self
    }

    /// A channel that connects when it is first used. It looks the name up for each connection.
    pub fn channel(&self) -> Channel {
        let mut connector = HttpConnector::new();
        connector.enforce_http(false);
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let port_check = self.port_check.clone();
        let checked = connector.map_result(move |stream: Result<TokioIo<TcpStream>, _>| {
            let stream = stream?;
            port_check.check(stream.inner().local_addr()?, stream.inner().peer_addr()?)?;
            Ok::<_, BoxError>(stream)
        });
        self.endpoint.connect_with_connector_lazy(checked)
    }

    /// Whether nobody else on the network can pose as the coordinator.
    pub fn is_verified(&self) -> bool {
        let (uri, host) = (self.endpoint.uri(), self.endpoint.uri().host().unwrap_or_default());
        let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        uri.scheme_str() == Some("https")
            || host.eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.is_loopback())
    }

    pub fn has_token(&self) -> bool {
        self.credentials.0.is_some()
    }

    pub fn address(&self) -> String {
        let uri = self.endpoint.uri().to_string();
        uri.trim_start_matches("http://").trim_end_matches('/').into()
    }

    /// Says that the coordinator cannot be reached, where, and why.
    pub fn describe(&self, status: &Status) -> String {
        let cause = status.source().map_or(status.message().into(), root_cause);
        format!("cannot reach the coordinator at {}: {cause}", self.address())
    }
}

/// What to do, if the coordinator's certificate or the owner of its port was not accepted.
pub fn trust_advice(status: &Status) -> Option<&'static str> {
    let mut causes = std::iter::successors(status.source(), |&error| error.source());
    if causes.clone().any(|error| error.is::<ForeignPort>()) {
        return Some(
            "give your own coordinator another port with --listen. To use that user's, name it with \
             --coordinator and give its token, which may be any text if it runs with --insecure. \
             With --run-submitted, connect by TLS",
        );
    }
    let tls =
        causes.find_map(|error| error.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref())?;
    let rustls::Error::InvalidCertificate(fault) = tls else { return None };
    Some(match fault {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "give --tls-ca the coordinator's own certificate, or that of the authority that signed it"
        }
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
            "renew the coordinator's certificate"
        }
        _ => {
            "the coordinator's certificate must name the host as you dial it, and must not be an \
             authority's, as that of a plain `openssl req -x509` is. Add to that command: -addext \
             basicConstraints=critical,CA:FALSE -addext subjectAltName=DNS:HOST"
        }
    })
}

/// Whether a proxy has refused the request for its size. tonic keeps the HTTP status only as text.
pub fn is_too_large_for_proxy(status: &Status) -> bool {
    status.code() == Code::Internal && status.message().contains("413 Payload Too Large")
}

/// Whether the connection failed, as opposed to the coordinator answering with a refusal.
pub fn is_transient(status: &Status) -> bool {
    status.source().is_some()
        || matches!(
            status.code(),
            Code::Unavailable | Code::Unknown | Code::Cancelled | Code::Internal
        )
}

/// Whether the request cannot have arrived.
pub fn never_connected(status: &Status) -> bool {
    std::iter::successors(status.source(), |&error| error.source())
        .any(|error| error.is::<tonic::ConnectError>())
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

/// Waits that grow, with jitter so that a thousand workers do not come back in step.
#[derive(Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    pub async fn wait(&mut self) {
        const FIRST: Duration = Duration::from_millis(50);
        const LONGEST: Duration = Duration::from_secs(2);
        let jitter = rand::random_range(0.5..1.0);
        let delay = (FIRST * (1 << self.failures.min(8))).min(LONGEST).mul_f64(jitter);
        self.failures = self.failures.saturating_add(1);
        tokio::time::sleep(delay).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_reads_alike_with_a_scheme_or_a_last_slash() {
        for written in ["localhost:9", "localhost:9/", " http://localhost:9/ "] {
            assert_eq!(Dialer::new(written, None, None).unwrap().address(), "localhost:9");
        }
        assert!(Dialer::new("http://", None, None).is_err());
    }
}
