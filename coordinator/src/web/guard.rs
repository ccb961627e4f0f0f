//! Who gets a page: the token's holder, or without a token the coordinator's own user, and never a
//! page of another site.

use std::net::IpAddr;

use axum::extract::connect_info::Connected;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::serve::IncomingStream;
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::net::TcpStream;

use super::tls;
use crate::access::{Access, Caller, OWNER_ONLY, Right, bearer};
use crate::listener::Listener;

/// Top-level names that nobody can register in the public DNS.
const PRIVATE_DOMAINS: [&str; 4] = ["localhost", "local", "internal", "svc"];

const ON_EVERY_RESPONSE: [(&str, &str); 5] = [
    // The rest of the policy is in each page, so that it also applies to a saved file.
    ("content-security-policy", "frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The other end of a request's connection, unless that is closed already.
#[derive(Clone)]
pub struct Peer(Option<Caller>);

impl Peer {
    fn of(stream: &TcpStream) -> Self {
        let ends = stream.peer_addr().ok().zip(stream.local_addr().ok());
        Self(ends.map(|(own, dialled)| Caller { own, dialled }))
    }
}

impl Connected<IncomingStream<'_, Listener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, Listener>) -> Self {
        Self::of(stream.io())
    }
}

impl Connected<IncomingStream<'_, tls::Listener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, tls::Listener>) -> Self {
        Self::of(stream.io().get_ref().0)
    }
}

pub async fn guard(
    State(access): State<Access>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    mut request: Request,
    next: Next,
) -> Response {
    // HTTP/2 names the host in the target instead.
    if let Some(Ok(host)) = request.uri().authority().map(|host| host.as_str().parse()) {
        request.headers_mut().insert(header::HOST, host);
    }
    let mut response = match refusal(&access, &peer, request.method(), request.headers()) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    for (name, value) in ON_EVERY_RESPONSE {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn refusal(access: &Access, peer: &Peer, method: &Method, headers: &HeaderMap) -> Option<Response> {
    if !access.admits(peer.0) {
        return Some((StatusCode::FORBIDDEN, format!("{OWNER_ONLY}\n")).into_response());
    }
    // With a token any name will do: a browser presents it only under the name that it was typed for.
    if !access.is_guarded() && !text(headers, "host").is_none_or(is_private_host) {
        let advice = "without a token, the dashboard does not answer to a public host name\n  \
                      help: use its IP address, or start the coordinator with --token-file FILE\n";
        return Some((StatusCode::FORBIDDEN, advice).into_response());
    }
    if is_from_another_site(method, headers) {
        let advice = "a page of another site may neither read nor steer runs\n";
        return Some((StatusCode::FORBIDDEN, advice).into_response());
    }
    if access.allows(&token(headers), Right::Control) {
        return None;
    }
    let schemes = ["Bearer", r#"Basic realm="Archipel", charset="UTF-8""#];
    let advice = "this coordinator needs its token\n  help: in a browser, give it as the password, with \
                  any user name. Otherwise send `Authorization: Bearer TOKEN`\n";
    let challenges = AppendHeaders(schemes.map(|scheme| (header::WWW_AUTHENTICATE, scheme)));
    Some((StatusCode::UNAUTHORIZED, challenges, advice).into_response())
}

/// Whether this name is safe from DNS rebinding: no stranger can register it and point it here.
fn is_private_host(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']).to_ascii_lowercase();
    let is_private = |(_, domain)| PRIVATE_DOMAINS.contains(&domain);
    name.parse::<IpAddr>().is_ok() || name.rsplit_once('.').is_none_or(is_private)
}

fn is_from_another_site(method: &Method, headers: &HeaderMap) -> bool {
    match text(headers, "sec-fetch-site") {
        // `Sec-Fetch-Site` is right even behind a proxy that rewrites `Host`.
        Some("same-origin" | "none") => false,
        // A link from elsewhere shows the page to the person, and not to that site.
        Some(_) => method != Method::GET || text(headers, "sec-fetch-dest") != Some("document"),
        None => text(headers, "origin").is_some_and(|origin| {
            let hosts = origin.split_once("://").zip(text(headers, "host"));
            !hosts.is_some_and(|((_, theirs), ours)| theirs.eq_ignore_ascii_case(ours))
        }),
    }
}

/// A bearer token, or else the password of Basic authentication.
fn token(headers: &HeaderMap) -> Vec<u8> {
    let password = || {
        let (scheme, encoded) = text(headers, "authorization")?.split_once(' ')?;
        let pair = BASE64_STANDARD.decode(encoded.trim()).ok()?;
        let colon = pair.iter().position(|&byte| byte == b':')?;
        scheme.eq_ignore_ascii_case("Basic").then(|| pair[colon + 1..].trim_ascii().to_vec())
    };
    let header = headers.get(header::AUTHORIZATION).map(HeaderValue::as_bytes);
    password().unwrap_or_else(|| bearer(header).to_vec())
}

/// A header that is not text is empty, so that it fails its check instead of skipping it.
fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
