//! Sub-word, volatile, misaligned and constant-operand atomics, in the final code.

mod equivalents;
mod padding;

use crate::support::{assert_contains, opt, repository};

fn fault(name: &str) -> String {
    std::fs::read_to_string(repository().join("tests/inputs/faults").join(name)).unwrap()
}

fn flags_for(target: &str) -> [String; 2] {
    let family = match &target[..3] {
        "sm_" => "nvptx",
        "gfx" => "amdgpu",
        "met" => "air",
        _ => "x86",
    };
    [
        format!("--convert-atomic-to-{family}"),
        format!("--target={target}"),
    ]
}

fn run(target: &str, flags: &[&str], source: &str) -> crate::support::Run {
    let [pass, target] = flags_for(target);
    opt(&[&[&pass[..], &target], flags].concat(), source)
}

#[track_caller]
fn asm(target: &str, source: &str) -> String {
    run(target, &["--emit=asm", "--audit"], source).success()
}

/// The assembly of code that has no loop.
#[track_caller]
fn native_asm(target: &str, source: &str) -> String {
    let flags = ["--emit=asm", "--audit", "--deny=cas-loop"];
    let text = run(target, &flags, source).success();
    for compare_exchange in ["cmpswap", "cmpxchg", ".cas."] {
        assert!(!text.contains(compare_exchange), "{text}");
    }
    text
}

fn kernel(arguments: &str, statements: &str) -> String {
    format!(
        "gpu.module @m {{\ngpu.func @k({arguments}) kernel {{\n{statements}\ngpu.return\n}}\n}}"
    )
}

#[test]
fn a_widened_access_has_the_scope_of_its_word() {
    let source = fault("wrong/narrow-scope-byte.mlir");
    let text = asm("sm_90", &source);
    assert_contains(&text, "atom.relaxed.gpu.global.cas.b32");
    assert!(!text.contains(".cta."), "{text}");
    assert_contains(&asm("gfx1200", &source), "scope:SCOPE_DEV");
    assert_contains(&run("metal-3.0", &[], &source).success(), "relaxed device");

    for (space, scope, expected) in [
        (0, "thread", "gpu"),
        (1, "subgroup", "gpu"),
        (1, "cluster", "gpu"),
        (1, "system", "sys"),
        (3, "thread", "cta"),
        (7, "workgroup", "cluster"),
    ] {
        let pointer = format!("!llvm.ptr<{space}>");
        for statement in [
            format!("%o = mem.rmw or relaxed {scope} %b, %p : {pointer} -> i8"),
            format!("%o:2 = mem.cmpxchg relaxed relaxed {scope} %b, %b, %p : {pointer} -> i8"),
            format!(
                "%o = mem.rmw fadd relaxed {scope} %h, %p assume(float_neighbour) : {pointer} -> f16"
            ),
        ] {
            let source = kernel(&format!("%p: {pointer}, %b: i8, %h: f16"), &statement);
            let text = run("sm_90", &["--emit=llvm"], &source).success();
            let scoped = text.matches(&format!(".relaxed.{expected}")).count();
            assert!(scoped > 0, "{text}");
            assert_eq!(scoped, text.matches(".relaxed.").count(), "{text}");
        }
    }
}

#[test]
fn old_metal_still_loads_a_workgroups_own_byte() {
    let statement = "%o = mem.load relaxed workgroup %p : !llvm.ptr<1> -> i8";
    let source = kernel("%p: !llvm.ptr<1>", statement);
    assert_contains(&run("metal-3.0", &[], &source).success(), "air.load");
}

#[test]
fn a_buffers_last_word_is_inside_its_descriptor() {
    let source = fault("wrong/buffer-tail.mlir");
    let size = regex::Regex::new(r"s_mov_b32 s\d+, (6|8)\n").unwrap();
    for chip in ["gfx942", "gfx1100", "gfx1200"] {
        let text = asm(chip, &source);
        let sizes = Vec::from_iter(size.captures_iter(&text).map(|it| it[1].to_owned()));
        assert_eq!(sizes, ["8"], "{text}");
    }
    // The descriptor must stay in scalar registers.
    assert!(!asm("gfx1250", &source).contains("v_readfirstlane"));
    // Byte 6 is out of bounds, so its access must not reach the word at 4.
    let outside = asm("gfx1100", &source.replace("constant 5", "constant 6"));
    let offset = regex::Regex::new(r"v_mov_b32_e32 v\d+, (4|8)\n").unwrap();
    assert_eq!(&offset.captures(&outside).unwrap()[1], "8");
    assert_eq!(&offset.captures(&asm("gfx1100", &source)).unwrap()[1], "4");
}

#[test]
fn each_lane_keeps_its_volatile_rmw() {
    let source = fault("wrong/volatile-merged.mlir");
    assert_contains(&asm("gfx942", &source.replace("volatile %", "%")), "mbcnt");
    for variant in [
        source.clone(),
        source.replace("i32, 1>", "i32, 3>"),
        source.replace("rmw add relaxed system", "rmw umax seq_cst device"),
        kernel(
            "%p: !llvm.ptr<7>, %v: i32",
            "%o = mem.rmw add relaxed device volatile %v, %p : !llvm.ptr<7> -> i32",
        ),
    ] {
        let text = asm("gfx942", &variant);
        assert!(!text.contains("mbcnt"), "{text}");
    }
    // ptxas merges too, unless the address depends on the lane.
    assert_contains(&asm("sm_90", &source), "%lanemask_eq");
}

