//! Translates a function's body into records.

mod operands;

use super::{
    attributes::Attributes,
    bitstream::alignment,
    code::{Code, Field, Field::*, Operand, Source},
    opcodes,
    signatures::copied_type,
    types::{Type, TypeId},
    values::Values,
};
use mlir_atomics_llvm::module::{LlvmBlock, LlvmValue, Opcode, TypeShape};
use operands::module_value;
use std::collections::HashMap;

const BINARY: u64 = 2;
const CAST: u64 = 3;
const EXTRACT_ELEMENT: u64 = 6;
const INSERT_ELEMENT: u64 = 7;
const SHUFFLE: u64 = 8;
const RETURN: u64 = 10;
const BRANCH: u64 = 11;
const SWITCH: u64 = 12;
const UNREACHABLE: u64 = 15;
const PHI: u64 = 16;
const ALLOCA: u64 = 19;
const LOAD: u64 = 20;
const EXTRACT_VALUE: u64 = 26;
const INSERT_VALUE: u64 = 27;
const COMPARE: u64 = 28;
const SELECT: u64 = 29;
const CALL: u64 = 34;
const ADDRESS: u64 = 43;
const STORE: u64 = 44;
const UNARY: u64 = 56;
const FREEZE: u64 = 58;

/// A record's code and its fields.
type Record = (u64, Vec<Field>);

struct Body<'a> {
    values: &'a mut Values,
    attributes: &'a mut Attributes,
    parameters: Vec<TypeId>,
    block_numbers: HashMap<LlvmBlock, u64>,
    code: Code,
}

pub fn translate(
    function: LlvmValue,
    values: &mut Values,
    attributes: &mut Attributes,
) -> Result<Code, String> {
    let (blocks, parameters) = (function.blocks(), parameter_types(function, values));
    let mut body = Body {
        code: Code::new(blocks.len(), parameters.len()),
        block_numbers: blocks.iter().copied().zip(0..).collect(),
        values,
        attributes,
        parameters,
    };
    let mut handed_to_phis = HashMap::<LlvmBlock, Vec<_>>::new();
    for phi in function.instructions() {
        for (value, block) in phi.incoming() {
            handed_to_phis.entry(block).or_default().push((phi, value));
        }
    }
    for block in blocks {
        for instruction in block.instructions() {
            if instruction.is_terminator() {
                // Nothing may stand before a phi, so its casts end the blocks that lead to it.
                for (phi, value) in handed_to_phis.remove(&block).unwrap_or_default() {
                    let operand = body.value(value)?;
                    body.code.incoming.insert((phi, block), operand);
                }
            }
            if let Some(Source::Local(position)) = body.append(instruction)?.map(|it| it.source) {
                body.code.results.insert(instruction, position);
            }
        }
    }
    Ok(body.code)
}

fn parameter_types(function: LlvmValue, values: &Values) -> Vec<TypeId> {
    match &values.types[values.symbols[&function]] {
        Type::Function { parameters, .. } => parameters.clone(),
        _ => Vec::new(),
    }
}

fn is_bool(value: LlvmValue) -> bool {
    value.ty().shape() == TypeShape::Integer { bits: 1 }
}

