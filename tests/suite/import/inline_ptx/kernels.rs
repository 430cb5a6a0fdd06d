//! Imported assembly merges and combines in a kernel whose plain accesses are assembly too.

use super::{TRITON_LAYOUT, nvptx, opcodes};
use crate::support::assert_contains;

const RED: &str = r#"call void asm sideeffect "@$2 red.global.gpu.relaxed.add.f32 [ $0 + 0 ], $1;", "l,r,b"(ptr addrspace(1) %slot, float %value, i1 %on)"#;
const ATOM: &str = r#"call float asm sideeffect "mov.u32 $0, 0x0;\0A\09@$3 atom.global.gpu.relaxed.add.f32 $0, [ $1 + 0 ], $2;", "=r,l,r,b"(ptr addrspace(1) %slot, float %value, i1 %on)"#;
const PROMISES: [&str; 3] = ["--assume=reduction,reassoc", "--explain", "--emit=llvm"];
const COMBINED: &str = " is combined ";

fn load(pointer: &str) -> String {
    format!(
        r#"call i32 asm sideeffect "mov.u32 $0, 0x0;\0A\09@$2 ld.global.b32 {{ $0 }}, [ $1 + 0 ];", "=r,l,b"(ptr addrspace(1) {pointer}, i1 %on)"#
    )
}

/// A scatter in the shape that Triton gives it.
fn kernel(updates: &[&str]) -> String {
    let (key, updates) = (load("%key_at"), updates.join("\n  "));
    format!(
        "{TRITON_LAYOUT}
define ptx_kernel void @scatter(ptr addrspace(1) %out, ptr addrspace(1) %keys, i32 %count, float %value) {{
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = shl i32 %block, 7
  %item = or i32 %first, %thread
  %on = icmp slt i32 %item, %count
  %key_at = getelementptr i32, ptr addrspace(1) %keys, i32 %item
  %key = {key}
  %slot = getelementptr float, ptr addrspace(1) %out, i32 %key
  {updates}
  ret void
}}"
    )
}

#[test]
fn lanes_merge_and_updates_combine() {
    for update in [RED, ATOM] {
        let source = kernel(&[update]);
        let merged = nvptx(&["--assume=reassoc", "--emit=llvm"], &source);
        assert_contains(&merged.text(), "shfl.sync");
        assert!(
            !nvptx(&["--emit=llvm"], &source)
                .text()
                .contains("shfl.sync")
        );
        let remarks = nvptx(&PROMISES, &source).stderr;
        assert_contains(&remarks, COMBINED);
        assert_contains(&remarks, "one block does the work of");
    }
}

#[test]
fn other_assembly_can_break_the_promise() {
    let same = r#"atomicrmw fadd ptr addrspace(1) %out, float 1.0 syncscope("device") monotonic"#;
    let remarks = nvptx(&PROMISES, &kernel(&[RED, same])).stderr;
    assert!(!remarks.contains("not acted on"), "{remarks}");

    let hinted = RED.replace("add.f32", "add.L2::cache_hint.f32");
    for (other, reason) in [
        (load("%out"), "may also read or write this memory"),
        (hinted, "may also read or write this memory"),
        (RED.replace("add.f32", "max.s32"), "with another operation"),
        (RED.replace("relaxed", "release"), "is an ordered atomic"),
        (
            r#"call void asm sideeffect "membar.gl;", ""()"#.into(),
            "may act as a fence",
        ),
    ] {
        let remarks = nvptx(&PROMISES, &kernel(&[RED, &other])).stderr;
        assert_contains(&remarks, reason);
        assert!(!remarks.contains(COMBINED), "{remarks}");
    }
}

#[test]
fn our_own_volatile_update_is_still_volatile_when_it_comes_back() {
    let update = "atomicrmw volatile add ptr addrspace(1) %slot, i32 %key monotonic";
    let own = nvptx(&["--emit=llvm"], &kernel(&[update])).text();
    let again = nvptx(&PROMISES, &own);
    assert_contains(&again.stderr, "this atomic is volatile");
    assert!(!again.text().contains("shfl.sync"));
    assert_eq!(opcodes(&again.text().replace('"', " ")).len(), 1);
}
