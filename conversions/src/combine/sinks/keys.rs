//! Numbers the addresses of one memory with 32-bit keys, and finds them again from its anchor.

use mlir_atomics_dialects::views::Address;
use mlir_atomics_ir::{Builder, Predicate::*, Type, Value, ValueType};

/// The key of no address.
pub const EMPTY: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Keys {
    form: Form,
    /// How far apart two keys' addresses are: in elements for a memref, in bytes for a pointer.
    unit: u64,
    /// Every key is below it.
    limit: u32,
}

/// What is counted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// The anchor's elements, row by row.
    Indices,
    /// The elements of the buffer that the anchor and the site's memref are both views of.
    Buffer,
    /// Bytes from the anchor.
    Pointer,
}

/// How many values of type `accessed` a memref holds, if its shape is static.
pub fn slots_of(memref: Type, accessed: ValueType) -> Option<u32> {
    let count = memref.element_count()?.div_ceil(unit_of(memref, accessed));
    count.try_into().ok()
}

fn unit_of(base: Type, accessed: ValueType) -> u64 {
    let step = match base.element().value_type() {
        Ok(element) if base.is_memref() && element.element == accessed.element => {
            return accessed.lanes().div_ceil(element.lanes()).into();
        }
        _ if base.element().is_index() => accessed.element.bits(),
        Ok(element) if base.is_memref() => element.stored_bits(),
        _ => 8,
    };
    accessed.stored_bits().div_ceil(step).into()
}

impl Keys {
    /// `base` is the type of a site's memref or pointer.
    pub fn new(base: Type, in_view: bool, accessed: ValueType, limit: u32) -> Self {
        let form = match (base.is_memref(), in_view) {
            (true, false) => Form::Indices,
            (true, true) => Form::Buffer,
            (false, _) => Form::Pointer,
        };
        let unit = unit_of(base, accessed);
        Self { form, unit, limit }
    }

    /// The address's key, and whether it has one, unless it always does.
    pub fn key(self, b: &Builder, anchor: Value, address: &Address) -> (Value, Option<Value>) {
        let context = b.context();
        let distance = match self.form {
            Form::Indices => to_wide(b, row_major(b, address)),
            Form::Buffer => to_wide(b, buffer_offset(b, address)),
            Form::Pointer => {
                let pointer = b.cast("llvm.addrspacecast", address.base, anchor.ty());
                let bits = |pointer| b.cast("llvm.ptrtoint", pointer, context.int_type(64));
                b.sub(bits(pointer), bits(anchor))
            }
        };
        let (mut key, mut conditions) = (distance, Vec::new());
        if self.unit > 1 {
            let unit = b.int(64, self.unit.into());
            key = match self.form == Form::Pointer && self.unit.is_power_of_two() {
                // LLVM sees through this shift to a signed index. What is negative stays too large.
                true => b.binary("arith.shrsi", distance, b.int(64, self.unit.ilog2().into())),
                false => b.binary("arith.divui", distance, unit),
            };
            conditions.push(b.compare_to(Eq, b.binary("arith.remui", distance, unit), 0));
        }
        let count = address
            .base
            .ty()
            .element_count()
            .filter(|_| self.form == Form::Indices);
        if count.is_none_or(|count| count.div_ceil(self.unit) > self.limit.into()) {
            conditions.push(b.compare_to(Ult, key, self.limit.into()));
        }
        let has_key = conditions.into_iter().reduce(|all, next| b.and(all, next));
        (b.trunc(key, context.int_type(32)), has_key)
    }

    /// Whether to keep the address beside its key. Otherwise one multiply-add finds it again.
    pub fn is_slow_to_find(self, address: &Address) -> bool {
        self.form == Form::Buffer || address.indices.len() > 1
    }

    pub fn address(self, b: &Builder, anchor: Value, key: Value) -> Address {
        let context = b.context();
        let mut distance = b.zext(key, context.int_type(64));
        if self.unit > 1 {
            distance = b.mul(distance, b.int(64, self.unit.into()));
        }
        let as_index = || b.cast("arith.index_castui", distance, context.index_type());
        match self.form {
            Form::Indices => from_row_major(b, anchor, as_index()),
            Form::Buffer => in_buffer(b, anchor, as_index(), self.unit),
            Form::Pointer => Address::at(b.offset_pointer(anchor, context.int_type(8), distance)),
        }
    }
}

fn to_wide(b: &Builder, index: Value) -> Value {
    b.cast("arith.index_castui", index, b.context().int_type(64))
}

fn index(b: &Builder, number: i64) -> Value {
    b.constant(b.context().index_type(), number as u128)
}

fn size(b: &Builder, memref: Value, dimension: usize) -> Value {
    match memref.ty().shape()[dimension] {
        Some(size) => index(b, size),
        None => (b
            .op("memref.dim")
            .operands(&[memref, index(b, dimension as i64)]))
        .value(b.context().index_type()),
    }
}

fn row_major(b: &Builder, address: &Address) -> Value {
    let Some((&first, rest)) = address.indices.split_first() else {
        return index(b, 0);
    };
    (rest.iter().zip(1..)).fold(first, |rows, (&own, dimension)| {
        b.add(b.mul(rows, size(b, address.base, dimension)), own)
    })
}

fn from_row_major(b: &Builder, base: Value, position: Value) -> Address {
    let mut indices = vec![position; base.ty().shape().len()];
    for dimension in (1..indices.len()).rev() {
        let (rest, size) = (indices[dimension], size(b, base, dimension));
        indices[dimension] = b.binary("arith.remui", rest, size);
        indices[dimension - 1] = b.binary("arith.divui", rest, size);
    }
    Address { base, indices }
}

fn buffer_offset(b: &Builder, address: &Address) -> Value {
    let (ty, rank) = (address.base.ty(), address.indices.len());
    let mut types = vec![ty.element().memref(&[], ty.memory_space())];
    types.resize(2 + 2 * rank, b.context().index_type());
    let read = b
        .op("memref.extract_strided_metadata")
        .operands(&[address.base]);
    let fields = read.results(&types).build().results();
    // Upstream's lowering trips over a static field that is read.
    let number = |known: Option<i64>, field| known.map_or(field, |known| index(b, known));
    let (strides, offset) = ty
        .strides_and_offset()
        .expect("an atomic's memref is strided");
    let strides =
        (strides.into_iter().zip(&fields[2 + rank..])).map(|(known, &field)| number(known, field));
    let offset = number(offset, fields[1]);
    (address.indices.iter().zip(strides))
        .fold(offset, |sum, (&own, stride)| b.add(sum, b.mul(own, stride)))
}

/// A view of just the elements that one update touches.
fn in_buffer(b: &Builder, anchor: Value, offset: Value, length: u64) -> Address {
    const DYNAMIC: i64 = i64::MIN;
    let (context, element) = (b.context(), anchor.ty().element());
    let ty = context.parse_type(&format!(
        "memref<{length}x{element}, strided<[1], offset: ?>>"
    ));
    let base = (b.op("memref.reinterpret_cast"))
        .segments(&[&[anchor], &[offset], &[], &[]])
        .attr("static_offsets", context.i64_array_attr(&[DYNAMIC]))
        .attr("static_sizes", context.i64_array_attr(&[length as i64]))
        .attr("static_strides", context.i64_array_attr(&[1]))
        .value(ty.with_memory_space(anchor.ty().memory_space()));
    let indices = vec![index(b, 0)];
    Address { base, indices }
}
