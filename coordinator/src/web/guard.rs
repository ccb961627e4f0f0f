//! Who gets a page: the token's holder, and never a page of another site.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::access::{Access, Right, bearer};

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

pub async fn guard(State(access): State<Access>, mut request: Request, next: Next) -> Response {
    // HTTP/2 names the host in the target instead.
    if let Some(Ok(host)) = request.uri().authority().map(|host| host.as_str().parse()) {
        request.headers_mut().insert(header::HOST, host);
    }
    let mut response = match refusal(&access, request.method(), request.headers()) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    for (name, value) in ON_EVERY_RESPONSE {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn refusal(access: &Access, method: &Method, headers: &HeaderMap) -> Option<Response> {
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
