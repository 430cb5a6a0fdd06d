//! A target's chip, features and ABI version reach the final code, or are refused.

mod amd;
mod nvidia;

use crate::support::{assert_contains, opt};
use mlir_atomics::Target;

/// A kernel with one add, in a module that has these upstream targets.
fn module_for(targets: &str, statements: &str) -> String {
    format!(
        "gpu.module @m [{targets}] {{
           gpu.func @k(%p: !llvm.ptr<1>, %v: i32) kernel {{
             {statements}
             %r = mem.rmw add relaxed device %v, %p : !llvm.ptr<1> -> i32
             gpu.return
           }}
         }}"
    )
}

fn assert_refused(target: &str, reason: &str) {
    assert_contains(&target.parse::<Target>().unwrap_err().to_string(), reason);
}

#[test]
fn a_name_with_features_reads_back() {
    for (name, printed) in [
        ("gfx942:xnack-:sramecc+", "gfx942:sramecc+:xnack-"),
        ("gfx90a:tgsplit+,abi=500", "gfx90a:tgsplit+,abi=500"),
        ("gfx942:wavefrontsize64+:cumode+", "gfx942"),
        ("gfx1151:wavefrontsize32+", "gfx1151:wavefrontsize64-"),
        ("sm_90a,ptx=80", "sm_90a,ptx=80"),
    ] {
        for name in [name, printed] {
            assert_eq!(name.parse::<Target>().unwrap().to_string(), printed);
        }
    }
}

#[test]
fn native_is_the_cpu_that_llc_finds() {
    let llc = std::path::Path::new(mlir_atomics_build::LLVM_PREFIX).join("bin/llc");
    let version = std::process::Command::new(llc).arg("--version").output();
    let host = "native".parse::<Target>().unwrap().to_string();
    assert_contains(
        &String::from_utf8(version.unwrap().stdout).unwrap(),
        &format!("Host CPU: {host}\n"),
    );
    let source = "define void @f(ptr %p) {\n  atomicrmw add ptr %p, i32 1 monotonic\n  ret void\n}";
    let flags = ["--target=native", "--convert-atomics", "--emit=llvm"];
    assert_contains(
        &opt(&flags, source).success(),
        &format!("\"target-cpu\"=\"{host}\""),
    );
}
