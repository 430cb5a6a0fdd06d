//! What keeps the promise from being acted on in MLIR. An empty reason means that nothing does.

use super::{ADVICE, ASSUME, IGNORED, assert_obstacle, obstacle};
use crate::support::{assert_contains, opt};

const TO_PTX: [&str; 1] = ["--convert-atomic-to-nvptx"];
const ADD: &str = "%o = mem.rmw add relaxed device %v, %out[%i] : !m -> i64";
const ACCESS: &str = "may also read or write this memory";
const OTHER: &str = "may update this memory with another operation";

/// `body` starts on line 3.
fn module(body: &str, rest: &str) -> String {
    format!(
        "!m = memref<8xi64>\ngpu.module @m {{ gpu.func @k(%out: !m, %in: !m, %i: index, %v: i64, %c: i1) kernel {{
{body}
           gpu.return
         }}
         func.func @read(%m: !m, %i: index) {{\n%x = memref.load %m[%i] : !m\nreturn\n}}
         func.func @same(%m: !m) -> !m {{\nreturn %m : !m\n}}
         func.func @fence() {{\nmem.fence release device\nreturn\n}}
         func.func private @unknown()
         memref.global @total : !m = uninitialized
         {rest} }}"
    )
}

#[test]
fn the_remark_names_what_else_the_kernel_does() {
    for (statements, expected) in [
        ("", ""),
        (
            "%x = memref.load %in[%i] : !m\nmemref.store %v, %in[%i] : !m\ngpu.barrier",
            "",
        ),
        (
            "%x = mem.rmw sub relaxed system %v, %out[%i] : !m -> i64",
            "",
        ),
        (
            "%x = mem.rmw xor relaxed device %v, %in[%i] : !m -> i64",
            "",
        ),
        (
            "%x = memref.assume_alignment %out, 16 : !m\nmemref.prefetch %out[%i], write, locality<1>, data : !m",
            "",
        ),
        ("func.call @read(%in, %i) : (!m, index) -> ()", ""),
        (
            "%a = func.call @same(%out) : (!m) -> !m\n%b = func.call @same(%in) : (!m) -> !m
          %x = mem.rmw add relaxed device %v, %a[%i] : !m -> i64\n%y = memref.load %b[%i] : !m",
            "",
        ),
        (
            "mem.fence release workgroup\ngpu.barrier\nmem.fence acquire workgroup",
            "",
        ),
        (
            "%x = memref.load %out[%i] : !m",
            "'memref.load' at <stdin>:4:6 may also read",
        ),
        ("memref.store %v, %out[%i] : !m", ACCESS),
        ("%x = mem.load relaxed device %out[%i] : !m -> i64", ACCESS),
        ("%x = vector.load %out[%i] : !m, vector<2xi64>", ACCESS),
        ("memref.copy %in, %out : !m to !m", ACCESS),
        (
            "%x = mem.rmw add relaxed device %v, %out[%i] : !m -> i64\nmemref.store %x, %in[%i] : !m",
            ACCESS,
        ),
        (
            "%x = mem.rmw add relaxed device volatile %v, %out[%i] : !m -> i64",
            ACCESS,
        ),
        (
            "%s = memref.subview %out[0][4][1] : !m to memref<4xi64, strided<[1]>>
          %x = memref.load %s[%i] : memref<4xi64, strided<[1]>>",
            ACCESS,
        ),
        (
            "%s = arith.select %c, %in, %out : !m\n%x = memref.load %s[%i] : !m",
            ACCESS,
        ),
        (
            "%s = scf.for %j = %i to %i step %i iter_args(%m = %in) -> !m {
            %x = memref.load %m[%j] : !m\nscf.yield %out : !m\n}",
            ACCESS,
        ),
        (
            "%n = memref.extract_aligned_pointer_as_index %out : !m -> index
          %w = arith.index_cast %n : index to i64\n%p = llvm.inttoptr %w : i64 to !llvm.ptr
          %x = llvm.load %p : !llvm.ptr -> i64",
            ACCESS,
        ),
        ("func.call @read(%out, %i) : (!m, index) -> ()", ACCESS),
        (
            "%s = func.call @same(%out) : (!m) -> !m\n%x = memref.load %s[%i] : !m",
            ACCESS,
        ),
        (
            "%x = mem.rmw xor relaxed device %v, %out[%i] : !m -> i64",
            OTHER,
        ),
        (
            "%x, %y = atomic.modify relaxed device %out[%i] : !m -> i64 {
          ^bb0(%a: i64):\n%b = arith.muli %a, %v : i64\natomic.yield %b : i64\n}",
            OTHER,
        ),
        (
            "mem.fence acquire device",
            "'mem.fence' at <stdin>:4:1 may act as a fence",
        ),
        ("mem.fence acq_rel workgroup", "may act as a fence"),
        (
            "mem.fence release device\ngpu.barrier",
            "may act as a fence",
        ),
        ("func.call @fence() : () -> ()", "may act as a fence"),
        (
            "func.call @unknown() : () -> ()",
            "of @unknown at <stdin>:4:1 may act as a fence",
        ),
        (
            "mem.store release device %v, %in[%i] : !m -> i64",
            "is an ordered atomic",
        ),
        (
            "%x = memref.atomic_rmw addi %v, %in[%i] : (i64, !m) -> i64",
            "ordered atomic",
        ),
    ] {
        let source = module(&format!("{ADD}\n{statements}"), "");
        assert_obstacle(obstacle(&TO_PTX, &source), expected, statements);
    }
}

