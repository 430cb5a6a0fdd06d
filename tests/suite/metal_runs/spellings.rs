//! When an address is respelled for readers of AIR, and when that would be wrong.

use super::case::{Case, compile};
use crate::support::{assert_contains, opt};

fn air(signature: &str, body: &str) -> String {
    let source = Case::new("k", signature, body, Vec::new()).source;
    compile(&source, "metal-4.0", "--combine=auto", "llvm").success()
}

/// Whether an update of `%view`, with this layout, reads its address's bits.
fn reads_address(argument: &str, view: &str, layout: &str) -> bool {
    let update = format!("mem.rmw or relaxed device %v, %view[%t] : memref<8xi8, {layout}> -> i8");
    let body = format!("{view}\n%old = {update}");
    air(&format!("(%bytes: {argument}, %v: i8)"), &body).contains("ptrtoint")
}

#[test]
fn a_word_comes_from_the_index_only_in_a_buffer_that_starts_at_one() {
    let assumed = |bytes: u32, layout: &str| {
        let ty = format!("memref<8xi8, {layout}>");
        let view = format!("%view = memref.assume_alignment %bytes, {bytes} : {ty}");
        reads_address(&ty, &view, layout)
    };
    assert!(!assumed(4, "strided<[1]>"));
    assert!(assumed(2, "strided<[1]>"));
    // The first element is aligned, so the buffer's start is not.
    assert!(assumed(4, "strided<[1], offset: 1>"));
    assert!(assumed(4, "strided<[1], offset: ?>"));

    let shifted = "%aligned = memref.assume_alignment %bytes, 4 : memref<16xi8>
        %one = arith.constant 1 : index
        %view = memref.view %aligned[%one][] : memref<16xi8> to memref<8xi8>";
    assert!(reads_address("memref<16xi8>", shifted, "0"));
}

#[test]
fn a_threadgroup_array_with_integer_atomics_is_declared_as_words() {
    let text = air(
        "(%v: f16) workgroup(%tile: memref<3x3xf16, 3>)",
        "%old = mem.rmw fadd relaxed workgroup %v, %tile[%t, %t] : memref<3x3xf16, 3> -> f16",
    );
    assert_contains(&text, "global [5 x i32] undef, align 16");
    assert!(!text.contains("ptrtoint"), "{text}");
}

#[test]
fn offsets_are_joined_only_if_they_are_whole_elements() {
    let address = |bytes: i32| {
        let source = format!(
            "define void @f(ptr addrspace(1) %p, i64 %i) {{
               %row = getelementptr {{ i32, [3 x float] }}, ptr addrspace(1) %p, i64 %i, i32 1, i32 2
               %at = getelementptr i8, ptr addrspace(1) %row, i32 {bytes}
               %old = atomicrmw fadd ptr addrspace(1) %at, float 1.0 monotonic
               ret void
             }}"
        );
        let flags = ["--convert-atomic-to-air", "--emit=llvm"];
        opt(&flags, source).success()
    };
    let joined = address(-20);
    assert_contains(&joined, "mul i64 %i, 4");
    assert_contains(&joined, ", -2\n");
    assert_contains(&joined, "getelementptr float, ptr addrspace(1) %p");
    assert_eq!(joined.matches("getelementptr").count(), 1);
    assert_eq!(address(2).matches("getelementptr").count(), 2);
}
