//! Reads inline PTX that is one atomic, after statements that only prepare its registers.

use super::{
    opcode::{Opcode, register_type},
    registers::{Contents, Registers},
};
use mlir_atomics_conversions::analysis::{
    Guard, OldPiece, Source, VendorAddress, VendorAtomic, VendorCall,
};
use mlir_atomics_dialects::{Operation, Space};
use mlir_atomics_ir::{Scalar, ValueType};

/// PTX cannot say that an atomic is volatile, so ours end in this, in case they are imported again.
pub const VOLATILE_MARK: &str = " // volatile";

pub fn looks_atomic(text: &str) -> bool {
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '_');
    // `shared::cta` is one qualifier, but a label ends in a colon too.
    let code = without_comments(text).replace("::", "_");
    code.split(is_gap).any(is_atomic_opcode)
}

fn is_atomic_opcode(word: &str) -> bool {
    let Some((name, qualifiers)) = word.split_once('.') else {
        return false;
    };
    let has = |wanted: &[&str]| qualifiers.split('.').any(|it| wanted.contains(&it));
    match name {
        "atom" | "red" | "sured" | "multimem" => true,
        "ld" | "st" => has(&["relaxed", "acquire", "release"]),
        "cp" => has(&["reduce"]),
        _ => false,
    }
}

fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some((before, after)) = text.split_once('/') {
        let rest_after = |end| after[1..].split_once(end).map_or("", |(_, rest)| rest);
        let (kept, rest) = match after.chars().next() {
            Some('/') => (" ", rest_after("\n")),
            Some('*') => (" ", rest_after("*/")),
            _ => ("/", after),
        };
        code.extend([before, kept]);
        text = rest;
    }
    code + text
}

struct Statement<'a> {
    text: &'a str,
    /// How many braces are open around it.
    depth: usize,
    predicate: Option<&'a str>,
    opcode: &'a str,
    operands: Vec<&'a str>,
}

/// `None` unless its braces balance, and its last statement is complete.
fn statements(code: &str) -> Option<Vec<Statement<'_>>> {
    let (mut depth, mut found) = (0usize, Vec::new());
    for piece in code.split_inclusive(';') {
        let text = piece.trim_start_matches(|c: char| c.is_whitespace() || c == '{' || c == '}');
        for brace in piece[..piece.len() - text.len()].chars() {
            depth = (depth + usize::from(brace == '{')).checked_sub(usize::from(brace == '}'))?;
        }
        if !matches!(text, "" | ";") {
            found.push(Statement::new(text.strip_suffix(';')?.trim(), depth));
        }
    }
    (depth == 0).then_some(found)
}

impl<'a> Statement<'a> {
    fn new(text: &'a str, depth: usize) -> Self {
        let guarded = (text.strip_prefix('@')).and_then(|it| it.split_once(char::is_whitespace));
        let rest = guarded.map_or(text, |(_, rest)| rest.trim_start());
        let end = rest.find(|c: char| c.is_whitespace() || matches!(c, '$' | '[' | '{'));
        let (opcode, operands) = rest.split_at(end.unwrap_or(rest.len()));
        Self {
            text,
            depth,
            predicate: guarded.map(|(predicate, _)| predicate),
            opcode,
            operands: list(operands),
        }
    }

    fn not_understood(&self) -> String {
        let words = Vec::from_iter(self.text.split_whitespace());
        format!("`{}` is not understood", words.join(" ").escape_debug())
    }
}

/// Splits at the commas that are in no braces.
fn list(text: &str) -> Vec<&str> {
    let mut depth = 0isize;
    let is_separator = |c| {
        depth += isize::from(c == '{') - isize::from(c == '}');
        c == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).collect()
}

pub fn read(text: &str, constraints: &str, call: &VendorCall) -> Result<VendorAtomic, String> {
    let code = without_comments(text);
    let statements = statements(&code).ok_or("its statements are not complete")?;
    let mut registers = Registers::of(constraints, call)
        .ok_or("its operands are not all registers of their own size, or constants")?;
    let (last, before) = statements.split_last().ok_or("it has no statement")?;
    let is_atomic = |statement: &Statement| is_atomic_opcode(statement.opcode);
    if before.iter().any(is_atomic) {
        return Err("other statements follow its atomic".into());
    }
    for statement in before {
        prepare(statement, &mut registers).ok_or_else(|| statement.not_understood())?;
    }
    if !is_atomic(last) {
        return Err(last.not_understood());
    }
    let opcode = Opcode::read(last.opcode)?;
    let mut atomic = access(last, &opcode, &mut registers).ok_or_else(|| last.not_understood())?;
    atomic.query.volatile = text.ends_with(VOLATILE_MARK);
    Ok(atomic)
}

