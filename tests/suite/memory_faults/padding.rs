//! Every kind of allocation that a sub-word atomic reaches fills whole words, or is refused.

use super::{asm, fault, kernel, run};
use crate::support::assert_contains;

const SHARED: &str = "#gpu.address_space<workgroup>";

/// An atomic on `%m`, at `%i` on each axis.
fn update(memref: &str) -> String {
    let indices = vec!["%i"; memref.split(',').next().unwrap().matches('x').count()].join(", ");
    format!("%o = mem.rmw add relaxed device %v, %m[{indices}] : {memref} -> i8")
}

fn function(statements: &str) -> String {
    format!("func.func @f(%i: index, %n: i32, %v: i8) {{\n{statements}\nreturn\n}}\n")
}

#[track_caller]
fn legalized(source: &str) -> String {
    run("sm_90", &[], source).success()
}

#[test]
fn a_launchs_attributions_are_whole_words() {
    let source = fault("wrong/launch-workgroup-pad.mlir");
    for target in ["sm_90", "gfx942", "metal-4.1"] {
        let text = run(target, &["--emit=llvm"], &source).success();
        let words = text.matches("addrspace(3) global [1 x i32]").count();
        assert_eq!(words, 2, "{text}");
    }
    let clustered = source.replace(
        "gpu.launch ",
        "gpu.launch clusters(%cx, %cy, %cz) in (%nx = %c1, %ny = %c1, %nz = %c1) ",
    );
    let text = legalized(&clustered.replace("3xi8", "5xi8"));
    assert_contains(&text, &format!("memref<2xi32, {SHARED}>"));
}

#[test]
fn llvm_globals_keep_their_linkage_and_value() {
    let source = fault("wrong/common-global.mlir");
    for target in ["sm_90", "gfx942"] {
        asm(target, &source);
    }
    let array = "{addr_space = 1 : i32} : !llvm.array<3 x i8>";
    let region = "{addr_space = 1 : i32} : i8 {\n%c = llvm.mlir.constant(7 : i8) : i8\nllvm.return %c : i8\n}";
    let byte = |start: &str| format!("{start} {{addr_space = 1 : i32}} : i8");
    for (global, expected) in [
        (
            byte("common @flag(0 : i8)"),
            "{ i8, [3 x i8] } zeroinitializer",
        ),
        (
            byte("weak @flag(#llvm.zero)"),
            "{ i8, [3 x i8] } zeroinitializer",
        ),
        (byte("internal @flag()"), "{ i8, [3 x i8] } undef"),
        (byte("external @flag()"), "external addrspace(1) global i8"),
        (
            format!("linkonce_odr @flag() {region}"),
            "{ i8 7, [3 x i8] zeroinitializer }",
        ),
        (
            format!("private @flag(\"abc\") {array}"),
            "c\"abc\", [1 x i8] zeroinitializer }",
        ),
        (
            format!("external @flag(dense<[1, 2, 3]> : tensor<3xi8>) {array}"),
            "c\"\\01\\02\\03\", [1 x i8] zeroinitializer }",
        ),
        (
            "internal @flag(9 : i32) {addr_space = 1 : i32, alignment = 1} : i32".into(),
            "global i32 9",
        ),
    ] {
        let rest = source.split_once('\n').unwrap().1;
        let source = format!("llvm.mlir.global {global}\n{rest}");
        let text = run("sm_90", &["--emit=llvm"], &source).success();
        assert_contains(&text, &format!("{expected}, align 4"));
    }
}

#[test]
fn memrefs_grow_to_whole_words() {
    let strided = "memref<3xi8, strided<[2], offset: 1>, 1>";
    let earlier = "%e = memref.alloc() : memref<1xi8, 1>\n%m = memref.realloc %e";
    for (allocation, ty, expected) in [
        (
            "%m = memref.alloc() :",
            "memref<3x3xi8, 1>",
            "{alignment = 4 : i64} : memref<12xi8, 1>",
        ),
        (
            "%m = memref.alloc() :",
            strided,
            "{alignment = 4 : i64} : memref<8xi8, 1>",
        ),
        (
            "%m = memref.alloca(%i) :",
            "memref<3x?xi8, 3>",
            "{alignment = 4 : i64} : memref<?xi8, 3>",
        ),
        ("%m = gpu.alloc() :", "memref<5xi8, 1>", ": memref<8xi8, 1>"),
        (
            "%m, %t = gpu.alloc async (%i, %i) :",
            "memref<?x?xi8, 1>",
            ": memref<?xi8, 1>",
        ),
        (
            &format!("{earlier} : memref<1xi8, 1> to"),
            "memref<5xi8, 1>",
            "{alignment = 4 : i64} : memref<1xi8, 1> to memref<8xi8, 1>",
        ),
    ] {
        let text = legalized(&function(&format!("{allocation} {ty}\n{}", update(ty))));
        assert_contains(&text, expected);
        assert_eq!(text.contains("arith.constant -4 : index"), ty.contains('?'));
    }
}

