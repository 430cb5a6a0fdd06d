//! What `--explain` reports, and that each choice compiles for every GPU.

use crate::support::{assert_contains, opt};
use mlir_atomics_conversions::plan::parse_combining;

const SHARED: &str = "#gpu.address_space<workgroup>";

fn add(ty: &str) -> String {
    format!("%o = mem.rmw add relaxed device %v, %out[%i] assume(reduction) : {ty} -> i32")
}

/// `%i` differs between threads.
fn kernel(out: &str, attributions: &str, body: &str) -> String {
    format!(
        "gpu.module @m {{
           gpu.func @k(%out: {out}, %other: {out}, %v: i32, %f: f32, %c: i1) {attributions} kernel {{
             %i = gpu.thread_id x
             {body}
             gpu.return
           }}
         }}"
    )
}

fn remarks(flags: &[&str], source: &str) -> String {
    let run = opt(
        &[&["--combine-updates", "--explain"], flags].concat(),
        source,
    );
    run.success();
    run.stderr
}

fn on_sm_90(source: &str) -> String {
    remarks(&["--target=sm_90"], source)
}

#[test]
fn a_small_memref_is_copied_and_any_other_is_cached() {
    for (ty, expected) in [
        ("memref<100xi32>", "in a copy of 100 slots"),
        (
            "memref<100000xi32>",
            "across neighbouring lanes, then in a cache of",
        ),
        ("memref<?xi32, strided<[?], offset: ?>>", "in a cache of"),
    ] {
        let said = on_sm_90(&kernel(ty, "", &add(ty)));
        assert_contains(&said, expected);
        assert_contains(&said, "by rule nvptx/combining.table:");
    }
}

#[test]
fn lanes_are_not_merged_where_each_has_its_own_column() {
    let ty = "memref<?x16xi32>";
    for (column, merges) in [("remui", false), ("divui", true)] {
        let body = format!(
            "%row = arith.index_cast %v : i32 to index
             %width = arith.constant 16 : index
             %column = arith.{column} %i, %width : index
             {}",
            add(ty).replace("[%i]", "[%row, %column]")
        );
        let said = on_sm_90(&kernel(ty, "", &body));
        assert_contains(&said, "in a register");
        assert_eq!(said.contains("neighbouring lanes, then"), merges, "{said}");
    }
}

#[test]
fn auto_acts_only_where_a_gain_was_measured() {
    let source = kernel("memref<?xi32>", "", &add("memref<?xi32>"));
    for target in ["--target=sm_80", "--target=gfx942", "--target=metal-4.1"] {
        assert_contains(&remarks(&[target], &source), "note: --combine=on would");
        assert_contains(&remarks(&[target, "--combine=on"], &source), "is combined");
    }
}

#[test]
fn nothing_changes_without_the_promise_or_when_off_or_the_second_time() {
    let source = kernel("memref<?xi32>", "", &add("memref<?xi32>"));
    let after =
        |flags: &[&str], source| opt(&[flags, &["--target=sm_90"]].concat(), source).success();
    let unpromised = source.replace("assume(reduction)", "");
    assert_eq!(
        after(&["--combine-updates"], &unpromised),
        after(&[], &unpromised)
    );
    assert_eq!(
        after(&["--combine-updates", "--combine=off"], &source),
        after(&[], &source)
    );

    let flags = ["--combine-updates", "--assume=reduction"];
    let once = after(&flags, &source);
    assert_contains(&once, "gpu.barrier");
    assert_eq!(after(&flags, &once), once);
}

#[test]
fn each_obstacle_is_named() {
    let ty = "memref<?xi32>";
    let site = add(ty);
    for (body, expected) in [
        (
            site.replace("device", "subgroup"),
            "narrower than the workgroup",
        ),
        (
            site.replace("rmw add", "rmw nand"),
            "associative and commutative",
        ),
        (
            format!("{site}\nmem.fence release device"),
            "may act as a fence",
        ),
        (
            format!("{site}\nscf.if %c {{ nvvm.exit }}"),
            "may end a thread before the flush",
        ),
        (
            format!(
                "%m = arith.select %d, %out, %other : {ty}\n{}",
                site.replace("%out", "%m")
            )
            .replace("%m = ", "%d = arith.index_cast %i : index to i1\n%m = "),
            "one kernel argument or variable",
        ),
        (
            format!(
                "%o = mem.rmw fadd relaxed device %f, %out[%i] assume(reduction) : {ty} -> f32"
            ),
            "would regroup floats",
        ),
    ] {
        let said = on_sm_90(&kernel(ty, "", &body));
        assert_contains(&said, "is not combined, as ");
        assert_contains(&said, expected);
    }
}

