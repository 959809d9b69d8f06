//! A real Squid on loopback.
