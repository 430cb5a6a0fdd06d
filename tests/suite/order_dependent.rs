//! `--deny=order-dependent`.

#[cfg(target_arch = "x86_64")]
mod example;

use crate::support::{assert_contains, families, opt};
use mlir_atomics::RmwKind;
use std::collections::BTreeMap;

const DENY: &str = "--deny=order-dependent";
const PASSES: &str = "";

/// Each case is a line of `source`, after `skipped` others, with a part of the error that it gets.
#[track_caller]
fn check(flags: &[&str], source: &str, skipped: usize, cases: &[(String, &str)]) {
    let run = opt(&[flags, &[DENY]].concat(), source);
    let mut errors = BTreeMap::new();
    for line in run.stderr.lines().filter(|line| line.contains(": error: ")) {
        assert_contains(line, "error: --deny=order-dependent: ");
        errors.insert(
            line.split(':').nth(1).unwrap().parse::<usize>().unwrap(),
            line,
        );
    }
    assert_eq!(
        run.status,
        Some(i32::from(!errors.is_empty())),
        "{}",
        run.stderr
    );
    for (number, (text, reason)) in (skipped + 1..).zip(cases) {
        let error = errors.remove(&number).unwrap_or_default();
        let is_right = error.contains(reason) && error.is_empty() == reason.is_empty();
        assert!(
            is_right,
            "{flags:?}\n{text}\nwanted `{reason}`, found `{error}`"
        );
    }
    assert_eq!(Vec::from_iter(errors.values()), [&""; 0]);
}

/// Each case is the code of a kernel, with `$T` for the type before its colon.
#[track_caller]
fn check_kernels(flags: &[&str], cases: &[(String, &str)]) {
    let kernel = |(number, (case, _)): (usize, &(String, &str))| {
        let (ty, code) = case.split_once(": ").unwrap();
        let signature = "(%p: $P, %q: $P, %m: $M, %v: $T, %w: $T, %c: i1, %i: index)";
        format!("gpu.func @k{number}{signature} kernel {{ {code} gpu.return }}")
            .replace("$P", "!llvm.ptr<1>")
            .replace("$M", "memref<?x4xi32, 1>")
            .replace("$T", ty)
            .replace('\n', " ")
            + "\n"
    };
    let kernels = String::from_iter(cases.iter().enumerate().map(kernel));
    check(flags, &format!("gpu.module @m {{\n{kernels}}}"), 1, cases);
}

fn rmw(kind: &str, address: &str) -> String {
    let base = if address.contains('[') { "$M" } else { "$P" };
    format!("mem.rmw {kind} relaxed device %v, {address} : {base} -> $T\n")
}

fn modify(ty: &str, body: &str) -> String {
    format!(
        "{ty}: %old, %new = atomic.modify relaxed device %p : $P -> $T {{ ^bb0(%x: $T): {body} }}"
    )
}

fn binary(ty: &str, op: &str) -> String {
    modify(ty, &format!("%y = {op} : $T\natomic.yield %y : $T"))
}

/// What LLVM's manual says that the kind writes, on four bits.
fn apply(kind: &str, x: u8, a: u8) -> u8 {
    let signed = |value: u8| (value << 4) as i8;
    let result = match kind {
        "xchg" => a,
        "add" => x + a,
        "sub" => x.wrapping_sub(a),
        "and" => x & a,
        "nand" => !(x & a),
        "or" => x | a,
        "xor" => x ^ a,
        "max" => [a, x][usize::from(signed(x) > signed(a))],
        "min" => [a, x][usize::from(signed(x) < signed(a))],
        "umax" => x.max(a),
        "umin" => x.min(a),
        "uinc_wrap" => [x + 1, 0][usize::from(x >= a)],
        "udec_wrap" => [x.wrapping_sub(1), a][usize::from(x == 0 || x > a)],
        "usub_cond" => x.checked_sub(a).unwrap_or(x),
        "usub_sat" => x.saturating_sub(a),
        _ => unreachable!("{kind}"),
    };
    result & 15
}

