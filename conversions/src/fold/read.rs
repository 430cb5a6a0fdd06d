//! Reads a checked body into a graph: calls are followed, and branches become selects.

use super::{
    graph::{Binary, Fast, Graph, Id, Node, Unary, may_run_early},
    model,
    paths::{Edge, Paths},
};
use crate::analysis::{
    BodyChecker, is_annotation, never_returns, reverse_postorder, trapping_blocks,
};
use mlir_atomics_ir::{Attr, Block, Op, Predicate, Region, Type, Value, types_of};
use rustc_hash::FxHashMap;

pub struct BodyGraph {
    pub new: Id,
    pub write: Id,
    /// The ops that may end the program, which must run even though nothing uses them.
    pub checks: Vec<Id>,
}

/// `None` if its control flow cannot become selects.
pub fn read_body(graph: &mut Graph, op: Op, checker: &mut BodyChecker) -> Option<BodyGraph> {
    let (old, always) = (graph.add(Node::Old, op.result(0).ty()), graph.bool(true));
    let mut reader = Reader {
        graph,
        checker,
        always,
        checks: Vec::new(),
        twins: FxHashMap::default(),
    };
    let results = reader.region(op.region(0), &[old], always, &mut Values::default())?;
    Some(BodyGraph {
        new: results[0],
        write: results[1],
        checks: reader.checks,
    })
}

type Values = FxHashMap<Value, Id>;
type OpKey = (String, Vec<(String, Attr)>, Vec<Type>, Vec<Type>);

struct Reader<'a> {
    graph: &'a mut Graph,
    checker: &'a mut BodyChecker,
    always: Id,
    checks: Vec<Id>,
    /// One op for all that differ only in their operands, so that repeats become one node.
    twins: FxHashMap<OpKey, Op>,
}

