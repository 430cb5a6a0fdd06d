//! Addresses: which memory they are in, and the pointer that they come to.

use crate::{
    LlvmOps, Planner,
    origin::{Origin, is_kernel_argument},
};
use mlir_atomics_dialects::{
    Space, ValueType,
    ir::{Block, Builder, Op, Type, Value},
};
use rustc_hash::FxHashMap;

/// A memref with its indices, or a pointer with none.
#[derive(Clone)]
pub struct Address {
    pub base: Value,
    pub indices: Vec<Value>,
}

impl Address {
    /// An op's leading address, and the operands after it.
    pub fn of(op: Op) -> (Self, Vec<Value>) {
        let mut indices = op.operands();
        let base = indices.remove(0);
        let rest = indices.split_off(base.ty().shape().len());
        (Self { base, indices }, rest)
    }

    pub fn at(base: Value) -> Self {
        let indices = Vec::new();
        Self { base, indices }
    }

    pub fn operands(&self) -> Vec<Value> {
        [&[self.base], &self.indices[..]].concat()
    }

    /// The aligned 32-bit word that holds it, and its byte offset in that word.
    pub fn word(&self, b: &Builder) -> (Self, Value) {
        let types = [
            self.derived_type(b, ValueType::int(32)),
            b.context().int_type(32),
        ];
        let op = b
            .op("mem.word")
            .operands(&self.operands())
            .results(&types)
            .build();
        (Self::at(op.result(0)), op.result(1))
    }

    pub fn piece(&self, b: &Builder, bytes: u32, ty: ValueType) -> Self {
        let op = b.op("mem.piece").operands(&self.operands());
        Self::at(
            op.int("bytes", 32, bytes.into())
                .value(self.derived_type(b, ty)),
        )
    }

    /// An integer that two lanes have in common just when they have the address in common.
    pub fn key(&self, b: &Builder, space: Space) -> Value {
        let bits = if space == Space::Workgroup || is_within_4_gib(self.base) {
            32
        } else {
            64
        };
        b.op("mem.address_bits")
            .operands(&self.operands())
            .value(b.context().int_type(bits))
    }

    fn derived_type(&self, b: &Builder, ty: ValueType) -> Type {
        let base = self.base.ty();
        match base.is_memref() {
            true => b
                .context()
                .value_type(ty.as_int())
                .memref(&[], base.memory_space()),
            false => base,
        }
    }

    /// Computes the pointer through the memref's descriptor, which keeps its provenance.
    fn pointer(
        &self,
        b: &Builder,
        planner: &Planner,
        known: &mut Pointers,
    ) -> Result<Value, String> {
        let (context, memref) = (b.context(), self.base.ty());
        let Some((strides, offset)) = memref.strides_and_offset() else {
            return Ok(self.base);
        };
        let pointer = context.pointer_type(planner.address_number(memref)?);
        let index = context.int_type(planner.index_bitwidth);
        let mut fields = vec![pointer, pointer, index];
        if !strides.is_empty() {
            fields.extend([index.array(strides.len() as u32); 2]);
        }
        let convert = |value, ty| b.cast("builtin.unrealized_conversion_cast", value, ty);
        let (descriptor, base) = *known.descriptors.entry(self.base).or_insert_with(|| {
            let descriptor = convert(self.base, context.struct_type(&fields));
            (descriptor, b.field(descriptor, &[1], pointer))
        });
        let field = |position: &[i64], ty| b.field(descriptor, position, ty);
        let number = |known: Option<i64>, position: &[i64]| match known {
            Some(known) => b.llvm_constant(index, known as u128),
            None => field(position, index),
        };

        let mut terms = Vec::from_iter((offset != Some(0)).then(|| number(offset, &[2])));
        for (dimension, (&value, &stride)) in self.indices.iter().zip(&strides).enumerate() {
            let value = convert(value, index);
            terms.push(match stride {
                Some(1) => value,
                _ => b.binary("llvm.mul", value, number(stride, &[4, dimension as i64])),
            });
        }
        let bytes = planner
            .value_type(memref.element())?
            .stored_bits()
            .next_power_of_two()
            / 8;
        let element = match bytes {
            ..=8 => context.int_type(bytes * 8),
            _ => context.int_type(8).array(bytes),
        };
        let sum = terms
            .into_iter()
            .reduce(|sum, term| b.binary("llvm.add", sum, term));
        Ok(sum.map_or(base, |elements| b.offset_pointer(base, element, elements)))
    }
}

