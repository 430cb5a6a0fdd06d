//! Plain loads and stores.

use super::{
    code::Purity,
    layout::PartType,
    number::{BYTE, Number, NumberType, ULONG},
    pointer::{Base, Pointer, Space},
    printer::{Part, Printed, Printer, Refusal},
};
use mlir_atomics_ir::{Attr, Op, Type};

/// Numbers that lie together in memory.
struct Piece {
    start: Pointer,
    ty: PartType,
    count: usize,
    /// It is misaligned, or its lanes share bytes.
    goes_by_bytes: bool,
}

impl Piece {
    fn number_type(&self) -> NumberType {
        match self.ty {
            PartType::Number(ty) => ty,
            PartType::Pointer(_) => ULONG,
        }
    }

    fn byte_count(&self) -> usize {
        (self.number_type().width() as usize * self.count).div_ceil(8)
    }
}

impl Printer<'_> {
    pub fn load_value(&mut self, op: Op) -> Printed<Vec<Part>> {
        let (mut parts, is_volatile) = (Vec::new(), op.has("volatile_"));
        for piece in self.pieces(op, op.result(0).ty())? {
            let numbers = if piece.goes_by_bytes {
                let bytes = Vec::from_iter((0..piece.byte_count() as u64).map(|i| {
                    let byte = self.advance_bytes(piece.start.clone(), i);
                    self.load(&byte, BYTE, is_volatile)
                }));
                self.repack(&bytes, piece.number_type(), piece.count)
            } else {
                vec![self.load(&piece.start, piece.number_type(), is_volatile)]
            };
            parts.extend(numbers.into_iter().map(|number| match piece.ty {
                PartType::Number(_) => Part::from(number),
                PartType::Pointer(space) => self.pointer_from_bits(&number, space).into(),
            }));
        }
        Ok(parts)
    }

    pub fn store_value(&mut self, op: Op) -> Printed {
        if self.forward_expected_value(op)? {
            return Ok(());
        }
        let (values, is_volatile) = (self.numbers(op.operand(0))?, op.has("volatile_"));
        let mut values = values.into_iter();
        for piece in self.pieces(op, op.operand(0).ty())? {
            let mut numbers = Vec::from_iter(values.by_ref().take(piece.count));
            if piece.goes_by_bytes {
                numbers = self.repack(&numbers, BYTE, piece.byte_count());
            }
            for (i, number) in (0..).zip(&numbers) {
                let place = self.advance_bytes(piece.start.clone(), i);
                self.store(&place, number, is_volatile)?;
            }
        }
        Ok(())
    }

    /// What a load or a store of this type touches.
    fn pieces(&mut self, op: Op, ty: Type) -> Printed<Vec<Piece>> {
        if op
            .int_attr("ordering")
            .is_some_and(|ordering| ordering != 0)
        {
            return Err("Metal has none of LLVM's atomics: use --import-atomics".into());
        }
        let start = self.pointer(op.operand(op.operands().len() - 1))?;
        let layout = self.source.layouts.of(ty)?;
        let parts = layout.parts()?;
        if layout.has_packed_lanes {
            let (Some(&(_, lane)), Some((rows, size))) = (parts.first(), layout.rows()) else {
                return Err(packed_lanes(ty));
            };
            let row = |number| Piece {
                start: self.advance_bytes(start.clone(), number * size),
                ty: lane,
                count: parts.len() / rows as usize,
                goes_by_bytes: true,
            };
            return Ok((0..rows).map(row).collect());
        }
        let alignment = op.int_attr("alignment").map_or(u64::MAX, |it| it as u64);
        let piece = |(offset, ty): (u64, PartType)| Piece {
            start: self.advance_bytes(start.clone(), offset),
            ty,
            count: 1,
            goes_by_bytes: alignment < ty.size() || offset % ty.size() != 0,
        };
        Ok(parts.into_iter().map(piece).collect())
    }

    /// `kind` is what follows `masked.`. Each lane touches memory only if its flag is set.
    pub fn masked_access(&mut self, kind: &str, op: Op) -> Printed<Vec<Part>> {
        let (address, mask, values, vector) = match (kind, &op.operands()[..]) {
            ("load" | "gather" | "expandload", &[address, mask, ref otherwise @ ..]) => {
                (address, mask, otherwise.first().copied(), op.result(0))
            }
            ("store" | "scatter" | "compressstore", &[value, address, mask]) => {
                (address, mask, Some(value), value)
            }
            _ => return Err(Refusal::unknown(op.name())),
        };
        let ty = self.source.layouts.of(vector.ty())?.element_type();
        let ty = ty.ok_or_else(|| packed_lanes(vector.ty()))?;
        if op
            .int_attr("alignment")
            .is_some_and(|it| (it as u64) < ty.size())
        {
            return Err("MSL source needs each masked lane aligned to its size".into());
        }
        let (addresses, mask) = (self.parts(address)?, self.numbers(mask)?);
        let values = match values {
            Some(values) => self.numbers(values)?,
            None => vec![Number::constant(ty, 0); mask.len()],
        };
        let (mut loaded, mut position) = (Vec::new(), Number::constant(ULONG, 0));
        for (lane, (flag, value)) in mask.iter().zip(values).enumerate() {
            let Part::Pointer(start) = &addresses[lane % addresses.len()] else {
                return Err("this op needs a pointer".into());
            };
            let pointer = self.advance(start.clone(), &position, ty.size());
            let place = place(&pointer, ty, false);
            if op.results().is_empty() {
                check_writable(&pointer)?;
                (self.code).statement(format!("if ({}) {place} = {};", flag.text, value.text));
            } else {
                let text = format!("{} ? {place} : {}", flag.text, value.text);
                loaded.push(self.define(ty, text, Purity::Reads).into());
            }
            let step = match kind {
                "load" | "store" => Number::constant(ULONG, 1),
                "gather" | "scatter" => Number::constant(ULONG, 0),
                _ => self.resize(flag, ULONG),
            };
            position = self.arithmetic("add", &position, &step);
        }
        Ok(loaded)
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

fn packed_lanes(ty: Type) -> Refusal {
    format!("MSL source cannot access {ty} in this way: use lanes that are numbers of whole bytes")
        .into()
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
    if ty == BYTE && pointer.address_type().element == BYTE && !is_volatile {
        return format!("*{}", pointer.address());
    }
    let volatile = if is_volatile { "volatile " } else { "" };
    // C++ assumes that accesses of different types, other than bytes, never overlap.
    let is_punned = ty != BYTE && ty != pointer.ty.element && space != Space::Input;
    let any = if is_punned { "any_" } else { "" };
    let pointee = format!("{volatile}{any}{}", ty.name());
    format!("*{}", space.cast(&pointee, &pointer.address()))
}