impl Reader<'_> {
    /// What a region gives when it runs, which is where `guard` holds.
    fn region(
        &mut self,
        region: Region,
        arguments: &[Id],
        guard: Id,
        values: &mut Values,
    ) -> Option<Vec<Id>> {
        let trapping = trapping_blocks(region, &self.checker.symbols);
        let mut paths = Paths::new(self.graph);
        let start = Edge {
            path: Paths::START,
            values: arguments.to_vec(),
        };
        let mut incoming =
            FxHashMap::<Block, Vec<Edge>>::from_iter([(region.entry()?, vec![start])]);
        let mut exits = Vec::new();
        for block in reverse_postorder(region)? {
            // A block that comes only after a trap has no way in.
            let Some(edges) = incoming.remove(&block) else {
                continue;
            };
            let Edge {
                path,
                values: arguments,
            } = paths.merge(self.graph, edges)?;
            values.extend(block.arguments().into_iter().zip(arguments));
            let (guard, end) = (self.both(guard, paths.condition(path)), block.last()?);
            let ends_in_trap = trapping.contains(&block);
            let traps = |op: &Op| ends_in_trap && never_returns(*op, &self.checker.symbols);
            let trap = block.ops().find(traps);
            for op in block.ops().filter(|&op| op != end && !is_annotation(op)) {
                let results = match ends_in_trap {
                    true => self.opaque(op, guard, true, values),
                    false => self.op(op, guard, values),
                };
                values.extend(op.results().into_iter().zip(results));
                if Some(op) == trap {
                    break;
                }
            }
            if trap.is_some_and(|trap| trap.successors().is_empty()) {
                continue;
            }
            let mut operands = self.operands(&end.operands(), values);
            match (end.name(), &end.successors()[..]) {
                (name, []) => {
                    if matches!(name, "atomic.yield" | "mem.yield") {
                        operands.resize(2, self.always);
                    }
                    exits.push(Edge {
                        path,
                        values: operands,
                    });
                }
                ("cf.br" | "llvm.br", &[next]) => {
                    incoming.entry(next).or_default().push(Edge {
                        path,
                        values: operands,
                    });
                }
                ("cf.cond_br" | "llvm.cond_br", &[then, otherwise]) => {
                    let (condition, passed) = operands.split_first()?;
                    let (for_then, for_otherwise) = passed.split_at(then.arguments().len());
                    for (next, holds, passed) in
                        [(then, true, for_then), (otherwise, false, for_otherwise)]
                    {
                        let path = paths.branch(self.graph, path, *condition, holds);
                        incoming.entry(next).or_default().push(Edge {
                            path,
                            values: passed.to_vec(),
                        });
                    }
                }
                ("cf.switch" | "llvm.switch", [default, cases @ ..]) => {
                    let numbers = end.attr("case_values").map_or(Vec::new(), Attr::elements);
                    let (&flag, passed) = operands.split_first()?;
                    let (for_default, mut passed) = passed.split_at(default.arguments().len());
                    let mut pass = |next: Block, path, values: &[Id]| {
                        let values = values.to_vec();
                        incoming
                            .entry(next)
                            .or_default()
                            .push(Edge { path, values });
                    };
                    let mut rest = path;
                    for (index, &next) in cases.iter().enumerate() {
                        let matches = self.equals(flag, numbers.get(index)?.as_bits()?)?;
                        let values = passed.split_off(..next.arguments().len())?;
                        pass(next, paths.branch(self.graph, rest, matches, true), values);
                        rest = paths.branch(self.graph, rest, matches, false);
                    }
                    pass(*default, rest, for_default);
                }
                _ => return None,
            }
        }
        Some(paths.merge(self.graph, exits)?.values)
    }

    fn op(&mut self, op: Op, guard: Id, values: &mut Values) -> Vec<Id> {
        let (operands, checks) = (self.operands(&op.operands(), values), self.checks.len());
        if let Some(id) = self.graph.model(op, &operands) {
            return vec![id];
        }
        self.enter(op, &operands, guard, values).unwrap_or_else(|| {
            self.checks.truncate(checks);
            let mut results = self.opaque(op, guard, false, values);
            if op.name() == "arith.addui_extended" {
                let sum = self.graph.wrapped(op, &operands);
                results[0] = sum.unwrap_or(results[0]);
            }
            results
        })
    }

    /// Reads the regions that an op runs, or the function that it calls.
    fn enter(
        &mut self,
        op: Op,
        operands: &[Id],
        guard: Id,
        values: &mut Values,
    ) -> Option<Vec<Id>> {
        match op.name() {
            "scf.execute_region" => self.region(op.region(0), &[], guard, values),
            "scf.if" => {
                let (condition, opposite) = (operands[0], self.graph.not(operands[0]));
                let mut branch = |index, holds| match op.region(index).entry() {
                    Some(_) => {
                        let guard = self.both(guard, holds);
                        self.region(op.region(index), &[], guard, values)
                    }
                    None => Some(Vec::new()),
                };
                let pairs = branch(0, condition)?.into_iter().zip(branch(1, opposite)?);
                Some(
                    pairs
                        .map(|(a, b)| self.graph.select(condition, a, b))
                        .collect(),
                )
            }
            "scf.index_switch" => self.index_switch(op, operands[0], guard, values),
            _ => {
                let body = self.checker.symbols.callee(op)?.regions().next()?;
                self.region(body, operands, guard, &mut Values::default())
            }
        }
    }

    fn index_switch(
        &mut self,
        op: Op,
        flag: Id,
        guard: Id,
        values: &mut Values,
    ) -> Option<Vec<Id>> {
        let (mut cases, mut rest) = (Vec::new(), guard);
        for (number, region) in op
            .attr("cases")?
            .ints()
            .into_iter()
            .zip(op.regions().skip(1))
        {
            let matches = self.equals(flag, number as u128)?;
            let (taken, differs) = (self.both(rest, matches), self.graph.not(matches));
            cases.push((matches, self.region(region, &[], taken, values)?));
            rest = self.both(rest, differs);
        }
        let mut results = self.region(op.region(0), &[], rest, values)?;
        for (matches, case) in cases.into_iter().rev() {
            for (result, value) in results.iter_mut().zip(case) {
                *result = self.graph.select(matches, value, *result);
            }
        }
        Some(results)
    }

    fn equals(&mut self, value: Id, bits: u128) -> Option<Id> {
        let ty = self.graph[value].ty;
        self.graph.width(ty)?;
        let (equal, number) = (
            Binary::Compare(Predicate::Eq),
            self.graph.constant(ty, bits),
        );
        Some(self.graph.binary(equal, value, number, Fast::default()))
    }

    /// On a path that ends in a trap, an op may have any effect, so it is kept.
    fn opaque(
        &mut self,
        mut op: Op,
        guard: Id,
        ends_in_trap: bool,
        values: &mut Values,
    ) -> Vec<Id> {
        let (inputs, types) = (self.operands(&op.inputs(), values), types_of(&op.results()));
        let is_safe = may_run_early(op);
        if is_safe && op.dialect() != "llvm" {
            let key = (
                op.name().into(),
                op.attrs(),
                types_of(&op.operands()),
                types.clone(),
            );
            op = *self.twins.entry(key).or_insert(op);
        }
        let guard = Some(guard).filter(|&guard| !is_safe && guard != self.always);
        let id = self.graph.add(
            Node::Opaque { op, inputs, guard },
            self.graph[self.always].ty,
        );
        if !is_safe && (ends_in_trap || self.checker.may_abort(op)) {
            self.checks.push(id);
        }
        let result = |(index, ty)| self.graph.add(Node::Result(id, index), ty);
        types.into_iter().enumerate().map(result).collect()
    }

    /// A select, since the second condition may be poison where the first is false.
    fn both(&mut self, first: Id, second: Id) -> Id {
        let never = self.graph.bool(false);
        self.graph.select(first, second, never)
    }

    fn operands(&mut self, operands: &[Value], values: &Values) -> Vec<Id> {
        const CASTS_TO_SEE_THROUGH: u32 = 3;
        let id = |value| {
            values
                .get(value)
                .copied()
                .unwrap_or_else(|| self.captured(*value, CASTS_TO_SEE_THROUGH).0)
        };
        operands.iter().map(id).collect()
    }

    /// Looks at constants and casts outside the body, where a canonicalizer may have put them.
    /// Also tells whether the value can stand for its node, which the body's own ops may share.
    /// It cannot if a flag may make it poison, or a round trip may change its NaN.
    fn captured(&mut self, value: Value, depth: u32) -> (Id, bool) {
        let modelled = value.defining_op().and_then(|op| {
            if value.constant().is_some() {
                return Some((self.graph.model(op, &[])?, true));
            }
            let cast = model::unary(op).filter(|_| depth > 0)?;
            let (operand, is_same) = self.captured(op.operand(0), depth - 1);
            let id = self.graph.model(op, &[operand])?;
            let is_exact =
                cast != Unary::FloatResize || self.graph[id].node == Node::Unary(cast, operand);
            Some((id, is_same && is_exact && !model::may_have_flags(op)))
        });
        let (id, is_same) =
            modelled.unwrap_or_else(|| (self.graph.add(Node::Captured(value), value.ty()), true));
        // A callee's values are all its own, so this one is in scope at the atomic.
        if is_same {
            self.graph.set_outside(id, value);
        }
        (id, is_same)
    }
}
