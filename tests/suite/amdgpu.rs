//! What AMDGPU's final code holds, beyond the cache behaviour that `audit` checks.

use crate::support::{assert_contains, opt};
use mlir_atomics::{Options, Outcome, Query, RmwKind, Scope, Space, Target, plan};
use std::fmt::Write;

fn assembly(chip: &str, flags: &[&str], source: &str) -> String {
    let own = [
        "--convert-atomic-to-amdgpu",
        &format!("--target={chip}"),
        "--emit=asm",
        "--audit",
    ];
    opt(&[&own[..], flags].concat(), source).success()
}

fn kernel(space: u32, ty: &str, statements: &str) -> String {
    format!(
        "gpu.module @m {{\ngpu.func @k(%p: !llvm.ptr<{space}>, %v: {ty}) kernel {{\n{statements}\ngpu.return\n}}\n}}"
    )
}

/// Every loop is one that we planned and built, and every native plan is the instruction.
fn plans_match_the_code(chip: &str, promises: Option<&str>) {
    let (target, mut options): (Target, _) = (chip.parse().unwrap(), Options::default());
    if let Some(promises) = promises {
        options.set("assume", promises).unwrap();
    }
    let (mut source, mut expected) = (String::new(), Vec::new());
    for (space, number) in [
        (Space::Generic, 0),
        (Space::Global, 1),
        (Space::Workgroup, 3),
        (Space::Buffer, 7),
    ] {
        for scope in [Scope::Device, Scope::System] {
            for ty in [
                "i32",
                "i64",
                "f32",
                "f64",
                "vector<2xf16>",
                "vector<2xbf16>",
            ] {
                for &kind in RmwKind::ALL {
                    let Ok(query) = Query::rmw(kind, ty) else {
                        continue;
                    };
                    if plan(query.space(space).scope(scope), &target, &options)
                        .unwrap()
                        .outcome()
                        == Outcome::Native
                    {
                        let (name, pointer) = (
                            format!("f{}", expected.len()),
                            format!("!llvm.ptr<{number}>"),
                        );
                        let rmw =
                            format!("mem.rmw {kind} relaxed {scope} %v, %p : {pointer} -> {ty}");
                        writeln!(source, "llvm.func @{name}(%p: {pointer}, %v: {ty}) -> {ty} {{\n%r = {rmw}\nllvm.return %r : {ty}\n}}").unwrap();
                        expected.push(rmw);
                    }
                }
            }
        }
    }
    let flags = Vec::from_iter(promises.map(|promises| format!("--assume={promises}")));
    let text = assembly(
        chip,
        &Vec::from_iter(flags.iter().map(String::as_str)),
        &source,
    );
    let functions: Vec<&str> = text.split(".type\tf").skip(1).collect();
    assert_eq!(functions.len(), expected.len());
    let loops = |code: &&str| {
        ["cmpswap", "cmpst"]
            .iter()
            .any(|exchange| code.contains(exchange))
    };
    let wrong = expected
        .iter()
        .zip(functions)
        .filter(|(_, code)| loops(code));
    assert_eq!(Vec::from_iter(wrong.map(|(rmw, _)| rmw)), [""; 0], "{chip}");
}

#[test]
fn what_is_planned_as_native_is_native() {
    // The others have the rows of one of these.
    let sample = "gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200 gfx1201 gfx1250";
    let takes_all = std::env::var_os("ALL_CHIPS").is_some();
    let is_chosen = |name: &&String| takes_all || sample.contains(name.as_str());
    let names = Target::names();
    for chip in (names.iter().filter(|name| name.starts_with("gfx"))).filter(is_chosen) {
        // This promise makes the most forms native.
        plans_match_the_code(chip, Some("coarse_grained"));
        if takes_all || chip == "gfx942" {
            plans_match_the_code(chip, None);
            plans_match_the_code(chip, Some("not_remote"));
        }
    }
}

