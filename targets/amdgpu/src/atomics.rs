//! Reads AMD's buffer atomic intrinsics and their `rocdl` ops, for the import.
//!
//! Each becomes a relaxed access through a fat pointer with the same descriptor and offset. So an
//! offset that is out of range still does nothing, and the fences around it keep their meaning.

use crate::buffer::{DESCRIPTOR_SPACE, FAT_POINTER_SPACE};
use mlir_atomics_conversions::analysis::{
    AtomicReader, Callee, NOT_IMPORTED, Source, UNEXPECTED_TYPES, VendorAddress, VendorAtomic,
    VendorCall,
};
use mlir_atomics_dialects::{Operation, Ordering, Promise, Query, RmwKind::*, Scope};
use mlir_atomics_ir::{NameSet, Scalar, ValueType};
use std::sync::LazyLock;

pub const READER: AtomicReader = AtomicReader {
    looks_atomic,
    read,
    ..AtomicReader::NONE
};

/// The cache bit that asks for the old value. LLVM sets it by whether the result is used.
const RETURNS_OLD: i64 = 1;

fn looks_atomic(callee: &Callee) -> bool {
    static NAMES: LazyLock<NameSet> = LazyLock::new(|| {
        NameSet::new(
            "{rocdl,llvm.amdgcn}.{raw,struct}.{,ptr.}{buffer.atomic,atomic.buffer}.*
             llvm.amdgcn.{,flat.,global.,image.,cooperative.}atomic.*
             llvm.amdgcn.ds.{append,consume,ordered,fadd,fmin,fmax}.*
             amdgpu.raw_buffer_atomic_{cmpswap,fadd,fmax,smax,umin}",
        )
    });
    let is_instruction = |word: &str| match Vec::from_iter(word.splitn(3, '_'))[..] {
        ["global" | "flat" | "buffer" | "image" | "s", "atomic", _] => true,
        ["ds", name, _] => "add sub rsub inc dec min max and or xor mskor cmpst cmpstore wrxchg \
                            storexchg pk cond"
            .split(' ')
            .any(|listed| listed == name),
        _ => false,
    };
    match callee {
        Callee::Named(name) => NAMES.contains(name),
        Callee::Assembly { text, .. } => {
            (text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')).any(is_instruction)
        }
    }
}

fn read(call: &VendorCall) -> Result<VendorAtomic, String> {
    let Callee::Named(name) = call.callee else {
        return Err(NOT_IMPORTED.into());
    };
    let operation = operation(name).ok_or(NOT_IMPORTED)?;
    // A compare-exchange takes its new value first.
    let values: &[usize] = match operation {
        Operation::Cmpxchg { .. } => &[1, 0],
        _ => &[0],
    };
    let base = values.len();
    let Some(&[descriptor, offset, scalar_offset, cache_bits]) = call.inputs.get(base..) else {
        return Err(UNEXPECTED_TYPES.into());
    };
    if scalar_offset.constant != Some(0) {
        return Err("it has a scalar offset, which the range check may leave out".into());
    }
    let cache_bits = (cache_bits.constant).ok_or("its cache bits are no constant")?;
    let has_address =
        descriptor.ty.is_some_and(is_descriptor) && offset.ty == Some(ValueType::int(32));
    let ty = (call.inputs[0].ty).and_then(|ty| accessed_type(operation, ty));
    let ty = ty.filter(|_| has_address).ok_or(UNEXPECTED_TYPES)?;

    // The instruction works only on such memory, so whoever chose it has promised that.
    let query = Query {
        scope: Scope::System,
        per_element: ty.lanes() > 1,
        ..Query::new(operation, ty)
    };
    let query = (query.assuming(Promise::CoarseGrained)).assuming(Promise::NotRemote);
    let address = VendorAddress {
        base,
        spaces: vec![DESCRIPTOR_SPACE, FAT_POINTER_SPACE],
        offset: Source::Input(base + 1),
    };
    Ok(VendorAtomic {
        encoded_scope: Some(("aux", i64::from(cache_bits as u32) & !RETURNS_OLD)),
        ..VendorAtomic::of_inputs(call, query, address, values)?
    })
}

fn operation(name: &str) -> Option<Operation> {
    let name = (name.strip_prefix("llvm.amdgcn.raw.")).or(name.strip_prefix("rocdl.raw."))?;
    let name = name.strip_prefix("ptr.").unwrap_or(name);
    let parts = Vec::from_iter(name.strip_prefix("buffer.atomic.")?.split('.'));
    Some(Operation::Rmw(match parts[..] {
        ["cmpswap", ..] => {
            let (failure, weak) = (Ordering::Relaxed, false);
            return Some(Operation::Cmpxchg { failure, weak });
        }
        ["cond", "sub", ..] => UsubCond,
        ["sub", "clamp", ..] => UsubSat,
        ["swap", ..] => Xchg,
        ["smin", ..] => Min,
        ["smax", ..] => Max,
        ["inc", ..] => UincWrap,
        ["dec", ..] => UdecWrap,
        [name, ..] => [Add, Sub, And, Or, Xor, Umin, Umax, Fadd, Fmin, Fmax]
            .into_iter()
            .find(|kind| kind.name() == name)?,
        [] => return None,
    }))
}

fn is_descriptor(ty: ValueType) -> bool {
    match ty.element {
        Scalar::Pointer { space, .. } => space == DESCRIPTOR_SPACE && ty.lanes() == 1,
        _ => ty == ValueType::int(32).with_lanes(4),
    }
}

/// The operations that only move bits take them as an integer.
fn accessed_type(operation: Operation, ty: ValueType) -> Option<ValueType> {
    match (operation, ty.element) {
        (_, Scalar::Pointer { .. } | Scalar::Index { .. }) => None,
        (Operation::Cmpxchg { .. } | Operation::Rmw(Xchg), _) => Some(ty.as_int()),
        (Operation::Rmw(kind), _) if kind.is_float() => ty.is_float().then_some(ty),
        _ => (ty == ty.as_int()).then_some(ty),
    }
}
