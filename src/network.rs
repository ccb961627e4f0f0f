//! Putting a coordinator on the network.

use std::io::ErrorKind;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use archipel_coordinator::access::{Access, Identity};
use archipel_coordinator::service::Options;
use archipel_coordinator::store::Intent;
use archipel_coordinator::{Coordinator, api, web};
use archipel_sys::User;
use clap::Args;
use serde::Serialize;
use tokio::net::{TcpListener, TcpSocket};

use crate::console::tell;
use crate::error::CommandError;
use crate::options::{GRPC_ADDRESS, StoreFolder, TokenFile, read_file, read_token};

const HTTP_ADDRESS: &str = "127.0.0.1:7471";
/// Room for a whole cluster that reconnects at once.
const BACKLOG: u32 = 4096;
const LEASE: &str = "10s";

#[derive(Args)]
#[command(next_help_heading = "Network")]
pub struct Network {
    /// Where workers and clients connect [default for serve: 127.0.0.1:7470]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<String>,
    /// Where the dashboard and the metrics are [default for serve: 127.0.0.1:7471]
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// How long a worker may be silent before its work goes to others
    #[arg(long, value_name = "TIME", default_value = LEASE, value_parser = parse_lease)]
    pub lease: Duration,
    #[command(flatten)]
    token: TokenFile,
    /// A file with a second token, which may only compute
    #[arg(long, value_name = "FILE")]
    worker_token_file: Option<PathBuf>,
    /// Serves TLS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// That certificate's PEM key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Lets anybody in without a token: other users of this machine, and the network beyond loopback
    #[arg(long)]
    insecure: bool,
}

/// The addresses that were bound, in which a port of 0 has become a real one.
#[derive(Serialize)]
pub struct Addresses {
    grpc: Option<SocketAddr>,
    http: Option<SocketAddr>,
}

/// Checked options, on which nothing listens yet.
pub struct Listeners {
    addresses: Addresses,
    /// Whether any port will do for HTTP, if its own is taken.
    is_http_movable: bool,
    pub access: Access,
    identity: Option<Identity>,
}

impl Network {
    pub fn options(&self, store: &StoreFolder, intent: Intent) -> Options {
        let is_alone = intent != Intent::Serve && self.listen.is_none();
        Options { store: store.path(), intent, lease: self.lease, is_alone }
    }

    pub fn check(&self, has_defaults: bool) -> Result<Listeners, CommandError> {
        let identity = match (&self.tls_cert, &self.tls_key) {
            (Some(chain), Some(key)) => Some(Identity {
                certificates: read_file(chain, "the certificate")?,
                key: read_file(key, "the key")?,
            }),
            _ => None,
        };
        let worker_token = self.worker_token_file.as_deref().map(read_token).transpose()?;
        let access = match (self.token.read()?, worker_token) {
            (Some(token), Some(same)) if token == same => {
                return Err(CommandError::input(
                    "the workers' token is the same as the main one",
                    "give each a token of its own",
                ));
            }
            (Some(token), worker_token) => {
                Access::guarded(&token, worker_token.as_deref(), identity.as_ref())
            }
            (None, Some(_)) => {
                return Err(CommandError::input(
                    "a workers' token guards nothing without a main one",
                    "add --token-file FILE",
                ));
            }
            (None, None) if self.insecure => Access::open_to_all(),
            (None, None) => Access::default(),
        };
        let resolve = |flag, given: &Option<String>, default| {
            let address = given.as_deref().or(has_defaults.then_some(default));
            address.map(|address| resolve(flag, address, !access.is_for_owner_only())).transpose()
        };
        let addresses = Addresses {
            grpc: resolve("--listen", &self.listen, GRPC_ADDRESS)?,
            http: resolve("--http", &self.http, HTTP_ADDRESS)?,
        };
        Ok(Listeners { addresses, is_http_movable: self.http.is_none(), access, identity })
    }
}

impl Listeners {
    /// Serves until the process ends.
    pub fn listen(self, coordinator: &Coordinator) -> Result<Addresses, CommandError> {
        let Self { addresses: Addresses { grpc, http }, access, identity, .. } = &self;
        let scheme = if identity.is_some() { "https" } else { "http" };
        let bad_tls = |error: &dyn std::error::Error| {
            let cause = error.source().unwrap_or(error);
            CommandError::input(
                format!("cannot serve TLS: {cause}"),
                "--tls-cert and --tls-key take a PEM certificate chain and its PEM key",
            )
        };
        let mut bound = Addresses { grpc: None, http: None };
        if let Some(address) = *grpc {
            let (listener, address) = bind("--listen", address, false)?;
            check_users_are_named(access, address)?;
            tokio::spawn(
                api::serve(coordinator, listener, access, identity.as_ref())
                    .map_err(|error| bad_tls(&error))?,
            );
            tell(&format!("Listening for workers on {address}"));
            bound.grpc = Some(address);
        }
        if let Some(address) = *http {
            let (listener, address) = bind("--http", address, self.is_http_movable)?;
            check_users_are_named(access, address)?;
            tokio::spawn(
                web::serve(coordinator, listener, access, identity.as_ref())
                    .map_err(|error| bad_tls(&error))?,
            );
            tell(&format!("The dashboard is at {scheme}://{address}/"));
            if access.is_guarded() {
                tell("Sign in there with any user name, and the token as the password");
            }
            bound.http = Some(address);
        }
        Ok(bound)
    }
}

/// Where the system cannot name the owner of our own listener, it would refuse every caller.
fn check_users_are_named(access: &Access, address: SocketAddr) -> Result<(), CommandError> {
    let owner = || archipel_sys::listener_owner(address).ok().flatten();
    if !access.is_for_owner_only() || owner() == Some(User::current()) {
        return Ok(());
    }
    Err(CommandError::input(
        format!(
            "this system does not tell which user connects to {address}, so others could not be kept out"
        ),
        "add --token-file FILE, or --insecure if you trust every user of this machine",
    ))
}

fn parse_lease(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(lease) if lease >= Duration::from_secs(2) => Ok(lease),
        _ => Err("write a time of 2s or more, since workers are heard from once a second".into()),
    }
}

fn resolve(flag: &str, written: &str, may_be_public: bool) -> Result<SocketAddr, CommandError> {
    // `localhost` may stand for both, and clients dial IPv4 by default.
    let address = written
        .to_socket_addrs()
        .ok()
        .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    let address = address.ok_or_else(|| {
        CommandError::input(
            format!("{flag} `{written}` is not an address"),
            format!("write HOST:PORT, such as {GRPC_ADDRESS}"),
        )
    })?;
    if !address.ip().is_loopback() && !may_be_public {
        let message =
            format!("{flag} {written} would let anybody on the network read and steer runs");
        return Err(CommandError::input(
            message,
            "add --token-file FILE, or --insecure on a network that you trust",
        ));
    }
    Ok(address)
}

fn bind(
    flag: &str,
    address: SocketAddr,
    is_movable: bool,
) -> Result<(TcpListener, SocketAddr), CommandError> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let bound = socket.local_addr()?;
        std::io::Result::Ok((socket.listen(BACKLOG)?, bound))
    };
    match listen() {
        Err(error) if is_movable && error.kind() == ErrorKind::AddrInUse => {
            bind(flag, (address.ip(), 0).into(), false)
        }
        bound => bound.map_err(|error| {
            CommandError::Failed(format!(
                "cannot listen on {address}: {error}\n  help: choose another address with {flag}"
            ))
        }),
    }
}
