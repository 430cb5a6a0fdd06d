//! Loads, stores and copies.

use super::{extract, fixed_shape, insert, positions};
use crate::{lower::kernel::bare_memref, output::Platform};
use mlir_atomics_ir::{Builder, Op, Type, Value};

/// For a vector of several dimensions, the sizes of all but the last.
fn rows_of(ty: Type) -> Option<Vec<i64>> {
    let mut shape = fixed_shape(ty).filter(|shape| shape.len() > 1)?;
    shape.pop();
    Some(shape)
}

fn row_type(ty: Type) -> Type {
    let lanes = ty.shape().pop().flatten().unwrap_or(1);
    ty.element().vector(lanes as u32)
}

/// Makes a `vector.load` or a `vector.store` of several rows one for each row.
pub fn access_by_rows(op: Op) {
    let (b, mut address) = (Builder::before(op), op.operands());
    let stored = (op.name() == "vector.store").then(|| address.remove(0));
    let ty = stored.unwrap_or_else(|| op.result(0)).ty();
    let Some(rows) = rows_of(ty) else {
        return;
    };
    let access = |dialect: &str, value: Option<Value>, address: &[Value], ty: Type| {
        let name = format!(
            "{dialect}.{}",
            if value.is_some() { "store" } else { "load" }
        );
        (b.op(&name).operands(value.as_slice()).operands(address))
            .attr("nontemporal", op.attr("nontemporal"))
            .results(value.is_none().then_some(ty).as_slice())
            .build()
            .results()
    };
    if address[0].ty().element() == ty {
        return op.replace_with(&access("memref", stored, &address, ty));
    }
    // The vector lies along the memref's last axes.
    let Some(first_axis @ 1..) = address.len().checked_sub(rows.len() + 1) else {
        return;
    };
    let mut loaded = stored.is_none().then(|| b.op("ub.poison").value(ty));
    for position in positions(&rows) {
        let mut address = address.clone();
        for (index, &offset) in address[first_axis..].iter_mut().zip(&position) {
            *index = b.add(*index, b.constant(index.ty(), offset as u128));
        }
        let row = stored.map(|whole| extract(&b, &[whole], &position, row_type(ty)));
        let results = access("vector", row, &address, row_type(ty));
        loaded = loaded.map(|so_far| insert(&b, &[results[0], so_far], &position));
    }
    op.replace_with(loaded.as_slice());
}

/// Upstream lowers a transfer of a vector without dimensions only if the memref's last stride is 1.
pub fn transfer_one_element(op: Op) {
    let (b, mut address) = (Builder::before(op), op.operands());
    let stored = (op.name() == "vector.transfer_write").then(|| address.remove(0));
    let (ty, memref) = (stored.unwrap_or_else(|| op.result(0)).ty(), address[0].ty());
    if !ty.shape().is_empty() || !memref.is_memref() || memref.element() != ty.element() {
        return;
    }
    // A read has its padding last. A mask would follow that.
    let address_length = 1 + memref.shape().len();
    if address.len() != address_length + usize::from(stored.is_none()) {
        return;
    }
    address.truncate(address_length);
    if let Some(vector) = stored {
        let value = extract(&b, &[vector], &[], ty.element());
        (b.op("memref.store").operands(&[value]).operands(&address)).build();
        op.erase();
    } else {
        let value = b.op("memref.load").operands(&address).value(ty.element());
        op.replace_with(&[b.cast("vector.broadcast", value, ty)]);
    }
}

/// Makes a `vector.scatter` of several rows one for each row.
pub fn scatter_by_rows(op: Op) {
    let (b, operands) = (Builder::before(op), op.operands());
    // The positions, the mask and the values.
    let vectors = &operands[operands.len() - 3..];
    let Some(rows) = rows_of(vectors[0].ty()).filter(|_| op.results().is_empty()) else {
        return;
    };
    for position in positions(&rows) {
        let row = |&whole: &Value| extract(&b, &[whole], &position, row_type(whole.ty()));
        b.copy(op, vectors, &Vec::from_iter(vectors.iter().map(row)));
    }
    op.erase();
}

/// A memref gives an `i1` or an `i4` a byte, but LLVM's vector of them is packed.
pub fn access_padded_elements(op: Op) {
    let element = op.operand(usize::from(op.name() == "vector.store"));
    let element = element.ty().element();
    let width = element.int_width().or(element.float_width());
    if width.is_some_and(|bits| bits < 8 || !bits.is_power_of_two()) {
        access_by_lanes(op);
    }
}

