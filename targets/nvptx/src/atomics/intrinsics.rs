//! Reads NVVM's atomic intrinsics.

use mlir_atomics_conversions::analysis::{
    NOT_IMPORTED, Source, UNEXPECTED_TYPES, VendorAddress, VendorAtomic, VendorCall,
};
use mlir_atomics_dialects::{Operation, Ordering, Query, RmwKind::*, Scope};
use mlir_atomics_ir::{NameSet, Scalar};
use std::sync::LazyLock;

pub fn looks_atomic(name: &str) -> bool {
    static NAMES: LazyLock<NameSet> = LazyLock::new(|| {
        NameSet::new("llvm.nvvm.atomic.* {nvvm,llvm.nvvm}.cp.async.bulk.tensor.reduce.*")
    });
    NAMES.contains(name)
}

pub fn read(name: &str, call: &VendorCall) -> Result<VendorAtomic, String> {
    let name = name.strip_prefix("llvm.nvvm.atomic.").ok_or(NOT_IMPORTED)?;
    let (operation, ordering, scope) = match Vec::from_iter(name.split('.'))[..] {
        // LLVM's reader upgrades these older ones to an `atomicrmw` with this ordering and scope.
        ["load", "add", ..] => (Operation::Rmw(Fadd), Ordering::SeqCst, Scope::System),
        ["load", name @ ("inc" | "dec"), ..] => {
            (operation(name, "i")?, Ordering::SeqCst, Scope::System)
        }
        [name, "gen", class, "cta", ..] => {
            (operation(name, class)?, Ordering::Relaxed, Scope::Workgroup)
        }
        [name, "gen", class, "sys", ..] => {
            (operation(name, class)?, Ordering::Relaxed, Scope::System)
        }
        _ => return Err(NOT_IMPORTED.into()),
    };
    let values: &[usize] = match operation {
        Operation::Cmpxchg { .. } => &[1, 2],
        _ => &[1],
    };
    let types: Option<Vec<_>> = call.inputs.iter().map(|input| input.ty).collect();
    let Some(&[pointer, ty, ..]) = types.as_deref().filter(|it| it.len() == values.len() + 1)
    else {
        return Err(UNEXPECTED_TYPES.into());
    };
    let is_float = operation == Operation::Rmw(Fadd);
    let has_class = ty.is_float() == is_float && (is_float || ty == ty.as_int());
    let (Scalar::Pointer { space, .. }, 1, true) = (pointer.element, pointer.lanes(), has_class)
    else {
        return Err(UNEXPECTED_TYPES.into());
    };
    let query = Query {
        ordering,
        scope,
        per_element: ty.lanes() > 1,
        ..Query::new(operation, ty)
    };
    let address = VendorAddress {
        base: 0,
        spaces: vec![space],
        offset: Source::Constant(0),
    };
    VendorAtomic::of_inputs(call, query, address, values)
}

fn operation(name: &str, class: &str) -> Result<Operation, &'static str> {
    Ok(Operation::Rmw(match (name, class) {
        ("cas", "i") => {
            let (failure, weak) = (Ordering::Relaxed, false);
            return Ok(Operation::Cmpxchg { failure, weak });
        }
        ("add", "f") => Fadd,
        ("add", "i") => Add,
        ("and", "i") => And,
        ("or", "i") => Or,
        ("xor", "i") => Xor,
        ("exch", "i") => Xchg,
        ("inc", "i") => UincWrap,
        ("dec", "i") => UdecWrap,
        // LLVM selects the signed instruction, even where clang's builtin was unsigned.
        ("min", "i") => Min,
        ("max", "i") => Max,
        _ => return Err(NOT_IMPORTED),
    }))
}
