//! Other dialects' atomics, and LLVM IR as input.

mod clang;
mod inline_ptx;
mod julia;
mod llvm_ir;
mod loops;
mod vendors;

use crate::support::{Library, assert_contains, opt};
use std::cell::Cell;

fn memref_function(name: &str, ty: &str, atomic: &str) -> String {
    format!(
        "func.func @{name}(%p: !llvm.ptr, %v: {ty}) -> {ty} {{
           %m = memref.alloca() : memref<{ty}>
           %start = llvm.load %p : !llvm.ptr -> {ty}
           memref.store %start, %m[] : memref<{ty}>
           %old = {atomic}
           %end = memref.load %m[] : memref<{ty}>
           llvm.store %end, %p : {ty}, !llvm.ptr
           return %old : {ty}
         }}\n"
    )
}

fn rmw_function(kind: &str, ty: &str) -> String {
    let atomic = format!("memref.atomic_rmw {kind} %v, %m[] : ({ty}, memref<{ty}>) -> {ty}");
    memref_function(kind, ty, &atomic)
}

#[test]
fn every_integer_kind_gives_the_old_value_and_stores_the_new() {
    let kinds = [
        ("addi", 1),
        ("andi", 4),
        ("assign", 5),
        ("maxs", 5),
        ("maxu", -4),
        ("mins", -4),
        ("minu", 5),
        ("muli", -20),
        ("ori", -3),
        ("xori", -7),
    ];
    let source = kinds.map(|(kind, _)| rmw_function(kind, "i32")).concat();
    let library = Library::compile(&source, &[]);
    for (kind, new) in kinds {
        let cell = Cell::new(-4);
        assert_eq!(
            (library.update(kind)(&cell, 5), cell.get()),
            (-4, new),
            "{kind}"
        );
    }
}

#[test]
fn every_float_kind_gives_the_old_value_and_stores_the_new() {
    let kinds = [
        ("addf", 5.0, true),
        ("mulf", 6.0, true),
        ("maximumf", 3.0, true),
        ("minimumf", 2.0, true),
        ("maxnumf", 3.0, false),
        ("minnumf", 2.0, false),
    ];
    let source = kinds.map(|(kind, ..)| rmw_function(kind, "f32")).concat();
    let library = Library::compile(&source, &[]);
    for (kind, new, nan_wins) in kinds {
        let (cell, update) = (Cell::new(2f32), library.update(kind));
        assert_eq!((update(&cell, 3f32), cell.get()), (2.0, new), "{kind}");
        update(&cell, f32::NAN);
        assert_eq!(cell.get().is_nan(), nan_wins, "{kind}");
    }
}

#[test]
fn a_generic_rmw_gives_the_old_value() {
    let atomic = "memref.generic_atomic_rmw %m[] : memref<i32> {
        ^bb0(%x: i32):
          %y = arith.muli %x, %v : i32
          memref.atomic_yield %y : i32
        }";
    let library = Library::compile(&memref_function("f", "i32", atomic), &[]);
    let cell = Cell::new(3);
    assert_eq!((library.update("f")(&cell, 5), cell.get()), (3, 15));
}

#[test]
fn flags_give_memref_atomics_their_ordering_and_scope() {
    let import = |flags: &[&str]| opt(flags, rmw_function("addi", "i32")).success();
    assert_contains(
        &import(&["--import-atomics"]),
        "atomic.modify acq_rel system",
    );
    let flags = [
        "--import-atomics",
        "--import-ordering=relaxed",
        "--import-scope=workgroup",
    ];
    assert_contains(&import(&flags), "atomic.modify relaxed workgroup");
}

/// LLVM IR with `instructions` from line 2 on.
fn function_of(instructions: &str) -> String {
    format!("define void @f(ptr addrspace(1) %p, i32 %v) {{\n  {instructions}\n  ret void\n}}\n")
}

#[test]
fn llvm_atomics_keep_what_they_carry() {
    let cases: [(&str, &[&str]); 5] = [
        (
            "load atomic volatile i32, ptr addrspace(1) %p unordered, align 16",
            &["mem.load relaxed system volatile", "alignment = 16"],
        ),
        (
            "store atomic i32 %v, ptr addrspace(1) %p release, align 4",
            &["mem.store release system"],
        ),
        (
            "cmpxchg weak volatile ptr addrspace(1) %p, i32 0, i32 %v acq_rel acquire",
            &["mem.cmpxchg weak acq_rel acquire system volatile"],
        ),
        (
            "atomicrmw uinc_wrap ptr addrspace(1) %p, i32 %v seq_cst, !amdgpu.no.fine.grained.memory !{}, !amdgpu.no.remote.memory !{}",
            &[
                "mem.rmw uinc_wrap seq_cst system",
                "coarse_grained",
                "not_remote",
            ],
        ),
        ("fence acquire", &["mem.fence acquire system"]),
    ];
    for (instruction, parts) in cases {
        let flags = ["--import-atomics", "--mlir-print-debuginfo"];
        let output = opt(&flags, function_of(instruction)).success();
        for part in parts {
            assert_contains(&output, part);
        }
        assert_contains(&output, "\"<stdin>\":2:3");
    }
}

#[test]
fn every_sync_scope_name_has_its_scope() {
    let scopes = [
        ("thread", "singlethread singlethread-one-as work_item"),
        ("subgroup", "wavefront wavefront-one-as subgroup"),
        ("workgroup", "workgroup workgroup-one-as block"),
        ("cluster", "cluster cluster-one-as"),
        ("device", "agent agent-one-as device"),
        ("system", "one-as all_svm_devices"),
    ];
    for (scope, names) in scopes {
        for name in names.split(' ') {
            let source = function_of(&format!("fence syncscope({name:?}) release"));
            let output = opt(&["--import-atomics"], source).success();
            assert_contains(&output, &format!("mem.fence release {scope}"));
        }
    }
}

#[test]
fn an_unknown_sync_scope_is_an_error_at_its_line() {
    for emit in ["--emit=mlir", "--emit=llvm"] {
        let source = function_of("fence syncscope(\"galaxy\") release");
        let error = opt(&["--convert-atomic-to-x86", emit], source).failure(1);
        assert_contains(&error, "<stdin>:2:3: error: unknown sync scope \"galaxy\"");
    }
}
