//! AMD's target ids, modes and code object versions. `audit` sweeps the chips.

use super::{assert_refused, module_for};
use crate::support::{Run, assert_contains, opt};

fn compile(flags: &[&str], source: &str) -> Run {
    let own = ["--convert-atomic-to-amdgpu", "--emit=asm", "--audit"];
    opt(&[&own, flags].concat(), source)
}

/// A function that loads from a buffer and from global memory, at workgroup scope.
fn peek(name: &str, attributes: &str) -> String {
    format!(
        "define i32 @{name}(ptr addrspace(7) inreg %b, ptr addrspace(1) %g) {attributes} {{
           %x = load atomic i32, ptr addrspace(7) %b syncscope(\"workgroup\") monotonic, align 4
           %y = load atomic i32, ptr addrspace(1) %g syncscope(\"workgroup\") monotonic, align 4
           %sum = add i32 %x, %y
           ret i32 %sum
         }}\n"
    )
}

fn features(list: &str) -> String {
    format!("\"target-features\"=\"{list}\"")
}

#[test]
fn a_modules_features_and_abi_reach_the_kernel() {
    for (attribute, expected) in [
        (
            r#"chip = "gfx1100", features = "+wavefrontsize64,+cumode", abi = "500""#,
            &[
                ".wavefront_size: 64",
                ".workgroup_processor_mode: 0",
                ".amdhsa_code_object_version 5",
            ][..],
        ),
        (
            r#"chip = "gfx11-generic", flags = {wave64}"#,
            &["--gfx11-generic\"", ".wavefront_size: 64"],
        ),
        (
            r#"chip = "gfx90a:xnack-", features = "+sramecc,+tgsplit,+mai-insts""#,
            &["--gfx90a:sramecc+:xnack-\"", ".amdhsa_tg_split 1"],
        ),
    ] {
        let source = module_for(&format!("#rocdl.target<{attribute}>"), "");
        let code = compile(&[], &source).success();
        expected.iter().for_each(|it| assert_contains(&code, it));
    }
}

#[test]
fn mem_target_keeps_the_features_of_the_chip_that_it_chooses() {
    let targets = r#"#rocdl.target<chip = "gfx90a">,
        #rocdl.target<chip = "gfx1100", features = "+cumode">] attributes {mem.target = "gfx1100"}"#;
    let source = module_for(targets, "").replace("}] {", "} {");
    assert_contains(
        &compile(&[], &source).success(),
        ".workgroup_processor_mode: 0",
    );
}

