//! TLS, a reverse proxy, metrics, logs and draining.
