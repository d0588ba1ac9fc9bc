//! The HTTP client for everything that factwarden calls. It trusts the system's certificates.

use std::{net::IpAddr, sync::Arc, time::Duration};

use factwarden_core::{Result, work};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use ureq::{
    Body, Proxy,
    http::{Response, Uri},
    tls::{RootCerts, TlsConfig},
};

/// The waits before the retries, unless the server names its own.
const WAITS: [u64; 3] = [1, 2, 4];
/// A server that asks for a longer wait is not tried again.
const MAX_WAIT: Duration = Duration::from_secs(60);

pub type Sent = std::result::Result<Response<Body>, ureq::Error>;

/// Returns a client for the server at `url`. `timeout` bounds a whole call, and an error status is returned as a
/// response. The proxy variables apply, except to this machine.
pub fn agent(url: &str, timeout: Option<Duration>) -> ureq::Agent {
    #[expect(deprecated, reason = "sqlx is built with ring; one provider is enough")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build();
    ureq::Agent::config_builder()
        .tls_config(tls)
        .proxy(Proxy::try_from_env().filter(|_| !is_loopback(url)))
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_global(timeout)
        .user_agent(concat!("factwarden/", env!("CARGO_PKG_VERSION")))
        .build()
        .into()
}

pub fn is_loopback(url: &str) -> bool {
    let host = url.parse::<Uri>().ok().and_then(|uri| uri.host().map(str::to_lowercase)).unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    address.is_ok_and(|it| it.is_loopback() || it.is_unspecified()) || host.rsplit('.').next() == Some("localhost")
}

/// Sends a request, and again while the server says that it is busy or briefly down.
pub fn with_retries(send: impl Fn() -> Sent) -> Result<Sent> {
    for usual in WAITS.map(Duration::from_secs) {
        let sent = send();
        let refused = sent.as_ref().ok().filter(|it| matches!(it.status().as_u16(), 429 | 502 | 503 | 504));
        match refused.map(|response| retry_after(response).unwrap_or(usual)) {
            Some(wait) if wait <= MAX_WAIT => std::thread::sleep(wait),
            _ => return Ok(sent),
        }
        work::proceed()?;
    }
    Ok(send())
}

/// The header gives seconds or a date.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let asked = response.headers().get("Retry-After")?.to_str().ok()?.trim();
    let until_date = || Some(DateTimeParser::new().parse_timestamp(asked).ok()?.duration_since(Timestamp::now()));
    let seconds = asked.parse().ok().or_else(|| Some(until_date()?.as_secs_f64().max(0.0)))?;
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use ureq::{Body, http::Response};

    #[test]
    fn this_machine_is_known_by_any_of_its_names() {
        for url in ["http://localhost:1/v1", "http://user:a@127.0.0.2", "https://[::1]:8", "http://LLM.localhost"] {
            assert!(super::is_loopback(url), "{url}");
        }
        assert!(!super::is_loopback("http://localhost.example.org") && !super::is_loopback("http://10.0.0.1"));
    }

    #[test]
    fn a_wait_is_given_in_seconds_or_as_a_date() {
        for (header, seconds) in [("7", Some(7)), ("Sun, 06 Nov 1994 08:49:37 GMT", Some(0)), ("soon", None)] {
            let response = Response::builder().header("Retry-After", header).body(Body::builder().data("")).unwrap();
            assert_eq!(super::retry_after(&response).map(|wait| wait.as_secs()), seconds);
        }
    }
}
