//! Compiles MLIR for this machine, and loads it.
#![allow(unsafe_code)]

use super::{opt, run};
use std::process::Command;
use tempfile::TempDir;

/// A loaded shared object.
pub struct Library {
    library: libloading::Library,
    _folder: TempDir,
}

impl Library {
    /// Compiles with `--convert-atomic-to-x86 --emit=obj` and `flags`. Unless they name a target, it
    /// is `x86-64`, which every such machine runs.
    #[track_caller]
    pub fn compile(source: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let [object, shared] = ["code.o", "code.so"].map(|name| folder.path().join(name));
        let own = [
            "--convert-atomic-to-x86",
            "--target=x86-64",
            "--emit=obj",
            "-o",
        ];
        opt(
            &[&own[..], &[object.to_str().unwrap()], flags].concat(),
            source,
        )
        .success();
        let mut link = Command::new("cc");
        run(
            link.arg("-shared")
                .arg(&object)
                .arg("-lm")
                .arg("-o")
                .arg(&shared),
            b"",
        )
        .success();
        Self {
            // SAFETY: the object has no initialisers.
            library: unsafe { libloading::Library::new(&shared) }.unwrap(),
            _folder: folder,
        }
    }

    /// The function `name`.
    ///
    /// # Safety
    /// `F` is the function's `extern "C" fn` type, and is not called once `self` is dropped.
    #[track_caller]
    pub unsafe fn function<F: Copy>(&self, name: &str) -> F {
        *unsafe { self.library.get::<F>(name.as_bytes()) }.unwrap()
    }

    /// The function `name`, which must be `(!llvm.ptr, T) -> T` and touch only the one location.
    #[track_caller]
    pub fn update<L, T>(&self, name: &str) -> impl Fn(&L, T) -> T + Sync {
        // SAFETY: the closure borrows `self`, and the test's own source has that signature.
        let function = unsafe { self.function::<extern "C" fn(&L, T) -> T>(name) };
        move |location, value| function(location, value)
    }
}
