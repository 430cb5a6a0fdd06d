//! The pointer that an address comes to.

use crate::plan::Planner;
use mlir_atomics_dialects::views::Address;
use mlir_atomics_ir::{Block, Builder, Op, Value};
use rustc_hash::FxHashMap;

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
        let pointer = compute(&address, &Builder::before(op), planner, self)?;
        Ok(*self.pointers.entry(address.operands()).or_insert(pointer))
    }
}

pub fn pointer_to(b: &Builder, address: &Address, planner: &Planner) -> Result<Value, String> {
    compute(address, b, planner, &mut Pointers::default())
}

/// Where an element of a memref lies.
pub struct Element {
    /// The start of the memref's buffer.
    pub base: Value,
    /// How many elements come before it, unless it is always the first.
    pub index: Option<Value>,
    pub bytes: u32,
}

/// The address must be in a memref.
pub fn element_at(b: &Builder, address: &Address, planner: &Planner) -> Result<Element, String> {
    locate(address, b, planner, &mut Pointers::default())
}

fn compute(
    address: &Address,
    b: &Builder,
    planner: &Planner,
    known: &mut Pointers,
) -> Result<Value, String> {
    if address.base.ty().strides_and_offset().is_none() {
        return Ok(address.base);
    }
    let Element { base, index, bytes } = locate(address, b, planner, known)?;
    let element = match bytes {
        ..=8 => b.context().int_type(bytes * 8),
        _ => b.context().int_type(8).array(bytes),
    };
    Ok(index.map_or(base, |index| b.offset_pointer(base, element, index)))
}

/// Reads the base from the memref's descriptor, which keeps its provenance.
fn locate(
    address: &Address,
    b: &Builder,
    planner: &Planner,
    known: &mut Pointers,
) -> Result<Element, String> {
    let (context, memref) = (b.context(), address.base.ty());
    let (strides, offset) = (memref.strides_and_offset()).ok_or("the layout is not strided")?;
    let pointer = context.pointer_type(planner.address_number(memref)?);
    let index = context.int_type(planner.index_bitwidth);
    let mut fields = vec![pointer, pointer, index];
    if !strides.is_empty() {
        fields.extend([index.array(strides.len() as u32); 2]);
    }
    let convert = |value, ty| b.cast("builtin.unrealized_conversion_cast", value, ty);
    let (descriptor, base) = *known.descriptors.entry(address.base).or_insert_with(|| {
        let descriptor = convert(address.base, context.struct_type(&fields));
        (descriptor, b.field(descriptor, &[1], pointer))
    });
    let field = |position: &[i64], ty| b.field(descriptor, position, ty);
    let number = |known: Option<i64>, position: &[i64]| match known {
        Some(known) => b.llvm_constant(index, known as u128),
        None => field(position, index),
    };

    let mut terms = Vec::from_iter((offset != Some(0)).then(|| number(offset, &[2])));
    for (dimension, (&value, &stride)) in address.indices.iter().zip(&strides).enumerate() {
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
    let index = terms
        .into_iter()
        .reduce(|sum, term| b.binary("llvm.add", sum, term));
    Ok(Element { base, index, bytes })
}
