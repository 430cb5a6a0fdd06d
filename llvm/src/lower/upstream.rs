//! Lowers upstream's dialects to the `llvm` dialect, with only the steps that the code needs.

use super::{kernel, patterns, structured};
use crate::output::{CodeOptions, Output, Platform, is_source};
use mlir_atomics_ir::{Builder, Op, Predicate, Reported, report_all};
use std::collections::HashSet;

enum Preparation {
    /// Runs upstream's passes on all the code.
    Passes(&'static str),
    /// Turns structured control flow into branches.
    Branches,
    /// Rewrites only the ops that call for the step.
    Simplify,
    /// Rewrites the `gpu.func` ops themselves.
    SimplifyFunctions,
    /// Replaces each op that calls for the step.
    Replace(fn(Op)),
}

/// Each step follows how the names start of the ops that call for it. It may make later steps' ops.
const PREPARATIONS: [(&[&str], Preparation); 12] = [
    (&["linalg."], Preparation::Passes("convert-linalg-to-loops")),
    (
        &["vector.transfer_"],
        Preparation::Passes("convert-vector-to-scf{full-unroll}"),
    ),
    (&["memref.realloc"], Preparation::Passes("expand-realloc")),
    (&["memref.reshape"], Preparation::Passes("memref-expand")),
    (
        &["complex."],
        Preparation::Passes("convert-complex-to-standard"),
    ),
    (
        &[
            "arith.ceildiv",
            "memref.collapse_shape",
            "memref.expand_shape",
            "memref.extract_strided_metadata",
            "memref.subview",
            "vector.",
        ],
        Preparation::Simplify,
    ),
    (&["affine."], Preparation::Passes("lower-affine")),
    (
        &["arith.floordivsi"],
        Preparation::Replace(divide_downwards),
    ),
    (&["scf."], Preparation::Branches),
    // An all-reduce adds blocks, which an scf region could not hold.
    (&["gpu.all_reduce"], Preparation::SimplifyFunctions),
    (
        &["math.isinf", "math.isnormal"],
        Preparation::Replace(test_float_class),
    ),
    (
        &[
            "gpu.global_id",
            "gpu.shuffle",
            "gpu.subgroup_id",
            "arith.ceildiv",
        ],
        Preparation::Simplify,
    ),
];

/// Whether LLVM computes the op exactly, where upstream would call a GPU vendor's library.
pub fn needs_no_library(op: &str) -> bool {
    const EXACT: &str = "absf absi ceil copysign ctlz ctpop cttz floor fma isfinite isnan round \
                         roundeven rsqrt sqrt trunc";
    match op.split_once('.') {
        Some(("arith", name)) => name != "remf",
        Some(("math", name)) => EXACT.split(' ').any(|exact| exact == name),
        _ => false,
    }
}

/// Patterns, unlike passes, do not load the dialects of the ops that they make.
pub fn load_dialects(code: Op, platform: &Platform) {
    let common = [
        "affine", "arith", "cf", "func", "llvm", "math", "memref", "scf", "ub", "vector",
    ];
    for dialect in common.into_iter().chain(platform.intrinsic_dialect) {
        code.context().load_dialect(dialect);
    }
}

pub fn lower(
    code: Op,
    output: &dyn Output,
    layout: &str,
    options: &CodeOptions,
) -> Result<(), Reported> {
    let (platform, index_bits) = (&output.platform(), options.index_bitwidth);
    let keeps_structure = is_source(options.format);
    if platform.is_gpu {
        let index = code.context().int_type(index_bits);
        let kernels = code.children().filter(|&op| kernel::is_kernel(op));
        report_all(kernels.map(|op| kernel::pass_bare_pointers(op, platform, index)))?;
        let asserts = code.collect(|op| op.name() == "cf.assert");
        asserts.into_iter().for_each(trap_instead);
    }

    let mut present = op_names(code);
    for (prefixes, step) in PREPARATIONS {
        let calls_for_step = |name: &str| prefixes.iter().any(|prefix| name.starts_with(prefix));
        if !present.iter().any(|name| calls_for_step(name)) {
            continue;
        }
        let ops = || code.collect(|op| calls_for_step(op.name()));
        match step {
            Preparation::Passes(pipeline) => patterns::run_passes(code, pipeline)?,
            Preparation::Branches if keeps_structure => structured::lower_parallel_loops(code),
            Preparation::Branches => patterns::lower_to_branches(code),
            Preparation::Simplify => patterns::simplify(&ops()),
            Preparation::SimplifyFunctions => {
                patterns::simplify(&code.collect(|op| op.name() == "gpu.func"))
            }
            Preparation::Replace(replace) => ops().into_iter().for_each(replace),
        }
        present = op_names(code);
    }
    // The conversion skips unreachable blocks, such as what follows a region that never yields.
    code.erase_unreachable_blocks();
    if keeps_structure {
        structured::lift(code)?;
    }
    output.soft_floats().soften(code);
    output.replace_simple_ops(code);

    patterns::convert_to_llvm(code, platform, layout, index_bits)?;
    let has_math = present.iter().any(|name| name.starts_with("math."));
    if !platform.is_gpu && has_math && !code.collect(|op| op.dialect() == "math").is_empty() {
        patterns::run_passes(code, "convert-math-to-funcs,convert-math-to-libm")?;
        patterns::lower_to_branches(code);
        patterns::convert_to_llvm(code, platform, layout, index_bits)?;
    }
    if let Some(space @ 1..) = platform.named_space("private") {
        move_stack_slots(code, space);
    }
    Ok(())
}

fn op_names(code: Op) -> HashSet<String> {
    let mut names = HashSet::new();
    code.walk(|op| {
        if !names.contains(op.name()) {
            names.insert(op.name().to_owned());
        }
    });
    names
}

/// Upstream's expansion adds a -1 of only 64 bits, which is wrong for wider integers.
fn divide_downwards(op: Op) {
    let (b, dividend, divisor) = (Builder::before(op), op.operand(0), op.operand(1));
    let quotient = b.binary("arith.divsi", dividend, divisor);
    let remainder = b.binary("arith.remsi", dividend, divisor);
    let was_rounded_up = b.and(
        b.compare_to(Predicate::Ne, remainder, 0),
        b.compare_to(Predicate::Slt, b.xor(remainder, divisor), 0),
    );
    let below = b.sub(quotient, b.constant(quotient.ty(), 1));
    op.replace_with(&[b.select(was_rounded_up, below, quotient)]);
}

/// Upstream has no pattern for these two tests.
fn test_float_class(op: Op) {
    const INFINITIES: i64 = 0x204;
    const NORMALS: i64 = 0x108;
    let (value, flag) = (op.operand(0), op.result(0).ty());
    if value.ty().element().float().is_some() && value.ty().shape().len() <= 1 {
        let classes = if op.name() == "math.isinf" {
            INFINITIES
        } else {
            NORMALS
        };
        let test = Builder::before(op)
            .op("llvm.intr.is.fpclass")
            .operands(&[value]);
        op.replace_with(&[test.int("bit", 32, classes).value(flag)]);
    }
}

/// A GPU has no `puts` and `abort`, which upstream would call.
fn trap_instead(assert: Op) {
    let trap = |b: &Builder, _: &[_]| {
        b.op("llvm.intr.trap").build();
        Vec::new()
    };
    Builder::before(assert).if_else(assert.operand(0), |_| Vec::new(), trap);
    assert.erase();
}

/// Where the stack has a space of its own, LLVM refuses a slot in any other.
fn move_stack_slots(code: Op, space: u32) {
    for alloca in code.collect(|op| op.name() == "llvm.alloca") {
        let (slot, b) = (alloca.result(0), Builder::after(alloca));
        let generic = slot.ty();
        if generic.pointer_space() == Some(0) {
            slot.set_type(b.context().pointer_type(space));
            slot.replace_with_derived(|| b.cast("llvm.addrspacecast", slot, generic));
        }
    }
}
