//! `--audit` passes on all that we emit, and fails on what stock LLVM gets wrong.

use crate::support::{assert_contains, opt};
use mlir_atomics::{Ordering, Scope, Target};
use regex::Regex;
use std::{collections::BTreeMap, fmt::Write};

/// Each operation with each ordering that it takes and each scope, by name. The first 126 are one
/// instruction on every target; `with_loops` adds loops, sub-word accesses and fences.
fn statements(pointer: &str, with_loops: bool) -> Vec<(String, String)> {
    let keep = "\nllvm.store %r, %out : i32, !llvm.ptr<1>";
    let mut forms = vec![
        (
            "load",
            format!("%r = mem.load ORDER SCOPE %p : {pointer} -> i32{keep}"),
        ),
        (
            "store",
            format!("mem.store ORDER SCOPE %v, %p : {pointer} -> i32"),
        ),
        (
            "used",
            format!("%r = mem.rmw add ORDER SCOPE %v, %p : {pointer} -> i32{keep}"),
        ),
        (
            "unused",
            format!("%r = mem.rmw add ORDER SCOPE %v, %p : {pointer} -> i32"),
        ),
        (
            "cmpxchg",
            format!(
                "%r, %ok = mem.cmpxchg ORDER relaxed SCOPE %v, %v, %p : {pointer} -> i32{keep}"
            ),
        ),
    ];
    if with_loops {
        forms.extend([
            ("loop", format!("%r = mem.rmw nand ORDER SCOPE %v, %p : {pointer} -> i32{keep}")),
            ("byte", format!("%b = llvm.trunc %v : i32 to i8\n%r = mem.rmw or ORDER SCOPE %b, %p : {pointer} -> i8")),
            ("fence", "mem.fence ORDER SCOPE".into()),
        ]);
    }
    let mut statements = Vec::new();
    for (form, text) in forms {
        let takes = |order: &&Ordering| match form {
            "load" => order.without_write() == **order,
            "store" => !matches!(order, Ordering::Acquire | Ordering::AcqRel),
            _ => form != "fence" || **order != Ordering::Relaxed,
        };
        for order in Ordering::ALL.iter().filter(takes) {
            for scope in Scope::ALL {
                let text = text
                    .replace("ORDER", order.name())
                    .replace("SCOPE", scope.name());
                statements.push((format!("{form}_{order}_{scope}"), text));
            }
        }
    }
    statements
}

/// With `is_busy`, a load and a store are in flight at the atomic, and a load follows it.
fn module(space: u32, is_busy: bool, with_loops: bool) -> String {
    let (pointer, mut text) = (format!("!llvm.ptr<{space}>"), String::new());
    let busy = "%l = llvm.load volatile %out : !llvm.ptr<1> -> i32\nllvm.store %v, %in : i32, !llvm.ptr<1>";
    let (before, after) = if is_busy {
        (
            busy,
            "%m = llvm.load %out : !llvm.ptr<1> -> i32\nllvm.store %m, %in : i32, !llvm.ptr<1>",
        )
    } else {
        ("", "")
    };
    for (name, statement) in statements(&pointer, with_loops) {
        let arguments = format!("%p: {pointer}, %v: i32, %in: !llvm.ptr<1>, %out: !llvm.ptr<1>");
        writeln!(
            text,
            "llvm.func @{name}({arguments}) {{\n{before}\n{statement}\n{after}\nllvm.return\n}}"
        )
        .unwrap();
    }
    text
}

fn audited(family: &str, target: &str, source: &str) -> String {
    let flags = [
        &format!("--convert-atomic-to-{family}"),
        &format!("--target={target}"),
        "--emit=asm",
        "--audit",
    ];
    opt(&flags, source).success()
}

/// Each function's accesses and cache operations, with their cache bits.
fn cache_behaviour(assembly: &str) -> BTreeMap<String, Vec<String>> {
    let access =
        Regex::new(r"^\t(?:global|buffer)_(load|store|atomic_[a-z]+|wb\w*|inv\w*|gl\d_inv)")
            .unwrap();
    let bit = Regex::new(r"\b(sc[01]|glc|dlc|scope:\w+)").unwrap();
    let (mut functions, mut name) = (BTreeMap::<String, Vec<String>>::new(), "");
    for line in assembly.lines() {
        if let Some(function) = line
            .strip_suffix(':')
            .filter(|label| !label.starts_with('.'))
        {
            name = function;
        } else if let Some(found) = access.captures(line) {
            let bits = Vec::from_iter(bit.find_iter(line).map(|bit| bit.as_str()));
            functions.entry(name.into()).or_default().push(format!(
                "{} {}",
                &found[1],
                bits.join(" ")
            ));
        }
    }
    functions
}

/// Audits the functions whose names end in `ending`.
fn sweep(chip: &str, ending: &str) {
    let audited = |space, is_busy, with_loops| {
        let all = module(space, is_busy, with_loops);
        let functions = all.split_inclusive("llvm.return\n}\n");
        let chosen = functions.filter(|text| text.contains(&format!("{ending}(%p:")));
        audited("amdgpu", chip, &String::from_iter(chosen))
    };
    let [global, buffer] = [1, 7].map(|space| cache_behaviour(&audited(space, false, true)));
    // This comparison owes nothing to the table's cache bits: LLVM chose the global ones.
    let single = statements("", false);
    assert_eq!(single.len(), 126);
    let names = single.iter().map(|(name, _)| name).chain(global.keys());
    for name in names.filter(|name| name.ends_with(ending)) {
        // A fence may do more than the ordering on a global instruction would.
        let mut offered = buffer[name].iter();
        let has_all = global[name]
            .iter()
            .all(|step| offered.any(|other| other == step));
        assert!(
            has_all,
            "{chip} {name}: {:?} for {:?}",
            buffer[name], global[name]
        );
    }
    for space in [0, 1, 3, 7] {
        audited(space, true, true);
    }
    let private = audited(5, false, false);
    assert!(!private.contains("_atomic_"), "{private}");
}