#[test]
fn it_is_ignored_on_an_op_that_is_ordered_volatile_or_used() {
    for (body, expected) in [
        (
            ADD.replace("relaxed", "release"),
            "this atomic is release, not relaxed",
        ),
        (
            ADD.replace("device", "device volatile"),
            "this atomic is volatile",
        ),
        (
            format!("{ADD}\nmemref.store %o, %in[%i] : !m"),
            "this atomic's result is used",
        ),
    ] {
        assert_obstacle(obstacle(&TO_PTX, &module(&body, "")), expected, &body);
    }
}

#[test]
fn only_the_kernels_that_reach_the_update_count() {
    let total = "%t = memref.get_global @total : !m";
    let (add, read) = (ADD.replace("%out", "%t"), "%x = memref.load %t[%i] : !m");
    let kernel = |body: &str| {
        format!("gpu.func @other(%m: !m, %i: index, %v: i64) kernel {{\n{body}\ngpu.return\n}}\n")
    };
    let helper = |body: &str| {
        format!("func.func @helper(%i: index, %v: i64) {{\n{total}\n{body}\nreturn\n}}\n")
    };
    let (call, fence) = (
        "func.call @helper(%i, %v) : (index, i64) -> ()",
        "mem.fence release device",
    );
    let (own_add, own_read) = (format!("{total}\n{add}"), format!("{total}\n{read}"));
    for (body, rest, expected) in [
        (own_add.clone(), kernel(&format!("{own_read}\n{fence}")), ""),
        (own_add.clone(), helper(read) + &kernel(call), ""),
        (call.into(), helper(&add) + &kernel(&own_read), ""),
        (format!("{own_add}\n{call}"), helper(read), ACCESS),
        (
            format!("{own_add}\n{call}"),
            helper(read) + &kernel(call),
            ACCESS,
        ),
        (
            call.into(),
            helper(&add) + &kernel(&format!("{call}\n{own_read}")),
            ACCESS,
        ),
        (
            call.into(),
            helper(&add) + &kernel(&format!("{call}\n{fence}")),
            "fence",
        ),
    ] {
        let source = module(&body, &rest);
        assert_obstacle(obstacle(&TO_PTX, &source), expected, &source);
    }
}

