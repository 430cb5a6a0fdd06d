//! Sorts the addresses of a module by the memory that they are seen to be in.

use super::{
    Derivation, Found, MemoryUses,
    bases::{Bases, Node},
};
use crate::analysis::KernelAnalysis;
use mlir_atomics_dialects::internal;
use mlir_atomics_ir::Op;
use std::iter::successors;

/// How many constant offsets and casts are followed.
const MAX_STEPS: usize = 16;

/// Where an address points. Its numbers mean something only among those of one module.
#[derive(Clone, Copy)]
pub struct Whereabouts {
    /// The same for any two addresses that one kernel may derive from one source.
    pub memory: usize,
    /// The argument, allocation or variable that it is a constant number of bytes into.
    pub fixed: Option<(usize, i64)>,
}

impl Whereabouts {
    /// For a helper of LLVM IR input, which cannot be traced once it has left its module.
    pub fn attach(self, helper: Op) {
        let mut numbers = vec![self.memory as i64];
        numbers.extend((self.fixed.iter()).flat_map(|&(start, bytes)| [start as i64, bytes]));
        let numbers = helper.context().i64_array_attr(&numbers);
        helper.set_attr(internal::WHEREABOUTS, numbers);
    }

    pub fn attached_to(helper: Op) -> Option<Self> {
        let (memory, fixed) = match helper.attr(internal::WHEREABOUTS)?.ints()[..] {
            [memory, start, bytes] => (memory, Some((start as usize, bytes))),
            [memory] => (memory, None),
            _ => return None,
        };
        let memory = memory as usize;
        Some(Self { memory, fixed })
    }
}

impl<P: MemoryUses> KernelAnalysis<P> {
    /// For each address, which the function beside it uses.
    pub fn whereabouts(&self, addresses: &[(P::Function, P::Value)]) -> Vec<Whereabouts> {
        let program = &self.program;
        let mut bases = Bases::new(program, self.calls(), &Found::in_module(program).stores);
        let (mut nodes, mut places) = (Vec::new(), Vec::new());
        for &(function, address) in addresses {
            nodes.push(bases.node(function, address));
            places.push(fixed_place(program, &mut bases, function, address));
        }
        let memories = memories(&bases.sources, &nodes).into_iter();
        let pair = |(memory, fixed)| Whereabouts { memory, fixed };
        memories.zip(places).map(pair).collect()
    }
}

fn fixed_place<P: MemoryUses>(
    program: &P,
    bases: &mut Bases<P>,
    function: P::Function,
    address: P::Value,
) -> Option<(Node, i64)> {
    let step = |&(value, bytes): &(P::Value, i64)| {
        let (base, more) = program.constant_step(value)?;
        Some((base, bytes.checked_add(more)?))
    };
    let (start, bytes) = successors(Some((address, 0)), step)
        .take(MAX_STEPS)
        .last()?;
    let node = bases.node(function, start);
    let root = match (program.derivation(start), &bases.sources[node][..]) {
        (Derivation::Variable(_), &[variable]) => variable,
        (Derivation::Parameter(..) | Derivation::Within(_), []) => node,
        _ => return None,
    };
    Some((root, bytes))
}

/// Gives the same number to all of `nodes` that are linked by common sources.
fn memories(sources: &[Vec<Node>], nodes: &[Node]) -> Vec<usize> {
    // Only edges that an address follows count: kernels that share a variable stay apart.
    let mut neighbours = vec![Vec::new(); sources.len()];
    let (mut is_reached, mut pending) = (vec![false; sources.len()], nodes.to_vec());
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            for &source in &sources[node] {
                neighbours[node].push(source);
                neighbours[source].push(node);
                pending.push(source);
            }
        }
    }
    let mut numbers = vec![None; sources.len()];
    let number_of = |&first: &Node| {
        let mut pending = vec![first];
        while let Some(node) = pending.pop() {
            if numbers[node].is_none() {
                numbers[node] = Some(first);
                pending.extend(&neighbours[node]);
            }
        }
        numbers[first].unwrap_or(first)
    };
    nodes.iter().map(number_of).collect()
}
