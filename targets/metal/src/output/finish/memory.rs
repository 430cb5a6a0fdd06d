//! The loads, stores and addresses that Apple's compiler gets wrong.

use super::{
    apply,
    instructions::cast_by_lanes,
    intrinsics::{arguments, stem_of, suffix},
    widths::is_plain_width,
};
use crate::{expand::MAX_ELEMENTS, output::CONSTANT_SPACE};
use mlir_atomics_llvm::module::{Editor, LlvmType, LlvmValue, Module, Opcode::*, TypeShape};
use std::{cell::RefCell, collections::HashMap};

/// Whether it is a load or a store that is not atomic.
pub fn is_plain_access(instruction: LlvmValue) -> bool {
    matches!(instruction.opcode(), Some(LLVMLoad | LLVMStore)) && !instruction.is_atomic()
}

pub fn is_aggregate(ty: LlvmType) -> bool {
    matches!(
        ty.shape(),
        TypeShape::Struct { .. } | TypeShape::Array { .. }
    )
}

pub fn split_aggregate_load(e: &Editor, load: LlvmValue) -> Option<LlvmValue> {
    let applies = is_aggregate(load.ty()) && is_plain_access(load);
    let mut budget = MAX_ELEMENTS;
    applies.then(|| load_fields(e, load, load.ty(), load.operands()[0], 0, &mut budget))?
}

/// Gives up after `budget` parts.
fn load_fields(
    e: &Editor,
    load: LlvmValue,
    ty: LlvmType,
    pointer: LlvmValue,
    offset: u64,
    budget: &mut u32,
) -> Option<LlvmValue> {
    let module = e.module();
    let fields: Vec<(LlvmType, u64)> = match ty.shape() {
        TypeShape::Struct { fields, .. } => {
            let offsets = (0..).map(|index| module.field_offset(ty, index));
            fields.into_iter().zip(offsets).collect()
        }
        TypeShape::Array { length, element } if length <= (*budget).into() => {
            Vec::from_iter((0..length).map(|index| (element, index * module.size_of(element))))
        }
        TypeShape::Array { .. } => return None,
        _ => return Some(e.load_part(load, ty, pointer, offset)),
    };
    let mut values = Vec::new();
    for (index, (field, own_offset)) in (0..).zip(fields) {
        *budget = budget.checked_sub(1)?;
        let address = e.gep(ty, pointer, &[0, index].map(|it| e.int_type(32).int(it)));
        values.push(load_fields(
            e,
            load,
            field,
            address,
            offset + own_offset,
            budget,
        )?);
    }
    Some(e.assemble(ty, &values))
}

/// In memory, a vector of lanes such as `i1` is one packed integer.
pub fn access_packed_vector(e: &Editor, access: LlvmValue) -> Option<LlvmValue> {
    let operands = is_plain_access(access).then(|| access.operands())?;
    let ty = if let [value, _] = operands[..] {
        value.ty()
    } else {
        access.ty()
    };
    let lane_bits = ty.int_bits().filter(|&bits| !is_plain_width(bits))?;
    let bits = lane_bits.checked_mul(ty.lanes()?);
    let packed = e.int_type(bits.filter(|&bits| bits <= super::widths::MAX_BITS)?);
    Some(match operands[..] {
        [value, pointer] => e.store_part(access, cast_by_lanes(e, value, packed)?, pointer, 0),
        _ => cast_by_lanes(e, e.load_part(access, packed, operands[0], 0), ty)?,
    })
}

/// A one-byte access is lost behind a byte offset of a byte offset.
pub fn join_byte_offsets(e: &Editor, address: LlvmValue) -> Option<LlvmValue> {
    let byte_offset = |address: LlvmValue| {
        let step = address
            .accessed_type()
            .filter(|step| step.lanes().is_none())?;
        match address.operands()[..] {
            [base, offset] if step.int_bits()? <= 8 && address.pointer_space().is_some() => {
                Some((base, offset))
            }
            _ => None,
        }
    };
    let (mut base, offset) = byte_offset(address)?;
    byte_offset(base)?;
    let long = e.int_type(64);
    let mut total = e.resize(offset, long, true);
    while let Some((earlier, offset)) = byte_offset(base) {
        (base, total) = (
            earlier,
            e.binary(LLVMAdd, e.resize(offset, long, true), total),
        );
    }
    Some(e.gep(e.int_type(8), base, &[total]))
}

/// Reads constants from the constant space, which is the only one that Metal initialises. The
/// optimiser's switch tables are in space 0.
pub fn move_constants(module: &mut Module) -> Result<(), String> {
    let copies = RefCell::default();
    let read_copy = |e: &Editor, reader: LlvmValue| {
        if reader.opcode() == Some(LLVMLoad) && is_plain_access(reader) {
            let pointer = in_constant_space(e, reader.operands()[0], &copies)?;
            return Some(e.load_part(reader, reader.ty(), pointer, 0));
        }
        stem_of(reader).filter(|stem| stem == "memcpy")?;
        let mut arguments = arguments(reader);
        arguments[1] = in_constant_space(e, arguments[1], &copies)?;
        let types = Vec::from_iter(arguments[..3].iter().map(|it| suffix(it.ty())));
        Some(e.call(
            &format!("llvm.memcpy.{}", types.join(".")),
            &arguments,
            reader.ty(),
        ))
    };
    match apply(module, &read_copy) {
        true => module.run_passes("function(dce),globaldce", None),
        false => Ok(()),
    }
}

/// The same place in a copy of the constant that `pointer` points into, if that is misplaced.
fn in_constant_space(
    e: &Editor,
    mut pointer: LlvmValue,
    copies: &RefCell<HashMap<LlvmValue, LlvmValue>>,
) -> Option<LlvmValue> {
    /// Keeps the cost linear.
    const MAX_STEPS: usize = 16;
    let mut steps = Vec::new();
    while pointer.opcode() == Some(LLVMGetElementPtr) && steps.len() < MAX_STEPS {
        steps.push((pointer.accessed_type()?, pointer.operands()));
        pointer = pointer.operands()[0];
    }
    pointer.initializer()?;
    if !pointer.is_read_only() || pointer.pointer_space()? >= CONSTANT_SPACE {
        return None;
    }
    let mut copies = copies.borrow_mut();
    let copy = *(copies.entry(pointer)).or_insert_with(|| e.copy_constant(pointer, CONSTANT_SPACE));
    let repeat = |base, (step, operands): (_, Vec<_>)| e.gep(step, base, &operands[1..]);
    Some(steps.into_iter().rev().fold(copy, repeat))
}
