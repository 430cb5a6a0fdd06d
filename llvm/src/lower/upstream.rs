//! Lowers upstream's dialects to the `llvm` dialect, with only the steps that the code needs.

use super::{
    ids, kernel,
    patterns::{self, PatternGroup},
    rewrites::{four_bits, memory, numbers, switches, vectors},
    structured,
};
use crate::output::{CodeOptions, Output, Platform, is_source};
use Preparation::*;
use mlir_atomics_ir::{Builder, NameSet, Op, Reported, report_all};
use std::{collections::HashSet, sync::LazyLock};

#[derive(Clone, Copy)]
enum Preparation {
    /// Runs upstream's passes on all the code. Each must be one that converts only its own ops.
    Passes(&'static str),
    /// Turns structured control flow into branches.
    Branches,
    /// Rewrites only the ops that call for the step, with upstream's patterns.
    Simplify(PatternGroup),
    /// Replaces each op that calls for the step.
    Replace(fn(Op)),
    /// Replaces the math that a GPU lacks.
    Math,
    /// Replaces each `vector.type_cast`.
    TypeCasts,
    OnlyOnGpu(&'static Preparation),
    OnlyOnCpu(&'static Preparation),
}

/// Each step follows the names of the ops that call for it. It may make later steps' ops.
#[rustfmt::skip]
const PREPARATIONS: &[(&str, Preparation)] = &[
    ("linalg.*", Passes("convert-linalg-to-loops")),
    ("affine.vector_{load,store}", Passes("lower-affine")),
    ("vector.mask", Simplify(PatternGroup::Masks)),
    ("vector.transfer_{read,write}", Simplify(PatternGroup::Permutations)),
    ("vector.{transfer_read,transfer_write,print}", Simplify(PatternGroup::Transfers)),
    ("vector.transfer_{read,write}", Replace(memory::transfer_one_element)),
    ("memref.realloc", Passes("expand-realloc")),
    ("memref.reshape", Passes("memref-expand")),
    ("memref.copy", OnlyOnGpu(&Replace(memory::copy_by_elements))),
    ("complex.bitcast", Replace(numbers::cast_complex_bits)),
    ("complex.*", Passes("convert-complex-to-standard")),
    ("arith.scaling_{extf,truncf}", Simplify(PatternGroup::Scales)),
    ("arith.{extf,truncf}", Replace(four_bits::convert)),
    ("arith.truncf", Replace(numbers::narrow_constant)),
    ("arith.truncf", Replace(numbers::round_as_asked)),
    ("math.* arith.remf", Math),
    ("math.clampf", OnlyOnCpu(&Replace(numbers::clamp))),
    ("math.fpowi", OnlyOnCpu(&Replace(numbers::widen_exponent))),
    ("math.fpowi", OnlyOnCpu(&Passes("convert-math-to-funcs{min-width-of-fpowi-exponent=33}"))),
    ("arith.addui_extended", Replace(numbers::add_indices_with_carry)),
    ("arith.{addui,mulsi,mului}_extended math.{absi,ctlz,cttz,sincos} math.is{finite,inf,nan,normal}",
        Replace(numbers::flatten)),
    ("vector.type_cast", TypeCasts),
    ("vector.contract", Replace(vectors::widen_factors)),
    ("vector.shuffle", Replace(vectors::fill_open_rows)),
    ("vector.{extract,insert}", Replace(vectors::choose_row)),
    ("vector.{load,store}", Replace(memory::access_by_rows)),
    ("vector.scatter", Replace(memory::scatter_by_rows)),
    ("vector.{expandload,compressstore}", OnlyOnGpu(&Replace(memory::access_by_lanes))),
    ("vector.* memref.{collapse_shape,expand_shape,extract_strided_metadata,subview}",
        Simplify(PatternGroup::General)),
    ("vector.mask", Replace(vectors::unmask_reduction)),
    ("vector.{load,store,maskedload,maskedstore,expandload,compressstore}",
        Replace(memory::access_padded_elements)),
    ("affine.*", Passes("lower-affine")),
    ("arith.floordivsi", Replace(numbers::divide_downwards)),
    ("scf.*", Branches),
    ("math.{isinf,isnormal}", Replace(numbers::test_float_class)),
    ("gpu.num_subgroups", OnlyOnGpu(&Replace(ids::count_subgroups))),
    ("gpu.{global_id,subgroup_id} arith.ceildiv{si,ui}", Simplify(PatternGroup::General)),
];

static CALLERS: LazyLock<Vec<NameSet>> =
    LazyLock::new(|| Vec::from_iter(PREPARATIONS.iter().map(|(names, _)| NameSet::new(names))));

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
    let index = code.context().int_type(index_bits);
    if platform.is_gpu {
        let kernels = code.children().filter(|&op| kernel::is_kernel(op));
        report_all(kernels.map(|op| kernel::pass_bare_pointers(op, platform, index)))?;
        let asserts = code.collect(|op| op.name() == "cf.assert");
        asserts.into_iter().for_each(trap_instead);
    }

    let mut present = op_names(code);
    for (callers, &(_, step)) in CALLERS.iter().zip(PREPARATIONS) {
        let step = match (step, platform.is_gpu) {
            (OnlyOnGpu(&step), true) | (OnlyOnCpu(&step), false) => step,
            (step, _) => step,
        };
        if !present.iter().any(|name| callers.contains(name)) {
            continue;
        }
        let ops = || code.collect(|op| callers.contains(op.name()));
        match step {
            Passes(pipeline) => patterns::run_passes(code, pipeline)?,
            Branches if keeps_structure => structured::lower_parallel_loops(code),
            Branches => {
                let all = code.collect(|op| op.name() == "scf.index_switch");
                all.into_iter().for_each(switches::narrow_cases);
                patterns::lower_to_branches(code)
            }
            Simplify(group) => patterns::simplify(&ops(), group),
            Replace(replace) => ops().into_iter().for_each(replace),
            Math => crate::math::expand(code, output, options)?,
            TypeCasts => {
                (ops().into_iter()).for_each(|op| memory::view_as_vector(op, platform, index))
            }
            OnlyOnGpu(_) | OnlyOnCpu(_) => continue,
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
    // A `memref.alloca_scope` saves the stack's top, which is in that space too.
    for save in code.collect(|op| op.name() == "llvm.intr.stacksave") {
        let top = save.result(0);
        if top.users().all(|op| op.name() == "llvm.intr.stackrestore") {
            top.set_type(code.context().pointer_type(space));
        }
    }
}
