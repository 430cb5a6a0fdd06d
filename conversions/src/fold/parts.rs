//! Sees through the ops that wrap a value, or take it apart and put it together again.

use super::graph::{Graph, Id, Node, Unary};
use mlir_atomics_dialects::RmwKind::{Add, Sub};
use mlir_atomics_ir::{Op, Type};

impl Graph {
    /// The old value is never poison, so only an operand needs the freeze.
    pub fn frozen(&mut self, freeze: Op, value: Id) -> Option<Id> {
        if self[value].node == Node::Old {
            return Some(value);
        }
        let applied = self.applied(value)?;
        (self[applied.base].node == Node::Old && !applied.kind.is_float()).then(|| {
            let operand = self.repeat(freeze, vec![applied.operand]);
            self.int(applied.kind, applied.base, operand)
        })
    }

    /// The sum or difference that an op gives along with its overflow.
    pub fn wrapped(&mut self, op: Op, operands: &[Id]) -> Option<Id> {
        let kind = match op.name().trim_start_matches("llvm.intr.") {
            "sadd.with.overflow" | "uadd.with.overflow" | "arith.addui_extended" => Add,
            "ssub.with.overflow" | "usub.with.overflow" => Sub,
            _ => return None,
        };
        self.width(self[operands[0]].ty)?;
        Some(self.int(kind, operands[0], operands[1]))
    }

    pub fn field(&mut self, extract: Op, aggregate: Id) -> Option<Id> {
        let (position, (source, inputs)) = (extract.attr("position")?, self.source(aggregate)?);
        match source.name() {
            "llvm.insertvalue" => (source.attr("position")? == position).then_some(inputs[1]),
            _ if position.ints() == [0] => self.wrapped(source, &inputs),
            _ => None,
        }
    }

    /// `(re z op a, im z op b)` as `z op (a, b)` on a pair of floats.
    pub fn complex(&mut self, create: Op, re: Id, im: Id, ty: Type) -> Option<Id> {
        let (mut re, mut im) = (self.applied(re)?, self.applied(im)?);
        if re.kind != im.kind {
            (re, im) = (self.as_addition(re), self.as_addition(im));
        }
        let whole = |part, name| {
            let (op, inputs) = self.source(part)?;
            (op.name() == name).then(|| inputs[0])
        };
        let base = whole(re.base, "complex.re")?;
        if re.kind != im.kind || whole(im.base, "complex.im")? != base {
            return None;
        }
        let parts = self.value_type(ty).filter(|ty| ty.element.bits() >= 16)?;
        let pair = self.context.value_type(parts.with_lanes(2));
        let operand = self.repeat(create, vec![re.operand, im.operand]);
        let [base, operand] = [base, operand].map(|id| self.unary(Unary::Bitcast, id, pair));
        let result = self.apply(re.kind, base, operand, re.fast.both(im.fast));
        Some(self.unary(Unary::Bitcast, result, ty))
    }

    /// The op that is not understood whose first result this is, and its inputs.
    fn source(&self, value: Id) -> Option<(Op, Vec<Id>)> {
        let Node::Result(of, 0) = self[value].node else {
            return None;
        };
        match &self[of].node {
            Node::Opaque { op, inputs, .. } => Some((*op, inputs.clone())),
            _ => None,
        }
    }

    /// A pure op with one result, on other inputs.
    fn repeat(&mut self, op: Op, inputs: Vec<Id>) -> Id {
        let guard = None;
        let id = self.add(Node::Opaque { op, inputs, guard }, self.context.int_type(1));
        self.add(Node::Result(id, 0), op.result(0).ty())
    }
}
