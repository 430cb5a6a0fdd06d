//! A body as an expression graph. Equal expressions are one node, and operands come first.

use mlir_atomics_dialects::{Promise, Promises, RmwKind};
use mlir_atomics_ir::{Attr, Context, Op, Predicate, Scalar, Type, Value, ValueType};
use rustc_hash::FxHashMap;
use std::ops::Index;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(usize);

/// What a float op's fast-math flags, or the promises, allow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fast {
    pub reassoc: bool,
    pub no_nan: bool,
    pub no_signed_zero: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Bitcast,
    /// A truncation, or an extension with zeros.
    Resize,
    SignExtend,
    FloatResize,
    Negate,
    Absolute,
    /// Some fixed value in place of poison.
    Freeze,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Kind(RmwKind),
    Multiply,
    ShiftLeft,
    ShiftRight,
    SignedShiftRight,
    Compare(Predicate),
    /// By the number of its `arith.cmpf` predicate.
    FloatCompare(i64),
}

/// No node has a flag that makes poison, so any may be regrouped or computed early.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The old value's bits, as the node's type.
    Old,
    Captured(Value),
    /// A scalar or a splat.
    Constant(u128),
    Unary(Unary, Id),
    Binary(Binary, Id, Id, Fast),
    Select(Id, Id, Id),
    /// An op that is not understood. If it may trap, it runs only where `guard` holds.
    Opaque {
        op: Op,
        inputs: Vec<Id>,
        guard: Option<Id>,
    },
    Result(Id, usize),
}

impl Node {
    pub fn operands(&self) -> Vec<Id> {
        match *self {
            Node::Old | Node::Captured(_) | Node::Constant(_) => vec![],
            Node::Unary(_, a) | Node::Result(a, _) => vec![a],
            Node::Binary(_, a, b, _) => vec![a, b],
            Node::Select(c, a, b) => vec![c, a, b],
            Node::Opaque {
                ref inputs, guard, ..
            } => inputs.iter().copied().chain(guard).collect(),
        }
    }
}

/// Whether an op may run on a path where it did not, and so on poison. One with regions may not,
/// since a branch on poison is undefined.
pub fn may_run_early(op: Op) -> bool {
    op.regions().next().is_none() && op.is_speculatable()
}

pub struct Entry {
    pub node: Node,
    pub ty: Type,
    /// It depends on the old value.
    pub varies: bool,
    /// A value from outside the body that it equals, and that is poison only where it is.
    pub outside: Option<Value>,
}

pub struct Graph {
    pub context: Context,
    pub promised: Fast,
    index_bitwidth: u32,
    entries: Vec<Entry>,
    ids: FxHashMap<(Node, Type), Id>,
}

impl Index<Id> for Graph {
    type Output = Entry;

    fn index(&self, id: Id) -> &Entry {
        &self.entries[id.0]
    }
}

impl Graph {
    pub fn new(context: Context, promises: Promises, index_bitwidth: u32) -> Self {
        let promised = Fast {
            reassoc: promises.has(Promise::Reassoc),
            no_nan: promises.has(Promise::NoNan),
            no_signed_zero: false,
        };
        Self {
            context,
            promised,
            index_bitwidth,
            entries: Vec::new(),
            ids: FxHashMap::default(),
        }
    }

    /// Adds the node as it is. `algebra` has the constructors that normalise.
    pub fn add(&mut self, node: Node, ty: Type) -> Id {
        let varies = node == Node::Old || node.operands().iter().any(|&id| self[id].varies);
        *self.ids.entry((node.clone(), ty)).or_insert_with(|| {
            self.entries.push(Entry {
                node,
                ty,
                varies,
                outside: None,
            });
            Id(self.entries.len() - 1)
        })
    }

    pub fn set_outside(&mut self, id: Id, value: Value) {
        self.entries[id.0].outside = Some(value);
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> Id {
        self.add(Node::Constant(bits & self.mask(ty)), ty)
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Id {
        let bits = Attr::from_f64(ty.element(), value).as_bits();
        self.constant(ty, bits.unwrap_or_default())
    }

    pub fn bool(&mut self, value: bool) -> Id {
        self.constant(self.context.int_type(1), value.into())
    }

    pub fn as_constant(&self, id: Id) -> Option<u128> {
        match self[id].node {
            Node::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The value of a float constant that a double holds exactly.
    pub fn as_float(&self, id: Id) -> Option<f64> {
        let element = self[id].ty.element();
        element.float_width().filter(|&width| width <= 64)?;
        Attr::from_bits(element, self.as_constant(id)?).as_f64()
    }

    /// The bits of each element, for the types that the graph can reason about.
    pub fn width(&self, ty: Type) -> Option<u32> {
        let element = ty.element();
        let width = (element.int_width().or(element.float_width()))
            .or(element.is_index().then_some(self.index_bitwidth))
            .or(element.pointer_space().map(|_| 64));
        width.filter(|width| (1..=128).contains(width) && ty.shape().len() < 2 && !ty.is_memref())
    }

    pub fn mask(&self, ty: Type) -> u128 {
        u128::MAX >> (128 - self.width(ty).unwrap_or(128))
    }

    pub fn sized(&self, ty: ValueType) -> ValueType {
        match ty.element {
            Scalar::Index { .. } => ValueType {
                element: Scalar::Index {
                    bits: self.index_bitwidth,
                },
                ..ty
            },
            _ => ty,
        }
    }

    pub fn value_type(&self, ty: Type) -> Option<ValueType> {
        ty.value_type().ok().map(|ty| self.sized(ty))
    }

    /// The nodes that the roots need, operands first, without going past those that `is_leaf` names.
    pub fn cone(&self, roots: &[Id], is_leaf: impl Fn(Id) -> bool) -> Vec<Id> {
        let mut needed = vec![false; self.entries.len()];
        roots.iter().for_each(|root| needed[root.0] = true);
        for id in (0..needed.len()).rev().map(Id) {
            if needed[id.0] && !is_leaf(id) {
                self[id]
                    .node
                    .operands()
                    .iter()
                    .for_each(|operand| needed[operand.0] = true);
            }
        }
        (0..needed.len())
            .map(Id)
            .filter(|id| needed[id.0])
            .collect()
    }
}