#[test]
fn a_volatile_identity_still_writes() {
    let source = "define i32 @f(ptr %p) {\n%o = atomicrmw volatile add ptr %p, i32 0 monotonic\nret i32 %o\n}";
    assert_contains(&asm("x86-64", source), "xadd");
    assert_contains(&asm("gfx942", source), "flat_atomic_add");
}

#[test]
fn a_private_access_stays_volatile() {
    let statements = "%m = memref.alloca() : memref<i32>\n\
        %o = mem.rmw add relaxed device volatile %v, %m[] : memref<i32> -> i32";
    let text = run("gfx942", &["--emit=llvm"], &kernel("%v: i32", statements)).success();
    assert_contains(&text, "load volatile i32");
    assert_contains(&text, "store volatile i32");
}

#[test]
fn a_per_element_vector_splits_into_aligned_pieces() {
    let source = fault("refused/per-element-alignment.mlir");
    let aligned = |bytes: u32| source.replace("alignment = 4", &format!("alignment = {bytes}"));
    for (bytes, form, count) in [
        (4, "add.f32", 4),
        (8, "add.v2.f32", 2),
        (16, "add.v4.f32", 1),
    ] {
        let text = native_asm("sm_90", &aligned(bytes));
        assert_eq!(text.matches(&format!("global.{form}")).count(), count);
    }
    for target in ["sm_90", "gfx942", "metal-4.1", "x86-64"] {
        run(target, &[], &source).success();
        assert_contains(&run(target, &[], &aligned(2)).failure(1), "align the data");
        let whole = source.replace("per_element", "");
        assert_contains(&run(target, &[], &whole).failure(1), "align the data");
    }
}

#[test]
fn cluster_shared_memory_needs_sm_90() {
    let source = fault("refused/cluster-shared.ll");
    let text = native_asm("sm_90", &source);
    assert_contains(&text, "atom.relaxed.cluster.shared::cluster.add.u32");
    assert_contains(&run("sm_80", &[], &source).failure(1), "need sm_90");
    let text = asm("sm_90", &source.replace("add ptr", "nand ptr"));
    assert_contains(&text, "ld.relaxed.cluster.shared::cluster.b32");
    assert_contains(&text, "shared::cluster.cas.b32");
}

#[test]
fn a_threads_own_fence_binds_only_the_compiler() {
    for ordering in ["acquire", "release", "acq_rel", "seq_cst"] {
        let source = fault("refused/compiler-fence.ll").replace("seq_cst", ordering);
        let text = asm("sm_90", &source);
        assert!(
            !text.contains("fence.") && !text.contains("membar"),
            "{text}"
        );
        let text = run("sm_90", &["--emit=llvm", "-O2"], &source).success();
        assert_contains(&text, r#"asm sideeffect "", "~{memory}""#);
    }
}

#[test]
fn a_constant_operand_may_spare_the_loop() {
    let identity = fault("refused/identity-or.ll");
    for (kind, operand, instruction) in [
        ("or", "0", "add"),
        ("xor", "0", "add"),
        ("and", "-1", "add"),
        ("max", "-2147483648", "add"),
        ("sub", "5", "add"),
        ("and", "0", "swap"),
        ("umax", "-1", "swap"),
    ] {
        let source = identity.replace("rmw or", &format!("rmw {kind}"));
        let text = native_asm(
            "gfx942",
            &source.replace("i32 0", &format!("i32 {operand}")),
        );
        assert_eq!(text.matches("global_atomic_").count(), 1, "{text}");
        assert_contains(&text, &format!("global_atomic_{instruction} "));
    }
    assert_contains(
        &asm("gfx942", &identity.replace("i32 0", "i32 1")),
        "cmpswap",
    );
    assert_contains(&native_asm("x86-64", &fault("refused/and-zero.ll")), "xchg");
}

#[test]
fn a_flat_conditional_subtraction_is_native() {
    for chip in ["gfx1200", "gfx1201", "gfx1250"] {
        let source = fault("refused/flat-usub-cond.ll");
        assert_contains(&native_asm(chip, &source), "flat_atomic_cond_sub_u32");
        // LLVM cannot select the flat form of this one.
        assert_contains(&asm(chip, &source.replace("_cond", "_sat")), "cmpswap");
    }
}

#[test]
fn half_vectors_have_the_extrema_that_pass_over_nans() {
    let source = fault("refused/half-vector-max.mlir");
    for (kind, ty, form) in [
        ("fmax", "8xf16", "max.noftz.v4.f16x2"),
        ("fmin", "4xbf16", "min.noftz.v2.bf16x2"),
        ("fmax", "2xbf16", "max.noftz.v2.bf16 "),
    ] {
        let source = source.replace("fmax", kind).replace("8xf16", ty);
        assert_contains(&native_asm("sm_90", &source), form);
    }
    let promised = source
        .replace("fmax", "fmaximum")
        .replace("%p :", "%p assume(no_nan) :");
    assert_contains(&native_asm("sm_90", &promised), "max.noftz.v4.f16x2");
    assert_contains(&asm("sm_80", &source), ".cas.");
    assert_contains(&asm("sm_90", &source.replace("ptr<1>", "ptr<3>")), ".cas.");
    assert_contains(&asm("sm_90", &source.replace("fmax", "fmaximum")), ".cas.");
}
