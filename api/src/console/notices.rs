//! Carries a notice across the redirect that follows an action, in a cookie that the next page deletes. The address has
//! the cookie's name, so no other tab or live refresh takes it.

use axum::http::HeaderMap;
use cookie::time::Duration;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::session;

/// Even at 12 bytes each, they fit a cookie.
const MAX_LETTERS: usize = 300;

fn cookie_name(id: &str) -> String {
    format!("docket_notice_{id}")
}

/// Its id, and the `Set-Cookie` that keeps it.
pub(super) fn keep(headers: &HeaderMap, notice: &str) -> (String, String) {
    let (id, short) = (format!("{:08x}", rand::random::<u32>()), String::from_iter(notice.chars().take(MAX_LETTERS)));
    let cookie = session::cookie(headers, cookie_name(&id), utf8_percent_encode(&short, NON_ALPHANUMERIC).to_string());
    (id, cookie.max_age(Duration::MINUTE).to_string())
}

/// The notice, and the `Set-Cookie` that deletes it.
pub(super) fn take(headers: &HeaderMap, id: &str) -> Option<(String, String)> {
    let kept = session::sent_cookie(headers, &cookie_name(id))?;
    let removal = session::cookie(headers, cookie_name(id), String::new()).removal();
    Some((percent_decode_str(kept.value()).decode_utf8_lossy().into(), removal.to_string()))
}