macro_rules! sweeps {
    ($($chip:ident)*) => {
        $(#[test]
        fn $chip() {
            sweep(stringify!($chip), "");
        })*
    };
}
sweeps!(gfx90a gfx942 gfx1030 gfx1100 gfx1200 gfx1250);

/// A mode changes only workgroup scope.
#[test]
fn modes_and_other_chips_pass() {
    for (target, scope) in [
        ("gfx90a:tgsplit+", "workgroup"),
        ("gfx9-4-generic:tgsplit+:xnack-", "workgroup"),
        ("gfx1151:cumode+:wavefrontsize64+", "workgroup"),
        ("gfx12-generic:cumode+", "workgroup"),
        ("gfx908", "system"),
        ("gfx950", "system"),
        ("gfx1201", "device"),
        ("gfx10-1-generic", "device"),
    ] {
        sweep(target, scope);
    }
    // This takes minutes.
    if std::env::var_os("ALL_CHIPS").is_some() {
        sweep_every_chip_in_every_mode();
    }
}

fn sweep_every_chip_in_every_mode() {
    for chip in Target::names().iter().filter(|it| it.starts_with("gfx")) {
        sweep(chip, "");
        for features in ["tgsplit+", "cumode+", "wavefrontsize64+", "sramecc-:xnack+"] {
            let target = format!("{chip}:{features}").parse::<Target>();
            if let Some(name) = target.ok().map(|it| it.to_string()).filter(|it| it != chip) {
                sweep(&name, "workgroup");
            }
        }
    }
}

#[test]
fn x86_and_ptx_pass() {
    for target in ["x86-64", "znver5"] {
        assert_contains(&audited("x86", target, &module(0, true, true)), "lock");
    }
    for (target, space) in [("sm_70", 0), ("sm_90", 1), ("sm_90", 3)] {
        assert_contains(
            &audited("nvptx", target, &module(space, true, true)),
            "fence.sc",
        );
    }
}

/// The audit's complaints about what stock LLVM makes of one instruction, which is on line 2.
fn stock(target: &str, convention: &str, instruction: &str) -> Vec<String> {
    let source = format!(
        "define {convention} void @k(ptr addrspace(7) %buffer, ptr addrspace(1) %global, i32 %v) {{\n  {instruction}\n  ret void\n}}\n"
    );
    let errors = opt(
        &[&format!("--target={target}"), "--emit=asm", "--audit"],
        source,
    )
    .failure(1);
    errors
        .lines()
        .filter(|line| line.contains("audit:"))
        .map(String::from)
        .collect()
}

#[test]
fn stock_llvm_fails() {
    for (target, instruction, lack) in [
        (
            "gfx950",
            "atomicrmw add ptr addrspace(7) %buffer, i32 %v seq_cst",
            "lacks `sc1`",
        ),
        (
            "gfx942",
            "fence syncscope(\"agent\") release",
            "lacks `buffer_wbl2 sc1; wait`",
        ),
        (
            "gfx942",
            "atomicrmw or ptr addrspace(1) %global, i32 0 monotonic",
            "has no instruction of its kind",
        ),
        (
            "sm_90",
            "atomicrmw add ptr addrspace(1) %global, i32 %v release",
            "lacks `.release`",
        ),
        (
            "sm_90",
            "atomicrmw add ptr addrspace(1) %global, i32 %v monotonic",
            "lacks `.sys`",
        ),
        (
            "x86-64",
            "fence syncscope(\"agent\") seq_cst",
            "has no instruction of its kind",
        ),
    ] {
        let errors = stock(
            target,
            if target.starts_with("gfx") {
                "amdgpu_kernel"
            } else {
                ""
            },
            instruction,
        );
        assert_eq!(errors.len(), 1, "{target} {instruction}: {errors:?}");
        assert!(errors[0].starts_with("<stdin>:2:"), "{errors:?}");
        assert_contains(&errors[0], lack);
    }
    let right = "atomicrmw add ptr addrspace(1) %global, i32 %v monotonic";
    assert_eq!(stock("gfx950", "amdgpu_kernel", right), [""; 0]);
}

#[test]
fn a_wrong_encoding_of_ours_fails() {
    let lowered = opt(&["--convert-atomic-to-amdgpu"], module(7, false, false)).success();
    let errors = opt(
        &["--emit=obj", "--audit"],
        lowered.replace("aux = 17", "aux = 16"),
    )
    .failure(1);
    assert_contains(&errors, "lacks `sc0`");
}

#[test]
fn the_audit_leaves_the_code_as_it_is() {
    let source = include_str!("../../snapshots/loops.mlir");
    // Metal's final code is made elsewhere.
    for family in crate::support::families().filter(|family| family.name != "air") {
        let (family, target) = (family.name, family.default_target);
        let plain = opt(
            &[&format!("--convert-atomic-to-{family}"), "--emit=asm"],
            source,
        )
        .success();
        assert_eq!(audited(family, target, source), plain);
    }
}
