//! Compiles a loop with each compiler, and loads it.
#![allow(unsafe_code)]

use crate::sources::Operation;
use std::{fs, path::Path, process::Command, sync::atomic::AtomicU32};
use tempfile::TempDir;

const CPU: &str = "x86-64-v3";

pub struct Kernel {
    function: extern "C" fn(&AtomicU32, u32) -> u32,
    _library: libloading::Library,
    _folder: TempDir,
}

impl Kernel {
    pub fn ours(operation: Operation, flags: &str) -> Self {
        let steps = format!(
            r#""$DIALECT_OPT" --convert-atomic-to-x86 --target={CPU} {flags} --emit=obj source -o code.o"#
        );
        Self::build(&operation.ours(), &steps)
    }

    pub fn stock(operation: Operation) -> Self {
        let steps = format!(
            "mlir-opt source --convert-func-to-llvm=use-bare-ptr-memref-call-conv --convert-to-llvm \
               --reconcile-unrealized-casts -o lowered.mlir
             mlir-translate --mlir-to-llvmir lowered.mlir -o code.ll
             clang -O2 -march={CPU} -fPIC -Wno-override-module -c code.ll -o code.o"
        );
        Self::build(&operation.stock(), &steps)
    }

    pub fn clang(operation: Operation) -> Self {
        let steps = format!("clang -O2 -march={CPU} -fPIC -c -x c source -o code.o");
        Self::build(&operation.clang(), &steps)
    }

    pub fn run(&self, location: &AtomicU32, count: u32) -> u32 {
        (self.function)(location, count)
    }

    /// `steps` is a shell script that turns the file `source` into `code.o`.
    fn build(source: &str, steps: &str) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("source"), source).unwrap();
        let script = format!(
            r#"PATH="$(scripts/llvm-prefix.sh)/bin:$PATH"
               cd "$FOLDER"
               {steps}
               cc -shared code.o -o code.so"#
        );
        let status = Command::new("sh")
            .args(["-ec", &script])
            .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))
            .env("DIALECT_OPT", env!("CARGO_BIN_EXE_dialect-opt"))
            .env("FOLDER", folder.path())
            .status();
        assert!(status.unwrap().success(), "failed: {steps}");
        // SAFETY: the object has no initialisers.
        let library = unsafe { libloading::Library::new(folder.path().join("code.so")) }.unwrap();
        Self {
            // SAFETY: every source has this signature, and the library lives as long as `self`.
            function: *unsafe { library.get(b"run") }.unwrap(),
            _library: library,
            _folder: folder,
        }
    }
}
