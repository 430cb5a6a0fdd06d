//! Splits an address into a constant and the rest, to find those that lie side by side.

use crate::combine::anchors::only_computes;
use mlir_atomics_dialects::views::Address;
use mlir_atomics_ir::{Attr, Op, Type, Value};
use rustc_hash::FxHashMap;

/// How many ops deep an index is read.
const MAX_DEPTH: usize = 6;

/// How a value is extended to the width of an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Widening {
    None,
    Signed,
    Unsigned,
}

/// A value, and the bytes that it adds for each step; `None` if only the memref knows.
type Term = (Value, Widening, Option<i64>);

/// All of an address but its constant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Start {
    base: Value,
    terms: Vec<Term>,
    /// The constant of all indices but the last. A vector stays within one row of a memref.
    row: i64,
}

pub struct Place {
    pub start: Start,
    pub bytes: i64,
}

/// An op's name, attributes and operands, and the position and type of one of its results.
type Computation = (String, Vec<(String, Attr)>, Vec<Value>, usize, Type);

/// Takes values that are computed in the same way to be the same.
#[derive(Default)]
pub struct Places {
    firsts: FxHashMap<Value, Value>,
    computations: FxHashMap<Computation, Value>,
}

impl Places {
    /// For an access of `size` bytes, which is one element if its base is a memref.
    pub fn of(&mut self, address: &Address, size: i64) -> Option<Place> {
        let (base, terms) = (address.base, Vec::new());
        let start = Start {
            base,
            terms,
            row: 0,
        };
        let mut place = Place { start, bytes: 0 };
        match base.ty().strides_and_offset() {
            Some((strides, offset)) => {
                place.bytes = offset.unwrap_or(0).checked_mul(size)?;
                for (&index, stride) in address.indices.iter().zip(strides) {
                    place.start.row = place.bytes;
                    match stride {
                        Some(stride) => {
                            let scale = stride.checked_mul(size)?;
                            place.add(index, Widening::None, scale, MAX_DEPTH)?
                        }
                        None => place.start.terms.push((index, Widening::None, None)),
                    }
                }
            }
            None => place.follow_pointer()?,
        }
        place.start.base = self.first(place.start.base, MAX_DEPTH);
        for (value, ..) in &mut place.start.terms {
            *value = self.first(*value, MAX_DEPTH);
        }
        Some(place)
    }

    fn first(&mut self, value: Value, depth: usize) -> Value {
        if let Some(&first) = self.firsts.get(&value) {
            return first;
        }
        let Some(op) = (value.defining_op()).filter(|&op| depth > 0 && only_computes(op)) else {
            return value;
        };
        let operands = Vec::from_iter(op.operands().iter().map(|&it| self.first(it, depth - 1)));
        let (name, position) = (op.name().into(), value.position());
        let computation = (name, op.attrs(), operands, position, value.ty());
        let first = *self.computations.entry(computation).or_insert(value);
        self.firsts.insert(value, first);
        first
    }
}

impl Start {
    /// A power of two of bytes that it is a multiple of, if its base is aligned. `None` if an index
    /// counts single elements of `size` bytes, or a stride is dynamic, so that nothing can be said.
    pub fn multiple(&self, size: i64) -> Option<u64> {
        let zeros = |&(value, _, scale): &Term| {
            let (scale, own) = (scale?, low_zeros(value, MAX_DEPTH));
            (scale != size || own > 0).then(|| scale.trailing_zeros() + own)
        };
        let zeros = self.terms.iter().map(zeros).collect::<Option<Vec<_>>>()?;
        Some(1 << zeros.into_iter().fold(32, u32::min))
    }
}

impl Place {
    fn follow_pointer(&mut self) -> Option<()> {
        const IS_OPERAND: i64 = i32::MIN as i64;
        for _ in 0..MAX_DEPTH {
            let op = self.start.base.defining_op();
            let Some((op, scales)) = op.and_then(|op| Some((op, index_scales(op)?))) else {
                break;
            };
            let mut operands = op.operands().into_iter();
            self.start.base = operands.next()?;
            for (listed, scale) in op
                .attr("rawConstantIndices")?
                .ints()
                .into_iter()
                .zip(scales)
            {
                if listed == IS_OPERAND {
                    let index = operands.next()?;
                    let is_wide = index.ty().int_width() == Some(64);
                    let widening = if is_wide {
                        Widening::None
                    } else {
                        Widening::Signed
                    };
                    self.add(index, widening, scale, MAX_DEPTH)?;
                } else {
                    self.bytes = self.bytes.checked_add(listed.checked_mul(scale)?)?;
                }
            }
        }
        Some(())
    }

    /// Adds `value` times `scale`. Gives `None` if a constant overflows.
    fn add(&mut self, value: Value, widening: Widening, scale: i64, depth: usize) -> Option<()> {
        if let Some(number) = small_constant(value) {
            self.bytes = self.bytes.checked_add(number.checked_mul(scale)?)?;
            return Some(());
        }
        match (value.defining_op()).and_then(|op| parts(op, widening).filter(|_| depth > 0)) {
            Some(parts) => {
                for (part, widening, factor) in parts {
                    self.add(part, widening, scale.checked_mul(factor)?, depth - 1)?;
                }
            }
            None => self.start.terms.push((value, widening, Some(scale))),
        }
        Some(())
    }
}

