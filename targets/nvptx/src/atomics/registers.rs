//! What the registers of one piece of inline PTX hold, statement by statement.

use mlir_atomics_conversions::analysis::{Guard, OldPiece, Source, VendorCall};
use mlir_atomics_ir::{Float, Scalar, ValueType};
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub enum Contents {
    Unset,
    Bits(Source),
    Predicate(Guard),
    Old(OldPiece),
}

#[derive(Clone, Copy)]
struct Register {
    bits: u32,
    contents: Contents,
    /// Inputs must keep their values, as the code around them may read them again.
    is_writable: bool,
}

#[derive(Clone, Copy)]
enum Name {
    Register(usize),
    /// An operand that is written into the text.
    Immediate(i64),
}

/// Each method gives `None` for what is not understood.
pub struct Registers<'a> {
    call: &'a VendorCall<'a>,
    /// The call's outputs come first.
    all: Vec<Register>,
    names: HashMap<String, Name>,
}

impl<'a> Registers<'a> {
    pub fn of(constraints: &str, call: &'a VendorCall) -> Option<Self> {
        let constraints = constraints.split(',').filter(|it| !it.starts_with('~'));
        let constraints = Vec::from_iter(constraints);
        let (outputs, inputs) = constraints.split_at_checked(call.outputs.len())?;
        if inputs.len() != call.inputs.len() {
            return None;
        }
        let mut registers = Self {
            call,
            all: Vec::new(),
            names: HashMap::new(),
        };
        for (number, (constraint, &ty)) in outputs.iter().zip(&call.outputs).enumerate() {
            let letter = constraint.strip_prefix('=')?.trim_start_matches('&');
            let bits = register_bits(letter, ty.filter(|&ty| is_data(ty))?)?;
            registers.declare(&format!("${number}"), bits)?;
        }
        for (input, constraint) in inputs.iter().enumerate() {
            let name = registers.add_input(input, constraint)?;
            let number = outputs.len() + input;
            registers.names.insert(format!("${number}"), name);
        }
        Some(registers)
    }

    fn add_input(&mut self, input: usize, constraint: &str) -> Option<Name> {
        let given = self.call.inputs[input];
        let (ty, contents) = (given.ty?, Contents::Bits(Source::Input(input)));
        if matches!(constraint, "n" | "i") {
            // How LLVM prints a true `i1` depends on the back end.
            let constant = given.constant.filter(|_| ty != ValueType::int(1));
            return constant.map(Name::Immediate);
        }
        if let Ok(output) = constraint.parse::<usize>() {
            (*self.call.outputs.get(output)? == Some(ty)).then_some(())?;
            self.all[output].contents = contents;
            return Some(Name::Register(output));
        }
        self.all.push(Register {
            bits: register_bits(constraint, ty)?,
            contents,
            is_writable: false,
        });
        Some(Name::Register(self.all.len() - 1))
    }

    pub fn declare(&mut self, name: &str, bits: u32) -> Option<()> {
        let register = Name::Register(self.all.len());
        self.all.push(Register {
            bits,
            contents: Contents::Unset,
            is_writable: true,
        });
        (self.names.insert(name.into(), register).is_none()).then_some(())
    }

    fn find(&self, operand: &str) -> Option<Name> {
        let braced = operand
            .strip_prefix("${")
            .and_then(|it| it.strip_suffix('}'));
        let name = braced.map_or(operand.into(), |number| format!("${number}"));
        (self.names.get(&name).copied()).or_else(|| integer(operand).map(Name::Immediate))
    }

    fn position(&self, operand: &str) -> Option<usize> {
        match self.find(operand)? {
            Name::Register(position) => Some(position),
            Name::Immediate(_) => None,
        }
    }

    pub fn immediate(&self, operand: &str) -> Option<i64> {
        match self.find(operand)? {
            Name::Immediate(value) => Some(value),
            Name::Register(_) => None,
        }
    }

    /// The operand's value as this type, which has the size of a register.
    pub fn read(&self, operand: &str, ty: ValueType) -> Option<Source> {
        let bits = ty.stored_bits();
        match self.find(operand) {
            None => float(operand, ty).map(Source::Constant),
            Some(Name::Immediate(value)) => (!ty.is_float() && bits <= 64)
                .then(|| Source::Constant(value as u128 & (u128::MAX >> (128 - bits)))),
            Some(Name::Register(position)) => match self.all[position].contents {
                _ if self.all[position].bits != bits => None,
                Contents::Bits(Source::Input(input)) if !is_data(self.input_type(input)?) => None,
                Contents::Bits(source) => Some(source),
                _ => None,
            },
        }
    }