#[test]
fn what_cannot_be_padded_is_refused_at_its_allocation() {
    let strided = "memref<3xi8, strided<[?]>, 1>";
    let source = function(&format!(
        "%m = memref.alloc()[%i] : {strided}\n{}",
        update(strided)
    ));
    let error = run("sm_90", &[], &source).failure(1);
    assert_contains(&error, ":2:6: error: an 8- or 16-bit atomic may reach");

    let ty = "memref<3xi8, 1>";
    let source = function(&format!("%m = memref.get_global @g : {ty}\n{}", update(ty)));
    let source = format!("{source}memref.global @g : {ty} = sparse<[[1]], [7]>");
    assert_contains(&run("sm_90", &[], &source).failure(1), ":6:1: error");
}

#[test]
fn a_generic_pointer_of_unknown_origin_may_reach_any_allocation() {
    let source = "llvm.mlir.global internal @g() {addr_space = 3 : i32} : !llvm.array<3 x i16>
        llvm.func @callee(%p: !llvm.ptr, %v: i8) {
          %o = mem.rmw add relaxed device %v, %p : !llvm.ptr -> i8
          llvm.return
        }
        llvm.func @caller(%v: i8) {
          %g = llvm.mlir.addressof @g : !llvm.ptr<3>
          %p = llvm.addrspacecast %g : !llvm.ptr<3> to !llvm.ptr
          llvm.call @callee(%p, %v) : (!llvm.ptr, i8) -> ()
          %three = llvm.mlir.constant(3 : i32) : i32
          %slot = llvm.alloca %three x i8 : (i32) -> !llvm.ptr
          llvm.call @callee(%slot, %v) : (!llvm.ptr, i8) -> ()
          llvm.return
        }";
    let text = run("gfx942", &["--emit=llvm"], source).success();
    assert_contains(&text, "{ [3 x i16], [2 x i8] } undef, align 4");
    assert_contains(&text, "alloca i8, i64 4, align 4");
}

#[test]
fn what_the_host_code_gives_a_kernel_is_padded() {
    let (ty, dynamic) = ("memref<5xi8, 1>", format!("memref<?xi8, {SHARED}>"));
    let statements = format!(
        "{}\nscf.execute_region {{\n%d = gpu.dynamic_shared_memory : {dynamic}\n{}\nscf.yield\n}}",
        update(ty),
        update(&dynamic).replace("%m", "%d").replace("%o", "%e")
    );
    let host = function(&format!(
        "%m = gpu.alloc() : {ty}\ngpu.launch_func @m::@k blocks in (%i, %i, %i) threads in (%i, %i, %i) \
         dynamic_shared_memory_size %n args(%m : {ty}, %i : index, %v : i8)"
    ));
    let kernel = kernel(&format!("%m: {ty}, %i: index, %v: i8"), &statements);
    let source = format!("module attributes {{gpu.container_module}} {{\n{kernel}\n{host}}}");
    let text = legalized(&source);
    assert_contains(&text, ": memref<8xi8, 1>");
    assert_contains(&text, "arith.constant -4 : i32");
    for (target, value) in [("sm_90", ""), ("gfx942", " undef")] {
        let text = run(target, &["--emit=llvm"], &source).success();
        assert_contains(&text, &format!("global [0 x i8]{value}, align 16"));
    }
}

#[test]
fn llvm_input_pads_globals_of_every_space() {
    let source =
        "@generic = global i8 1\n@zero = common addrspace(1) global [3 x i8] zeroinitializer
        @dynamic = external addrspace(3) global [0 x i8], align 1
        define void @f(ptr %p) {\n%o = atomicrmw add ptr %p, i8 1 monotonic\nret void\n}";
    let text = run("sm_90", &["--emit=llvm"], source).success();
    assert_contains(&text, "{ i8 1, [3 x i8] zeroinitializer }, align 4");
    assert_contains(&text, "{ [3 x i8], [1 x i8] } zeroinitializer, align 4");
    assert_contains(&text, "global [0 x i8], align 4");
}
