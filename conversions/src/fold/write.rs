//! Builds the nodes that do not depend on the old value as IR.

use super::graph::{Binary, Graph, Id, Node, Unary, may_run_early};
use crate::rewrite::{reinterpret, rmw};
use mlir_atomics_ir::{Builder, Type, Value, ValueType};
use rustc_hash::FxHashMap;

pub struct Writer<'g> {
    graph: &'g Graph,
    values: FxHashMap<Id, Vec<Value>>,
}

fn needed(graph: &Graph, roots: &[Id]) -> Vec<Id> {
    graph.cone(roots, |id| graph[id].outside.is_some())
}

impl<'g> Writer<'g> {
    /// Whether computing the roots cannot trap.
    pub fn is_harmless(graph: &Graph, roots: &[Id]) -> bool {
        let may_trap =
            |id: &Id| matches!(graph[*id].node, Node::Opaque { op, .. } if !may_run_early(op));
        !needed(graph, roots).iter().any(may_trap)
    }

    pub fn write(b: &Builder, graph: &'g Graph, roots: &[Id]) -> Self {
        let mut writer = Self {
            graph,
            values: FxHashMap::default(),
        };
        for id in needed(graph, roots) {
            let values = writer.node(b, id);
            writer.values.insert(id, values);
        }
        writer
    }

    pub fn value(&self, id: Id) -> Value {
        self.values[&id][0]
    }

    fn node(&self, b: &Builder, id: Id) -> Vec<Value> {
        let entry = &self.graph[id];
        if let Some(value) = entry.outside {
            return vec![value];
        }
        vec![match entry.node {
            Node::Old => unreachable!("an operand does not depend on the old value"),
            Node::Captured(value) => value,
            Node::Constant(bits) => b.constant(entry.ty, bits),
            Node::Unary(operator, a) => self.unary(b, operator, self.value(a), entry.ty),
            Node::Binary(operator, left, right, _) => {
                binary(b, operator, self.value(left), self.value(right))
            }
            Node::Select(c, then, otherwise) => {
                b.select(self.value(c), self.value(then), self.value(otherwise))
            }
            Node::Result(of, index) => self.values[&of][index],
            Node::Opaque {
                op,
                ref inputs,
                guard,
            } => {
                let inputs: Vec<Value> = inputs.iter().map(|&id| self.value(id)).collect();
                let copy = |b: &Builder| {
                    let copy = b.copy(op, &op.inputs(), &inputs);
                    // A twin's repeated operand may stand for two different values here.
                    copy.set_operands(&inputs[..copy.operands().len()]);
                    copy.walk(|inner| inner.set_location(b.location));
                    copy.results()
                };
                let poison = |b: &Builder, types: &[Type]| {
                    types
                        .iter()
                        .map(|&ty| b.op("ub.poison").value(ty))
                        .collect()
                };
                return match guard {
                    Some(guard) => b.if_else(self.value(guard), copy, poison),
                    None => copy(b),
                };
            }
        }]
    }

    fn unary(&self, b: &Builder, operator: Unary, value: Value, ty: Type) -> Value {
        let widens = self.graph.width(ty) > self.graph.width(value.ty());
        let has_index = ty.element().is_index() || value.ty().element().is_index();
        let name = match operator {
            Unary::Bitcast => return self.bitcast(b, value, ty),
            // The llvm dialect has no index and no small floats.
            Unary::Freeze if ty.element().pointer_space().is_none() => {
                let bits = self.bitcast(b, value, self.integers(ty));
                return self.bitcast(b, b.unary("llvm.freeze", bits), ty);
            }
            Unary::Freeze => return b.unary("llvm.freeze", value),
            Unary::Negate => return b.unary("arith.negf", value),
            Unary::Absolute => return b.unary("math.absf", value),
            Unary::Resize if has_index => "arith.index_castui",
            Unary::SignExtend if has_index => "arith.index_cast",
            Unary::Resize if widens => "arith.extui",
            Unary::Resize => "arith.trunci",
            Unary::SignExtend => "arith.extsi",
            Unary::FloatResize if widens => "arith.extf",
            Unary::FloatResize => "arith.truncf",
        };
        b.cast(name, value, ty)
    }

    fn bitcast(&self, b: &Builder, value: Value, ty: Type) -> Value {
        let [from, to] = [value.ty(), ty].map(|ty| self.graph.value_type(ty));
        let has_pointer = [value.ty(), ty].map(|ty| ty.element().pointer_space()) != [None, None];
        // Through one integer, a poison element would spoil the others.
        let is_lanewise = ty.is_vector() && ty.shape() == value.ty().shape();
        match (from, to) {
            (Some(from), Some(to)) if has_pointer || !is_lanewise => {
                reinterpret(b, value, from, to)
            }
            _ => {
                let bits = self.retyped(b, value, self.integers(value.ty()));
                self.retyped(b, b.cast("llvm.bitcast", bits, self.integers(ty)), ty)
            }
        }
    }

    /// The integers that hold its elements, or one for a complex number.
    fn integers(&self, ty: Type) -> Type {
        let whole = || self.graph.value_type(ty).map(ValueType::stored_bits);
        let bits = self.graph.width(ty).or_else(whole);
        bits.map_or(ty, |bits| ty.with_element(ty.context().int_type(bits)))
    }

    /// Between a type and its `integers`, either way.
    fn retyped(&self, b: &Builder, value: Value, ty: Type) -> Value {
        let has_index = ty.element().is_index() || value.ty().element().is_index();
        match [value.ty(), ty].map(|ty| self.graph.value_type(ty)) {
            [Some(from), Some(to)] if !ty.is_vector() => reinterpret(b, value, from, to),
            _ if has_index => b.cast("arith.index_cast", value, ty),
            _ => b.bitcast(value, ty),
        }
    }
}

fn binary(b: &Builder, operator: Binary, left: Value, right: Value) -> Value {
    match operator {
        Binary::Kind(kind) => rmw::apply(b, kind, left, right),
        Binary::Multiply => b.binary("arith.muli", left, right),
        Binary::ShiftLeft => b.shl(left, right),
        Binary::ShiftRight => b.shr(left, right),
        Binary::SignedShiftRight => b.binary("arith.shrsi", left, right),
        Binary::Compare(predicate) if left.ty().element().pointer_space().is_some() => {
            b.comparison("llvm.icmp", predicate as i64, left, right)
        }
        Binary::Compare(predicate) => b.compare(predicate, left, right),
        Binary::FloatCompare(predicate) => b.comparison("arith.cmpf", predicate, left, right),
    }
}
