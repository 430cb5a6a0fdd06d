//! One file reaches the native float add of every GPU.

use crate::support::{assert_contains, opt_file, run};
use std::{path::Path, process::Command};

const CASE: &str = "snapshots/scatter-add.mlir";

#[test]
fn air_has_one_native_add_and_no_loop() {
    let air = opt_file(&["--convert-atomic-to-air"], CASE).success();
    assert_eq!(air.matches("air.rmw fadd").count(), 1, "{air}");
    assert!(
        !air.contains("cmpxchg") && !air.contains("scf.while"),
        "{air}"
    );
}

#[test]
fn metal_gets_a_kernel_with_its_metadata() {
    let llvm = opt_file(&["--convert-atomic-to-air", "--emit=llvm"], CASE).success();
    let is_add = |line: &&str| line.contains("call") && line.contains("@air.atomic.global.add.f32");
    assert_eq!(llvm.lines().filter(is_add).count(), 1, "{llvm}");
    for part in ["@scatter_add(", "!air.kernel", "!air.version", "air.buffer"] {
        assert_contains(&llvm, part);
    }
}

#[test]
fn the_hsaco_has_one_native_add() {
    let hsaco = opt_file(
        &[
            "--convert-atomic-to-amdgpu",
            "--target=gfx942",
            "--emit=obj",
        ],
        CASE,
    );
    hsaco.success();
    const SHARED_OBJECT: [u8; 2] = [3, 0];
    assert_eq!(
        (&hsaco.stdout[..4], &hsaco.stdout[16..18]),
        (&b"\x7fELF"[..], &SHARED_OBJECT[..])
    );
    let objdump = Path::new(env!("MLIR_SYS_220_PREFIX")).join("bin/llvm-objdump");
    let code = run(
        Command::new(objdump).args(["-d", "--syms", "-"]),
        &hsaco.stdout,
    )
    .success();
    assert_contains(&code, "scatter_add.kd");
    assert_eq!(code.matches("global_atomic_add_f32").count(), 1, "{code}");
    assert!(!code.contains("cmpswap"), "{code}");
}

#[test]
fn the_ptx_has_one_native_add() {
    let ptx = opt_file(&["--convert-atomic-to-nvptx", "--emit=asm"], CASE).success();
    assert_contains(&ptx, ".entry scatter_add(");
    let is_atomic = |word: &&str| word.starts_with("atom.") || word.starts_with("red.");
    let atomics: Vec<_> = ptx.split_whitespace().filter(is_atomic).collect();
    assert_eq!(atomics.len(), 1, "{ptx}");
    for part in [".global", ".gpu", ".add.f32"] {
        assert_contains(atomics[0], part);
    }
}
