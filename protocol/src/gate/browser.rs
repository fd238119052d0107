//! Keeping other sites' pages out.
//!
//! A browser runs as our user, so its connections are admitted, whichever page it is working for. A page from another
//! site has two ways to use that. It can address us directly, and then the browser says so in `Origin` or
//! `Sec-Fetch-Site`. Or it can point its own domain at 127.0.0.1 (DNS rebinding), and then `Host` is not our name.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderValue, uri::Authority};

use crate::{Result, bail};

pub(super) fn check(headers: &HeaderMap, host_names: &[String]) -> Result<()> {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header("host");
    if let Some(host) = host.filter(|host| !is_our_name(host, host_names)) {
        bail!(Unauthenticated, "this cluster is not known as {host}; use its address, or start it with --alias NAME");
    }
    let foreign_origin = header("origin").is_some_and(|origin| {
        origin.split_once("://").is_none_or(|(_, site)| !host.is_some_and(|host| host.eq_ignore_ascii_case(site)))
    });
    // An image or a script is fetched with no Origin. A link may be followed, since its page cannot see the result.
    let foreign_fetch = header("sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none"))
        && header("sec-fetch-dest") != Some("document");
    if foreign_origin || foreign_fetch {
        bail!(Unauthenticated, "a page from another site may not use this cluster");
    }
    Ok(())
}

fn is_our_name(host: &str, host_names: &[String]) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host();
    // An address cannot be rebound, and any may be ours through a forwarded port.
    name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || name.eq_ignore_ascii_case("localhost")
        || host_names.iter().any(|ours| ours.eq_ignore_ascii_case(name))
}

/// Tells the browser itself not to hand a reply to another site, nor to guess that a user's file is a page.
pub(super) fn forbid_embedding(headers: &mut HeaderMap) {
    headers.insert("cross-origin-resource-policy", HeaderValue::from_static("same-origin"));
    headers.insert("x-frame-options", HeaderValue::from_static("SAMEORIGIN"));
    headers.insert("x-content-type-options", HeaderValue::from_static("nosniff"));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(headers: &[(&str, &str)]) -> bool {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        check(&headers, &["master".to_owned()]).is_ok()
    }

    #[test]
    fn the_host_must_be_an_address_or_one_of_our_names() {
        for ours in ["localhost:9870", "127.0.0.1:1", "[::1]:9870", "MASTER:9870", "10.0.0.7"] {
            assert!(passes(&[("host", ours)]), "{ours}");
        }
        for other in ["site.example:9870", "localhost.site.example", "127.0.0.1.site.example", ""] {
            assert!(!passes(&[("host", other)]), "{other}");
        }
    }

    #[test]
    fn only_our_own_pages_may_send_requests() {
        let host = ("host", "localhost:9870");
        assert!(passes(&[host, ("origin", "http://localhost:9870"), ("sec-fetch-site", "same-origin")]));
        assert!(passes(&[host, ("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")]));
        for origin in ["http://site.example", "http://localhost:8888", "null"] {
            assert!(!passes(&[host, ("origin", origin)]), "{origin}");
        }
        assert!(!passes(&[host, ("sec-fetch-site", "same-site"), ("sec-fetch-dest", "script")]));
    }
}
