//! The vault's key, which is never in the database.

use std::{
    fs::OpenOptions,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::VaultError;

/// Either holds 32 bytes in hex.
pub enum KeySource {
    /// Made when the first record is saved.
    File(PathBuf),
    Given(SecretString),
}

pub(crate) struct Key {
    cipher: XChaCha20Poly1305,
    /// Tells a wrong key from a damaged record.
    pub id: String,
}

const NONCE_LENGTH: usize = 24;

impl KeySource {
    /// Tells whether two gateways have the same key, and nothing of it.
    pub fn id(&self) -> Result<String, VaultError> {
        Ok(self.load(false)?.id)
    }

    /// `may_create` only while the vault is empty: a new key beside old records would hide that theirs is lost.
    pub(crate) fn load(&self, may_create: bool) -> Result<Key, VaultError> {
        let text = match self {
            Self::Given(text) => text.clone(),
            Self::File(file) => {
                let unreadable = |error| VaultError::KeyUnreadable(file.clone(), error);
                if may_create && !file.exists() {
                    create(file).map_err(unreadable)?;
                }
                std::fs::read_to_string(file).map_err(unreadable)?.into()
            }
        };
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.expose_secret().trim(), &mut bytes).map_err(|_| VaultError::KeyMalformed)?;
        let id = hex::encode(Sha256::new().chain_update("key id").chain_update(bytes).finalize());
        Ok(Key { cipher: XChaCha20Poly1305::new(&bytes.into()), id })
    }
}

impl Key {
    /// `context` is bound to the result, so a record cannot be moved to another name, site or expiry.
    pub fn seal(&self, plain: &[u8], context: &str) -> Option<Vec<u8>> {
        let nonce: [u8; NONCE_LENGTH] = rand::random();
        let sealed = self.cipher.encrypt(&nonce.into(), Payload { msg: plain, aad: context.as_bytes() }).ok()?;
        Some([nonce.as_slice(), &sealed].concat())
    }

    pub fn open(&self, sealed: &[u8], context: &str) -> Option<Vec<u8>> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_LENGTH>()?;
        self.cipher.decrypt(nonce.into(), Payload { msg: sealed, aad: context.as_bytes() }).ok()
    }
}

fn create(path: &std::path::Path) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    writeln!(file, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
    file.sync_all()
}
