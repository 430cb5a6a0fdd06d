//! Lists the instructions of an LLVM function as steps.

use crate::module::{LlvmBlock, LlvmType, LlvmValue, Module, Opcode::*, TypeShape};
use mlir_atomics_conversions::{
    analysis::{Vendors, is_hint},
    import::loops::{
        Access, Code, Computation, Graph, Jump, Kind, MISALIGNED, Step, VOLATILE, both,
    },
};
use mlir_atomics_ir::Effects;
use std::collections::HashMap;

pub struct Llvm;

impl Code for Llvm {
    type Value = LlvmValue;
    type Type = LlvmType;

    fn ty(value: LlvmValue) -> LlvmType {
        value.ty()
    }

    fn truth(value: LlvmValue) -> Option<bool> {
        Some(value.as_integer().filter(|_| is_bit(value))? != 0)
    }
}

fn is_bit(value: LlvmValue) -> bool {
    value.is_integer() && value.ty().shape() == TypeShape::Integer { bits: 1 }
}

/// Also gives the instruction of each step.
pub fn list(
    module: &Module,
    vendors: &Vendors,
    function: LlvmValue,
) -> (Graph<Llvm>, Vec<LlvmValue>) {
    let (phis, instructions): (Vec<_>, Vec<_>) =
        (function.instructions()).partition(|it| it.opcode() == Some(LLVMPHI));
    let mut starts = HashMap::new();
    for (at, instruction) in instructions.iter().enumerate() {
        starts.entry(instruction.block()).or_insert(at);
    }
    let mut edges = HashMap::<[Option<LlvmBlock>; 2], Vec<_>>::new();
    for phi in phis {
        for (value, from) in phi.incoming() {
            edges
                .entry([Some(from), phi.block()])
                .or_default()
                .push((phi, value));
        }
    }
    let step = |(at, &instruction): (usize, &LlvmValue)| {
        let is_followed = instruction.opcode() == Some(LLVMBr);
        let jump = |block| {
            let bindings = edges
                .get(&[instruction.block(), Some(block)])
                .filter(|_| is_followed);
            Jump {
                to: starts[&Some(block)],
                bindings: bindings.cloned().unwrap_or_default(),
            }
        };
        let gives_nothing =
            instruction.is_terminator() || instruction.ty().shape() == TypeShape::Void;
        Step {
            name: instruction.opcode_name(),
            kind: kind(module, vendors, instruction),
            operands: instruction.operands(),
            results: Vec::from_iter((!gives_nothing).then_some(instruction)),
            jumps: match instruction.is_terminator() {
                true => instruction.successors().into_iter().map(jump).collect(),
                false => vec![Jump {
                    to: at + 1,
                    bindings: Vec::new(),
                }],
            },
        }
    };
    (
        Graph::new(instructions.iter().enumerate().map(step).collect()),
        instructions,
    )
}

fn kind(module: &Module, vendors: &Vendors, instruction: LlvmValue) -> Kind {
    /// `reassoc`, `nsz`, `arcp`, `contract` and `afn`.
    const APPROXIMATE: u32 = 0b111_1001;
    const EQUAL: u32 = 32;
    const UNEQUAL: u32 = 33;
    let (Some(opcode), operands) = (instruction.opcode(), instruction.operands()) else {
        return Kind::Other;
    };
    let arithmetic = match instruction.fast_math_flags() & APPROXIMATE {
        0 => Computation::Other,
        _ => Computation::Approximate,
    };
    Kind::Compute(match opcode {
        LLVMAtomicCmpXchg => return Kind::Exchange(access(module, instruction, operands[1].ty())),
        LLVMLoad => return Kind::Load(access(module, instruction, instruction.ty())),
        LLVMBr if operands.len() == 1 => return Kind::Pass,
        LLVMBr => return Kind::Branch,
        LLVMCall => return call(vendors, instruction, arithmetic),
        LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem => match operands[1].as_integer() {
            None | Some(0 | -1) => return Kind::Trapping,
            Some(_) => Computation::Other,
        },
        LLVMBitCast => Computation::Bitcast,
        LLVMFreeze => Computation::Freeze,
        LLVMSelect => Computation::Select,
        LLVMAnd => Computation::And,
        LLVMOr => Computation::Or,
        LLVMXor => Computation::Xor,
        LLVMExtractValue => match instruction.indices()[..] {
            [position] => Computation::Field(position as usize),
            _ => Computation::Other,
        },
        LLVMICmp => match instruction.predicate().filter(|_| is_bit(instruction)) {
            Some(predicate @ (EQUAL | UNEQUAL)) => Computation::Equal(predicate == EQUAL),
            _ => Computation::Other,
        },
        LLVMFNeg | LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFRem => arithmetic,
        LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMLShr | LLVMAShr | LLVMFCmp | LLVMTrunc
        | LLVMZExt | LLVMSExt | LLVMFPToUI | LLVMFPToSI | LLVMUIToFP | LLVMSIToFP | LLVMFPTrunc
        | LLVMFPExt | LLVMPtrToInt | LLVMIntToPtr | LLVMAddrSpaceCast | LLVMGetElementPtr
        | LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector | LLVMInsertValue => {
            Computation::Other
        }
        _ => return Kind::Other,
    })
}

fn call(vendors: &Vendors, call: LlvmValue, arithmetic: Computation) -> Kind {
    let Some(name) = call
        .called_function()
        .filter(|it| !it.has_body())
        .map(LlvmValue::name)
    else {
        return Kind::Other;
    };
    match vendors.external_effects(&name, call.declared()) {
        _ if is_hint(&name) => Kind::Pass,
        _ if call.has_operand_bundles() => Kind::Other,
        Effects::NONE if name.starts_with("llvm.fmuladd.") => {
            Kind::Compute(Computation::Approximate)
        }
        Effects::NONE => Kind::Compute(arithmetic),
        Effects::TRAP => Kind::Trapping,
        _ => Kind::Other,
    }
}

fn access(module: &Module, instruction: LlvmValue, ty: LlvmType) -> Access {
    let flags = instruction.access_flags();
    let is_misaligned =
        instruction.is_exchange() && u64::from(flags.alignment) < module.size_of(ty);
    Access {
        ordering: flags.orderings.into_iter().reduce(both),
        scope: flags.scope,
        is_weak: flags.is_weak,
        obstacle: (flags.is_volatile.then_some(VOLATILE)).or(is_misaligned.then_some(MISALIGNED)),
    }
}
