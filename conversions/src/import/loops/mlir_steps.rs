//! Lists MLIR's ops as steps.

use super::{Access, Code, Computation, Graph, Jump, Kind, MISALIGNED, Step, VOLATILE, both};
use crate::{
    analysis::{Symbols, Vendors, is_annotation},
    import::llvm,
    setup::Settings,
};
use mlir_atomics_dialects::{Operation, views::MemAccess};
use mlir_atomics_ir::{Block, Effects, Error, Op, Type, Value};
use rustc_hash::FxHashMap;

pub struct Mlir;

impl Code for Mlir {
    type Value = Value;
    type Type = Type;

    fn ty(value: Value) -> Type {
        value.ty()
    }

    fn truth(value: Value) -> Option<bool> {
        let constant = value
            .constant()
            .filter(|_| value.ty().int_width() == Some(1));
        Some(constant?.as_bits()? != 0)
    }
}

pub fn is_exchange(op: Op) -> bool {
    matches!(op.name(), "llvm.cmpxchg" | "mem.cmpxchg")
}

/// Whether the steps go through its regions.
fn is_entered(op: Op) -> bool {
    matches!(op.name(), "scf.if" | "scf.while")
}

/// The op whose regions hold every loop that `op` may be part of.
pub fn holder_of(op: Op) -> Option<Op> {
    op.ancestors().skip(1).find(|&it| !is_entered(it))
}

/// The ops that are steps, in the order of the text.
pub fn ops_of(holder: Op) -> Vec<Op> {
    let reversed = |op: Op| Vec::from_iter(op.children()).into_iter().rev();
    let (mut ops, mut pending) = (Vec::new(), Vec::from_iter(reversed(holder)));
    while let Some(op) = pending.pop() {
        ops.push(op);
        if is_entered(op) {
            pending.extend(reversed(op));
        }
    }
    ops
}

/// For an atomic of the `mem` or the `llvm` dialect that is no fence.
pub fn access_of(op: Op, settings: &Settings) -> Result<MemAccess, Error> {
    match op.dialect() {
        "llvm" => Ok(llvm::read(op, settings)?.1.expect("it is no fence")),
        _ => MemAccess::of(op),
    }
}

pub struct Lister<'a> {
    settings: &'a Settings,
    vendors: Vendors,
    symbols: Symbols,
}

impl<'a> Lister<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            vendors: settings.registry.vendors(),
            symbols: Symbols::default(),
        }
    }

    pub fn graph(&self, ops: &[Op]) -> Graph<Mlir> {
        let positions = FxHashMap::from_iter(ops.iter().copied().zip(0..));
        let step = |&op: &Op| {
            let (kind, targets) = match control(op) {
                Some(control) => control,
                None => {
                    let next = op.successors().into_iter().map(|block| enter(block, &[]));
                    (
                        self.kind(op),
                        next.chain([(op.next(), Vec::new())]).collect(),
                    )
                }
            };
            let jump = |(to, bindings): Target| {
                let to = *positions.get(&to?)?;
                Some(Jump { to, bindings })
            };
            Step {
                name: op.name().into(),
                kind,
                operands: op.operands(),
                results: if is_entered(op) {
                    Vec::new()
                } else {
                    op.results()
                },
                jumps: targets.into_iter().filter_map(jump).collect(),
            }
        };
        Graph::new(ops.iter().map(step).collect())
    }

    fn kind(&self, op: Op) -> Kind {
        let atomic = |kind: fn(Access) -> Kind| self.access(op).map_or(Kind::Other, kind);
        match op.name() {
            _ if is_exchange(op) => atomic(Kind::Exchange),
            "mem.load" | "llvm.load" if op.dialect() == "mem" || llvm::is_atomic(op) => {
                atomic(Kind::Load)
            }
            "llvm.load" | "memref.load" => Kind::Load(Access {
                ordering: None,
                scope: 0,
                is_weak: false,
                obstacle: op.has("volatile_").then_some(VOLATILE),
            }),
            _ if op.next().is_none() || op.regions().next().is_some() => Kind::Other,
            _ if is_annotation(op) => Kind::Pass,
            _ => match self.vendors.effects(op, &self.symbols) {
                Effects::NONE => Kind::Compute(computation(op)),
                Effects::TRAP => Kind::Trapping,
                _ => Kind::Other,
            },
        }
    }

    /// What cannot be read is left for the import to report.
    fn access(&self, op: Op) -> Option<Access> {
        let access = access_of(op, self.settings).ok()?;
        let (query, base) = (access.query, access.address.base.ty());
        let (ordering, is_weak) = match query.operation {
            Operation::Cmpxchg { failure, weak } => (both(query.ordering, failure), weak),
            _ => (query.ordering, false),
        };
        let bytes = i64::from(query.ty.stored_bits() / 8);
        let reinterprets = base.is_memref() && base.element() != op.result(0).ty().element();
        let obstacles = [
            (query.volatile, VOLATILE),
            (access.alignment.is_some_and(|it| it < bytes), MISALIGNED),
            (access.mask.is_some(), "it has a mask"),
            (query.per_element, "it is not indivisible"),
            (reinterprets, "it reinterprets its memref's elements"),
        ];
        Some(Access {
            ordering: Some(ordering),
            scope: query.scope as u32,
            is_weak,
            obstacle: obstacles.iter().find(|it| it.0).map(|it| it.1),
        })
    }
}

