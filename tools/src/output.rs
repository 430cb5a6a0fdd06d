//! Writes a finished result.

use crate::Failure;
use std::{
    fs::{self, File, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

/// The path that stands for standard output.
pub const STDOUT: &str = "-";

/// Writes `bytes` to `path`. A reader that has stopped reading is no failure.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    let (name, written) = match path == Path::new(STDOUT) {
        true => ("standard output".into(), write_stdout(bytes)),
        false => (path.display().to_string(), write_file(path, bytes)),
    };
    match written {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Failure::Io {
            action: format!("write {name}"),
            cause,
        }),
        _ => Ok(()),
    }
}

fn write_stdout(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes)?;
    stdout.flush()
}

/// Replaces a regular file in one step, so that a full disk cannot leave half of it.
fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::symlink_metadata(path).ok();
    match &existing {
        // Renaming would replace the device, pipe or link itself.
        Some(existing) if !existing.is_file() => return fs::write(path, bytes),
        // Renaming would ignore that the file is read-only.
        Some(_) => drop(File::options().append(true).open(path)?),
        None => {}
    }
    let temporary = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path));
    let Ok(mut temporary) = temporary else {
        // The file may be writable although its folder is not.
        return fs::write(path, bytes);
    };
    if let Some(existing) = existing {
        temporary
            .as_file()
            .set_permissions(existing.permissions())?;
    }
    temporary.write_all(bytes)?;
    temporary.persist(path)?;
    Ok(())
}
