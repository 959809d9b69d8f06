//! What keeps a browser signed in: the owner's logins and the agents' own profiles, encrypted at rest.

mod import;
mod key;
mod merge;
mod state;
mod vault;

pub use import::{ImportError, import};
pub use key::KeySource;
pub use state::{Cookie, OriginState, StorageState, StoredItem};
pub use vault::{Entry, Holder, Vault, VaultError};
