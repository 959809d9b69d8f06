//! Extra certificate authorities. On Linux, Chromium reads them from an NSS database in its home folder.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

const PEM_END: &str = "-----END CERTIFICATE-----";

pub(super) fn create(store: &Path, authorities: &[PathBuf]) -> Result<(), String> {
    if !super::system::TRUSTS_NSS {
        return Err("Chromium reads this system's keychain; add the authority there, and remove the setting".into());
    }
    certutil(store, &["-N", "--empty-password"])?;
    let mut count = 0;
    for file in authorities {
        let bytes = fs::read(file).map_err(|error| format!("{} cannot be read: {error}", file.display()))?;
        let pem = String::from_utf8_lossy(&bytes);
        if !pem.contains(PEM_END) {
            return Err(format!(
                "{} holds no PEM certificate; `openssl x509 -inform der` converts a binary one",
                file.display()
            ));
        }
        // certutil takes one certificate at a time, and a file may be a bundle.
        for certificate in pem.split_inclusive(PEM_END).filter(|part| part.ends_with(PEM_END)) {
            count += 1;
            fs::write(store.join("next.pem"), certificate.trim_start_matches('\u{feff}'))
                .map_err(|error| error.to_string())?;
            certutil(store, &["-A", "-a", "-i", "next.pem", "-t", "C,,", "-n", &format!("authority {count}")])
                .map_err(|error| format!("{}: {error}", file.display()))?;
        }
    }
    Ok(())
}

pub(super) fn install(store: &Path, home: &Path) -> io::Result<()> {
    let database = home.join(".pki/nssdb");
    fs::create_dir_all(&database)?;
    ["cert9.db", "key4.db"].iter().try_for_each(|file| fs::copy(store.join(file), database.join(file)).map(drop))
}

fn certutil(store: &Path, arguments: &[&str]) -> Result<(), String> {
    let program =
        which::which("certutil").map_err(|_| "this needs certutil (on Debian: `apt install libnss3-tools`)")?;
    let mut command = Command::new(program);
    command.env_clear().current_dir(store).args(["-d", "sql:."]).args(arguments).stdin(Stdio::null());
    let output = command.output().map_err(|error| error.to_string())?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()) }
}
