//! What format 1 holds of a run outside its search.

use archipel_core::notice::{Notice, NoticeKind};
use ciborium::Value as Cbor;
use serde_json::{Value, json};

use crate::engine::Timeline;
use crate::store::Cause;
use crate::store::migrate::cbor::{self, Edit};

/// The earliest stores have a notice as mere text.
pub fn type_notice(notice: &mut Cbor, kind: NoticeKind) {
    if let Some(text) = notice.read::<String>() {
        *notice = cbor::of(Notice::new(kind, text));
    }
}

pub fn ledger(info: &mut Cbor) {
    info.rename("", "witness", "known_good");
    if info.at("pins").at("search").is_null() {
        info.each("pins", &mut |pins| pins.set("search", 1));
    }
    info.each("error", &mut |error| type_notice(error, NoticeKind::Other));
    for table in ["doubts", "remarks"] {
        let mut notices = info.take(table).into_map().unwrap_or_default();
        for (kind, notice) in &mut notices {
            type_notice(notice, NoticeKind::named(kind.as_text().unwrap_or_default()));
        }
        if table == "doubts" && info.at("is_repinned").read() == Some(true) {
            let (kind, text) =
                (NoticeKind::OtherRelease, "a release that behaves differently has continued it");
            notices.push((kind.name().into(), cbor::of(Notice::new(kind, text))));
        }
        info.set(table, Cbor::Map(notices));
    }
    if info.at("timeline").is_null() {
        let seconds = info.at("seconds").read().unwrap_or(0.0);
        info.set("timeline", Timeline { seconds, ..Timeline::default() });
    }
}

pub fn status(text: &str) -> Result<String, Cause> {
    let mut status: Value =
        serde_json::from_str(text).map_err(|error| Cause::Damage(error.to_string()))?;
    let typed = |text: &Value| Some(Notice::new(NoticeKind::Other, text.as_str()?));
    if status.get("notice_details").is_none() && status.is_object() {
        let notices = status["notices"].as_array().into_iter().flatten().filter_map(typed);
        status["notice_details"] = json!(Vec::from_iter(notices));
        status["error_details"] = json!(typed(&status["error"]));
    }
    // This release's search would not ask for the recorded candidates.
    status.as_object_mut().map(|status| status.insert("replayable".into(), false.into()));
    Ok(status.to_string())
}
