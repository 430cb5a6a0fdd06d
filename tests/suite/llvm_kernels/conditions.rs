//! Breaks each condition of combining, folding, batching and packing once.

use super::{COMBINED, CUDA, EXCHANGED, FOLDED, PROMISES, SM_90, TILED, combine, from_clang};
use crate::support::{Run, assert_contains, opt};

const ADD: &str = "%slot = getelementptr i32, ptr %out, i32 %key
                   atomicrmw add ptr %slot, i32 1 monotonic";
const BARRIER: &str = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)";
const LAST_OUT: &str = "flushed by the last threads to leave";
const PACKED: &str = "packed into a vector";

/// A kernel in which `%key` differs between threads.
fn kernel(parameters: &str, body: &str, rest: &str) -> String {
    format!(
        "define ptx_kernel void @k(ptr %out, ptr %in, i1 %flag{parameters}) {{
         entry:
           %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
           %place = getelementptr i32, ptr %in, i32 %block
           %key = load i32, ptr %place
           {body}
           ret void
         }}
         {rest}"
    )
}

fn guarded(inner: &str) -> String {
    format!("br i1 %flag, label %a, label %b\na:\n{inner}\nbr label %b\nb:")
}

fn compile(parameters: &str, body: &str, rest: &str) -> Run {
    combine(&SM_90, kernel(parameters, body, rest))
}

#[test]
fn lanes_are_not_merged_where_each_has_its_own_column() {
    for (id, merges) in [("tid.x", false), ("ctaid.y", true)] {
        let body = format!(
            "%id = call i32 @llvm.nvvm.read.ptx.sreg.{id}()
             %column = and i32 %id, 15
             %slot = getelementptr [16 x i32], ptr %out, i32 %key, i32 %column
             atomicrmw add ptr %slot, i32 1 monotonic"
        );
        let said = compile("", &body, "").stderr;
        assert_contains(&said, "in a register");
        assert_eq!(said.contains("neighbouring lanes, then"), merges, "{said}");
    }
}

