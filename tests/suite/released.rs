//! Programs written against version 0.1.0, which must keep working.
//!
//! Expected names are literals, so that they cannot change along with the library. If one of these
//! tests fails or stops compiling, so does a user's program: fix the library, not the test.

mod command_line;
mod ods;
mod rust_api;

use crate::plugin::run_host;

const PASSES: [&str; 9] = [
    "import-atomics",
    "convert-atomic-to-mem",
    "legalize-mem",
    "convert-mem-to-target",
    "convert-target-to-llvm",
    "convert-atomic-to-air",
    "convert-atomic-to-amdgpu",
    "convert-atomic-to-x86",
    "convert-atomic-to-nvptx",
];

const TARGETS: &str = "metal-3.0 metal-3.1 metal-3.2 metal-4.0 metal-4.1
    gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200 gfx1201 gfx1250
    x86-64 x86-64-v2 x86-64-v3 x86-64-v4 haswell skylake sapphirerapids znver3 znver4 znver5
    sm_70 sm_72 sm_75 sm_80 sm_86 sm_87 sm_89 sm_90";

/// Each option of the passes, with its values.
const OPTIONS: [(&str, &str); 10] = [
    ("target", TARGETS),
    (
        "assume",
        "reassoc no_nan skip_unchanged float_neighbour coarse_grained not_remote reassoc,no_nan",
    ),
    ("exact-denormals", "true false"),
    ("explain", "true false"),
    ("deny", "cas-loop"),
    ("audit", "true false"),
    ("merge-lanes", "auto on off"),
    ("index-bitwidth", "32 64"),
    ("import-ordering", "relaxed acquire release acq_rel seq_cst"),
    (
        "import-scope",
        "thread subgroup workgroup cluster device system",
    ),
];

/// An upstream atomic, on line 2, that each of the five steps has work to do on.
const IMPORTED: &str = "func.func @f(%m: memref<i32>, %v: i32) -> i32 {
  %old = memref.atomic_rmw muli %v, %m[] : (i32, memref<i32>) -> i32
  return %old : i32
}";

#[test]
fn a_c_program_uses_the_whole_header() {
    let host = run_host("clang", "-std=c11", "tests/inputs/released/interface.c");
    assert_eq!(host.success(), "");
    assert_eq!(host.stderr, "");
}