#[test]
fn two_integer_kinds_pass_exactly_if_they_commute_on_all_values() {
    let kinds = RmwKind::ALL
        .iter()
        .filter(|kind| !kind.is_float())
        .map(|kind| kind.name());
    let mut cases = Vec::new();
    for (position, first) in kinds.clone().enumerate() {
        for second in kinds.clone().skip(position) {
            let commutes = (0..1 << 12).all(|bits: u16| {
                let [x, a, b] = [0, 4, 8].map(|shift| (bits >> shift & 15) as u8);
                apply(second, apply(first, x, a), b) == apply(first, apply(second, x, b), a)
            });
            let code = format!("i4: {}{}", rmw(first, "%p"), rmw(second, "%p"));
            cases.push((code, if commutes { PASSES } else { "order-dependent" }));
        }
    }
    assert_eq!(cases.iter().filter(|(_, it)| it.is_empty()).count(), 11);
    check_kernels(&["--convert-atomic-to-mem"], &cases);
}

fn single_atomics() -> Vec<(String, &'static str)> {
    let float = |kind, words| format!("f32: {}", rmw(kind, words));
    let keep = "llvm.store %old, %q : $T, $P";
    let own_slot = "f32: %slot = memref.alloca() : memref<f32>
        %old = mem.rmw fadd relaxed device %v, %slot[] : memref<f32> -> f32\n";
    let larger = "%more = arith.cmpi sgt, %v, %x : $T\natomic.yield %v if %more : $T";
    let affine = "%s = arith.muli %x, %v : $T\n%y = arith.addi %s, %w : $T\natomic.yield %y : $T";
    let checked = "%y = arith.addi %x, %v : $T\n%ok = arith.cmpi uge, %y, %x : $T
        cf.assert %ok, \"wrapped\"\natomic.yield %y : $T";
    let guarded = "%y = arith.addi %x, %v : $T\natomic.yield %y if %c : $T";
    let masked = "vector<2xi16>: %mask = vector.create_mask %i : vector<2xi1>
        mem.rmw max seq_cst device per_element %v, %p if %mask : $P -> $T";
    let written = "i32: mem.update relaxed device %p : $P -> $T { ^bb0(%x: $T):
        %y = arith.subi %x, %v : $T\nmem.yield %y : $T }";
    vec![
        (float("fminimum", "%p"), PASSES),
        (float("fmaximum", "%p if %c"), PASSES),
        (binary("i8", "arith.addi %v, %x"), PASSES),
        (binary("i32", "arith.muli %v, %x"), PASSES),
        (binary("vector<2xi16>", "arith.addi %x, %v"), PASSES),
        (binary("f16", "arith.maximumf %x, %v"), PASSES),
        (modify("i32", larger), PASSES),
        (modify("i32", guarded), PASSES),
        (masked.into(), PASSES),
        (written.into(), PASSES),
        (format!("{own_slot}{keep}"), PASSES),
        (
            "i32: mem.fence seq_cst device\nmem.load acquire device %p : $P -> $T".into(),
            PASSES,
        ),
        (float("fadd", "%p"), "examples/fixed-point-sum.mlir"),
        (
            float("fsub", "%p assume(reassoc, reduction)"),
            "rounds differently",
        ),
        (float("fmin", "%p assume(no_nan)"), "use fminimum"),
        (binary("f32", "arith.maxnumf %x, %v"), "use fmaximum"),
        (
            binary("complex<f16>", "complex.add %x, %v"),
            "rounds differently",
        ),
        (
            binary("f32", "arith.mulf %x, %v fastmath<fast>"),
            "not known to commute",
        ),
        (binary("i32", "arith.subi %v, %x"), "not known to commute"),
        (binary("i32", "arith.muli %x, %x"), "not known to commute"),
        (modify("i32", affine), "not known to commute"),
        (modify("i32", checked), "not known to commute"),
        (modify("i32", "atomic.yield %v : $T"), "the last thread"),
        (
            "i32: mem.store relaxed device %v, %p : $P -> $T".into(),
            "the last thread",
        ),
        (
            "i32: mem.cmpxchg relaxed relaxed device %v, %w, %p : $P -> $T".into(),
            "the first thread",
        ),
        (
            format!("i32: %old = {}{keep}", rmw("add", "%p")),
            "result shows",
        ),
        (
            format!("i32: %old = mem.load relaxed device %p : $P -> $T\n{keep}"),
            "result shows",
        ),
        (
            binary("i32", "arith.ori %x, %v") + "llvm.store %new, %q : $T, $P",
            "result shows",
        ),
    ]
}

