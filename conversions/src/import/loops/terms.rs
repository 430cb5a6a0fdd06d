//! What a loop computes, as expressions of the bits that it has seen in memory.

use super::graph::{At, Code};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

/// A term's number. Its inputs have smaller ones.
pub type Id = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term<V, T> {
    /// The bits that one read of the location gave, by the read's number.
    Seen(u32),
    Bool(bool),
    /// A value from before the loop.
    Captured(V),
    Bitcast(Id, T),
    /// The struct that an exchange gives.
    Pair(Id, Id),
    Select(Id, Id, Id),
    /// A result of a step on these operands.
    Result(At, Vec<Id>, usize),
}

impl<V, T> Term<V, T> {
    pub fn inputs(&self) -> Vec<Id> {
        match *self {
            Self::Seen(_) | Self::Bool(_) | Self::Captured(_) => Vec::new(),
            Self::Bitcast(input, _) => vec![input],
            Self::Pair(first, second) => vec![first, second],
            Self::Select(condition, then, otherwise) => vec![condition, then, otherwise],
            Self::Result(_, ref inputs, _) => inputs.clone(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Facts {
    /// A bit for each read that it depends on.
    pub reads: u64,
    /// Terms have the same shape if they compute alike, whichever read and copy of the code they use.
    pub shape: usize,
    pub is_approximate: bool,
}

type TermOf<C> = Term<<C as Code>::Value, <C as Code>::Type>;

pub struct Terms<C: Code> {
    terms: IndexSet<TermOf<C>>,
    facts: Vec<Facts>,
    shapes: IndexSet<(String, TermOf<C>)>,
    /// That of the location.
    ty: C::Type,
}

impl<C: Code> Terms<C> {
    pub fn new(ty: C::Type) -> Self {
        Self {
            terms: IndexSet::new(),
            facts: Vec::new(),
            shapes: IndexSet::new(),
            ty,
        }
    }

    pub fn get(&self, id: Id) -> &Term<C::Value, C::Type> {
        &self.terms[id]
    }

    pub fn facts(&self, id: Id) -> Facts {
        self.facts[id]
    }

    pub fn add(&mut self, term: Term<C::Value, C::Type>) -> Id {
        self.add_named(term, "", false)
    }

    pub fn add_named(&mut self, term: Term<C::Value, C::Type>, name: &str, rounds: bool) -> Id {
        let (id, is_new) = self.terms.insert_full(term.clone());
        if is_new {
            let inputs = Vec::from_iter(term.inputs().into_iter().map(|it| self.facts[it]));
            let mut reads = inputs.iter().fold(0, |all, it| all | it.reads);
            let shapes = Vec::from_iter(inputs.iter().map(|it| it.shape));
            let outline = match term {
                Term::Seen(read) => {
                    reads = 1 << read;
                    Term::Seen(0)
                }
                Term::Bool(_) | Term::Captured(_) => term,
                Term::Bitcast(_, ty) => Term::Bitcast(shapes[0], ty),
                Term::Pair(..) => Term::Pair(shapes[0], shapes[1]),
                Term::Select(..) => Term::Select(shapes[0], shapes[1], shapes[2]),
                Term::Result(_, _, position) => Term::Result(0, shapes, position),
            };
            self.facts.push(Facts {
                reads,
                shape: self.shapes.insert_full((name.into(), outline)).0,
                is_approximate: rounds || inputs.iter().any(|it| it.is_approximate),
            });
        }
        id
    }

    pub fn truth(&self, id: Id) -> Option<bool> {
        match self.terms[id] {
            Term::Bool(truth) => Some(truth),
            _ => None,
        }
    }

    /// The term that has the same bits, before any cast.
    pub fn bits(&self, id: Id) -> Id {
        match self.terms[id] {
            Term::Bitcast(input, _) => input,
            _ => id,
        }
    }

    pub fn bitcast(&mut self, id: Id, ty: C::Type) -> Id {
        let bits = self.bits(id);
        match self.terms[bits] {
            Term::Seen(_) if ty == self.ty => bits,
            _ => self.add(Term::Bitcast(bits, ty)),
        }
    }

    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        match (self.truth(then), self.truth(otherwise)) {
            _ if then == otherwise => then,
            (Some(true), Some(false)) => condition,
            _ => self.add(Term::Select(condition, then, otherwise)),
        }
    }

    /// `roots` and all that they need, each after its inputs.
    pub fn needed(&self, roots: &[Id]) -> Vec<Id> {
        let mut is_needed = vec![false; self.terms.len()];
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_needed[id], true) {
                pending.extend(self.terms[id].inputs());
            }
        }
        Vec::from_iter((0..is_needed.len()).filter(|&id| is_needed[id]))
    }
}

/// The term of each value that a walk has passed.
pub type Values<V> = FxHashMap<V, Id>;
