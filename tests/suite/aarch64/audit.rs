//! The audit passes all that we emit, and catches each fault that is planted in that code.

use super::{LINUX, MACOS, WIDE_LOAD, compile, llvm_module};
use crate::support::{assert_contains, opt};
use mlir_atomics::{Ordering, RmwKind, Target, internal};
use mlir_atomics_conversions::setup::TargetOpKind::{self, *};
use mlir_atomics_llvm::output::{Listing, Occurrence, Requirement};
use regex::Regex;
use std::collections::BTreeSet;

const TARGETS: [&str; 5] = [
    "armv8.0",
    "armv8.0,os=macos",
    "neoverse-n1",
    "neoverse-v2",
    "apple-m1,os=macos",
];

/// One atomic, which has a function to itself.
#[derive(Clone, Copy)]
struct Atomic {
    kind: TargetOpKind,
    order: Ordering,
    ty: &'static str,
}

fn atomics(kinds: &[RmwKind], types: &[&'static str]) -> Vec<Atomic> {
    let mut atomics = Vec::new();
    for kind in [Load, Store, Cmpxchg, Fence]
        .into_iter()
        .chain(kinds.iter().copied().map(Rmw))
    {
        for &order in Ordering::ALL {
            let types = match (kind, order) {
                (Load, Ordering::Release | Ordering::AcqRel) => &[],
                (Store, Ordering::Acquire | Ordering::AcqRel) => &[],
                (Fence, Ordering::Relaxed) => &[],
                (Fence, _) => &types[..1],
                (Rmw(kind), _) if kind.is_float() => &["f32"],
                _ => types,
            };
            atomics.extend(types.iter().map(|&ty| Atomic { kind, order, ty }));
        }
    }
    atomics
}

impl Atomic {
    /// No result is used, which is when LLVM takes most liberties.
    fn statement(self, scope: &str) -> String {
        let Self { order, ty, .. } = self;
        let address = format!("%p : !llvm.ptr -> {ty}");
        match self.kind {
            Load => format!("%r = mem.load {order} {scope} {address}"),
            Store => format!("mem.store {order} {scope} %v, {address}"),
            Rmw(kind) => format!("%r = mem.rmw {kind} {order} {scope} %v, {address}"),
            Cmpxchg => format!("%r, %ok = mem.cmpxchg {order} relaxed {scope} %w, %v, {address}"),
            Fence => format!("mem.fence {order} {scope}"),
        }
    }

    fn requirement(self) -> Requirement {
        let order = self.order.name().replace("relaxed", "monotonic");
        let pair = (self.ty == "i128").then(|| ("pair".into(), String::new()));
        Requirement {
            kind: self.kind,
            attributes: [("order".into(), order)].into_iter().chain(pair).collect(),
        }
    }
}

/// `surround` puts a statement in its function's body.
fn module(atomics: &[Atomic], scope: &str, surround: fn(String) -> String) -> String {
    let function = |(number, atomic): (usize, &Atomic)| {
        let (ty, body) = (atomic.ty, surround(atomic.statement(scope)));
        let arguments = format!("%p: !llvm.ptr, %v: {ty}, %w: {ty}, %q: !llvm.ptr, %n: index");
        format!("func.func @atomic{number}({arguments}) {{\n{body}\nreturn\n}}\n")
    };
    atomics.iter().enumerate().map(function).collect()
}

fn in_a_busy_loop(statement: String) -> String {
    format!(
        "%one = arith.constant 1 : index
        scf.for %i = %one to %n step %one {{
          %loaded = llvm.load %q : !llvm.ptr -> i64
          {statement}
          llvm.store %loaded, %q : i64, !llvm.ptr
        }}"
    )
}

#[test]
fn our_code_passes() {
    use RmwKind::*;
    let atomics = atomics(&[Xchg, Umax, Nand, Fadd], &["i8", "i128"]);
    for (target, scope, level) in [
        ("armv8.0", "system", "-O0"),
        ("armv8.0,os=macos", "workgroup", "-O2"),
        ("neoverse-n1", "thread", "-O2"),
        ("neoverse-v2", "device", "-O3"),
        ("apple-m1,os=macos", "system", "-O0"),
    ] {
        let source = module(&atomics, scope, in_a_busy_loop);
        compile(target, &["--emit=obj", "--audit", level], source).success();
    }
}

/// A pattern and its replacement, and the atomics for which that is a fault.
type Fault = (&'static str, &'static str, fn(Atomic) -> bool);

fn acquires(atomic: Atomic) -> bool {
    atomic.order.acquires()
}

fn releases(atomic: Atomic) -> bool {
    atomic.order.releases() && atomic.kind != Load
}

const FAULTS: [Fault; 19] = [
    (r"\bldap?r", "ldr", acquires),
    (r"\bldar", "ldapr", |it| it.order == Ordering::SeqCst),
    (r"\bstlr", "str", releases),
    (r"\bldax", "ldx", acquires),
    (r"\bstlx", "stx", releases),
    (r"\b(casp?|swp|ldadd)a", "$1", acquires),
    (r"\b((?:casp?|swp|ldadd)a?)l", "$1", releases),
    (r"\b(ldap?r\w?|ldaxr\w?)\t[wx]\d+", "$1 wzr", acquires),
    (r"\b((?:swp|ldadd)\w*\t\w+), \w+", "$1, wzr", |_| true),
    (r"\bldadd(l?\w?\t\w+), \w+", "stadd$1", |it| !acquires(it)),
    (r"\b(stl?x[rp])", "str x9, [sp]\n$1", |_| true),
    (r"\b(stl?x[rp])", "bl helper\n$1", |_| true),
    (r"\blda?x([rp])", "ld$1", |_| true),
    (r"\bdmb\tish\n\t(ldp|stp)", "$1", |_| true),
    (
        r"\bdmb\tish\n\t(ldp|stp)",
        "dmb ish\nstr x9, [x8]\n$1",
        |_| true,
    ),
    (r"\b((?:ldp|stp).*)\n\tdmb\t\w+", "$1", |_| true),
    (r"\bdmb\tish\b", "dmb ishld", releases),
    (r"\bdmb\tishld", "dmb ishst", |_| true),
    (r"\b(ld|st)p\t(x\w+), x\w+", "${1}r $2", |it| {
        it.order == Ordering::Acquire && it.kind == Load
    }),
];

#[test]
fn each_planted_fault_is_caught() {
    let mut atomics = atomics(&[RmwKind::Xchg, RmwKind::Add], &["i16", "i64", "i128"]);
    // Such an RMW is two atomics: a load, and a compare-exchange.
    atomics.retain(|it| !matches!((it.kind, it.ty), (Rmw(_), "i128")));
    let patterns = FAULTS.map(|(pattern, ..)| Regex::new(pattern).unwrap());
    let heading = Regex::new(r"(?m)^_?atomic\d+:").unwrap();
    let mut planted = BTreeSet::new();
    for target in TARGETS {
        let source = module(&atomics, "system", |statement| statement);
        let code = compile(target, &["--emit=asm", "--audit"], source).success();
        let functions = Vec::from_iter(heading.split(&code).skip(1));
        assert_eq!(functions.len(), atomics.len());
        let target = target.parse::<Target>().unwrap();
        for (&atomic, function) in atomics.iter().zip(functions) {
            audit(&target, atomic, function).unwrap();
            for (number, (_, replacement, applies)) in FAULTS.into_iter().enumerate() {
                let faulty = patterns[number].replace(function, replacement);
                if applies(atomic) && faulty != function {
                    let (verdict, statement) =
                        (audit(&target, atomic, &faulty), atomic.statement(""));
                    assert!(verdict.is_err(), "{target} passes {statement} as{faulty}");
                    planted.insert(number);
                }
            }
        }
    }
    assert_eq!(planted, BTreeSet::from_iter(0..FAULTS.len()));
}

/// Takes all of the code as the atomic's own.
fn audit(target: &Target, atomic: Atomic, code: &str) -> Result<(), String> {
    let output = internal::output(target);
    let listing = &Listing::parse(code, output.comment_starts());
    let lines = &Vec::from_iter(0..listing.lines.len());
    let verdict = output.audit(&atomic.requirement(), &Occurrence { listing, lines });
    verdict.map_err(|failure| failure.to_string())
}

#[test]
fn sequences_that_llvm_does_not_emit_are_judged_by_the_abi() {
    use Ordering::*;
    let check = |target: &str, kind, order, code: &str| {
        let atomic = Atomic {
            kind,
            order,
            ty: "i128",
        };
        audit(&target.parse().unwrap(), atomic, &code.replace(" / ", "\n")).is_ok()
    };
    for (kind, order, code, passes) in [
        (
            Load,
            SeqCst,
            "ldar x5, [x0] / ldp x0, x1, [x0] / dmb ishld",
            true,
        ),
        (
            Load,
            SeqCst,
            "ldar x5, [x2] / ldp x0, x1, [x0] / dmb ishld",
            false,
        ),
        (Load, Acquire, "ldiapp x0, x1, [x0]", true),
        (Load, SeqCst, "ldiapp x0, x1, [x0]", false),
        (Store, SeqCst, "stilp x2, x3, [x0]", true),
        (Fence, Release, "dmb ishld / dmb ishst", true),
        (Fence, SeqCst, "dmb ishld / dmb ishst", false),
        // An immediate is no comment, so the label after it is seen.
        (
            Load,
            Acquire,
            "ldp x0, x1, [x0, #16] / tbz w2, #0, L1 / nop / L1: / dmb ishld",
            true,
        ),
        (
            Load,
            Acquire,
            "ldp x0, x1, [x0, #16] / tbz w2, #0, L1 / dmb ishld / L1: / ret",
            false,
        ),
        (
            Store,
            Release,
            "tbz w2, #0, L1 / dmb ish / L1: / stp x2, x3, [x0]",
            false,
        ),
    ] {
        for target in ["grace", "apple-m1,os=macos"] {
            assert_eq!(check(target, kind, order, code), passes, "{target}: {code}");
        }
    }
    assert!(!check("neoverse-n1", Load, Relaxed, "ldp x0, x1, [x0]"));
}

#[test]
fn stock_llvm_fails() {
    let exchange = "%r = atomicrmw xchg ptr %p, i32 %v acquire";
    for (target, triple, instruction, lack) in [
        ("neoverse-v2", LINUX, WIDE_LOAD, "dmb ish before it"),
        ("apple-m1,os=macos", MACOS, WIDE_LOAD, "dmb ish before it"),
        ("armv8.0", LINUX, exchange, "a register for what it reads"),
    ] {
        let flags = [&format!("--target={target}"), "--emit=asm", "--audit"];
        let errors = opt(&flags, llvm_module(triple, "", instruction)).failure(1);
        let complaint = errors
            .lines()
            .find(|line| line.contains("audit:"))
            .expect(&errors);
        assert!(complaint.starts_with("<stdin>:3:"), "{errors}");
        assert_contains(complaint, lack);
    }
}

#[test]
fn a_lowering_without_its_fence_fails() {
    let source = include_str!("../../../snapshots/wide.mlir");
    let lowered = compile("grace", &[], source).success();
    let lines = Vec::from_iter(lowered.lines().filter(|line| !line.contains("a64.fence")));
    let errors = opt(&["--emit=obj", "--audit"], lines.join("\n")).failure(1);
    assert_contains(&errors, "lacks `dmb ish before it`");
}

#[test]
fn a_load_into_a_float_register_is_found() {
    let function = |ty| {
        format!(
            "func.func @add_{ty}(%p: !llvm.ptr, %v: {ty}) -> {ty} {{
               %x = mem.load relaxed system %p : !llvm.ptr -> {ty}
               %y = arith.addf %x, %v : {ty}
               return %y : {ty}
             }}\n"
        )
    };
    let source = ["f16", "f32", "f64"].map(function).concat();
    assert_contains(&super::assembly("neoverse-v2", &source), "ldr s1, [x0]");
}
