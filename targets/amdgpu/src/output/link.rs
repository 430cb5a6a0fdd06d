//! Links an object into the shared ELF that ROCm loads.

use std::{fs, io, path::Path, process::Command};

pub fn code_object(object: &[u8]) -> Result<Vec<u8>, String> {
    let linker = Path::new(env!("LLVM_PREFIX")).join("bin/ld.lld");
    link(&linker, object).map_err(|error| format!("cannot link the code object: {error}"))
}

fn link(linker: &Path, object: &[u8]) -> io::Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("code.o"), object)?;
    let output = Command::new(linker)
        .args(["-shared", "--no-undefined", "code.o", "-o", "code.hsaco"])
        .current_dir(folder.path())
        .output()
        .map_err(|error| {
            io::Error::other(format!("{}: {error}; install lld 22", linker.display()))
        })?;
    match output.status.success() {
        true => fs::read(folder.path().join("code.hsaco")),
        false => Err(io::Error::other(
            String::from_utf8_lossy(&output.stderr).trim(),
        )),
    }
}
