//! A module's own data layout is kept, or what depends on it is refused.

use super::*;

#[test]
fn short_pointers_are_kept_or_refused() {
    let source = fault("wrong/short-pointers.ll");
    assert_error(opt(&NVPTX, &source), 5, "`ptr addrspace(3)` differently");
    let to_llvm = [NVPTX[0], "--emit=llvm"];
    assert_contains(&opt(&to_llvm, &source).success(), "p3:32:32");

    let atomic = source
        .replace("store ptr", "store atomic ptr")
        .replace(", align 8", " monotonic, align 8");
    assert_error(opt(&to_llvm, atomic), 5, "data layout");
    opt(&NVPTX, source.replace("addrspace(3)", "addrspace(1)")).success();

    let mlir = opt(&[], &source).success();
    assert_contains(&opt(&NVPTX, mlir).failure(1), "data layout");
}

#[test]
fn only_what_depends_on_the_layout_is_refused() {
    let module = |layout: &str, record: &str| {
        format!(
            "target datalayout = \"{layout}\"
             define void @f(ptr %p) {{
               %field = getelementptr {record}, ptr %p, i32 0, i32 1
               cmpxchg ptr %field, i128 0, i128 1 monotonic monotonic, align 16
               ret void
             }}"
        )
    };
    let before_llvm_18 = "e-m:e-i64:64-f80:128-n8:16:32:64-S128";
    opt(&X86, module(before_llvm_18, "{ i8, i64 }")).success();
    for (layout, record) in [
        (before_llvm_18, "{ i8, i128 }"),
        ("e-i64:32", "{ i8, i64 }"),
        ("E", "{ i8, i8 }"),
    ] {
        assert_error(opt(&X86, module(layout, record)), 3, "data layout");
    }
}

#[test]
fn mlir_may_state_its_layout_in_either_way() {
    for attribute in [
        r#"llvm.data_layout = "e-p3:32:32""#,
        "dlti.dl_spec = #dlti.dl_spec<!llvm.ptr<3> = dense<32> : vector<4xi64>>",
    ] {
        let source = format!(
            "module attributes {{{attribute}}} {{
               llvm.func @f(%record: !llvm.ptr<1>, %pointer: !llvm.ptr<3>) {{
                 llvm.store %pointer, %record : !llvm.ptr<3>, !llvm.ptr<1>
                 llvm.return
               }}
             }}"
        );
        assert_error(opt(&NVPTX, &source), 3, "data layout");
        opt(&AMDGPU, &source).success();
    }
}