const FLOAT_ADD: &str = "%r = mem.rmw fadd relaxed device %v, %p : !llvm.ptr<1> -> f32";

#[test]
fn a_loop_names_the_promise_that_avoids_it() {
    let source = kernel(1, "f32", FLOAT_ADD);
    let run = opt(
        &[
            "--convert-atomic-to-amdgpu",
            "--target=gfx1100",
            "--explain",
        ],
        &source,
    );
    assert_contains(&run.success(), "scf.while");
    assert_contains(&run.stderr, "coarse_grained");
    assert_contains(
        &assembly("gfx90a", &["--assume=coarse_grained"], &source),
        "global_atomic_add_f32",
    );
    assert_contains(
        &assembly(
            "gfx90a",
            &["--assume=coarse_grained", "--exact-denormals"],
            &source,
        ),
        "cmpswap",
    );
}

#[test]
fn lanes_float_adds_are_regrouped_only_when_allowed() {
    let counts_lanes = |flags: &[&str], space: u32| {
        let source = kernel(
            space,
            "f32",
            &FLOAT_ADD.replace("<1>", &format!("<{space}>")),
        );
        assembly("gfx942", flags, &source).contains("v_mbcnt")
    };
    assert!(counts_lanes(&["--assume=reassoc"], 1));
    assert!([1, 3, 7].into_iter().all(|space| !counts_lanes(&[], space)));
}

#[test]
fn an_identity_stays_an_rmw() {
    for (space, operand) in [
        (1, "arith.constant 0"),
        (1, "arith.subi %v, %v"),
        (3, "arith.constant 0"),
        (7, "arith.constant 0"),
    ] {
        let add = format!(
            "%z = {operand} : i32\n%r = mem.rmw add relaxed device %z, %p : !llvm.ptr<{space}> -> i32"
        );
        let text = assembly("gfx942", &[], &kernel(space, "i32", &add));
        assert!(
            text.contains("_atomic_") || text.contains("ds_add") || text.contains("ds_or"),
            "{text}"
        );
    }
}

#[test]
fn halves_go_in_pairs() {
    let add = |ty: &str, qualifier| {
        kernel(
            1,
            ty,
            &format!("%r = mem.rmw fsub release device {qualifier} %v, %p : !llvm.ptr<1> -> {ty}"),
        )
    };
    let wide = assembly("gfx942", &[], &add("vector<8xbf16>", "per_element"));
    assert_eq!(wide.matches("global_atomic_pk_add_bf16").count(), 4);
    assert_eq!(wide.matches("buffer_wbl2 sc1").count(), 4);
    assert_contains(&assembly("gfx942", &[], &add("f16", "")), "cmpswap");
    assert_contains(
        &assembly("gfx942", &["--assume=float_neighbour"], &add("f16", "")),
        "global_atomic_pk_add_f16",
    );
}

#[test]
fn a_spin_on_a_buffer_loads_in_the_loop() {
    let spin = "scf.while : () -> () {\n%r = mem.load relaxed device %p : !llvm.ptr<7> -> i32\n\
        %c = arith.cmpi ne, %r, %v : i32\nscf.condition(%c)\n} do {\nscf.yield\n}";
    let text = assembly("gfx942", &[], &kernel(7, "i32", spin));
    let (before, from_loop) = text.split_once(".LBB0_1:").unwrap();
    assert!(
        !before.contains("buffer_load") && from_loop.contains("buffer_load"),
        "{text}"
    );
}

#[test]
fn a_weak_exchange_on_a_buffer_keeps_its_flag() {
    let exchange = "%r, %ok = mem.cmpxchg weak relaxed relaxed device %v, %v, %p : !llvm.ptr<7> -> i32\n\
        scf.if %ok {\nmem.store relaxed device %v, %p : !llvm.ptr<7> -> i32\n}";
    let text = assembly("gfx942", &[], &kernel(7, "i32", exchange));
    assert!(
        text.contains("v_cmp_") && text.contains("buffer_store"),
        "{text}"
    );
}

