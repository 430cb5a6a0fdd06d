//! Turns values into operands. A pointer is cast just before each use that needs another pointee.

use super::{Body, CAST, INSERT_ELEMENT, INSERT_VALUE};
use crate::metallib::{
    code::{Field, Field::*, Operand, Source},
    opcodes,
    types::{Type, TypeId},
    values::ValueId,
};
use mlir_atomics_llvm::module::{LlvmBlock, LlvmValue};

/// Whether a constant holds neither an address nor an expression.
fn is_plain(constant: LlvmValue) -> bool {
    !constant.is_global()
        && constant.opcode().is_none()
        && constant.constant_operands().into_iter().all(is_plain)
}

pub fn module_value(id: ValueId, ty: TypeId) -> Operand {
    let source = Source::Module(id);
    Operand { source, ty }
}

impl Body<'_> {
    pub(super) fn block(&self, block: LlvmBlock) -> Field {
        Number(self.block_numbers[&block])
    }

    pub(super) fn byte(&mut self) -> TypeId {
        self.values.types.add(Type::Integer(8))
    }

    pub(super) fn typed(&mut self, value: LlvmValue) -> Result<Field, String> {
        self.value(value).map(Typed)
    }

    pub(super) fn implied(&mut self, value: LlvmValue) -> Result<Field, String> {
        self.value(value).map(Implied)
    }

    pub(super) fn pointer_to(
        &mut self,
        pointee: TypeId,
        pointer: LlvmValue,
    ) -> Result<Field, String> {
        let plain = self.values.types.of(pointer.ty())?;
        let ty = self.values.types.pointing_to(pointee, plain);
        self.operand_as(pointer, ty).map(Typed)
    }

    /// A value that, if it is a pointer, points to bytes.
    pub(super) fn value(&mut self, value: LlvmValue) -> Result<Operand, String> {
        let ty = self.values.types.of(value.ty())?;
        self.operand_as(value, ty)
    }

    pub(super) fn operand_as(&mut self, value: LlvmValue, ty: TypeId) -> Result<Operand, String> {
        let operand = self.operand(value)?;
        Ok(match operand.ty == ty {
            true => operand,
            false => self.cast(opcodes::BITCAST, operand, ty),
        })
    }

    pub(super) fn cast(&mut self, cast: u64, from: Operand, ty: TypeId) -> Operand {
        (self.code).define(CAST, vec![Typed(from), Number(ty), Number(cast)], ty)
    }

    /// A value with whatever pointee it has. A constant that is made from an address becomes
    /// instructions, which is the form that is reported to run.
    pub(super) fn operand(&mut self, value: LlvmValue) -> Result<Operand, String> {
        if let Some((_, position)) = value.as_argument() {
            let (source, ty) = (Source::Local(position as u64), self.parameters[position]);
            return Ok(Operand { source, ty });
        }
        let ty = self.values.type_of(value)?;
        if value.is_instruction() {
            let source = Source::Instruction(value);
            return Ok(Operand { source, ty });
        }
        if value.is_global() || is_plain(value) {
            return Ok(module_value(self.values.constant(value, ty)?, ty));
        }
        match value.elements() {
            Some(elements) => self.assemble(ty, &elements),
            None => (self.record(value)).map(|(code, fields)| self.code.define(code, fields, ty)),
        }
    }

    /// Inserts the elements one by one.
    fn assemble(&mut self, ty: TypeId, elements: &[LlvmValue]) -> Result<Operand, String> {
        let mut whole = module_value(self.values.undefined(ty), ty);
        for (index, &element) in (0..).zip(elements) {
            let element = self.value(element)?;
            whole = if let Type::Vector(..) = self.values.types[ty] {
                let word = self.values.types.add(Type::Integer(32));
                let lane = module_value(self.values.number(word, index), word);
                let fields = vec![Typed(whole), Implied(element), Typed(lane)];
                self.code.define(INSERT_ELEMENT, fields, ty)
            } else {
                let fields = vec![Typed(whole), Typed(element), Number(index)];
                self.code.define(INSERT_VALUE, fields, ty)
            };
        }
        Ok(whole)
    }
}
