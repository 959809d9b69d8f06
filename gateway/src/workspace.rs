//! The one folder that an agent's commands read and write. `cap-std` keeps `..` and links from leading out of it.

use std::{
    fs::File,
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions, OpenOptionsExt},
};

use crate::failure::{Failure, Result};

pub struct Workspace {
    root: PathBuf,
    dir: Dir,
}

const LARGEST_UPLOAD: u64 = 1 << 30;
const LARGEST_READ: u64 = 32 << 20;

impl Workspace {
    pub fn open(root: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(root)?;
        Ok(Self { root: root.to_owned(), dir: Dir::open_ambient_dir(root, ambient_authority())? })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns where the file is on this machine.
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<PathBuf> {
        let relative = self.relative(path)?;
        let write = || {
            let folder = Path::new(".").join(relative.parent().unwrap_or(Path::new("")));
            match self.dir.metadata(&folder) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => self.dir.create_dir_all(folder)?,
                Err(error) => return Err(error),
                Ok(_) => {}
            }
            io::Write::write_all(
                &mut self.dir.open_with(&relative, without_blocking().write(true).create(true).truncate(true))?,
                bytes,
            )
        };
        write().map_err(|error| self.explain(path, &error))?;
        Ok(self.root.join(relative))
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_file(path, LARGEST_READ)?.read_to_end(&mut bytes).map_err(|error| self.explain(path, &error))?;
        Ok(bytes)
    }

    /// Copies a file to a new folder in `scratch`, so that it cannot be swapped once the owner has been told of it.
    pub fn stage(&self, path: &str, scratch: &Path) -> Result<PathBuf> {
        let mut source = self.open_file(path, LARGEST_UPLOAD)?;
        let folder = scratch.join(crate::random_hex(8));
        let copy = folder.join(Path::new(path).file_name().unwrap_or_default());
        std::fs::create_dir(folder)
            .and_then(|()| io::copy(&mut source, &mut File::create(&copy)?))
            .map_err(|error| self.explain(path, &error))?;
        Ok(copy)
    }

    /// Moves a finished download to `downloads/`, under a name that is plain and new. Returns its path and size.
    pub fn keep_download(&self, suggested: &str, file: &Path) -> io::Result<(String, u64)> {
        let name = sanitize_filename::sanitize_with_options(
            suggested,
            sanitize_filename::Options { replacement: "_", ..Default::default() },
        );
        let name = Some(name.trim_start_matches('.')).filter(|name| !name.is_empty()).unwrap_or("download");
        let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let stem = stem.split_at(stem.floor_char_boundary(200)).0;
        self.dir.create_dir_all("downloads")?;
        for copy in 1..10_000 {
            let path = if copy == 1 {
                format!("downloads/{stem}{extension}")
            } else {
                format!("downloads/{stem}-{copy}{extension}")
            };
            match self.dir.open_with(&path, OpenOptions::new().write(true).create_new(true)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                created => {
                    let size = io::copy(&mut File::open(file)?, &mut created?.into_std())?;
                    return std::fs::remove_file(file).map(|()| (path, size));
                }
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }

    fn open_file(&self, path: &str, largest: u64) -> Result<File> {
        let opened = self
            .dir
            .open_with(self.relative(path)?, without_blocking().read(true))
            .and_then(|file| Ok((file.metadata()?, file)));
        match opened.map_err(|error| self.explain(path, &error))? {
            (metadata, _) if !metadata.is_file() => {
                Err(Failure::failed("file_failed", format!("{path:?} is not a file")))
            }
            (metadata, _) if metadata.len() > largest => {
                Err(Failure::failed("too_large", format!("{path:?} is over the limit of {} MiB", largest >> 20)))
            }
            (_, file) => Ok(file.into_std()),
        }
    }

    fn relative(&self, path: &str) -> Result<PathBuf> {
        let given = Path::new(path);
        let relative = given.strip_prefix(&self.root).or_else(|_| given.strip_prefix("/workspace")).unwrap_or(given);
        let stays_inside = relative.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if stays_inside && !path.starts_with('~') { Ok(relative.to_owned()) } else { Err(self.outside(path)) }
    }

    fn explain(&self, path: &str, error: &io::Error) -> Failure {
        // An escape is the one refusal that does not come from the system.
        if error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none() {
            return self.outside(path);
        }
        Failure::failed("file_failed", format!("{path:?} in {}: {error}", self.root.display()))
    }

    fn outside(&self, path: &str) -> Failure {
        let message = format!("{path:?} is outside the workspace; use a path inside {}", self.root.display());
        Failure::refused("outside_workspace", "workspace", message)
    }
}

/// A named pipe must not hang the gateway.
fn without_blocking() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(rustix::fs::OFlags::NONBLOCK.bits().cast_signed());
    options
}