#[test]
fn the_options_features_join_those_of_a_module_for_the_same_chip() {
    let source = module_for(r#"#rocdl.target<chip = "gfx942", features = "+xnack">"#, "");
    let flags = ["--convert-atomics", "--target=gfx942:sramecc-"];
    let lowered = opt(&flags, source).success();
    let code = opt(&["--emit=asm"], lowered).success();
    assert_contains(&code, "--gfx942:sramecc-:xnack+\"");
}

#[test]
fn a_functions_mode_decides_its_cache_bits() {
    for (target, attributes, coherent_loads) in [
        ("gfx90a", String::new(), 0),
        ("gfx90a", features("+tgsplit"), 2),
        // The function's own list would hide the target's from LLVM.
        ("gfx90a:tgsplit+", features("+mai-insts"), 2),
        ("gfx1030", features("+wavefrontsize32"), 2),
        ("gfx1030", features("+cumode"), 0),
    ] {
        let (target, source) = (format!("--target={target}"), peek("f", &attributes));
        let as_mlir = opt(&[], &source).success();
        for source in [source, as_mlir] {
            let code = compile(&[&target], &source).success();
            assert_eq!(code.matches(" glc").count(), coherent_loads, "{code}");
        }
    }
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    for (target, reason) in [
        ("gfx1030:xnack+", "gfx1030 cannot have +xnack"),
        ("gfx908:tgsplit+", "gfx908 cannot have +tgsplit"),
        ("gfx942:wavefrontsize32+", "cannot have +wavefrontsize32"),
        ("gfx1250:wavefrontsize64+", "cannot have +wavefrontsize64"),
        ("gfx942:xnack+:xnack-", "-xnack contradicts +xnack"),
        ("gfx942:xnack", "ends in + or -"),
        ("gfx942:", "ends in + or -"),
        ("gfx942:mai-insts-", "-mai-insts cannot be honoured"),
        ("gfx942,abi=400", "use 500 or 600"),
        ("gfx11-generic,abi=500", "needs abi 600"),
    ] {
        assert_refused(target, reason);
    }
    let version_5 = "!llvm.module.flags = !{!0}
        !0 = !{i32 1, !\"amdhsa_code_object_version\", i32 500}";
    let (plain, split) = (peek("plain", ""), peek("split", &features("+tgsplit")));
    for (target, source, reason) in [
        ("gfx90a:tgsplit-", split.clone(), "+tgsplit contradicts"),
        ("gfx90a", split + &plain, "@plain lacks +tgsplit"),
        ("gfx942,abi=600", plain.clone() + version_5, "asks for 600"),
        ("gfx11-generic", plain + version_5, "generic target needs"),
        (
            "gfx942",
            module_for(r#"#rocdl.target<chip = "gfx942", features = "+luck">"#, ""),
            "+luck cannot be honoured",
        ),
    ] {
        let errors = compile(&[&format!("--target={target}")], &source).failure(1);
        assert!(errors.starts_with("<stdin>:"), "{errors}");
        assert_contains(&errors, reason);
    }
}

#[test]
fn a_library_function_does_not_choose_the_mode() {
    let library = peek("library", &features("+wavefrontsize64"));
    let source = library.replace("define", "define internal") + &peek("f", "");
    let run = compile(&["--target=gfx1100", "--explain"], &source);
    run.success();
    assert_contains(&run.stderr, "on gfx1100, ");
}

#[test]
fn a_local_kernel_chooses_the_mode() {
    let source = r#"@llvm.used = appending addrspace(1) global [1 x ptr] [ptr @k], section "llvm.metadata"
        define internal amdgpu_kernel void @k(ptr addrspace(7) %b, ptr addrspace(1) %out)
            "target-features"="+tgsplit" {
          %x = load atomic i32, ptr addrspace(7) %b syncscope("workgroup") monotonic, align 4
          store i32 %x, ptr addrspace(1) %out
          ret void
        }"#;
    let code = compile(&["--target=gfx90a"], source).success();
    assert_contains(&code, "offen glc");
    let in_mlir = opt(&["--convert-atomics", "--target=gfx90a"], source).success();
    assert_contains(&in_mlir, "gfx90a:tgsplit+");
}

#[test]
fn advice_on_the_chip_can_be_followed() {
    let source = peek("f", "\"target-cpu\"=\"gfx1151\"");
    assert_contains(&compile(&[], &source).failure(1), "pass --target=gfx1151");
    let code = compile(&["--target=gfx1151"], &source).success();
    assert_contains(&code, "--gfx1151\"");
    for chip in ["gfx803", "fiji"] {
        let errors = compile(&[], &source.replace("gfx1151", chip)).failure(1);
        assert!(
            errors.contains(chip) && !errors.contains("--target"),
            "{errors}"
        );
    }
}

#[test]
fn gfx908_adds_floats_only_where_the_result_is_unused() {
    for (space, ty, qualifier) in [
        (1, "f32", ""),
        (7, "f32", ""),
        (7, "f16", ""),
        (7, "vector<4xf16>", "per_element"),
    ] {
        let function = |name, end| {
            format!(
                "llvm.func @{name}(%p: !llvm.ptr<{space}>, %v: {ty}) -> {ty} {{
                   %r = mem.rmw fadd relaxed device {qualifier} %v, %p : !llvm.ptr<{space}> -> {ty}
                   llvm.return {end} : {ty}
                 }}\n"
            )
        };
        let source = function("unused", "%v") + &function("used", "%r");
        for level in ["-O0", "-O2"] {
            let promises = "--assume=coarse_grained,float_neighbour";
            let code = compile(&["--target=gfx908", promises, level], &source).success();
            let (unused, used) = code.split_once("\nused:").unwrap();
            assert!(
                unused.contains("add_f") && !unused.contains("cmpswap"),
                "{code}"
            );
            assert_contains(used, "cmpswap");
        }
    }
}

#[test]
fn a_generic_target_builds_its_chips_buffer_descriptors() {
    let lowered = |chip: &str| {
        let target = format!("--target={chip}");
        let flags = ["--convert-atomics", &target, "--emit=llvm"];
        let code = opt(&flags, include_str!("../../../snapshots/buffers.mlir")).success();
        code.replace(chip, "")
    };
    assert_eq!(lowered("gfx11-generic"), lowered("gfx1100"));
}

#[test]
fn a_split_workgroup_combines_nothing_in_lds() {
    let source = include_str!("../../../snapshots/combining.mlir");
    let uses_lds = |target| {
        let flags = ["--convert-atomics", "--combine=on", "--emit=llvm", target];
        opt(&flags, source).success().contains("addrspace(3)")
    };
    assert!(uses_lds("--target=gfx942") && !uses_lds("--target=gfx942:tgsplit+"));
}
