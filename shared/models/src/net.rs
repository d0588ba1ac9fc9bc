//! The HTTP client for everything that factwarden calls. It trusts the system's certificates.

use std::{sync::Arc, time::Duration};

use ureq::tls::{RootCerts, TlsConfig};

/// `timeout` bounds a whole call. An error status is returned as a response.
pub fn agent(timeout: Option<Duration>) -> ureq::Agent {
    #[expect(deprecated, reason = "sqlx is built with ring; one provider is enough")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build();
    ureq::Agent::config_builder()
        .tls_config(tls)
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_global(timeout)
        .user_agent(concat!("factwarden/", env!("CARGO_PKG_VERSION")))
        .build()
        .into()
}
