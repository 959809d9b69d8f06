//! Setting up, and running as an ordinary user.