/// The bytes that each index of a `getelementptr` steps over.
fn index_scales(op: Op) -> Option<Vec<i64>> {
    let is_offset = op.name() == "llvm.getelementptr";
    let ty = op.attr("elem_type").filter(|_| is_offset)?.as_type()?;
    let stride = |ty: Type| {
        let (size, alignment) = ty.size_and_alignment(op);
        (size as u64).next_multiple_of(alignment.max(1) as u64) as i64
    };
    match (
        op.attr("rawConstantIndices")?.ints().len(),
        &ty.fields()[..],
    ) {
        (1, _) => Some(vec![stride(ty)]),
        (2, [first, rest @ ..]) if rest.iter().all(|field| field == first) => {
            Some(vec![stride(ty), stride(*first)])
        }
        _ => None,
    }
}

/// The op's result as a sum of multiples of its operands, if it still is one when it is widened.
fn parts(op: Op, widening: Widening) -> Option<Vec<(Value, Widening, i64)>> {
    let cannot_wrap = match widening {
        Widening::None => true,
        Widening::Signed => has_flag(op, "nsw", 1),
        Widening::Unsigned => has_flag(op, "nuw", 2),
    };
    let sum = || {
        Some(Vec::from_iter(
            op.operands().into_iter().map(|it| (it, widening, 1)),
        ))
    };
    let widened = |own: Widening| {
        let widens = op
            .operand(0)
            .ty()
            .int_width()
            .is_some_and(|bits| bits <= 32)
            && op.result(0).ty().int_width().is_none_or(|bits| bits == 64);
        (widening == Widening::None && widens).then(|| vec![(op.operand(0), own, 1)])
    };
    match op.name() {
        "arith.addi" | "index.add" | "llvm.add" if cannot_wrap || has_no_carry(op) => sum(),
        "arith.ori" | "index.or" | "llvm.or" if has_no_carry(op) => sum(),
        "arith.muli" | "index.mul" | "llvm.mul" if cannot_wrap => {
            with_constant(op).map(|(other, factor)| vec![(other, widening, factor)])
        }
        "arith.shli" | "index.shl" | "llvm.shl" if cannot_wrap => {
            let shift = small_constant(op.operand(1)).filter(|&shift| shift < 31)?;
            Some(vec![(op.operand(0), widening, 1 << shift)])
        }
        "arith.index_cast" | "index.casts" if is_i64(op.operand(0)) && cannot_wrap => sum(),
        "arith.index_cast" | "arith.extsi" | "index.casts" | "llvm.sext" => {
            widened(Widening::Signed)
        }
        "arith.index_castui" | "arith.extui" | "index.castu" | "llvm.zext" => {
            widened(Widening::Unsigned)
        }
        _ => None,
    }
}

fn is_i64(value: Value) -> bool {
    value.ty().int_width() == Some(64)
}

/// `arith` has words for its overflow flags, and `llvm` has bits.
fn has_flag(op: Op, word: &str, bit: i64) -> bool {
    let bits = op.int_attr("overflowFlags");
    op.has_keyword("overflowFlags", &[word]) || bits.is_some_and(|bits| bits & bit != 0)
}

/// A constant that is the same number at every width, signed or not.
fn small_constant(value: Value) -> Option<i64> {
    let bits = value.ty().int_width().unwrap_or(32).min(32);
    let number = value.constant()?.as_int()?;
    (0..1 << bits.saturating_sub(1))
        .contains(&number)
        .then_some(number)
}

/// One operand of a commutative op, if the other is a constant.
fn with_constant(op: Op) -> Option<(Value, i64)> {
    let ordered =
        |other, constant| Some((op.operand(other), small_constant(op.operand(constant))?));
    ordered(0, 1).or_else(|| ordered(1, 0))
}

/// Whether one operand is a constant that fits in the zeros at the bottom of the other.
fn has_no_carry(op: Op) -> bool {
    with_constant(op).is_some_and(|(other, number)| number >> low_zeros(other, MAX_DEPTH) == 0)
}

/// How many of its lowest bits are known to be zero, up to 31.
fn low_zeros(value: Value, depth: usize) -> u32 {
    if let Some(bits) = value.constant().and_then(Attr::as_bits) {
        return bits.trailing_zeros().min(31);
    }
    let Some(op) = value.defining_op().filter(|_| depth > 0) else {
        return 0;
    };
    let of = |position| low_zeros(op.operand(position), depth - 1);
    let mnemonic = op
        .name()
        .split_once('.')
        .filter(|(dialect, _)| matches!(*dialect, "arith" | "index" | "llvm"));
    let zeros = match mnemonic.map_or("", |(_, mnemonic)| mnemonic) {
        "muli" | "mul" => of(0) + of(1),
        "shli" | "shl" => of(0) + small_constant(op.operand(1)).map_or(0, |it| it.min(31) as u32),
        "andi" | "and" => of(0).max(of(1)),
        "addi" | "add" | "subi" | "sub" | "ori" | "or" => of(0).min(of(1)),
        "remui" | "remsi" | "remu" | "rems" | "urem" | "srem" => of(0).min(of(1)),
        "index_cast" | "index_castui" | "casts" | "castu" | "extsi" | "extui" | "sext" | "zext" => {
            of(0)
        }
        _ => 0,
    };
    zeros.min(31)
}
