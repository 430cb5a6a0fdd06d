//! Reads a checked body into a graph: calls are followed, and branches become selects.

use super::{
    graph::{Graph, Id, Node},
    model,
    paths::{Edge, Paths},
};
use crate::body::{Checker, doomed_blocks, is_annotation, is_speculatable, reverse_postorder};
use mlir_atomics_dialects::ir::{Attr, Block, Op, Region, Type, Value, types_of};
use rustc_hash::FxHashMap;

pub struct Body {
    pub new: Id,
    pub write: Id,
    /// The ops that may end the program, which must run even though nothing uses them.
    pub checks: Vec<Id>,
}

/// `None` if its control flow cannot become selects.
pub fn read_body(graph: &mut Graph, op: Op, checker: &mut Checker) -> Option<Body> {
    let (old, always) = (graph.add(Node::Old, op.result(0).ty()), graph.bool(true));
    let mut reader = Reader {
        graph,
        checker,
        always,
        checks: Vec::new(),
        twins: FxHashMap::default(),
    };
    let results = reader.region(op.region(0), &[old], always, &mut Values::default())?;
    Some(Body {
        new: results[0],
        write: results[1],
        checks: reader.checks,
    })
}

type Values = FxHashMap<Value, Id>;
type OpKey = (String, Vec<(String, Attr)>, Vec<Type>, Vec<Type>);

struct Reader<'a> {
    graph: &'a mut Graph,
    checker: &'a mut Checker,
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
        if !doomed_blocks(region, &self.checker.symbols).is_empty() {
            return None;
        }
        let mut paths = Paths::new(self.graph);
        let start = Edge {
            path: Paths::START,
            values: arguments.to_vec(),
        };
        let mut incoming =
            FxHashMap::<Block, Vec<Edge>>::from_iter([(region.entry()?, vec![start])]);
        let mut exits = Vec::new();
        for block in reverse_postorder(region)? {
            let Edge {
                path,
                values: arguments,
            } = paths.merge(self.graph, incoming.remove(&block)?)?;
            values.extend(block.arguments().into_iter().zip(arguments));
            let (guard, end) = (self.both(guard, paths.condition(path)), block.last()?);
            for op in block.ops().filter(|&op| op != end && !is_annotation(op)) {
                let results = self.op(op, guard, values);
                values.extend(op.results().into_iter().zip(results));
            }
            let mut operands = self.operands(&end.operands(), values);
            match (end.name(), &end.successors()[..]) {
                (name, []) => {
                    if name == "atomic.yield" {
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
            self.opaque(op, guard, values)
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
            _ => {
                let body = self.checker.symbols.callee(op)?.regions().next()?;
                self.region(body, operands, guard, &mut Values::default())
            }
        }
    }

    fn opaque(&mut self, mut op: Op, guard: Id, values: &mut Values) -> Vec<Id> {
        let (inputs, types) = (self.operands(&op.inputs(), values), types_of(&op.results()));
        let is_safe = is_speculatable(op);
        if is_safe && op.regions().next().is_none() && op.dialect() != "llvm" {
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
        if !is_safe && self.checker.may_abort(op) {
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
                .unwrap_or_else(|| self.captured(*value, CASTS_TO_SEE_THROUGH))
        };
        operands.iter().map(id).collect()
    }

    /// Looks at constants and casts outside the body, where a canonicalizer may have put them.
    fn captured(&mut self, value: Value, depth: u32) -> Id {
        let is_simple =
            |op: &Op| value.constant().is_some() || (depth > 0 && model::unary(*op).is_some());
        let modelled = value.defining_op().filter(is_simple).and_then(|op| {
            let operands: Vec<Id> = op
                .operands()
                .iter()
                .map(|&v| self.captured(v, depth - 1))
                .collect();
            self.graph.model(op, &operands)
        });
        let id = modelled.unwrap_or_else(|| self.graph.add(Node::Captured(value), value.ty()));
        // A callee's values are all its own, so this one is in scope at the atomic.
        self.graph.set_outside(id, value);
        id
    }
}
