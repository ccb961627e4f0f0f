//! The frame of every page. Styles and scripts are inline, so a page also works as a file. Its
//! content security policy lists their hashes, so nothing else can ever run or load.

use std::sync::LazyLock;

use archipel_core::input::printable;
use axum::http::StatusCode;
use axum::response::Html;
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

const STYLE: &str = include_str!("assets/style.css");
const SCRIPTS: [&str; 4] = [
    include_str!("assets/chart.js"),
    include_str!("assets/explore.js"),
    include_str!("assets/live.js"),
    include_str!("assets/replay.js"),
];
const LOGO: &str = include_str!("assets/logo.svg");

static POLICY: LazyLock<String> = LazyLock::new(|| {
    let hash = |text| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; style-src {}; script-src {}; img-src data:; connect-src 'self'; \
         form-action 'self'; base-uri 'none'",
        hash(STYLE),
        SCRIPTS.map(hash).join(" ")
    )
});

#[derive(Clone, Copy, PartialEq)]
pub enum NavTab {
    Runs,
    Workers,
}

/// A page of the dashboard that fetches itself again and again.
pub fn live(title: &str, tab: NavTab, body: Markup) -> Html<String> {
    let pulse = html! { span #pulse role="status" { "Live" } };
    Html(frame(title, html! { (navigation(Some(tab))) (pulse) }, body))
}

/// A page of the dashboard that stays as it is.
pub fn still(title: &str, body: Markup) -> Html<String> {
    Html(frame(title, navigation(None), body))
}

/// A page that needs no coordinator.
pub fn file(title: &str, body: Markup) -> String {
    frame(title, html! {}, body)
}

pub fn error(code: StatusCode, message: &str) -> Html<String> {
    let title = code.canonical_reason().unwrap_or("Error");
    still(title, html! { h1 { (title) } p #error .note.bad { (message) } })
}

fn navigation(current: Option<NavTab>) -> Markup {
    let links = [(NavTab::Runs, "/", "Runs"), (NavTab::Workers, "/workers", "Workers")];
    html! {
        nav {
            @for (tab, path, name) in links {
                a href=(path) aria-current=[(current == Some(tab)).then_some("page")] { (name) }
            }
        }
    }
}

fn frame(title: &str, bar: Markup, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(*POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (printable(title)) " · Archipel" }
                link rel="icon" href={ "data:image/svg+xml;base64," (BASE64_STANDARD.encode(LOGO)) };
                style { (PreEscaped(STYLE)) }
            }
            body {
                header { div { span.brand { (PreEscaped(LOGO)) "Archipel" } (bar) } }
                // HTML escaping keeps Unicode's direction overrides, which `printable` replaces.
                main { (PreEscaped(printable(&body.0))) }
                @for script in SCRIPTS {
                    script type="module" { (PreEscaped(script)) }
                }
            }
        }
    };
    page.into_string()
}
