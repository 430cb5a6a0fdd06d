//! The values that a whole module shares: first its symbols, then its constants.

use super::{
    bitstream::{Bitstream, Block, signed},
    opcodes,
    types::{Type, TypeId, Types},
};
use indexmap::{IndexMap, IndexSet};
use mlir_atomics_llvm::module::{LlvmValue, Opcode};
use std::collections::HashMap;

const SET_TYPE: u64 = 1;
const ZERO: u64 = 2;
const UNDEFINED: u64 = 3;
const INTEGER: u64 = 4;
const FLOAT: u64 = 6;
const AGGREGATE: u64 = 7;
const BINARY: u64 = 10;
const CAST: u64 = 11;
const ADDRESS: u64 = 12;
const IN_BOUNDS_ADDRESS: u64 = 20;
const NUMBERS: u64 = 22;

/// A position among the symbols and constants.
pub type ValueId = u64;

#[derive(PartialEq, Eq, Hash)]
struct Constant {
    ty: TypeId,
    code: u64,
    fields: Vec<u64>,
}

pub struct Values {
    pub types: Types,
    /// Each variable with the type that it holds, and then each function with its own.
    pub symbols: IndexMap<LlvmValue, TypeId>,
    constants: IndexSet<Constant>,
    translated: HashMap<(LlvmValue, TypeId), ValueId>,
}

impl Values {
    pub fn new(types: Types, symbols: IndexMap<LlvmValue, TypeId>) -> Self {
        Self {
            types,
            symbols,
            constants: IndexSet::new(),
            translated: HashMap::new(),
        }
    }

    pub fn count(&self) -> u64 {
        (self.symbols.len() + self.constants.len()) as u64
    }

    /// The type that a reader gives to the result of an instruction, or to a constant. Only a
    /// symbol, an `alloca` and a `getelementptr` point to anything but bytes.
    pub fn type_of(&mut self, value: LlvmValue) -> Result<TypeId, String> {
        let plain = self.types.of(value.ty())?;
        let pointee = match (self.symbols.get(&value), value.accessed_type()) {
            (Some(&pointee), _) => pointee,
            (None, Some(accessed)) => {
                let mut pointee = self.types.in_memory(accessed)?;
                for index in value.operands().into_iter().skip(2) {
                    // The index into a struct is a constant, or a vector that repeats one.
                    let lane = index.elements().and_then(|lanes| lanes.first().copied());
                    let field = lane.unwrap_or(index).scalar_bits().unwrap_or(0);
                    pointee = self.types.part(pointee, field as usize)?;
                }
                pointee
            }
            (None, None) => return Ok(plain),
        };
        Ok(self.types.pointing_to(pointee, plain))
    }

    /// A constant as `ty`, which may differ from its own type in pointees and in the width of `i1`.
    pub fn constant(&mut self, value: LlvmValue, ty: TypeId) -> Result<ValueId, String> {
        if let Some(&id) = self.translated.get(&(value, ty)) {
            return Ok(id);
        }
        let id = self.translate(value, ty)?;
        self.translated.insert((value, ty), id);
        Ok(id)
    }

    fn translate(&mut self, value: LlvmValue, ty: TypeId) -> Result<ValueId, String> {
        // Poison becomes `undef`, which refines it, and which every release of macOS reads.
        if value.is_undefined() {
            return Ok(self.undefined(ty));
        }
        if value.is_zero() {
            return Ok(self.add(ty, ZERO, []));
        }
        if let Some(bits) = value.scalar_bits() {
            return Ok(self.number(ty, bits));
        }
        if let Some(elements) = value.elements() {
            return self.elements(ty, &elements);
        }
        let own = self.type_of(value)?;
        if own != ty {
            let cast = match self.types[own] {
                Type::Integer(_) => opcodes::ZERO_EXTEND,
                _ => opcodes::BITCAST,
            };
            let id = self.constant(value, own)?;
            return Ok(self.add(ty, CAST, [cast, own, id]));
        }
        match self.symbols.get_index_of(&value) {
            Some(position) => Ok(position as ValueId),
            None => self.expression(value, ty),
        }
    }

    fn elements(&mut self, ty: TypeId, elements: &[LlvmValue]) -> Result<ValueId, String> {
        let holds_numbers = match self.types[ty] {
            Type::Array(_, element) | Type::Vector(_, element) => matches!(
                self.types[element],
                Type::Integer(8 | 16 | 32 | 64) | Type::Half | Type::BFloat | Type::Float
            ),
            _ => false,
        };
        let numbers: Option<Vec<_>> = elements.iter().map(|it| it.scalar_bits()).collect();
        if let Some(numbers) = numbers.filter(|_| holds_numbers) {
            return Ok(self.add(ty, NUMBERS, numbers));
        }
        let mut ids = Vec::new();
        for (index, &element) in elements.iter().enumerate() {
            ids.push(self.constant(element, self.types.part(ty, index)?)?);
        }
        Ok(self.aggregate(ty, ids))
    }

    fn expression(&mut self, value: LlvmValue, ty: TypeId) -> Result<ValueId, String> {
        let refusal = || "a metallib cannot hold this constant: compute it in the kernel".into();
        let opcode = value.opcode().ok_or_else(refusal)?;
        let (mut code, mut fields) = (BINARY, Vec::from_iter(opcodes::binary(opcode)));
        let mut pointee = None;
        if let Some(cast) = opcodes::cast(opcode) {
            (code, fields) = (CAST, vec![cast]);
        } else if let (Opcode::LLVMGetElementPtr, Some(stepped)) = (opcode, value.accessed_type()) {
            code = if value.is_in_bounds() {
                IN_BOUNDS_ADDRESS
            } else {
                ADDRESS
            };
            pointee = Some(self.types.in_memory(stepped)?);
            fields.extend(pointee);
        } else if fields.is_empty() {
            return Err(refusal());
        }
        for operand in value.operands() {
            let mut wanted = self.types.of(operand.ty())?;
            if let Some(pointee) = pointee.take() {
                wanted = self.types.pointing_to(pointee, wanted);
            }
            fields.extend((code != BINARY).then_some(wanted));
            fields.push(self.constant(operand, wanted)?);
        }
        Ok(self.add(ty, code, fields))
    }

    pub fn undefined(&mut self, ty: TypeId) -> ValueId {
        self.add(ty, UNDEFINED, [])
    }

    pub fn aggregate(&mut self, ty: TypeId, elements: Vec<ValueId>) -> ValueId {
        self.add(ty, AGGREGATE, elements)
    }

    /// An integer or a float with these bits.
    pub fn number(&mut self, ty: TypeId, bits: u64) -> ValueId {
        let Type::Integer(width) = self.types[ty] else {
            return self.add(ty, FLOAT, [bits]);
        };
        let extended = ((bits << (64 - width)) as i64) >> (64 - width);
        self.add(ty, INTEGER, [signed(extended)])
    }

    fn add(&mut self, ty: TypeId, code: u64, fields: impl Into<Vec<u64>>) -> ValueId {
        let fields = fields.into();
        let (position, _) = self.constants.insert_full(Constant { ty, code, fields });
        (self.symbols.len() + position) as ValueId
    }

    pub fn write_constants(&self, stream: &mut Bitstream) {
        stream.block(Block::Constants, |stream| {
            let mut current = None;
            for constant in &self.constants {
                if current.replace(constant.ty) != Some(constant.ty) {
                    stream.record(SET_TYPE, [constant.ty]);
                }
                stream.record(constant.code, constant.fields.iter().copied());
            }
        });
    }
}