#[test]
fn a_later_launch_may_read_what_an_earlier_one_summed() {
    let launch = |body: &str| {
        format!(
            "gpu.launch blocks(%bx, %by, %bz) in (%gx = %i, %gy = %i, %gz = %i)
               threads(%tx, %ty, %tz) in (%sx = %i, %sy = %i, %sz = %i) {{\n{body}\ngpu.terminator\n}}\n"
        )
    };
    let read = "%x = memref.load %view[%i] : memref<?xi64>";
    for (launches, expected) in [
        (launch(ADD) + &launch(read) + read, ""),
        (launch(&format!("{ADD}\n{read}")), ACCESS),
    ] {
        let source = format!(
            "!m = memref<8xi64>\nfunc.func @host(%out: !m, %i: index, %v: i64) {{
               %view = memref.cast %out : !m to memref<?xi64>\n{launches}\nreturn\n}}"
        );
        assert_obstacle(obstacle(&TO_PTX, &source), expected, &source);
    }
}

#[test]
fn two_bodies_are_one_operation_if_only_their_inputs_differ() {
    let update = |n: u32, op: &str| {
        format!(
            "%o{n}, %n{n} = atomic.modify relaxed device %out[%i] : !m -> i64 {{
             ^bb0(%a: i64):\n%k = arith.constant 3 : i64\n%b = {op} : i64\natomic.yield %b : i64\n}}\n"
        )
    };
    for (second, is_same) in [("arith.muli %k, %a", true), ("arith.shli %a, %v", false)] {
        let source = module(&(update(0, "arith.muli %a, %v") + &update(1, second)), "");
        let run = opt(&[TO_PTX[0], "--explain", ASSUME], source);
        run.success();
        assert_eq!(run.stderr.contains(IGNORED), !is_same, "{}", run.stderr);
    }
}

#[test]
fn our_own_passes_do_not_change_the_verdict() {
    // Folding makes the first a guarded add with a load, and legalizing makes the second an add.
    let updates = "%a, %b = atomic.modify relaxed device %out[%i] assume(reduction) : !m -> i64 {
        ^bb0(%x: i64):\n%y = arith.addi %x, %v : i64\natomic.yield %y if %c : i64\n}
        %o = mem.rmw sub relaxed device %v, %out[%i] assume(reduction) : !m -> i64";
    let steps = [
        "--import-atomics",
        "--convert-atomic-to-mem",
        "--legalize-mem",
        "--legalize-mem",
        "--convert-mem-to-target",
    ];
    let whole = opt(&["--convert-atomic-to-air"], module(updates, "")).success();
    assert_eq!(whole.matches("air.rmw add").count(), 4, "{whole}");
    for flags in [&["--target=metal-4.1"][..], &["--target=metal-4.1", ASSUME]] {
        let step = |text, pass| opt(&[flags, &[pass]].concat(), text).success();
        assert_eq!(steps.into_iter().fold(module(updates, ""), step), whole);
    }

    // The promise may come after folding, and the refusal says so.
    let unpromised = module(&updates.replace("assume(reduction)", ""), "");
    let folded = opt(&["--convert-atomic-to-mem"], unpromised).success();
    assert_contains(
        &opt(&["--convert-atomic-to-air"], &folded).failure(1),
        ADVICE,
    );
    assert_eq!(
        opt(&["--convert-atomic-to-air", ASSUME], folded).success(),
        whole
    );

    // An ordered atomic still counts when it has been imported, folded or made a loop.
    let ordered = format!(
        "%w = arith.constant 1 : i32\n%flag = memref.alloc() : memref<i32, 1>
         mem.store release device %w, %flag[] : memref<i32, 1> -> i32\n{updates}"
    );
    let refusal = opt(
        &["--convert-atomic-to-air", "--target=metal-3.2"],
        module(&ordered, ""),
    );
    assert_contains(&refusal.failure(1), &format!("{IGNORED}'mem.store' at"));
    let mut text = module(
        &format!("{ADD}\n%x = memref.atomic_rmw muli %v, %in[%i] : (i64, !m) -> i64"),
        "",
    );
    for pass in &steps[..3] {
        text = opt(&["--target=sm_90", ASSUME, pass], &text).success();
        assert!(obstacle(&TO_PTX, &text).is_some(), "{text}");
    }
}
