//! Lets the targets read the calls of an LLVM module that are their vendors' atomics.

use crate::module::{LlvmType, LlvmValue, Opcode, TypeShape};
use mlir_atomics_conversions::analysis::{CallInput, Callee, VendorAtomic, VendorCall, Vendors};
use mlir_atomics_ir::{Float, Scalar, Shape, ValueType};

/// What the instruction does, if it is a vendor's atomic that is understood.
pub fn understood(vendors: &Vendors, instruction: LlvmValue) -> Option<VendorAtomic> {
    read(vendors, instruction)?.ok()
}

/// `None` unless it is a call that looks atomic. An error is the warning for one that is not understood.
pub fn read(vendors: &Vendors, call: LlvmValue) -> Option<Result<VendorAtomic, String>> {
    let called = call.callee()?;
    let callee = match called.as_assembly() {
        Some(assembly) => Callee::Assembly {
            text: assembly.text,
            constraints: assembly.constraints,
        },
        None if called.is_function() && !called.has_body() => Callee::Named(called.name()),
        None => return None,
    };
    let reader = vendors.atomic_reader(&callee)?;
    if call.opcode() != Some(Opcode::LLVMCall) || call.has_operand_bundles() {
        return Some(Err(callee.left_alone("it is no plain call")));
    }

    let mut arguments = call.operands();
    arguments.pop();
    let input = |value: LlvmValue| CallInput {
        ty: value_type(value.ty()),
        constant: value.as_integer(),
    };
    let outputs = match call.ty().shape() {
        TypeShape::Void => Vec::new(),
        TypeShape::Struct { fields, .. } if !fields.is_empty() => fields,
        _ => vec![call.ty()],
    };
    let atomic = (reader.read)(&VendorCall {
        callee: &callee,
        inputs: arguments.into_iter().map(input).collect(),
        outputs: outputs.into_iter().map(value_type).collect(),
    });
    Some(atomic.map_err(|reason| callee.left_alone(&reason)))
}

/// As for an MLIR type, a pointer comes out 64 bits wide.
pub fn value_type(ty: LlvmType) -> Option<ValueType> {
    let element = match ty.shape() {
        TypeShape::Integer { bits } => Scalar::Int(bits),
        TypeShape::Half => Scalar::Float(Float::F16),
        TypeShape::BFloat => Scalar::Float(Float::Bf16),
        TypeShape::Float => Scalar::Float(Float::F32),
        TypeShape::Other if ty.to_string() == "double" => Scalar::Float(Float::F64),
        TypeShape::Pointer { space } => Scalar::Pointer { space, bits: 64 },
        TypeShape::Vector { lanes, element } if lanes <= ValueType::MAX_LANES => {
            let element = value_type(element)?.element;
            let shape = Shape::Vector(lanes);
            let is_whole = element.bits() == element.stored_bits();
            return is_whole.then_some(ValueType { element, shape });
        }
        _ => return None,
    };
    Some(element.into())
}
