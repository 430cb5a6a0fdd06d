//! What each target makes of combined kernels.

use super::{COMBINED, CUDA, FOLDED, HIP, PROMISES, SM_90, combine, from_clang};
use crate::support::{assert_contains, assert_llvm_15_reads, opt, run};
use std::{path::Path, process::Command};

const GFX942: [&str; 3] = [
    "--convert-atomic-to-amdgpu",
    "--target=gfx942",
    "--combine=on",
];
const METAL: [&str; 3] = [
    "--convert-atomic-to-air",
    "--target=metal-3.2",
    "--combine=on",
];

#[test]
fn bitcode_with_debug_info_stays_valid_and_passes_the_audit() {
    for (language, flags) in [(CUDA, &SM_90[..]), (HIP, &GFX942)] {
        let source = from_clang(language, &["-c", "-g", "--cuda-noopt-device-debug"]);
        let ran = combine(flags, &source);
        assert!(!ran.stderr.contains("is not combined"), "{}", ran.stderr);
        assert_contains(&ran.stderr, FOLDED);
        assert_contains(&ran.stderr, "kernels.cu:10:3: remark");
        assert_contains(&ran.text(), "!DILocalVariable(name: \"skipped\"");

        let mut verify = Command::new(Path::new(mlir_atomics_build::LLVM_PREFIX).join("bin/opt"));
        let verified = run(
            verify.args(["-passes=verify", "-disable-output"]),
            &ran.stdout,
        );
        assert_eq!(verified.success() + &verified.stderr, "");
        opt(
            &[flags, &[PROMISES, "--audit", "--emit=asm"]].concat(),
            &source,
        )
        .success();
    }
}

#[test]
fn an_amdgpu_kernel_is_given_the_ids_that_it_did_not_read() {
    let source = from_clang(HIP, &["-S"]);
    let ran = opt(&[&GFX942[..], &[PROMISES, "--emit=asm"]].concat(), &source);
    let assembly = ran.success();
    let descriptor = assembly.split(".amdhsa_kernel scatter").nth(1).unwrap();
    let descriptor = descriptor.split(".end_amdhsa_kernel").next().unwrap();
    assert_contains(descriptor, ".amdhsa_system_vgpr_workitem_id 2");
    assert_contains(descriptor, ".amdhsa_system_sgpr_workgroup_id_z 1");
}

#[test]
fn an_amdgpu_kernel_without_hidden_sizes_is_refused() {
    let source = from_clang(HIP, &["-S", "-mcode-object-version=4"]);
    let ran = opt(&[&GFX942[..], &[PROMISES, "--emit=llvm"]].concat(), source);
    assert_contains(&ran.failure(1), "needs code object version 5");
}

/// `id` is the type of its position in the grid.
fn metal_kernel(id: &str, convention: &str, listing: &str) -> String {
    format!(
        r#"target triple = "air64-apple-macosx15.0.0"
        define {convention} void @k(ptr addrspace(1) %out, {id} %ids) {{
          %bits = bitcast {id} %ids to i32
          %slot = getelementptr i32, ptr addrspace(1) %out, i32 %bits
          atomicrmw add ptr addrspace(1) %slot, i32 1 syncscope("device") monotonic
          ret void
        }}
        {listing}
        !0 = !{{ptr @k, !{{}}, !{{!1, !2}}}}
        !1 = !{{i32 0, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.read_write"}}
        !2 = !{{i32 1, !"air.thread_position_in_grid"}}"#
    )
}

#[test]
fn a_metal_kernel_gets_its_missing_ids_as_parameters() {
    for (id, added) in [("i32", "i32"), ("<2 x i16>", "<2 x i32>")] {
        let source = metal_kernel(id, "", "!air.kernel = !{!0}");
        let ran = combine(&METAL, &source);
        assert_contains(&ran.stderr, COMBINED);
        assert_contains(&ran.stderr, "takes its ids as parameters");
        let output = ran.text();
        assert_contains(
            &output,
            &format!("%ids, {added} %0, {added} %1, {added} %2)"),
        );
        assert_contains(&output, r#"!{i32 2, !"air.thread_position_in_threadgroup""#);
        assert_contains(&output, r#"!{i32 3, !"air.threads_per_threadgroup""#);
        assert_contains(&output, "@air.wg.barrier");
        assert_llvm_15_reads(&output);
        opt(
            &[&METAL[..], &[PROMISES, "--emit=metallib"]].concat(),
            &source,
        )
        .success();
    }
}

#[test]
fn a_metal_kernel_that_no_metadata_lists_is_left_alone() {
    let ran = combine(&METAL, metal_kernel("i32", "spir_kernel", ""));
    assert_contains(
        &ran.stderr,
        "is not combined, as no metadata lists its kernel",
    );
}