#[test]
fn the_kernels_own_workgroup_memory_counts() {
    let ty = "memref<?xi32>";
    let full = format!("workgroup(%own: memref<12288xi32, {SHARED}>)");
    assert_contains(&on_sm_90(&kernel(ty, &full, &add(ty))), "and 0 are left");

    let dynamic = format!(
        "%d = gpu.dynamic_shared_memory : memref<?xi8, {SHARED}>\n{}",
        add(ty)
    );
    assert_contains(
        &on_sm_90(&kernel(ty, "", &dynamic)),
        "only the launch knows",
    );
}

#[test]
fn a_barrier_that_some_threads_miss_rules_out_another() {
    let ty = "memref<?xi32>";
    let with = |barrier| on_sm_90(&kernel(ty, "", &format!("{barrier}\n{}", add(ty))));
    assert_contains(&with("gpu.barrier"), "flushed after a barrier");
    assert_contains(
        &with("scf.if %c { gpu.barrier }"),
        "by the last threads to leave",
    );
}

#[test]
fn denying_loops_keeps_float_sums_out_of_workgroup_memory() {
    let site = "%o = mem.rmw fadd relaxed device %f, %out[%i] assume(reduction, reassoc)
                : memref<?xf32> -> f32";
    let source = kernel("memref<?xf32>", "", site);
    let code = |deny: &[&str]| {
        opt(
            &[&["--convert-atomic-to-nvptx", "--emit=asm"], deny].concat(),
            &source,
        )
        .success()
    };
    assert_contains(&code(&[]), ".shared");
    assert!(!code(&["--deny=cas-loop"]).contains(".shared"));
}

#[test]
fn the_flush_keeps_the_scope_and_other_atomics_still_merge() {
    let ty = "memref<?xi32>";
    let plain = add(ty).replace("%o = ", "%p = ").replace("%out", "%other");
    let body = add(ty).replace("device", "system") + "\n" + &plain.replace("assume(reduction)", "");
    let flags = [
        "--convert-atomic-to-nvptx",
        "--explain",
        "--emit=asm",
        "--audit",
    ];
    let run = opt(&flags, kernel(ty, "", &body));
    assert_contains(&run.success(), ".relaxed.sys.global.add");
    assert_contains(&run.stderr, "this add of i32 becomes");
    assert_contains(&run.stderr, "merge by rule");
    assert!(!run.stderr.contains("may act as a fence"), "{}", run.stderr);
}

const LAUNCH: &str = "
func.func @host(%out: memref<?x?xf32>, %n: index, %v: f32) {
  gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n)
             threads(%x, %y, %z) in (%g = %n, %h = %n, %i = %n) {
    scf.for %j = %x to %n step %g {
      %o = mem.rmw fadd relaxed device %v, %out[%y, %j] assume(reduction, reassoc) : memref<?x?xf32> -> f32
    }
    gpu.terminator
  }
  return
}";

const EARLY_RETURN: &str = "
gpu.module @m { gpu.func @k(%out: memref<16x8xbf16>, %v: bf16, %c: i1) kernel {
  %i = gpu.thread_id x
  cf.cond_br %c, ^update, ^leave
^leave:
  gpu.return
^update:
  gpu.barrier
  %row = memref.subview %out[%i, 0] [1, 8] [1, 1] : memref<16x8xbf16> to memref<8xbf16, strided<[1], offset: ?>>
  %o = mem.rmw fmin relaxed device %v, %row[%i] assume(reduction) : memref<8xbf16, strided<[1], offset: ?>> -> bf16
  gpu.return
} }";