/// An op to go to, and what is bound on the way.
type Target = (Option<Op>, Vec<(Value, Value)>);

fn enter(block: Block, arguments: &[Value]) -> Target {
    let bindings = block.arguments().into_iter().zip(arguments.iter().copied());
    (block.first(), bindings.collect())
}

/// For the branches that a walk can follow.
fn control(op: Op) -> Option<(Kind, Vec<Target>)> {
    let operands = op.operands();
    let leave = |op: Op, results: &[Value]| {
        let bindings = op.results().into_iter().zip(results.iter().copied());
        (op.next(), bindings.collect())
    };
    let region = |op: Op, index, arguments: &[Value]| match op.region(index).entry() {
        Some(block) => enter(block, arguments),
        None => leave(op, &[]),
    };
    let parent = op.parent()?;
    Some(match (op.name(), parent.name(), &op.successors()[..]) {
        ("cf.br" | "llvm.br", _, &[next]) => (Kind::Pass, vec![enter(next, &operands)]),
        ("cf.cond_br" | "llvm.cond_br", _, &[then, otherwise]) => {
            let (first, second) = operands[1..].split_at(then.arguments().len());
            (
                Kind::Branch,
                vec![enter(then, first), enter(otherwise, second)],
            )
        }
        ("scf.if", ..) => (Kind::Branch, vec![region(op, 0, &[]), region(op, 1, &[])]),
        ("scf.while", ..) => (Kind::Pass, vec![region(op, 0, &operands)]),
        ("scf.condition", "scf.while", _) => {
            let passed = &operands[1..];
            (
                Kind::Branch,
                vec![region(parent, 1, passed), leave(parent, passed)],
            )
        }
        ("scf.yield", "scf.while", _) => (Kind::Pass, vec![region(parent, 0, &operands)]),
        ("scf.yield", "scf.if", _) => (Kind::Pass, vec![leave(parent, &operands)]),
        _ => return None,
    })
}

pub fn computation(op: Op) -> Computation {
    let is_approximate =
        |name| op.has_keyword(name, &["fast", "reassoc", "contract", "arcp", "afn", "nsz"]);
    let gives_bit = || op.result(0).ty().int_width() == Some(1);
    match op.name() {
        "arith.bitcast" | "llvm.bitcast" => Computation::Bitcast,
        "llvm.freeze" => Computation::Freeze,
        "arith.select" | "llvm.select" => Computation::Select,
        "arith.andi" | "llvm.and" => Computation::And,
        "arith.ori" | "llvm.or" => Computation::Or,
        "arith.xori" | "llvm.xor" => Computation::Xor,
        "arith.cmpf" | "llvm.fcmp" => Computation::Other,
        "llvm.intr.fmuladd" => Computation::Approximate,
        "arith.cmpi" | "llvm.icmp" if gives_bit() => match op.int_attr("predicate") {
            Some(predicate @ (0 | 1)) => Computation::Equal(predicate == 0),
            _ => Computation::Other,
        },
        "llvm.extractvalue" => match op.attr("position").map(|it| it.ints()).as_deref() {
            Some(&[position]) => Computation::Field(position as usize),
            _ => Computation::Other,
        },
        _ if ["fastmath", "fastmathFlags"]
            .into_iter()
            .any(is_approximate) =>
        {
            Computation::Approximate
        }
        _ => Computation::Other,
    }
}
