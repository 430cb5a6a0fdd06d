//! Loads Metal's LLVM IR into this process, with `inputs/air_*.c` as AIR's functions.
#![allow(unsafe_code)]

use super::{Run, opt, repository, run};
use mlir_atomics_build::LLVM_PREFIX;
use regex::Regex;
use std::{fs, path::Path, process::Command, sync::LazyLock};
use tempfile::TempDir;

/// The memory that a test's function reads and writes.
#[repr(C, align(16))]
pub struct Aligned<T>(pub T);

pub struct HostAir {
    library: libloading::Library,
    _folder: TempDir,
}

/// Emits LLVM IR for Metal.
pub fn emit_air(flags: &[&str], source: &str) -> Run {
    opt(
        &[&["--convert-atomic-to-air", "--emit=llvm"], flags].concat(),
        source,
    )
}

fn clang() -> Command {
    let mut clang = Command::new(Path::new(LLVM_PREFIX).join("bin/clang"));
    clang.arg("-fPIC");
    clang
}

/// The stand-ins' objects, for MSL 4.1.
static RUNTIME: LazyLock<[Vec<u8>; 3]> = LazyLock::new(|| {
    ["air_math.c", "air_runtime.c", "vendor_simd.c"].map(|name| {
        let mut clang = clang();
        clang.args(["-c", "-o-", "-DMSL=41", "-DAIR=29", "-DANY_MEMORY"]);
        let compiled = run(clang.arg(repository().join("tests/inputs").join(name)), b"");
        compiled.success();
        compiled.stdout
    })
});

/// LLVM's x86 back end loses the sign that integer code copies between two `bfloat`s, if it sees that.
fn hide_bf16_bits(module: &str) -> String {
    let cast = Regex::new(r"%([\w.]+) = bitcast bfloat (%[\w.]+) to i16").unwrap();
    let hidden =
        r#"%bits.$1 = bitcast bfloat $2 to i16  %$1 = call i16 asm "", "=r,0"(i16 %bits.$1)"#;
    cast.replace_all(module, hidden).into()
}

impl HostAir {
    /// The module's atomics must be in the form of AIR 2.9.
    #[track_caller]
    pub fn load(module: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let lines = Vec::from_iter(module.lines().filter(|line| !line.starts_with("target ")));
        fs::write(
            folder.path().join("module.ll"),
            hide_bf16_bits(&lines.join("\n")),
        )
        .unwrap();
        let mut link = clang();
        for (number, object) in RUNTIME.iter().enumerate() {
            let path = folder.path().join(format!("{number}.o"));
            fs::write(&path, object).unwrap();
            link.arg(path);
        }
        // Level 0's instruction selector miscompiles `bfloat`.
        link.args([
            "-O1",
            "-Xclang",
            "-disable-llvm-passes",
            "-shared",
            "-Wl,-z,defs",
        ]);
        link.args(["module.ll", "-lm", "-o", "module.so"]);
        run(link.current_dir(folder.path()), b"").success();
        Self {
            // SAFETY: the module has no initialisers.
            library: unsafe { libloading::Library::new(folder.path().join("module.so")) }.unwrap(),
            _folder: folder,
        }
    }

    /// Loads NVPTX's or AMDGPU's LLVM IR, whose intrinsics `vendor_simd.c` must have.
    #[track_caller]
    pub fn load_of_vendor(module: &str, lanes: usize) -> Self {
        let for_gpu = r#"\b(ptx_kernel|amdgpu_kernel|immarg|speculatable)\b|"target-\w+"="[^"]*"|syncscope\("\w+"\)"#;
        let module = Regex::new(for_gpu).unwrap().replace_all(module, "");
        let module = (module.replace("@llvm.nvvm.", "@nvvm.")).replace("@llvm.amdgcn.", "@amdgcn.");
        Self::load(&format!("{module}\n@LANES = global i32 {lanes}"))
    }

    /// The function `name`, which must take one pointer and touch only a `T` there.
    #[track_caller]
    pub fn function<T: 'static>(&self, name: &str) -> impl Fn(T) -> T + use<'_, T> {
        // SAFETY: the closure borrows `self`, and the test's own source has that signature.
        let function = unsafe {
            self.library
                .get::<extern "C" fn(&mut Aligned<T>)>(name.as_bytes())
        };
        let function = function.unwrap();
        move |memory| {
            let mut memory = Aligned(memory);
            function(&mut memory);
            memory.0
        }
    }

    /// Runs a threadgroup with a mask for each 32 of its threads. The kernel must take one buffer,
    /// and use `gpu.subgroup_id`, `gpu.num_subgroups` and `gpu.lane_id` but no other id.
    #[track_caller]
    pub fn launch<T>(&self, name: &str, masks: &[u32], memory: &mut Aligned<T>) {
        type Launch<T> = unsafe extern "C" fn(extern "C" fn(), &mut Aligned<T>, *const u32, u32);
        assert!(masks.len() <= 4);
        // SAFETY: `air_simd.c` and the test's own source have these signatures.
        unsafe {
            let launch = self.library.get::<Launch<T>>(b"launch").unwrap();
            let kernel = self.library.get(name.as_bytes()).unwrap();
            launch(*kernel, memory, masks.as_ptr(), masks.len() as u32);
        }
    }
}
