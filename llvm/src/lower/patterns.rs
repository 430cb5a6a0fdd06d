//! Safe calls of upstream's passes and patterns.
#![allow(unsafe_code)]

use crate::{
    MlirStringRef,
    output::{Platform, TargetPatterns},
};
use mlir_atomics_ir::{Attr, Context, Op, Reported};
use mlir_sys::*;
use std::{ffi::c_void, slice};

#[repr(C)]
struct Conversion {
    index_bits: u32,
    data_layout: MlirStringRef,
    cpu: MlirStringRef,
    intrinsic_dialect: MlirStringRef,
    add_target_patterns: Option<TargetPatterns>,
    prefers_common_pattern: unsafe extern "C" fn(MlirStringRef) -> bool,
    address_space: unsafe extern "C" fn(MlirAttribute, *const c_void) -> i64,
    data: *const c_void,
}

/// Sets of upstream's patterns that must not run together. `cpp/Conversion.cpp` has its twin.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum PatternGroup {
    /// Gives ops that have a conversion to LLVM.
    General,
    /// Moves the mask of a `vector.mask` into the access under it.
    Masks,
    /// Takes the transposes and broadcasts out of vector transfers.
    Permutations,
    /// Takes vector transfers down to one dimension, and prints down to scalars.
    Transfers,
    /// Spells out conversions with a scale.
    Scales,
}

unsafe extern "C" {
    fn atomicsVisitOpNames(
        context: MlirContext,
        dialect: MlirStringRef,
        visit: MlirStringCallback,
        data: *mut c_void,
    );
    fn atomicsSimplifyOps(count: isize, ops: *const MlirOperation, group: PatternGroup);
    fn atomicsLowerToBranches(count: isize, ops: *const MlirOperation) -> bool;
    fn atomicsConvertToLlvm(code: MlirOperation, how: *const Conversion) -> bool;
}

fn string_ref(text: &str) -> MlirStringRef {
    MlirStringRef {
        data: text.as_ptr().cast(),
        length: text.len(),
    }
}

unsafe fn string(text: MlirStringRef) -> String {
    match text.length {
        0 => String::new(),
        length => {
            String::from_utf8_lossy(unsafe { slice::from_raw_parts(text.data.cast(), length) })
                .into()
        }
    }
}

/// A callback whose data is a `Vec<String>`.
unsafe extern "C" fn push(text: MlirStringRef, texts: *mut c_void) {
    unsafe { (*texts.cast::<Vec<String>>()).push(string(text)) }
}

/// Runs a pipeline of upstream's passes on `op`, without the verifier.
pub fn run_passes(op: Op, pipeline: &str) -> Result<(), Reported> {
    let mut complaint = Vec::<String>::new();
    let succeeded = unsafe {
        let manager = mlirPassManagerCreate(op.context().to_raw());
        mlirPassManagerEnableVerifier(manager, false);
        let passes = mlirPassManagerGetAsOpPassManager(manager);
        let (text, data) = (string_ref(pipeline), (&raw mut complaint).cast());
        let succeeded = mlirOpPassManagerAddPipeline(passes, text, Some(push), data).value != 0
            && mlirPassManagerRunOnOp(manager, op.to_raw()).value != 0;
        mlirPassManagerDestroy(manager);
        succeeded
    };
    match succeeded {
        true => Ok(()),
        false if complaint.is_empty() => Err(Reported),
        false => Err(op.error(complaint.concat()).into()),
    }
}

/// The names of all the ops that a dialect registers.
pub fn op_names_of(context: Context, dialect: &str) -> Vec<String> {
    let mut names = Vec::<String>::new();
    context.load_dialect(dialect);
    let data = (&raw mut names).cast();
    unsafe { atomicsVisitOpNames(context.to_raw(), string_ref(dialect), Some(push), data) };
    names
}

/// Rewrites these ops into simpler ones. It touches no other op, so none of our atomics.
pub fn simplify(ops: &[Op], group: PatternGroup) {
    if !ops.is_empty() {
        unsafe { atomicsSimplifyOps(ops.len() as isize, ops.as_ptr().cast(), group) }
    }
}

/// Does what `convert-scf-to-cf` does, whose time and memory grow with the square of a block.
pub fn lower_to_branches(code: Op) {
    fn gather_outermost(parent: Op, found: &mut Vec<Op>) {
        for op in parent.children() {
            match op.dialect() == "scf" && op.regions().next().is_some() {
                true => found.push(op),
                false => gather_outermost(op, found),
            }
        }
    }
    loop {
        let mut ops = Vec::new();
        gather_outermost(code, &mut ops);
        if ops.is_empty()
            || !unsafe { atomicsLowerToBranches(ops.len() as isize, ops.as_ptr().cast()) }
        {
            return;
        }
    }
}

/// Takes each `scf` op one step towards branches. Inner ops must come before outer ones.
pub fn lower_scf_ops(ops: &[Op]) {
    for op in ops {
        unsafe { atomicsLowerToBranches(1, std::ptr::from_ref(op).cast()) };
    }
}

/// Converts every op that has a pattern, and leaves the rest.
pub fn convert_to_llvm(
    code: Op,
    platform: &Platform,
    data_layout: &str,
    index_bits: u32,
) -> Result<(), Reported> {
    unsafe extern "C" fn prefers_common_pattern(op: MlirStringRef) -> bool {
        super::upstream::needs_no_library(&unsafe { string(op) })
    }
    unsafe extern "C" fn address_space(space: MlirAttribute, platform: *const c_void) -> i64 {
        let (platform, space) = unsafe { (&*platform.cast::<Platform>(), Attr::from_raw(space)) };
        platform.address_space(space).map_or(-1, i64::from)
    }
    let how = Conversion {
        index_bits,
        data_layout: string_ref(data_layout),
        cpu: string_ref(platform.patterns_cpu.unwrap_or(&platform.cpu)),
        intrinsic_dialect: string_ref(platform.intrinsic_dialect.unwrap_or("llvm")),
        add_target_patterns: platform.patterns,
        prefers_common_pattern,
        address_space,
        data: std::ptr::from_ref(platform).cast(),
    };
    let converted = unsafe { atomicsConvertToLlvm(code.to_raw(), &how) };
    converted.then_some(()).ok_or(Reported)
}

/// Makes the uses of a symbol in `module` refer to another. False if unknown ops may hide some.
pub fn redirect_symbol_uses(module: Op, old: &str, new: &str) -> bool {
    let (old, new) = (string_ref(old), string_ref(new));
    unsafe { mlirSymbolTableReplaceAllSymbolUses(old, new, module.to_raw()).value != 0 }
}