/// Computes pointers for ops in the order of their block, and reuses what that block already has.
#[derive(Default)]
pub struct Pointers {
    block: Option<Block>,
    /// Each memref's descriptor and aligned pointer.
    descriptors: FxHashMap<Value, (Value, Value)>,
    pointers: FxHashMap<Vec<Value>, Value>,
}

impl Pointers {
    /// The pointer for the op's leading address.
    pub fn of(&mut self, op: Op, planner: &Planner) -> Result<Value, String> {
        if self.block != op.block() {
            *self = Self {
                block: op.block(),
                ..Self::default()
            };
        }
        let address = Address::of(op).0;
        if let Some(&pointer) = self.pointers.get(&address.operands()) {
            return Ok(pointer);
        }
        let pointer = address.pointer(&Builder::before(op), planner, self)?;
        Ok(*self.pointers.entry(address.operands()).or_insert(pointer))
    }
}

/// Whether every lane has this same memref, and the low 32 bits tell its addresses apart.
fn is_within_4_gib(mut base: Value) -> bool {
    while let Some(op) = base.defining_op().filter(|op| op.dialect() == "mem") {
        base = op.operand(0);
    }
    let bytes = || {
        let (strides, _) = base.ty().strides_and_offset()?;
        let element = i64::from(
            base.ty()
                .element()
                .value_type()
                .ok()?
                .stored_bits()
                .next_power_of_two()
                / 8,
        );
        let mut extents = strides.into_iter().zip(base.ty().shape());
        extents
            .try_fold(0i64, |sum, (stride, size)| {
                sum.checked_add(stride?.checked_abs()?.checked_mul(size?)?)
            })?
            .checked_mul(element)
    };
    is_kernel_argument(base) && bytes().is_some_and(|bytes| bytes < 1 << 32)
}

impl Planner {
    /// The kind of memory that an address of this type and origin is in.
    pub(crate) fn space(&self, address: Type, origin: Origin) -> Result<Space, String> {
        let (number, is_private) = match written_space(address)? {
            WrittenSpace::Number(number) => (number, false),
            WrittenSpace::Named(space) => (self.number_of(space)?, space == Space::Private),
        };
        let facts = (self.facts().value("address", number))
            .word_if("memref", address.is_memref())
            .word_if("stack", is_private || origin == Origin::Stack)
            .word_if("kernel_argument", origin == Origin::KernelArgument);
        let space = self.mapped("space", "space", &facts);
        Ok(space
            .and_then(|space| space.parse().ok())
            .unwrap_or(Space::Other))
    }

    /// The LLVM address space of a pointer, or of a memref's descriptor.
    pub(crate) fn address_number(&self, address: Type) -> Result<u32, String> {
        match written_space(address)? {
            WrittenSpace::Number(0) if address.is_memref() => self.number_of(Space::Generic),
            WrittenSpace::Number(number) => Ok(number),
            WrittenSpace::Named(space) => self.number_of(space),
        }
    }

    pub(crate) fn number_of(&self, space: Space) -> Result<u32, String> {
        let number = self.mapped("address", self.dialect(), &self.facts().word(space.name()));
        (number.and_then(|number| number.parse().ok()))
            .ok_or_else(|| format!("{} has no {space} memory; use global memory", self.target))
    }
}

enum WrittenSpace {
    Number(u32),
    Named(Space),
}

fn written_space(address: Type) -> Result<WrittenSpace, String> {
    if let Some(number) = address.pointer_space() {
        return Ok(WrittenSpace::Number(number));
    }
    let Some(space) = address.memory_space() else {
        return Ok(WrittenSpace::Number(0));
    };
    if let Some(number) = space.as_int().and_then(|number| u32::try_from(number).ok()) {
        // LLVM has 24 bits for an address space.
        if number < 1 << 24 {
            return Ok(WrittenSpace::Number(number));
        }
    }
    Ok(WrittenSpace::Named(match space.to_string().as_str() {
        "#gpu.address_space<global>" => Space::Global,
        "#gpu.address_space<workgroup>" => Space::Workgroup,
        "#gpu.address_space<private>" => Space::Private,
        "#amdgpu.address_space<fat_raw_buffer>" => Space::Buffer,
        other => {
            return Err(format!(
                "the memory space {other} is unknown; use a number or a #gpu.address_space"
            ));
        }
    }))
}
