//! Stack slots and address arithmetic.

use super::{
    code::Purity,
    layout::Layout,
    number::{BYTE, Number, NumberType, ULONG},
    pointer::{Base, Pointer, PointerType, Space},
    printer::{Part, Printed, Printer},
};
use mlir_atomics_ir::{Attr, Op};
use std::rc::Rc;

/// An array that can hold a value of some layout.
pub struct Storage {
    pub element: NumberType,
    pub length: u64,
    pub alignment: u64,
}

impl Storage {
    /// `op` may ask for more alignment.
    pub fn new(layout: &Layout, count: u64, op: Op) -> Self {
        let element = layout.element_type().unwrap_or(BYTE).stored();
        let asked = op.int_attr("alignment").unwrap_or(1) as u64;
        Self {
            element,
            length: (layout.size.saturating_mul(count) / element.size()).max(1),
            alignment: layout.alignment.max(asked),
        }
    }

    pub fn declaration(&self, name: &str) -> String {
        let array = format!("{} {name}[{}]", self.element.name(), self.length);
        match self.alignment > self.element.size() {
            true => format!("__attribute__((aligned({}))) {array}", self.alignment),
            false => array,
        }
    }
}

impl Printer<'_> {
    fn accessed_layout(&mut self, op: Op) -> Printed<Rc<Layout>> {
        let ty = op.attr("elem_type").and_then(Attr::as_type);
        let ty = ty.ok_or("this op has no element type")?;
        Ok(self.source.layouts.of(ty)?)
    }

    pub fn stack_slot(&mut self, op: Op) -> Printed<Pointer> {
        let count = self.number(op.operand(0))?.bits;
        let count = count.ok_or("MSL has no stack arrays of dynamic size: give it a static one")?;
        if self.code.is_in_block() {
            return Err(
                "in MSL this stack slot would end with its block, but a branch passes it on: \
                 allocate it at the start of the function"
                    .into(),
            );
        }
        let storage = Storage::new(&*self.accessed_layout(op)?, count, op);
        let name = self.code.variable(None);
        // Reading it before it is written is no error in MLIR, as it is in C++.
        (self.code).about(&name, format!("{} = {{}};", storage.declaration(&name)));
        let ty = PointerType::array(Space::Thread, storage.element);
        Ok(Pointer::named(ty, name))
    }

    /// A `getelementptr`, whose base and indices may be vectors.
    pub fn element_pointers(&mut self, op: Op) -> Printed<Vec<Part>> {
        let lanes = self.source.layouts.of(op.result(0).ty())?.part_count as usize;
        let pointer = |lane| self.element_pointer(op, lane).map(Part::from);
        (0..lanes).map(pointer).collect()
    }

    fn element_pointer(&mut self, op: Op, lane: usize) -> Printed<Pointer> {
        /// In `rawConstantIndices`, it stands for the next operand.
        const DYNAMIC: i64 = i32::MIN as i64;
        let mut operands = Vec::new();
        for operand in op.operands() {
            let lanes = self.parts(operand)?;
            operands.push(lanes[lane % lanes.len()].clone());
        }
        let mut operands = operands.into_iter();
        let Some(Part::Pointer(mut pointer)) = operands.next() else {
            return Err("this op needs a pointer".into());
        };
        let mut layout = self.accessed_layout(op)?;
        let indices = op.attr("rawConstantIndices").map(Attr::ints);
        for (depth, index) in indices.unwrap_or_default().into_iter().enumerate() {
            let index = match (index == DYNAMIC).then(|| operands.next()).flatten() {
                Some(operand) => self.as_number(&operand),
                None => Number::constant(ULONG, index as u64),
            };
            let element = match depth {
                0 => Some(layout.clone()),
                _ => layout.array_element(),
            };
            (pointer, layout) = match element {
                Some(element) => (self.advance(pointer, &index, element.size), element),
                None => {
                    let member = index.bits.and_then(|position| layout.member(position));
                    let member = member.ok_or("this index is outside its struct")?;
                    (self.advance_bytes(pointer, member.offset), member.layout)
                }
            };
        }
        Ok(pointer)
    }

    pub fn advance_bytes(&mut self, pointer: Pointer, bytes: u64) -> Pointer {
        self.advance(pointer, &Number::constant(ULONG, bytes), 1)
    }

    /// Moves on by `count` things of `size` bytes, in whole elements where it can.
    pub fn advance(&mut self, mut pointer: Pointer, count: &Number, size: u64) -> Pointer {
        let own = pointer.ty.element.size() as i64;
        // The step back to a byte's word may leave a buffer that is not aligned, and only `bytes`
        // is signed.
        let may_leave = size == 1 && count.bits.is_none() && count.ty != ULONG;
        if may_leave && pointer.bytes.bits == Some(0) {
            pointer.bytes = count.clone();
            return pointer;
        }
        let (count, size) = match count.signed_constant() {
            Some(count) => (Number::constant(ULONG, 1), count.wrapping_mul(size as i64)),
            None => (self.sign_extend(count, ULONG), size as i64),
        };
        let (offset, scale) = match size % own == 0 && !may_leave {
            true => (&mut pointer.index, size / own),
            false => (&mut pointer.bytes, size),
        };
        let step = self.arithmetic("mul", &count, &Number::constant(ULONG, scale as u64));
        if step.bits != Some(0) {
            let start = self.sign_extend(offset, ULONG);
            *offset = self.arithmetic("add", &start, &step);
        }
        pointer
    }

    pub fn address_bits(&mut self, pointer: &Pointer) -> Number {
        match pointer.base {
            Base::Null => {
                let bytes = self.sign_extend(&pointer.bytes, ULONG);
                self.arithmetic("add", &pointer.index, &bytes)
            }
            _ => self.pure(
                ULONG,
                format!("reinterpret_cast<ulong>({})", pointer.address()),
            ),
        }
    }

    pub fn pointer_from_bits(&mut self, bits: &Number, space: Space) -> Pointer {
        let (ty, bits) = (PointerType::any(space), self.resize(bits, ULONG));
        let text = format!("reinterpret_cast<{}>({})", ty.name(), bits.text);
        Pointer::named(ty, self.code.value(&ty.name(), text, Purity::Pure))
    }
}