    /// The input that a register holds, and the register's size.
    pub fn input(&self, operand: &str) -> Option<(usize, u32)> {
        let register = self.all[self.position(operand)?];
        match register.contents {
            Contents::Bits(Source::Input(input)) => Some((input, register.bits)),
            _ => None,
        }
    }

    pub fn input_type(&self, input: usize) -> Option<ValueType> {
        self.call.inputs[input].ty
    }

    /// What makes the predicate true.
    pub fn predicate(&self, operand: &str) -> Option<Guard> {
        let register = self.all[self.position(operand)?];
        match register.contents {
            Contents::Predicate(guard) => Some(guard),
            Contents::Bits(Source::Input(input)) if register.bits == 1 => Some(Guard {
                input,
                bits: 0,
                if_equal: false,
            }),
            _ => None,
        }
    }

    /// `new` is given what the register held.
    pub fn write(
        &mut self,
        operand: &str,
        bits: u32,
        new: impl FnOnce(Contents) -> Option<Contents>,
    ) -> Option<()> {
        let position = self.position(operand)?;
        let register = &mut self.all[position];
        (register.is_writable && register.bits == bits).then_some(())?;
        register.contents = new(register.contents)?;
        Some(())
    }

    /// The call's outputs, if each is a piece of the old value.
    pub fn outputs(&self) -> Option<Vec<OldPiece>> {
        let piece = |register: &Register| match register.contents {
            Contents::Old(piece) => Some(piece),
            _ => None,
        };
        let outputs = &self.all[..self.call.outputs.len()];
        outputs.iter().map(piece).collect()
    }
}

/// Whether its size is the same in every data layout.
fn is_data(ty: ValueType) -> bool {
    match ty.element {
        Scalar::Pointer { space, .. } => space <= 1 && ty.lanes() == 1,
        Scalar::Index { .. } => false,
        Scalar::Int(_) | Scalar::Float(_) => true,
    }
}

/// The size of a constraint's register, if the type fills it. A shared address fits in 32 bits.
fn register_bits(letter: &str, ty: ValueType) -> Option<u32> {
    let own = ty.element.bits().checked_mul(ty.lanes())?;
    let bits = match letter {
        "b" => 1,
        "h" => 16,
        "r" | "f" => 32,
        "l" | "d" => 64,
        "q" => 128,
        "X" => own,
        _ => return None,
    };
    let is_short =
        matches!(ty.element, Scalar::Pointer { space: 3, .. }) && (bits, own) == (32, 64);
    (bits == own || is_short).then_some(bits)
}

fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let digits = unsigned.strip_suffix('U').unwrap_or(unsigned);
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x" | "0X", rest)) => (rest, 16),
        Some(("0b" | "0B", rest)) => (rest, 2),
        _ if digits.starts_with('0') => (digits, 8),
        _ => (digits, 10),
    };
    let value = u64::from_str_radix(digits, radix).ok()? as i64;
    Some(match unsigned.len() < text.len() {
        true => value.wrapping_neg(),
        false => value,
    })
}

/// The bits of a float literal. A decimal one is a double, which is then rounded to its use.
fn float(text: &str, ty: ValueType) -> Option<u128> {
    let hexadecimal = |digits: &str| {
        let fits = digits.len() * 4 == ty.stored_bits() as usize;
        u128::from_str_radix(digits, 16).ok().filter(|_| fits)
    };
    let decimal = || text.parse::<f64>().ok().filter(|_| text.contains('.'));
    match (text.split_at_checked(2)?, ty.element) {
        (("0f" | "0F", digits), Scalar::Float(Float::F32) | Scalar::Int(32)) => hexadecimal(digits),
        (("0d" | "0D", digits), Scalar::Float(Float::F64) | Scalar::Int(64)) => hexadecimal(digits),
        (_, Scalar::Float(Float::F32)) => Some((decimal()? as f32).to_bits().into()),
        (_, Scalar::Float(Float::F64)) => Some(decimal()?.to_bits().into()),
        _ => None,
    }
}