const LLVM_FUNCTION: &str = "
llvm.func @k(%out: !llvm.ptr<1>, %i: i64, %v: i64) attributes {gpu.kernel, MARK} {
  %p = llvm.getelementptr %out[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i64
  llvm.br ^again
^again:
  %o = mem.rmw sub relaxed device %v, %p assume(reduction) : !llvm.ptr<1> -> i64
  %more = llvm.icmp \"eq\" %i, %v : i64
  llvm.cond_br %more, ^again, ^done
^done:
  llvm.return
}";

#[test]
fn every_kind_of_kernel_compiles_for_every_gpu() {
    let compiles = |pass: &str, output: &[&str], source: &str| {
        let run = opt(
            &[&[pass, "--combine=on", "--explain"], output].concat(),
            source,
        );
        run.success();
        assert_contains(&run.stderr, "is combined in workgroup memory");
    };
    let audited = ["--emit=asm", "--audit"];
    for (family, mark) in [("nvptx", "nvvm.kernel"), ("amdgpu", "rocdl.kernel")] {
        for source in [LAUNCH, EARLY_RETURN, &LLVM_FUNCTION.replace("MARK", mark)] {
            compiles(&format!("--convert-atomic-to-{family}"), &audited, source);
        }
    }
    for format in ["--emit=metallib", "--emit=msl"] {
        for source in [LAUNCH, EARLY_RETURN] {
            compiles("--convert-atomic-to-air", &[format], source);
        }
    }
}

#[test]
fn a_wrong_row_is_a_located_error() {
    let words = crate::support::families().next().unwrap().words;
    for (row, expected) in [
        ("any => entries=1000", "a power of two"),
        ("any => copies=2 entries=8", "not both"),
        ("any => runs", "a row needs"),
        ("repeated => register", "`repeated` is nothing"),
    ] {
        let error = parse_combining("t", &format!("forced => none\n{row}"), words).unwrap_err();
        assert_eq!(error.line, 2);
        assert_contains(&error.message, expected);
    }
}

#[test]
fn a_float_product_needs_reassoc_as_a_promise_or_a_flag() {
    let said = |flags: &str| {
        let site = format!(
            "%o, %n = mem.update relaxed device %out[%i] assume(reduction) : memref<?xf32> -> f32 {{
             ^bb0(%old: f32):
               %new = arith.mulf %old, %f {flags} : f32
               mem.yield %new : f32
             }}"
        );
        on_sm_90(&kernel("memref<?xf32>", "", &site))
    };
    assert_contains(&said("fastmath<nnan>"), "the promise `reassoc` would");
    assert_contains(&said("fastmath<reassoc>"), "is combined");
}

#[test]
fn a_loop_of_one_turn_is_no_loop() {
    let ty = "memref<?xi32>";
    let said = |end: u32| {
        let body = format!(
            "%zero = arith.constant 0 : index
             %one = arith.constant 1 : index
             %end = arith.constant {end} : index
             scf.for %j = %zero to %end step %one {{ {} }}",
            add(ty)
        );
        on_sm_90(&kernel(ty, "", &body))
    };
    assert!(!said(1).contains("in a register"));
    assert_contains(&said(2), "in a register");
}

#[test]
fn a_combined_kernel_still_fits_the_largest_launch() {
    let ptx = |source: &str| opt(&["--convert-atomic-to-nvptx", "--emit=asm"], source).success();
    let source = kernel("memref<?xi32>", "", &add("memref<?xi32>"));
    let with = |own: &str| source.replace("kernel {", &format!("kernel attributes {{{own}}} {{"));
    assert_contains(&ptx(&source), ".maxntid 1024");
    assert_contains(&ptx(LAUNCH), ".maxntid 1024");
    for left_alone in [
        source.replace("assume(reduction)", ""),
        with("known_block_size = array<i32: 128, 1, 1>"),
        with("nvvm.maxntid = array<i32: 128>"),
        with("nvvm.reqntid = array<i32: 128>"),
    ] {
        assert!(!ptx(&left_alone).contains(".maxntid 1024"), "{left_alone}");
    }
}