/// Runs a declaration, a move, or a test of an input for equality.
fn prepare(statement: &Statement, registers: &mut Registers) -> Option<()> {
    if statement.predicate.is_some() {
        return None;
    }
    let parts = Vec::from_iter(statement.opcode.split('.'));
    match (&parts[..], &statement.operands[..]) {
        (["", "reg", ..], _) => declare(statement, registers),
        (["mov", ty], [to, from]) => {
            let ty = register_type(ty)?;
            let source = registers.read(from, ty)?;
            registers.write(to, ty.stored_bits(), |_| Some(Contents::Bits(source)))
        }
        (["setp", test @ ("eq" | "ne"), ty], [to, left, right]) => {
            let ty = register_type(ty).filter(|ty| !ty.is_float())?;
            let (input, bits) = match (registers.read(left, ty)?, registers.read(right, ty)?) {
                (Source::Input(input), Source::Constant(bits))
                | (Source::Constant(bits), Source::Input(input)) => (input, bits),
                _ => return None,
            };
            (registers.input_type(input)? == ty).then_some(())?;
            let guard = Guard {
                input,
                bits,
                if_equal: *test == "eq",
            };
            registers.write(to, 1, |_| Some(Contents::Predicate(guard)))
        }
        _ => None,
    }
}

fn declare(statement: &Statement, registers: &mut Registers) -> Option<()> {
    // Outside braces, other assembly may use the register too.
    let declared = (statement.text.strip_prefix(".reg")).filter(|_| statement.depth > 0)?;
    let declared = declared.trim_start().strip_prefix('.')?;
    let (ty, names) = declared.split_once(char::is_whitespace)?;
    let bits = match ty {
        "pred" => 1,
        _ => register_type(ty)?.stored_bits(),
    };
    let is_letter = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '%');
    list(names).into_iter().try_for_each(|name| {
        name.chars().all(is_letter).then_some(())?;
        registers.declare(name, bits)
    })
}

fn access(
    statement: &Statement,
    opcode: &Opcode,
    registers: &mut Registers,
) -> Option<VendorAtomic> {
    let (query, count) = (opcode.query, opcode.registers);
    let (destination, rest) =
        (statement.operands).split_at_checked(opcode.has_destination.into())?;
    let (location, values) = rest.split_first()?;
    let value_count = match query.operation {
        Operation::Load => 0,
        Operation::Cmpxchg { .. } => 2,
        _ => 1,
    };
    (values.len() == value_count).then_some(())?;

    let register = query.ty.with_lanes(query.ty.lanes() / count);
    let read = |value: &&str| -> Option<Vec<Source>> {
        let names = register_list(value, count)?.into_iter();
        names.map(|name| registers.read(name, register)).collect()
    };
    let operands = values.iter().map(read).collect::<Option<_>>()?;
    let address = address(location, query.space, registers)?;
    let guard = match statement.predicate {
        Some(predicate) => Some(guard(predicate, registers)?),
        None => None,
    };

    // `_` discards a result.
    for names in destination.iter().filter(|names| **names != "_") {
        let names = (0..).zip(register_list(names, count)?);
        for (piece, name) in names.filter(|&(_, name)| name != "_") {
            registers.write(name, register.stored_bits(), |before| {
                let otherwise = match before {
                    Contents::Bits(source) => source,
                    // Any value will do for a register that was never set.
                    Contents::Unset => Source::Constant(0),
                    Contents::Old(_) | Contents::Predicate(_) => return None,
                };
                Some(Contents::Old(OldPiece { piece, otherwise }))
            })?;
        }
    }
    Some(VendorAtomic {
        query,
        encoded_scope: None,
        address,
        pieces: count,
        operands,
        guard,
        outputs: registers.outputs()?,
    })
}

fn register_list(operand: &str, count: u32) -> Option<Vec<&str>> {
    let names = match operand.strip_prefix('{') {
        Some(braced) => list(braced.strip_suffix('}')?),
        None => vec![operand],
    };
    (names.len() == count as usize).then_some(names)
}

fn guard(predicate: &str, registers: &Registers) -> Option<Guard> {
    let negated = predicate.strip_prefix('!');
    let mut guard = registers.predicate(negated.unwrap_or(predicate))?;
    guard.if_equal ^= negated.is_some();
    Some(guard)
}

fn address(operand: &str, space: Space, registers: &Registers) -> Option<VendorAddress> {
    let inner = operand.strip_prefix('[')?.strip_suffix(']')?;
    let (base, offset) = inner.split_once('+').unwrap_or((inner, "0"));
    let (base, bits) = registers.input(base.trim())?;
    let offset = i32::try_from(registers.immediate(offset.trim())?).ok()?;
    let own = match registers.input_type(base).filter(|ty| ty.lanes() == 1)? {
        ValueType {
            element: Scalar::Pointer { space, .. },
            ..
        } => Some(space),
        ty if ty == ValueType::int(bits) => None,
        _ => return None,
    };
    // A global address is also a generic one. A shared address is an offset, so it is not.
    let number = match (space, own, bits) {
        (Space::Generic, None | Some(0), 64) => 0,
        (Space::Generic, Some(1), 64) | (Space::Global, None | Some(0 | 1), 64) => 1,
        (Space::Workgroup, None | Some(3), 32 | 64) => 3,
        (Space::ClusterShared, None | Some(7), 64) => 7,
        _ => return None,
    };
    Some(VendorAddress {
        base,
        spaces: vec![number],
        offset: Source::Constant((i64::from(offset) as u64).into()),
    })
}
