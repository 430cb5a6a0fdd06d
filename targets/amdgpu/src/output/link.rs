//! Links an object into the shared ELF that ROCm loads.

use std::{
    env, fs, io,
    os::unix::process::CommandExt,
    path::{self, Path, PathBuf},
    process::Command,
};

/// The environment variable that names the lld to run.
pub const LINKER_VARIABLE: &str = "MLIR_ATOMICS_LLD";

pub fn code_object(object: &[u8]) -> Result<Vec<u8>, String> {
    let linked = find_linker().and_then(|linker| link(&linker, object));
    linked.map_err(|error| format!("cannot link the code object: {error}"))
}

fn find_linker() -> io::Result<PathBuf> {
    if let Some(named) = env::var_os(LINKER_VARIABLE).filter(|name| !name.is_empty()) {
        return Ok(named.into());
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = |name| env::split_paths(&path).map(move |folder| folder.join(name));
    let rocm = PathBuf::from(env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
    // Those that are surely lld 22 come first.
    [Path::new(env!("LLVM_PREFIX")).join("bin/ld.lld")]
        .into_iter()
        .chain(on_path("ld.lld-22"))
        .chain(on_path("ld.lld"))
        .chain([rocm.join("llvm/bin/ld.lld")])
        .find(|linker| linker.is_absolute() && linker.is_file())
        .ok_or_else(|| {
            io::Error::other(format!(
                "found no ld.lld; install lld 22, or name it in {LINKER_VARIABLE}"
            ))
        })
}

fn link(linker: &Path, object: &[u8]) -> io::Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("code.o"), object)?;
    // A bare name is looked up on the PATH. A relative path must outlast the change of folder.
    let program = match linker.components().count() {
        1 => linker.into(),
        _ => path::absolute(linker)?,
    };
    let output = Command::new(program)
        .arg0("ld.lld")
        .args(["-shared", "--no-undefined", "code.o", "-o", "code.hsaco"])
        .current_dir(folder.path())
        .output()
        .map_err(|error| io::Error::other(format!("{}: {error}", linker.display())))?;
    match output.status.success() {
        true => fs::read(folder.path().join("code.hsaco")),
        false => Err(io::Error::other(explain(
            String::from_utf8_lossy(&output.stderr).trim(),
        ))),
    }
}

/// Gives an undefined symbol its way out. Only the linker knows which ones the final code needs.
fn explain(complaint: &str) -> String {
    let undefined = complaint.lines().find_map(|line| {
        let (_, rest) = line.split_once("error: undefined ")?;
        Some(rest.split_once("symbol: ")?.1)
    });
    match undefined {
        Some("malloc" | "free" | "aligned_alloc") => {
            "an AMD GPU has no heap: use memref.alloca, or pass the memory to the kernel".into()
        }
        Some(name) => format!(
            "`{name}` is only declared: define it, or name a file that does with --link=FILE"
        ),
        None => complaint.into(),
    }
}