impl Body<'_> {
    /// Appends an instruction, or one that computes a constant expression, and gives its result.
    fn append(&mut self, instruction: LlvmValue) -> Result<Option<Operand>, String> {
        let (code, fields) = self.record(instruction)?;
        if instruction.ty().shape() == TypeShape::Void {
            self.code.push(code, fields);
            return Ok(None);
        }
        let ty = self.values.type_of(instruction)?;
        Ok(Some(self.code.define(code, fields, ty)))
    }

    /// Appends what the instruction needs before it, and gives its own record.
    fn record(&mut self, instruction: LlvmValue) -> Result<Record, String> {
        use Opcode::*;
        let refusal = || {
            let name = match instruction.is_instruction() {
                true => format!("LLVM's `{}`", instruction.opcode_name()),
                false => "this constant".into(),
            };
            let manner = if instruction.is_atomic() {
                " atomically"
            } else {
                ""
            };
            format!("a metallib cannot run {name}{manner}: use other instructions")
        };
        let opcode = instruction.opcode().filter(|_| !instruction.is_atomic());
        let opcode = opcode.ok_or_else(refusal)?;
        let operands = instruction.operands();
        let ty = self.values.types.of(instruction.ty())?;
        if let Some(cast) = opcodes::cast(opcode) {
            let from = self.operand(operands[0])?;
            return Ok((CAST, vec![Typed(from), Number(ty), Number(cast)]));
        }
        let indices = instruction.indices().into_iter().map(|i| Number(i.into()));
        let operation = opcodes::binary(opcode).or(instruction.predicate().map(u64::from));
        let (code, mut fields) = match (opcode, &operands[..], operation) {
            (_, &[a, b], Some(operation)) => {
                let is_comparison = matches!(opcode, LLVMICmp | LLVMFCmp);
                let code = if is_comparison { COMPARE } else { BINARY };
                (
                    code,
                    vec![self.typed(a)?, self.implied(b)?, Number(operation)],
                )
            }
            (LLVMFNeg, &[a], _) => (UNARY, vec![self.typed(a)?, Number(0)]),
            (LLVMFreeze, &[a], _) => (FREEZE, vec![self.typed(a)?]),
            (LLVMSelect, &[condition, a, b], _) => (
                SELECT,
                vec![self.typed(a)?, self.implied(b)?, self.typed(condition)?],
            ),
            (LLVMExtractElement, &[vector, lane], _) => (
                EXTRACT_ELEMENT,
                vec![self.typed(vector)?, self.typed(lane)?],
            ),
            (LLVMInsertElement, &[vector, value, lane], _) => {
                let fields = vec![self.typed(vector)?, self.implied(value)?, self.typed(lane)?];
                (INSERT_ELEMENT, fields)
            }
            (LLVMShuffleVector, &[a, b], _) if instruction.is_instruction() => {
                let mask = self.shuffle_mask(instruction);
                (SHUFFLE, vec![self.typed(a)?, self.implied(b)?, Typed(mask)])
            }
            (LLVMExtractValue, &[whole], _) => (
                EXTRACT_VALUE,
                [self.typed(whole)?].into_iter().chain(indices).collect(),
            ),
            (LLVMInsertValue, &[whole, part], _) => {
                let operands = [self.typed(whole)?, self.typed(part)?];
                (INSERT_VALUE, operands.into_iter().chain(indices).collect())
            }
            (LLVMPHI, ..) => {
                let mut fields = vec![Number(ty)];
                for (_, block) in instruction.incoming() {
                    fields.extend([Incoming(instruction, block), self.block(block)]);
                }
                (PHI, fields)
            }
            (LLVMAlloca, &[count], _) => self.alloca(instruction, count)?,
            (LLVMGetElementPtr, &[base, ref indices @ ..], _) => {
                self.address(instruction, base, indices)?
            }
            (LLVMLoad, &[pointer], _) => self.load(instruction, pointer)?,
            (LLVMStore, &[value, pointer], _) => self.store(instruction, value, pointer)?,
            (LLVMCall, &[ref arguments @ .., _], _) => return self.call(instruction, arguments),
            (LLVMRet, &[], _) => (RETURN, Vec::new()),
            (LLVMRet, &[value], _) => (RETURN, vec![self.typed(value)?]),
            (LLVMBr, &[first, ..], _) => self.branch(instruction, first)?,
            (LLVMSwitch, &[value, ..], _) => self.switch(instruction, value)?,
            (LLVMUnreachable, ..) => (UNREACHABLE, Vec::new()),
            _ => return Err(refusal()),
        };
        fields.extend(opcodes::flags(instruction).map(Number));
        Ok((code, fields))
    }

    fn shuffle_mask(&mut self, shuffle: LlvmValue) -> Operand {
        let (mask, values) = (shuffle.shuffle_mask(), &mut *self.values);
        let word = values.types.add(Type::Integer(32));
        let ty = values.types.add(Type::Vector(mask.len() as u32, word));
        let lanes = Vec::from_iter(mask.into_iter().map(|lane| match lane {
            Some(lane) => values.number(word, lane.into()),
            None => values.undefined(word),
        }));
        module_value(values.aggregate(ty, lanes), ty)
    }

    fn accessed_type(&mut self, instruction: LlvmValue) -> Result<TypeId, String> {
        let ty = instruction.accessed_type().unwrap_or(instruction.ty());
        self.values.types.in_memory(ty)
    }

    fn alloca(&mut self, alloca: LlvmValue, count: LlvmValue) -> Result<Record, String> {
        const NAMES_ALLOCATED_TYPE: u64 = 1 << 6;
        if alloca.pointer_space() != Some(0) {
            return Err("Metal's stack is address space 0: allocate there".into());
        }
        let (ty, count) = (self.accessed_type(alloca)?, self.value(count)?);
        let details = alignment(alloca.alignment())? | NAMES_ALLOCATED_TYPE;
        let fields = vec![
            Number(ty),
            Number(count.ty),
            Absolute(count),
            Number(details),
        ];
        Ok((ALLOCA, fields))
    }

    fn address(
        &mut self,
        address: LlvmValue,
        base: LlvmValue,
        indices: &[LlvmValue],
    ) -> Result<Record, String> {
        let ty = self.accessed_type(address)?;
        let mut fields = vec![Number(address.is_in_bounds().into()), Number(ty)];
        fields.push(self.pointer_to(ty, base)?);
        for &index in indices {
            fields.push(self.typed(index)?);
        }
        Ok((ADDRESS, fields))
    }

    /// An `i1` is loaded as a byte.
    fn load(&mut self, load: LlvmValue, pointer: LlvmValue) -> Result<Record, String> {
        let own = self.values.types.of(load.ty())?;
        let ty = if is_bool(load) { self.byte() } else { own };
        let mut fields = vec![self.pointer_to(ty, pointer)?, Number(ty)];
        fields.extend([alignment(load.alignment())?, load.is_volatile().into()].map(Number));
        if ty == own {
            return Ok((LOAD, fields));
        }
        let byte = self.code.define(LOAD, fields, ty);
        Ok((
            CAST,
            vec![Typed(byte), Number(own), Number(opcodes::TRUNCATE)],
        ))
    }

    /// An `i1` is stored as a byte.
    fn store(
        &mut self,
        store: LlvmValue,
        value: LlvmValue,
        pointer: LlvmValue,
    ) -> Result<Record, String> {
        let mut stored = self.value(value)?;
        if is_bool(value) {
            let byte = self.byte();
            stored = self.cast(opcodes::ZERO_EXTEND, stored, byte);
        }
        let mut fields = vec![self.pointer_to(stored.ty, pointer)?, Typed(stored)];
        fields.extend([alignment(store.alignment())?, store.is_volatile().into()].map(Number));
        Ok((STORE, fields))
    }

    fn call(&mut self, call: LlvmValue, arguments: &[LlvmValue]) -> Result<Record, String> {
        const NAMES_FUNCTION_TYPE: u64 = 1 << 15;
        const HAS_FLAGS: u64 = 1 << 17;
        let Some(callee) = call.called_function() else {
            return Err(
                "a metallib has only direct calls: name a function, with its own type".into(),
            );
        };
        if call.has_operand_bundles() {
            return Err("a metallib cannot hold a call's operand bundles: remove them".into());
        }
        let copies_otherwise =
            |at| copied_type(call, at).is_some_and(|ty| Some(ty) != copied_type(callee, at));
        if (0..arguments.len() as u32).any(copies_otherwise) {
            return Err("this call and its function differ in `byval`: make them agree".into());
        }
        let types = &mut self.values.types;
        let attributes = self.attributes.list(call, arguments.len(), types)?;
        let flags = opcodes::flags(call);
        let details = u64::from(call.is_tail_call())
            | (u64::from(call.call_convention().unwrap_or(0)) << 1)
            | NAMES_FUNCTION_TYPE
            | flags.map_or(0, |_| HAS_FLAGS);
        let mut fields = vec![Number(attributes), Number(details)];
        fields.extend(flags.map(Number));
        fields.push(Number(self.values.symbols[&callee]));
        fields.push(Typed(self.operand(callee)?));
        for (&argument, ty) in arguments.iter().zip(parameter_types(callee, self.values)) {
            fields.push(Implied(self.operand_as(argument, ty)?));
        }
        Ok((CALL, fields))
    }

    fn branch(&mut self, branch: LlvmValue, condition: LlvmValue) -> Result<Record, String> {
        let mut fields = Vec::from_iter(branch.successors().into_iter().map(|to| self.block(to)));
        if fields.len() == 2 {
            fields.push(self.implied(condition)?);
        }
        Ok((BRANCH, fields))
    }

    fn switch(&mut self, switch: LlvmValue, value: LlvmValue) -> Result<Record, String> {
        let (value, targets) = (self.value(value)?, switch.successors());
        let mut fields = vec![Number(value.ty), Implied(value), self.block(targets[0])];
        for (case, &target) in switch.case_values().into_iter().zip(&targets[1..]) {
            fields.extend([Absolute(self.value(case)?), self.block(target)]);
        }
        Ok((SWITCH, fields))
    }
}
