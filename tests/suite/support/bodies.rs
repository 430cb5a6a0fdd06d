//! Seeded random bodies for `atomic.modify`, as a structure and as MLIR.

mod generator;
mod operands;
mod shapes;
mod text;
mod types;

pub use types::{Element, FloatFormat, Type};

/// Which bodies to favour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Bodies that are one instruction, or miss it by a flag, a cast or a predicate.
    Folding,
    /// Deeper ones too, with loops and with arithmetic that no instruction has.
    Wide,
}

/// A value's number. The first few are the inputs below.
pub type Variable = usize;

/// The value in memory.
pub const OLD: Variable = 0;
/// `%a` and `%b`, of the type in memory.
pub const OPERANDS: [Variable; 2] = [1, 2];
/// `%c` and `%d`, of type `i1`. `%d` is also the mask, if there is one.
pub const SWITCHES: [Variable; 2] = [3, 4];
/// The vector in memory, with its lanes in reverse.
pub const REVERSED: Variable = 5;

/// One `atomic.modify`.
#[derive(Clone, Debug)]
pub struct Body {
    pub ty: Type,
    /// Values that are computed before the op. They may be poison, and never trap.
    pub captured: Vec<(Variable, Term)>,
    pub result: Term,
    /// The condition of `atomic.yield … if`.
    pub write_if: Option<Term>,
    pub is_masked: bool,
    pub per_element: bool,
}

/// An expression. On vectors, each works lane by lane.
#[derive(Clone, Debug)]
pub struct Term {
    pub ty: Type,
    pub kind: Kind,
    pub operands: Vec<Term>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Variable(Variable),
    /// The bits of every lane.
    Constant(u128),
    /// An op's name, and its overflow or fast-math flags, with commas between them.
    Arithmetic(&'static str, &'static str),
    /// An op that converts its operand.
    Cast(&'static str),
    /// A predicate, and fast-math flags.
    Compare(&'static str, &'static str),
    /// `mod`, `floordiv`, `ceildiv`, `min` or `max` of two indices.
    Affine(&'static str),
    /// Takes a condition and two arms.
    Choice(Spelling),
    /// Names its first operand, and gives its second.
    Let(Variable),
    /// Computes its operand in another function.
    Call,
    /// Takes a trip count, the variable's first value, and its next one.
    Loop {
        carried: Variable,
        is_affine: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    /// The only one that runs both arms.
    Select,
    If,
    Branches,
}

impl Body {
    /// The same seed and mode always give the same body.
    pub fn random(seed: u64, mode: Mode) -> Self {
        generator::Generator::new(seed, mode).body()
    }
}

impl Term {
    fn new(ty: Type, kind: Kind, operands: impl Into<Vec<Term>>) -> Self {
        let operands = operands.into();
        Self { ty, kind, operands }
    }

    fn variable(ty: Type, variable: Variable) -> Self {
        Self::new(ty, Kind::Variable(variable), [])
    }

    fn constant(ty: Type, bits: u128) -> Self {
        Self::new(ty, Kind::Constant(bits & ty.element.ones()), [])
    }

    fn binary(op: &'static str, flags: &'static str, operands: [Term; 2]) -> Self {
        Self::new(operands[0].ty, Kind::Arithmetic(op, flags), operands)
    }

    fn compare(predicate: &'static str, flags: &'static str, operands: [Term; 2]) -> Self {
        let ty = operands[0].ty.with(Element::Int(1));
        Self::new(ty, Kind::Compare(predicate, flags), operands)
    }

    fn cast(self, op: &'static str, to: Element) -> Self {
        Self::new(self.ty.with(to), Kind::Cast(op), [self])
    }
}
