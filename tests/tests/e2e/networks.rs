//! Corporate proxies, VPNs and DNS.
