//! A function's instructions as records. They can be written only when all constants are counted.

use super::{
    bitstream::{Bitstream, Block, signed},
    types::TypeId,
    values::ValueId,
};
use mlir_atomics_llvm::module::{LlvmBlock, LlvmValue};
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub enum Source {
    Module(ValueId),
    /// A position among the function's parameters and results.
    Local(u64),
    /// The result of an instruction, which may come later.
    Instruction(LlvmValue),
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub source: Source,
    pub ty: TypeId,
}

#[derive(Clone, Copy)]
pub enum Field {
    Number(u64),
    /// An operand whose type follows from the other fields.
    Implied(Operand),
    /// An operand that needs its type beside it, if it is defined later.
    Typed(Operand),
    /// An operand by its own number, where the others are distances.
    Absolute(Operand),
    /// What a phi takes from a block.
    Incoming(LlvmValue, LlvmBlock),
}

struct Record {
    code: u64,
    fields: Vec<Field>,
    /// How many parameters and results come before it.
    locals: u64,
}

pub struct Code {
    blocks: usize,
    locals: u64,
    records: Vec<Record>,
    /// The position of each instruction's result.
    pub results: HashMap<LlvmValue, u64>,
    /// For a phi and a block, the value that has the phi's type.
    pub incoming: HashMap<(LlvmValue, LlvmBlock), Operand>,
}

impl Code {
    pub fn new(blocks: usize, parameters: usize) -> Self {
        Self {
            blocks,
            locals: parameters as u64,
            records: Vec::new(),
            results: HashMap::new(),
            incoming: HashMap::new(),
        }
    }

    /// Appends an instruction that has no result.
    pub fn push(&mut self, code: u64, fields: Vec<Field>) {
        self.records.push(Record {
            code,
            fields,
            locals: self.locals,
        });
    }

    /// Appends an instruction, and gives its result.
    pub fn define(&mut self, code: u64, fields: Vec<Field>, ty: TypeId) -> Operand {
        self.push(code, fields);
        let source = Source::Local(self.locals);
        self.locals += 1;
        Operand { source, ty }
    }

    /// Local values are numbered from `module_values` on.
    pub fn write(&self, stream: &mut Bitstream, module_values: u64) {
        const BLOCK_COUNT: u64 = 1;
        let number = |operand: Operand| match operand.source {
            Source::Module(id) => id,
            Source::Local(position) => module_values + position,
            Source::Instruction(instruction) => module_values + self.results[&instruction],
        };
        stream.block(Block::Function, |stream| {
            stream.record(BLOCK_COUNT, [self.blocks as u64]);
            for record in &self.records {
                let next = module_values + record.locals;
                let distance = |operand| next as i64 - number(operand) as i64;
                // Outside a phi, the distance to a later value wraps around at 32 bits.
                let wrapped = |operand| u64::from(distance(operand) as u32);
                let mut fields = Vec::new();
                for &field in &record.fields {
                    match field {
                        Field::Number(number) => fields.push(number),
                        Field::Typed(operand) if distance(operand) <= 0 => {
                            fields.extend([wrapped(operand), operand.ty]);
                        }
                        Field::Typed(operand) | Field::Implied(operand) => {
                            fields.push(wrapped(operand));
                        }
                        Field::Absolute(operand) => fields.push(number(operand)),
                        Field::Incoming(phi, block) => {
                            fields.push(signed(distance(self.incoming[&(phi, block)])));
                        }
                    }
                }
                stream.record(record.code, fields);
            }
        });
    }
}
