//! A graph that leads from each address back to all that it may be derived from. Two addresses are
//! seen to be in the same memory if they lead to a common node.

use super::uses::{Derivation, Field, MemoryUses, Offset};
use crate::analysis::{
    Program,
    calls::{CallGraph, Owners},
};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// How far back a single chain of casts, offsets and loads is followed.
const MAX_STEPS: usize = 16;
/// A struct cannot hold itself, but unreachable code may extract from its own result.
const MAX_FIELD_DEPTH: usize = 16;

pub type Node = usize;

/// The one kernel that runs some code, or `None` if several do. A variable, or a memref of the host,
/// has a node for each, since one kernel may read what another has summed.
type Owner<P> = Option<<P as Program>::Function>;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Start<Value> {
    Value(Value),
    Variable(String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Step {
    Offset(Offset),
    Load,
}

/// A location that holds an address, named by the way to it. Loads of it give the same address.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Slot<Value> {
    start: Start<Value>,
    steps: Vec<Step>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Place<Value, Function> {
    Value(Value, Field),
    /// One of a function's results, from any of its returns.
    Returned(Function, usize, Field),
    Variable(String),
    Contents(Slot<Value>, Field),
}

type Key<P> = (
    Owner<P>,
    Place<<P as Program>::Value, <P as Program>::Function>,
);

pub struct Bases<'a, P: MemoryUses> {
    /// For each node, those that it is directly derived from.
    pub sources: Vec<Vec<Node>>,
    program: &'a P,
    calls: &'a CallGraph<P>,
    owners: Owners<P>,
    keys: IndexSet<Key<P>, FxBuildHasher>,
    /// What is stored in each slot, under the key of its whole contents.
    stored: FxHashMap<Key<P>, Vec<P::Value>>,
}

impl<'a, P: MemoryUses> Bases<'a, P> {
    pub fn new(
        program: &'a P,
        calls: &'a CallGraph<P>,
        stores: &[(P::Function, P::Value, P::Value)],
    ) -> Self {
        let mut bases = Self {
            sources: Vec::new(),
            program,
            calls,
            owners: calls.owners(),
            keys: IndexSet::default(),
            stored: FxHashMap::default(),
        };
        for &(function, address, value) in stores {
            let owner = bases.owner(function);
            let contents = Place::Contents(bases.slot(owner, address), Field::new());
            bases
                .stored
                .entry((owner, contents))
                .or_default()
                .push(value);
        }
        bases
    }

    /// The node of an address that the function uses. All that it leads to is added with it.
    pub fn node(&mut self, function: P::Function, address: P::Value) -> Node {
        let mut next = self.keys.len();
        let node = self.add((self.owner(function), Place::Value(address, Field::new())));
        while let Some((owner, place)) = self.keys.get_index(next).cloned() {
            // Code that several kernels share may use the variable in any of them.
            if let (Some(_), Place::Variable(_)) = (owner, &place) {
                let shared = self.add((None, place.clone()));
                self.sources[shared].push(next);
            }
            for source in self.derive(owner, place) {
                if !self.names_no_memory(&source.1) {
                    let source = self.add(source);
                    self.sources[next].push(source);
                }
            }
            next += 1;
        }
        node
    }

    fn add(&mut self, key: Key<P>) -> Node {
        let node = self.keys.insert_full(key).0;
        self.sources.resize(self.keys.len(), Vec::new());
        node
    }

    fn owner(&self, function: P::Function) -> Owner<P> {
        self.owners.get(&function).copied().flatten()
    }

    fn names_no_memory(&self, place: &Place<P::Value, P::Function>) -> bool {
        matches!(place, &Place::Value(value, _)
            if matches!(self.program.derivation(value), Derivation::Nothing))
    }

    /// The calls of a function. A `gpu.launch` also sees its host's values, whose calls are not its own.
    fn calls_of(&self, owner: Owner<P>, function: P::Function) -> &[(P::Op, P::Function)] {
        let node = self.calls.node(function);
        node.filter(|_| self.owner(function) == owner)
            .map_or(&[], |node| &node.calls)
    }

    fn returns(&self, function: P::Function) -> &[P::Op] {
        self.calls.node(function).map_or(&[], |node| &node.returns)
    }

    fn derive(&self, owner: Owner<P>, place: Place<P::Value, P::Function>) -> Vec<Key<P>> {
        let all = |values: &[P::Value], field: &[i64]| {
            Vec::from_iter(
                values
                    .iter()
                    .map(|&it| (owner, Place::Value(it, field.into()))),
            )
        };
        let (value, field) = match place {
            Place::Value(value, field) => (value, field),
            Place::Variable(_) => return Vec::new(),
            Place::Returned(function, position, field) => {
                let returned = |&op| self.program.operand(op, position);
                let values = self.returns(function).iter().filter_map(returned);
                return all(&Vec::from_iter(values), &field);
            }
            Place::Contents(slot, field) => {
                let stored = self
                    .stored
                    .get(&(owner, Place::Contents(slot, Field::new())));
                return stored.map_or(Vec::new(), |values| all(values, &field));
            }
        };
        let operand = |owner, op, position| {
            let value = self.program.operand(op, position)?;
            Some((owner, Place::Value(value, field.clone())))
        };
        match self.program.derivation(value) {
            Derivation::Nothing => Vec::new(),
            Derivation::Variable(name) => vec![(owner, Place::Variable(name))],
            Derivation::Choice(values) => all(&values, &field),
            Derivation::Within(values) => all(&values, &[]),
            Derivation::Offset(base, _) => all(&[base], &[]),
            Derivation::Parameter(function, position) => (self.calls_of(owner, function).iter())
                .filter_map(|&(call, caller)| operand(self.owner(caller), call, position))
                .collect(),
            Derivation::Result {
                call,
                callee,
                position,
            } => {
                let callee_owner = self.owner(callee);
                if let Some(parameter) = self.returned_parameter(callee, position) {
                    Vec::from_iter(operand(owner, call, parameter))
                } else if callee_owner.is_none() || callee_owner == owner {
                    vec![(callee_owner, Place::Returned(callee, position, field))]
                } else {
                    Vec::new()
                }
            }
            Derivation::LoadedFrom(address) => {
                vec![(owner, Place::Contents(self.slot(owner, address), field))]
            }
            Derivation::Extracted(_, _) if field.len() > MAX_FIELD_DEPTH => Vec::new(),
            Derivation::Extracted(whole, outer) => all(&[whole], &[outer, field].concat()),
            Derivation::Inserted {
                whole,
                field: own,
                part,
            } => match field.strip_prefix(&own[..]) {
                Some(inner) => all(part.as_slice(), inner),
                None if own.starts_with(&field) => {
                    [all(&[whole], &field), all(part.as_slice(), &[])].concat()
                }
                None => all(&[whole], &field),
            },
        }
    }

    /// The parameter that a function only offsets and returns. Its callers' addresses then stay apart.
    fn returned_parameter(&self, function: P::Function, position: usize) -> Option<usize> {
        let &[only] = self.returns(function) else {
            return None;
        };
        let mut value = self.program.operand(only, position)?;
        for _ in 0..MAX_STEPS {
            value = match self.program.derivation(value) {
                Derivation::Parameter(_, position) => return Some(position),
                Derivation::Offset(base, _) => base,
                Derivation::Choice(values) if values.len() == 1 => values[0],
                _ => break,
            };
        }
        None
    }

    fn slot(&self, owner: Owner<P>, mut address: P::Value) -> Slot<P::Value> {
        let mut steps = Vec::new();
        for _ in 0..MAX_STEPS {
            let earlier = match self.program.derivation(address) {
                Derivation::Variable(name) => {
                    let start = Start::Variable(name);
                    return Slot { start, steps };
                }
                Derivation::Choice(values) if values.len() == 1 => Some(values[0]),
                Derivation::Offset(base, indices) => {
                    if indices.iter().any(|&index| index != Some(0)) {
                        steps.push(Step::Offset(indices));
                    }
                    Some(base)
                }
                Derivation::LoadedFrom(outer) => {
                    steps.push(Step::Load);
                    Some(outer)
                }
                Derivation::Parameter(function, position) => match self.calls_of(owner, function) {
                    &[(only, _)] => self.program.operand(only, position),
                    _ => None,
                },
                _ => None,
            };
            let Some(earlier) = earlier else { break };
            address = earlier;
        }
        let start = Start::Value(address);
        Slot { start, steps }
    }
}