#[test]
fn an_atomic_gets_the_same_verdict_whatever_it_is_lowered_to() {
    let cases = single_atomics();
    let passing = Vec::from_iter(cases.iter().filter(|(_, it)| it.is_empty()).cloned());
    for family in families().filter(|family| !matches!(family.name, "x86" | "aarch64")) {
        let pass = format!("--convert-atomic-to-{}", family.name);
        check_kernels(&[&pass], &cases);
        // Combining adds exchanges, and counters whose results are used.
        let eager = ["--assume=reduction", "--combine=on", "--merge-lanes=on"];
        check_kernels(&[&[&pass[..]], &eager[..]].concat(), &passing);
    }
}

#[test]
fn each_pass_that_would_hide_an_atomic_judges_it_first() {
    let cases = [(
        format!("f32: {}", rmw("fadd", "%p assume(reduction, reassoc)")),
        "rounds",
    )];
    for pass in ["--combine-updates", "--legalize-mem"] {
        check_kernels(&[pass, "--target=sm_90"], &cases);
    }
}

#[test]
fn a_run_that_cannot_judge_names_the_passes_that_it_lacks() {
    let source = "func.func @f(%m: memref<f32>, %v: f32) {
      %old = memref.atomic_rmw addf %v, %m[] : (f32, memref<f32>) -> f32
      return }";
    let (import, fold) = ("--import-atomics", "--convert-atomic-to-mem");
    for (passes, status, error) in [
        (&[][..], 2, "add --import-atomics --convert-atomic-to-mem"),
        (&[import, "--cse"], 2, "is checked by no pass"),
        (&[fold], 1, "run --import-atomics first"),
        (&[import, fold], 1, "rounds differently"),
    ] {
        let run = opt(&[passes, &[DENY]].concat(), source);
        assert_contains(&run.failure(status), error);
    }
}

#[test]
fn threads_of_a_cpu_may_share_a_stack_slot() {
    let code = "f32: %slot = memref.alloca() : memref<f32>
        mem.rmw fadd relaxed device %v, %slot[] : memref<f32> -> f32";
    check_kernels(&["--convert-atomic-to-x86"], &[(code.into(), "rounds")]);
}

#[test]
fn two_kinds_pass_only_where_they_are_seen_to_stay_apart() {
    const CLASH: &str = "may reach the same memory";
    let numbers = "%0 = arith.constant 0 : index\n%1 = arith.constant 1 : index
        %next = llvm.getelementptr %p[1] : ($P) -> $P, i32
        %any = llvm.getelementptr %p[%v] : ($P, $T) -> $P, i32
        %either = arith.select %c, %p, %q : $P\n";
    let pair = |ty: &str, a, b| format!("{ty}: {numbers}{}{}", rmw("add", a), rmw("max", b));
    let narrow = |kind| {
        let wide = rmw(kind, "%p");
        format!(
            "i32: {wide}%h = arith.trunci %v : i32 to i16\nmem.rmw {kind} relaxed device %h, %p : $P -> i16"
        )
    };
    let cases = [
        (pair("i32", "%p", "%q"), PASSES),
        (pair("i32", "%p", "%next"), PASSES),
        (pair("i32", "%m[%i, %0]", "%m[%i, %1]"), PASSES),
        (pair("i32", "%m[%0, %i]", "%m[%1, %i]"), PASSES),
        (narrow("xor"), PASSES),
        (narrow("add"), CLASH),
        (pair("i64", "%p", "%next"), CLASH),
        (pair("i32", "%any", "%next"), CLASH),
        (pair("i32", "%either", "%q"), CLASH),
        (pair("i32", "%m[%i, %0]", "%m[%1, %i]"), CLASH),
        (pair("i64", "%m[%i, %0]", "%m[%i, %1]"), CLASH),
    ];
    check_kernels(&["--convert-atomic-to-nvptx"], &cases);
}