#[test]
fn a_combined_kernel_still_fits_the_largest_launch() {
    let (source, bound) = (kernel("", ADD, ""), r#""nvvm.maxntid"="1024""#);
    assert_contains(&combine(&SM_90, &source).success(), bound);
    for own in ["maxntid", "reqntid"] {
        let source = source.replace("%flag)", &format!(r#"%flag) "nvvm.{own}"="128""#));
        assert!(!combine(&SM_90, source).success().contains(bound), "{own}");
    }
}

#[test]
fn without_a_promise_the_pass_or_a_gain_the_output_is_untouched() {
    let source = from_clang(CUDA, &["-S", "-g"]);
    let emit = |flags: &[&str]| opt(&[&["--emit=llvm"], flags].concat(), &source).success();
    let steps = "--import-atomics --convert-atomic-to-mem --legalize-mem --convert-mem-to-target";
    let without_pass = |flags: &[&str]| emit(&[&Vec::from_iter(steps.split(' ')), flags].concat());
    for (both, own) in [
        (["--target=sm_90", "--assume=reassoc"], "--combine=on"),
        (["--target=sm_90", PROMISES], "--combine=off"),
        (["--target=sm_80", PROMISES], "--combine=auto"),
    ] {
        let output = emit(&[SM_90[0], both[0], both[1], own]);
        assert!(output == without_pass(&both), "{both:?} {own}");
        assert!(!output.contains("_combined_"));
    }
}

#[test]
fn an_update_is_left_alone_for_the_reason_that_the_remark_gives() {
    const ANCHOR: &str = "does not come from one kernel argument or variable";
    let through = |pointer: &str| format!("{pointer}\n{}", ADD.replace("%out", "%p"));
    let loaded = |place: &str| {
        through(&format!(
            "%held = load ptr addrspace(1), ptr {place}\n%p = addrspacecast ptr addrspace(1) %held to ptr"
        ))
    };
    let callee =
        "define internal void @f(ptr %out, i32 %key) {\nADD\nret void\n}".replace("ADD", ADD);
    let caller = "define ptx_kernel void @f(ptr %p, ptr %q) {\ncall ptx_kernel void @k(ptr %p, ptr %q, i1 0)\nret void\n}";
    let exit =
        "br i1 %flag, label %quit, label %on\nquit:\ncall void @llvm.nvvm.exit()\nunreachable\non:";
    for (parameters, body, rest, why) in [
        (
            "",
            format!("{ADD}\nfence release"),
            "",
            "may act as a fence",
        ),
        (
            "",
            format!("{ADD}\nstore i32 0, ptr %out"),
            "",
            "may also read or write",
        ),
        (
            "",
            ADD.replace("monotonic", "seq_cst"),
            "",
            "is seq_cst, not relaxed",
        ),
        (
            "",
            ADD.replace("atomicrmw", "atomicrmw volatile"),
            "",
            "is volatile",
        ),
        ("", ADD.replace("add ptr", "xchg ptr"), "", "associative"),
        ("", format!("{ADD}\n{exit}"), "", "may end a thread"),
        ("", ADD.into(), caller, "calls its kernel as a function"),
        (
            "",
            "call void @f(ptr %out, i32 %key)".into(),
            &callee,
            "@f is no kernel",
        ),
        (
            ", ptr %other",
            through("%p = select i1 %flag, ptr %out, ptr %other"),
            "",
            ANCHOR,
        ),
        ("", loaded("%out"), "", ANCHOR),
        (", ptr byval([2 x ptr]) %own", loaded("%own"), "", ANCHOR),
        (
            ", ptr readonly byval([2 x ptr]) %own",
            format!(
                "%at = getelementptr ptr, ptr %own, i32 %key\n{}",
                loaded("%at")
            ),
            "",
            ANCHOR,
        ),
    ] {
        let source = kernel(parameters, &body, rest);
        let ran = combine(&SM_90, &source);
        let remark = (ran.remarks().into_iter()).find(|it| it.contains("is not combined"));
        assert_contains(remark.as_ref().unwrap_or(&ran.stderr), why);
        assert_eq!(
            ran.text(),
            combine(&[SM_90[0], SM_90[1], "--combine=off"], &source).text()
        );
    }
}

#[test]
fn a_kernel_that_never_returns_has_no_place_for_a_flush() {
    let source = kernel("", ADD, "").replace("ret void", "unreachable");
    assert_contains(&combine(&SM_90, source).stderr, "its kernel never returns");
}

#[test]
fn blocks_are_not_folded_for_the_reason_that_the_remark_gives() {
    assert_contains(&compile("", ADD, "").stderr, FOLDED);
    let reader = "define internal i32 @f() {
        %id = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()\nret i32 %id\n}";
    let assembly = |text: &str| format!("call i32 asm sideeffect \"{text}\", \"=r,l\"(ptr %in)");
    let used = |read: &str| format!("%seen = {read}\nstore i32 %seen, ptr %in");
    for (parameters, body, rest, why) in [
        ("", guarded(BARRIER), "", "needs the other threads"),
        ("", used("load volatile i32, ptr %in"), "", "may wait"),
        (
            "",
            used("load atomic i32, ptr %in monotonic, align 4"),
            "",
            "may wait",
        ),
        (
            "",
            used("atomicrmw add ptr %in, i32 1 monotonic"),
            "",
            "may wait",
        ),
        (
            "",
            used(&assembly("ld.relaxed.gpu.b32 $0, [$1];")),
            "",
            "may wait",
        ),
        ("", assembly("ld.volatile.b32 $0, [$1];"), "", "may wait"),
        (
            "",
            assembly("mov.u32 $0, %ctaid.x; add.u32 $0, $0, 1;"),
            "",
            "may depend on the block's id",
        ),
        (
            "",
            "call i32 @f()".into(),
            reader,
            "reads the block's id outside the kernel",
        ),
        (
            "",
            "call i32 @f()".into(),
            "declare i32 @f() memory(none)",
            "may depend on the block's id",
        ),
        (
            "",
            "call i32 @llvm.nvvm.read.ptx.sreg.clusterid.x()".into(),
            "",
            "cluster",
        ),
        ("", "alloca i32, i32 %key".into(), "", "more of the stack"),
        (
            ", ptr byval(i32) %own",
            "store i32 0, ptr %own".into(),
            "",
            "copy of an argument",
        ),
    ] {
        let ran = compile(parameters, &format!("{body}\n{ADD}"), rest);
        assert_contains(&ran.stderr, COMBINED);
        let reason = ran.stderr.split_once("blocks are not folded, as ");
        assert_contains(
            reason
                .map_or(&ran.stderr[..], |it| it.1)
                .lines()
                .next()
                .unwrap(),
            why,
        );
        assert!(!ran.text().contains("nctaid"), "{body}");
    }
}

#[test]
fn only_a_barrier_that_every_thread_passes_once_allows_a_second() {
    let repeated = format!("br label %a\na:\n{BARRIER}\nbr i1 %flag, label %a, label %b\nb:");
    let tangled = format!(
        "br i1 %flag, label %a, label %b\na:\nbr label %b\nb:\n{BARRIER}\nbr i1 %flag, label %a, label %c\nc:"
    );
    for (body, is_last_out) in [
        (BARRIER.into(), false),
        (format!("{}\n{BARRIER}", guarded("")), false),
        (guarded(BARRIER), true),
        (repeated, true),
        (tangled, true),
        (
            "call void asm sideeffect \"@$0 bar.sync 0;\", \"b\"(i1 %flag)".into(),
            true,
        ),
    ] {
        let remarks = compile("", &format!("{body}\n{ADD}"), "").stderr;
        assert_contains(&remarks, COMBINED);
        assert_eq!(remarks.contains(LAST_OUT), is_last_out, "{body}");
        assert_eq!(remarks.contains(FOLDED), !is_last_out, "{body}");
    }
}

#[test]
fn workgroup_memory_counts_only_where_code_names_it() {
    const CACHE: &str = "in a cache of";
    const DYNAMIC: &str = "only the launch knows";
    let tiled = combine(&SM_90, TILED).stderr;
    assert_contains(&tiled, CACHE);
    assert_contains(&tiled, FOLDED);

    let store = "store i8 0, ptr addrspacecast (ptr addrspace(3) @tile to ptr)";
    let dynamic = "@tile = external addrspace(3) global [0 x i8]";
    let in_callee = format!("{dynamic}\ndefine internal void @f() {{\n{store}\nret void\n}}");
    let large = "@tile = internal addrspace(3) global [49000 x i8] undef";
    for (parameters, body, rest, why) in [
        ("", store, dynamic, DYNAMIC),
        ("", "call void @f()", &in_callee, DYNAMIC),
        (", ptr addrspace(3) %own", "", "", DYNAMIC),
        ("", store, large, "and 144 are left"),
    ] {
        let ran = compile(parameters, &format!("{body}\n{ADD}"), rest);
        assert_contains(&ran.stderr, why);
        assert!(!ran.text().contains("_combined_"));
    }
}

#[test]
fn a_loop_is_batched_only_if_its_turns_are_known_ahead_and_need_no_other_thread() {
    let is_batched = |inner: &str, test: &str| {
        let body = format!(
            "br label %turn\nturn:\n%i = phi i32 [0, %entry], [%next, %end]
             %at = getelementptr i32, ptr %in, i32 %i\n%own = load i32, ptr %at
             {}\n{inner}\nend:\n%next = add i32 %i, 1\n%more = icmp ne i32 {test}, %key
             br i1 %more, label %turn, label %after\nafter:\nbr label %last\nlast:",
            ADD.replace("%key", "%own")
        );
        compile("", &body, "").text().contains("\nbatch:")
    };
    assert!(is_batched("br label %end", "%next"));
    let trap = "br i1 %flag, label %stop, label %end\nstop:\ncall void @llvm.trap()\nunreachable";
    assert!(is_batched(trap, "%next"));
    assert!(!is_batched("br label %end", "%own"));
    assert!(!is_batched("br i1 %flag, label %last, label %end", "%next"));
    assert!(!is_batched(&format!("{BARRIER}\nbr label %end"), "%next"));
}

#[test]
fn adds_are_packed_only_side_by_side_and_in_order() {
    let source = |scale: u32, second: u32, between: &str| {
        let body = format!(
            "%row = getelementptr [{scale} x float], ptr %out, i32 %key
             %next = getelementptr float, ptr %row, i32 {second}
             atomicrmw fadd ptr %row, float 1.0 monotonic\n{between}
             atomicrmw fadd ptr %next, float 2.0 monotonic"
        );
        kernel("", &body, "define internal void @f() {\nret void\n}")
    };
    let is_packed = |promises: &str, source: String| {
        let ran = opt(
            &[SM_90[0], SM_90[1], promises, "--explain", "--emit=llvm"],
            source,
        );
        assert_eq!(
            ran.success().contains(".v2.f32"),
            ran.stderr.contains(PACKED)
        );
        ran.stderr.contains(PACKED)
    };
    const EXACT: &str = "--assume=reduction";
    let other = "atomicrmw fadd ptr %out, float 3.0 monotonic";
    assert!(is_packed(EXACT, source(2, 1, "")));
    assert!(is_packed(PROMISES, source(2, 1, other)));
    assert!(!is_packed(EXACT, source(2, 1, other)));
    assert!(!is_packed("--assume=reassoc", source(2, 1, "")));
    assert!(!is_packed(PROMISES, source(4, 2, "")));
    assert!(!is_packed(PROMISES, source(3, 1, "")));
    assert!(!is_packed(PROMISES, source(2, 1, "call void @f()")));
    assert!(!is_packed(
        PROMISES,
        source(2, 1, "br label %later\nlater:")
    ));
}

#[test]
fn denying_loops_keeps_floats_out_of_workgroup_memory() {
    let ran = combine(&[SM_90[0], SM_90[1], "--deny=cas-loop"], TILED);
    assert_contains(&ran.stderr, "--deny=cas-loop forbids");
    assert!(!ran.text().contains(".shared."));
}

#[test]
fn an_argument_that_llvm_knows_of_is_no_guess_at_an_anchor() {
    let ran = combine(&SM_90, EXCHANGED.replacen("%out", "noalias %out", 1));
    assert_contains(&ran.stderr, "does not come from one kernel argument");
}

#[test]
fn short_workgroup_pointers_are_widened_for_assembly() {
    let output = combine(&SM_90, TILED).text();
    let on_chip = Vec::from_iter(output.lines().filter(|line| line.contains(".shared.")));
    assert!(!on_chip.is_empty() && on_chip.iter().all(|line| line.contains("\"(i64 ")));
}

#[test]
fn a_second_run_of_the_pass_changes_nothing() {
    // There is room for only one of the two caches.
    let tile = "@tile = internal addrspace(3) global [46000 x i8] undef";
    let other = "%other = getelementptr i32, ptr %more, i32 %key
                 atomicrmw add ptr %other, i32 1 monotonic
                 store i8 0, ptr addrspace(3) @tile";
    let source = kernel(", ptr %more", &format!("{ADD}\n{other}"), tile);
    let once = combine(&SM_90, &source);
    assert_contains(&once.stderr, COMBINED);
    assert_contains(&once.stderr, "is not combined");
    let steps = ["--import-atomics", "--combine-updates", SM_90[0], SM_90[1]];
    assert_eq!(combine(&steps, &source).text(), once.text());
}