#[test]
fn fences_stay_outside_a_loop() {
    let text = assembly(
        "gfx942",
        &[],
        &kernel(
            1,
            "i32",
            "%r = mem.rmw nand seq_cst device %v, %p : !llvm.ptr<1> -> i32",
        ),
    );
    let turn = text
        .split_once(".LBB0_1:")
        .unwrap()
        .1
        .split_once(".LBB0_1")
        .unwrap()
        .0;
    assert!(
        turn.contains("cmpswap") && !turn.contains("buffer_"),
        "{text}"
    );
}

#[test]
fn a_fat_buffer_memref_carries_its_scope() {
    for bits in ["32", "64"] {
        let text = assembly(
            "gfx942",
            &[&format!("--index-bitwidth={bits}")],
            include_str!("../../snapshots/buffers.mlir"),
        );
        assert!(
            text.lines()
                .any(|line| line.contains("buffer_atomic_add ") && line.ends_with("sc1")),
            "{text}"
        );
    }
}

#[test]
fn a_module_for_another_chip_is_refused() {
    let source = "define void @f(ptr addrspace(7) %p) \"target-cpu\"=\"gfx1200\" {\n  store atomic i32 1, ptr addrspace(7) %p monotonic, align 4\n  ret void\n}";
    assert_contains(
        &opt(&["--convert-atomic-to-amdgpu", "--emit=asm"], source).failure(1),
        "--target=gfx1200",
    );
    assert_contains(&assembly("gfx1200", &[], source), "scope:SCOPE_SYS");
}

#[test]
fn an_unused_buffer_load_stays() {
    for ty in ["i8", "i16", "f32", "i64"] {
        let loads = format!(
            "%a = mem.load acquire device %p : !llvm.ptr<7> -> {ty}
             %dead = llvm.freeze %a : {ty}
             %also_dead = llvm.freeze %dead : {ty}
             %b = mem.load relaxed device volatile %p : !llvm.ptr<7> -> {ty}"
        );
        let code = assembly("gfx942", &[], &kernel(7, ty, &loads));
        assert_eq!(code.matches("buffer_load_").count(), 2, "{code}");
    }
}

#[test]
fn a_buffer_load_that_optimisation_leaves_unused_keeps_its_fence() {
    let cancelled = "%a = mem.load acquire device %p : !llvm.ptr<7> -> i32
        %mixed = arith.xori %a, %v : i32
        %same = arith.xori %mixed, %a : i32
        mem.store relaxed device %same, %p : !llvm.ptr<7> -> i32";
    let code = assembly("gfx942", &[], &kernel(7, "i32", cancelled));
    assert_contains(&code, "buffer_inv sc1");
}

#[test]
fn the_audit_tells_the_accesses_of_a_clause_apart() {
    let loads = "%q = llvm.getelementptr %p[9] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i32
        %a = mem.load relaxed system %p : !llvm.ptr<1> -> i32
        %b = mem.load relaxed device %q : !llvm.ptr<1> -> i32
        mem.store relaxed system %b, %p : !llvm.ptr<1> -> i32
        mem.store relaxed device %a, %q : !llvm.ptr<1> -> i32";
    for chip in ["gfx1030", "gfx1100", "gfx1200", "gfx1250"] {
        assert_contains(&assembly(chip, &[], &kernel(1, "i32", loads)), "s_clause");
    }
}

#[test]
fn the_audit_follows_a_fence_whose_halves_part() {
    let branches = "%c = arith.trunci %v : i32 to i1
        scf.if %c {
          mem.store release device %v, %p : !llvm.ptr<1> -> i32
          mem.fence seq_cst system
        } else {
          %x = mem.rmw xchg release system %v, %p : !llvm.ptr<1> -> i32
          mem.fence seq_cst system
        }";
    for chip in ["gfx90a", "gfx942"] {
        assembly(chip, &["-O3"], &kernel(1, "i32", branches));
    }
}