fn llvm_kernels(codes: &[String]) -> String {
    let kernel = |(number, code): (usize, &String)| {
        format!(
            "define ptx_kernel void @k{number}(ptr %p, ptr %q, i32 %v, float %f) {{\n{code}\nret void\n}}\n"
        )
    };
    "target triple = \"nvptx64-nvidia-cuda\"\n@total = addrspace(1) global i32 0\n".to_owned()
        + &String::from_iter(codes.iter().enumerate().map(kernel))
}

#[test]
fn llvm_ir_gets_the_same_verdicts() {
    let update = |kind: &str, to: &str| format!("atomicrmw {kind} ptr {to}, i32 %v monotonic");
    let global = |kind| update(kind, "addrspace(1) @total");
    let hand_written = |op: &str| {
        format!(
            "start:\n%first = load atomic i32, ptr %p monotonic, align 4\nbr label %again\nagain:
             %x = phi i32 [%first, %start], [%seen, %again]\n%y = {op} i32 %x, %v
             %pair = cmpxchg ptr %p, i32 %x, i32 %y monotonic monotonic
             %seen = extractvalue {{i32, i1}} %pair, 0\n%ok = extractvalue {{i32, i1}} %pair, 1
             br i1 %ok, label %done, label %again\ndone:"
        )
    };
    let assembly =
        |text: &str| format!("call void asm sideeffect \"{text}\", \"l,r\"(ptr %p, i32 %v)");
    let next = "%next = getelementptr i8, ptr %p, i64 4";
    let passing = [
        format!("{}\n{}", update("add", "%p"), update("max", "%q")),
        format!(
            "{next}\n{}\n{}",
            update("add", "%p"),
            update("max", "%next")
        ),
        // Two kernels are two launches.
        global("add"),
        global("max"),
        hand_written("add"),
        assembly("red.add.s32 [$0], $1;"),
    ];
    let failing = [
        (
            "atomicrmw fadd ptr %p, float %f monotonic".into(),
            "rounds",
            1,
        ),
        (
            format!("%old = {}\nstore i32 %old, ptr %q", update("add", "%p")),
            "result shows",
            1,
        ),
        (
            format!("{}\n{}", global("add"), global("max")),
            "same memory",
            2,
        ),
        (
            format!("{}\n{}", hand_written("add"), update("or", "%p")),
            "same memory",
            2,
        ),
        (
            format!(
                "{next}\n{}\n{}",
                assembly("red.add.s32 [$0+4], $1;"),
                update("max", "%next")
            ),
            "same memory",
            2,
        ),
        (hand_written("shl"), "not known to commute", 1),
    ];
    let unread = assembly("red.add.s32 [$0], $1; red.max.s32 [$0], $1;");
    for emit in ["--emit=llvm", "--emit=mlir"] {
        let run = |codes: Vec<String>| {
            let flags = ["--convert-atomic-to-nvptx", DENY, emit];
            opt(&flags, llvm_kernels(&codes))
        };
        run(passing.to_vec()).success();
        let stderr = run(failing.iter().map(|it| it.0.clone()).collect()).failure(1);
        let errors = Vec::from_iter(stderr.lines().filter(|line| line.contains("error: ")));
        let reasons = Vec::from_iter(
            failing
                .iter()
                .flat_map(|&(_, reason, count)| vec![reason; count]),
        );
        assert_eq!(errors.len(), reasons.len(), "{stderr}");
        errors
            .into_iter()
            .zip(reasons)
            .for_each(|(error, reason)| assert_contains(error, reason));
        assert_contains(&run(vec![unread.clone()]).failure(1), "was not imported");
    }
}
