//! Address arithmetic, stack slots, and plain loads and stores.

use super::{
    code::Purity,
    layout::{Layout, PartType},
    number::{BYTE, Number, NumberType, ULONG},
    pointer::{Base, Pointer, PointerType, Space},
    printer::{Part, Printed, Printer},
};
use mlir_atomics_ir::{Attr, Op, Type};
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
        self.memory_layout(ty.ok_or("this op has no element type")?)
    }

    pub fn memory_layout(&mut self, ty: Type) -> Printed<Rc<Layout>> {
        let layout = self.source.layouts.of(ty)?;
        match layout.has_packed_lanes {
            true => Err(format!(
                "MSL source cannot keep {ty} in memory, as its lanes share bytes: \
                 bitcast it to an integer, or widen its lanes"
            )
            .into()),
            false => Ok(layout),
        }
    }

    pub fn stack_slot(&mut self, op: Op) -> Printed<Pointer> {
        let count = self.number(op.operand(0))?.bits;
        let count = count.ok_or("MSL has no stack arrays of dynamic size: give it a static one")?;
        if self.code.is_in_block() {
            return Err(
                "in MSL this stack slot would end with its block, but a branch passes it \
                        on: allocate it at the start of the function"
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

    pub fn element_pointer(&mut self, op: Op) -> Printed<Pointer> {
        /// In `rawConstantIndices`, it stands for the next operand.
        const DYNAMIC: i64 = i32::MIN as i64;
        let mut pointer = self.pointer(op.operand(0))?;
        let mut operands = op.operands().into_iter().skip(1);
        let mut layout = self.accessed_layout(op)?;
        let indices = op.attr("rawConstantIndices").map(Attr::ints);
        for (depth, index) in indices.unwrap_or_default().into_iter().enumerate() {
            let index = match (index == DYNAMIC).then(|| operands.next()).flatten() {
                Some(operand) => self.number(operand)?,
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

    fn advance_bytes(&mut self, pointer: Pointer, bytes: u64) -> Pointer {
        self.advance(pointer, &Number::constant(ULONG, bytes), 1)
    }

    /// Moves on by `count` things of `size` bytes, in whole elements where it can.
    fn advance(&mut self, mut pointer: Pointer, count: &Number, size: u64) -> Pointer {
        let own = pointer.ty.element.size() as i64;
        // The step back to a byte's word may leave a buffer that is not aligned, and only `bytes`
        // is signed.
        let may_leave = size == 1 && count.bits.is_none() && count.ty != self.source.layouts.index;
        let (count, size) = match count.signed_constant() {
            Some(count) => (Number::constant(ULONG, 1), count.wrapping_mul(size as i64)),
            None => (self.sign_extend(count, ULONG), size as i64),
        };
        let (offset, scale) = match size % own == 0 && !may_leave {
            true => (&mut pointer.index, size / own),
            false => (&mut pointer.bytes, size),
        };
        let step = self.arithmetic("mul", &count, &Number::constant(ULONG, scale as u64));
        *offset = self.arithmetic("add", offset, &step);
        pointer
    }

    pub fn address_bits(&mut self, pointer: &Pointer) -> Number {
        match pointer.base {
            Base::Null => self.arithmetic("add", &pointer.index, &pointer.bytes),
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

    pub fn load_value(&mut self, op: Op) -> Printed<Vec<Part>> {
        let mut parts = Vec::new();
        for (pointer, ty) in self.accessed_parts(op, op.result(0).ty())? {
            let is_volatile = op.has("volatile_");
            parts.push(match ty {
                PartType::Number(ty) => self.load(&pointer, ty, is_volatile).into(),
                PartType::Pointer(space) => {
                    let bits = self.load(&pointer, ULONG, is_volatile);
                    self.pointer_from_bits(&bits, space).into()
                }
            });
        }
        Ok(parts)
    }

    pub fn store_value(&mut self, op: Op) -> Printed {
        if self.forward_expected_value(op)? {
            return Ok(());
        }
        let places = self.accessed_parts(op, op.operand(0).ty())?;
        for ((pointer, _), value) in places.iter().zip(self.numbers(op.operand(0))?) {
            self.store(pointer, &value, op.has("volatile_"))?;
        }
        Ok(())
    }

    /// The address of each part that a load or a store touches.
    fn accessed_parts(&mut self, op: Op, ty: Type) -> Printed<Vec<(Pointer, PartType)>> {
        if op
            .int_attr("ordering")
            .is_some_and(|ordering| ordering != 0)
        {
            return Err("Metal has none of LLVM's atomics: use --import-atomics".into());
        }
        let start = self.pointer(op.operand(op.operands().len() - 1))?;
        let parts = self.memory_layout(ty)?.parts()?;
        let alignment = op.int_attr("alignment").map_or(u64::MAX, |it| it as u64);
        let is_misaligned = |&(offset, part): &(u64, PartType)| {
            let size = match part {
                PartType::Number(ty) => ty.size(),
                PartType::Pointer(_) => ULONG.size(),
            };
            alignment < size || offset % size != 0
        };
        if parts.iter().any(is_misaligned) {
            return Err("MSL needs each number aligned to its size: access it as bytes".into());
        }
        let place = |(offset, part)| (self.advance_bytes(start.clone(), offset), part);
        Ok(parts.into_iter().map(place).collect())
    }

    pub fn load(&mut self, pointer: &Pointer, ty: NumberType, is_volatile: bool) -> Number {
        let purity = match (&pointer.base, pointer.ty.space) {
            (Base::Scalar(value), _) if value.ty == ty => return value.clone(),
            (_, Space::Constant | Space::Input) => Purity::Pure,
            _ if is_volatile => Purity::Effect,
            _ => Purity::Reads,
        };
        let stored = self.define(ty.stored(), place(pointer, ty, is_volatile), purity);
        match ty.is_int() {
            true => self.resize(&stored, ty),
            false => Number { ty, ..stored },
        }
    }

    pub fn store(&mut self, pointer: &Pointer, value: &Number, is_volatile: bool) -> Printed {
        check_writable(pointer)?;
        let place = place(pointer, value.ty, is_volatile);
        self.code.statement(format!("{place} = {};", value.text));
        Ok(())
    }

    /// `memcpy` or `memset`.
    pub fn fill_bytes(&mut self, name: &str, op: Op) -> Printed {
        let (target, length) = (self.pointer(op.operand(0))?, self.number(op.operand(2))?);
        let is_volatile = op.attr("isVolatile").and_then(Attr::as_bits) == Some(1);
        let position = Number::new(ULONG, self.code.variable(None));
        let (i, length) = (&position.text, length.unsigned());
        (self.code).open_loop(&format!(
            "for (ulong {i} = 0ul; {i} < {length}; {i} += 1ul)"
        ));
        let byte = match name {
            "memset" => self.number(op.operand(1))?,
            _ => {
                let from = self.advance(self.pointer(op.operand(1))?, &position, 1);
                self.load(&from, BYTE, is_volatile)
            }
        };
        let to = self.advance(target, &position, 1);
        self.store(&to, &byte, is_volatile)?;
        self.code.close();
        Ok(())
    }
}

fn check_writable(pointer: &Pointer) -> Printed {
    match pointer.ty.space {
        Space::Constant | Space::Input => {
            Err("this writes to constant memory: use device or threadgroup memory".into())
        }
        _ => Ok(()),
    }
}

/// The number of type `ty` at the address, as something to read or assign to.
fn place(pointer: &Pointer, ty: NumberType, is_volatile: bool) -> String {
    let (ty, space) = (ty.stored(), pointer.ty.space);
    let is_volatile = is_volatile && space != Space::Input;
    if ty == pointer.ty.element && pointer.bytes.bits == Some(0) && !is_volatile {
        return pointer.element();
    }
    let volatile = if is_volatile { "volatile " } else { "" };
    // C++ assumes that accesses of different types, other than bytes, never overlap.
    let is_punned = ty != BYTE && ty != pointer.ty.element && space != Space::Input;
    let any = if is_punned { "any_" } else { "" };
    let pointee = format!("{volatile}{any}{}", ty.name());
    format!("*{}", space.cast(&pointee, &pointer.address()))
}
