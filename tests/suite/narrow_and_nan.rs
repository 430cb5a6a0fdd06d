//! Narrow adds by carry repair, and float minima and maxima by integer instructions: where each is
//! used, and what `--explain` says where it is not.

#[cfg(target_arch = "x86_64")]
mod runs;

use crate::support::{assert_contains, opt};

const GPUS: [&str; 3] = ["sm_90", "gfx942", "metal-3.2"];
const RELAXED: &str = "relaxed device";

/// The remark on one update, and the legalized kernel. `rest` follows the update.
fn legalize(
    target: &str,
    (kind, ty): (&str, &str),
    how: &str,
    promise: &str,
    rest: &str,
) -> [String; 2] {
    let source = format!(
        "gpu.module @m {{ gpu.func @k(%p: !llvm.ptr<1>, %q: !llvm.ptr<1>, %v: {ty}) kernel {{
           %old = mem.rmw {kind} {how} %v, %p {promise} : !llvm.ptr<1> -> {ty}
           {}
           gpu.return
         }} }}",
        rest.replace('T', ty)
    );
    let run = opt(
        &["--legalize-mem", "--explain", &format!("--target={target}")],
        source,
    );
    let code = run.success();
    [run.remarks().remove(0), code]
}

/// How the update is written, what follows it, and the reason that is given.
const BREAKS_ANY_KERNEL: [(&str, &str, &str); 3] = [
    ("release device", "", "this atomic is release, not relaxed"),
    ("relaxed device volatile", "", "this atomic is volatile"),
    (RELAXED, "mem.fence release device", "may act as a fence"),
];
const BREAKS_REDUCTION: [(&str, &str, &str); 4] = [
    (
        RELAXED,
        "llvm.store %old, %q : T, !llvm.ptr<1>",
        "result is used",
    ),
    (
        RELAXED,
        "llvm.store %v, %p : T, !llvm.ptr<1>",
        "may also read or write",
    ),
    (
        RELAXED,
        "%next = llvm.getelementptr %p[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, T
         %x = llvm.load %next : !llvm.ptr<1> -> T",
        "may also read or write",
    ),
    (
        RELAXED,
        "%x = mem.rmw xchg relaxed device %v, %p : !llvm.ptr<1> -> T",
        "with another operation",
    ),
];

#[test]
fn the_forms_without_a_loop_need_reduction_and_a_kernel_that_keeps_it() {
    let promise = "assume(reduction)";
    for target in GPUS {
        for (update, action) in [
            (("sub", "i8"), "\ncarry by"),
            (("fminimum", "f32"), "\nload_for_nan by"),
        ] {
            let [remark, code] = legalize(target, update, RELAXED, promise, "");
            assert_contains(&remark, action);
            assert_contains(&remark, "becomes a native instruction");
            assert!(!code.contains("cmpxchg"), "{code}");

            let [remark, code] = legalize(target, update, RELAXED, "", "");
            assert!(
                !remark.contains(action) && code.contains("cmpxchg"),
                "{remark}"
            );
            assert_contains(&remark, "`reduction` would make it native");

            for (how, rest, why) in BREAKS_ANY_KERNEL.iter().chain(&BREAKS_REDUCTION) {
                let [remark, code] = legalize(target, update, how, promise, rest);
                assert!(
                    !remark.contains(action) && code.contains("cmpxchg"),
                    "{remark}"
                );
                let reason = remark.split_once("reduction is not acted on, as ");
                assert_contains(reason.expect(&remark).1, why);
            }
        }
    }
}

#[test]
fn with_no_promise_an_extremum_needs_a_kernel_without_a_fence() {
    let (update, action) = (("fmaximum", "f64"), "\none_sided by");
    for (how, rest, _) in BREAKS_REDUCTION {
        assert_contains(&legalize("sm_80", update, how, "", rest)[0], action);
    }
    for (how, rest, why) in BREAKS_ANY_KERNEL {
        let [remark, code] = legalize("sm_80", update, how, "", rest);
        assert!(
            !remark.contains(action) && !code.contains("rmw umax"),
            "{remark}"
        );
        let reason = remark.split_once("it uses no integer atomics, as ");
        assert_contains(reason.expect(&remark).1, why);
    }
    let fence = "mem.fence release device";
    let [remark, _] = legalize("sm_80", update, RELAXED, "assume(skip_unchanged)", fence);
    assert_contains(&remark, action);
}

#[test]
fn carry_repair_has_the_scope_of_the_whole_word() {
    for target in GPUS {
        let [_, code] = legalize(
            target,
            ("add", "i16"),
            "relaxed subgroup",
            "assume(reduction)",
            "",
        );
        assert_contains(&code, "mem.rmw add relaxed device");
    }
}

#[test]
fn carry_repair_pads_the_modules_own_memory() {
    let source = "gpu.module @m {
        memref.global \"private\" @counts : memref<5xi8> = dense<0>
        gpu.func @k(%i: index, %v: i8) kernel {
          %m = memref.get_global @counts : memref<5xi8>
          %old = mem.rmw add relaxed device %v, %m[%i] assume(reduction) : memref<5xi8> -> i8
          gpu.return
        } }";
    let code = opt(&["--legalize-mem", "--target=sm_90"], source).success();
    assert_contains(&code, "memref<8xi8> = dense<0> {alignment = 4");
    assert!(!code.contains("cmpxchg"));
}

/// Other updates of that memory may have other limits, and would act on a neighbour's wrong value.
#[test]
fn a_kind_that_only_its_constant_makes_an_add_is_not_repaired() {
    let source = "gpu.module @m { gpu.func @k(%p: !llvm.ptr<1>) kernel {
          %v = arith.constant 255 : i8
          %old = mem.rmw uinc_wrap relaxed device %v, %p assume(reduction) : !llvm.ptr<1> -> i8
          gpu.return
        } }";
    let code = opt(&["--legalize-mem", "--target=sm_90"], source).success();
    assert!(
        code.contains("cmpxchg") && !code.contains("rmw add"),
        "{code}"
    );
}