/// Makes a vector's load or store, with any mask, one for each lane. A GPU needs that for
/// `vector.expandload` and `vector.compressstore`, whose intrinsics take only generic pointers.
pub fn access_by_lanes(op: Op) {
    let (b, operands) = (Builder::before(op), op.operands());
    let (mut address, mask, given) = match (op.name(), &operands[..]) {
        ("vector.load", _) => (operands.clone(), None, None),
        ("vector.store", [value, address @ ..]) => (address.to_vec(), None, Some(*value)),
        (_, [address @ .., mask, value]) => (address.to_vec(), Some(*mask), Some(*value)),
        _ => return,
    };
    let ty = given.unwrap_or_else(|| op.result(0)).ty();
    let row = fixed_shape(ty).filter(|shape| shape.len() == 1);
    let (Some(shape), last @ 1..) = (row, address.len() - 1) else {
        return;
    };
    let mut vector = given.unwrap_or_else(|| b.op("ub.poison").value(ty));
    let (element, index, loads) = (ty.element(), address[last].ty(), !op.results().is_empty());
    let is_dense = matches!(op.name(), "vector.expandload" | "vector.compressstore");
    for position in positions(&shape) {
        let is_on = mask.map(|mask| extract(&b, &[mask], &position, mask.ty().element()));
        let own = extract(&b, &[vector], &position, element);
        let load = |b: &Builder| vec![b.op("memref.load").operands(&address).value(element)];
        let store = |b: &Builder| {
            let store = b.op("memref.store").operands(&[own]);
            store.operands(&address).build();
        };
        match (loads, is_on) {
            (true, _) => {
                let value =
                    is_on.map_or_else(|| load(&b), |on| b.if_else(on, load, |_, _| vec![own]));
                vector = insert(&b, &[value[0], vector], &position);
            }
            (false, Some(is_on)) => b.when(is_on, store),
            (false, None) => store(&b),
        }
        let step = match is_on.filter(|_| is_dense) {
            Some(is_on) => b.cast("arith.index_castui", is_on, index),
            None => b.constant(index, 1),
        };
        address[last] = b.add(address[last], step);
    }
    op.replace_with(loads.then_some(vector).as_slice());
}

/// For a strided `memref.copy`, upstream calls a library that a GPU lacks. For any other, LLVM would
/// copy byte by byte.
pub fn copy_by_elements(op: Op) {
    fn copy(b: &Builder, [from, to]: [Value; 2], indices: &[Value]) {
        let index = b.context().index_type();
        if indices.len() == from.ty().shape().len() {
            let load = b.op("memref.load").operands(&[from]).operands(indices);
            let value = load.value(from.ty().element());
            let store = b.op("memref.store").operands(&[value, to]);
            store.operands(indices).build();
            return;
        }
        let axis = b.constant(index, indices.len() as u128);
        let size = b.op("memref.dim").operands(&[from, axis]).value(index);
        b.count(b.constant(index, 0), size, b.constant(index, 1), |b, i| {
            copy(b, [from, to], &[indices, &[i]].concat());
        });
    }
    let memrefs = [op.operand(0), op.operand(1)];
    if memrefs.iter().all(|memref| memref.ty().is_memref()) {
        copy(&Builder::before(op), memrefs, &[]);
        op.erase();
    }
}

/// Upstream's pattern for `vector.type_cast` takes an `index` to have 64 bits.
pub fn view_as_vector(op: Op, platform: &Platform, index: Type) {
    let (b, source, ty) = (Builder::before(op), op.operand(0), op.result(0).ty());
    let Some(space) = platform.address_space(ty.memory_space()) else {
        return;
    };
    let (pointer, rank) = (b.context().pointer_type(space), source.ty().shape().len());
    let mut fields = vec![pointer, pointer, index];
    fields.extend([index.array(rank as u32); 2].iter().filter(|_| rank > 0));
    let descriptor = b.context().struct_type(&fields);
    let descriptor = b.cast("builtin.unrealized_conversion_cast", source, descriptor);
    let shape = Vec::from_iter(ty.shape().into_iter().flatten());
    let start = b.field(descriptor, &[1], pointer);
    op.replace_with(&[bare_memref(&b, ty, &shape, start, index)]);
}
