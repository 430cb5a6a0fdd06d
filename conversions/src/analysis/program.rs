//! What the kernel analysis needs to read. MLIR and LLVM modules each answer it, so that the rules
//! exist once.

use super::Origins;
use mlir_atomics_dialects::views::WrittenSpace;
use mlir_atomics_ir::Effects;
use std::hash::Hash;

pub trait Program {
    /// A function with a body, or a `gpu.launch`.
    type Function: Copy + Eq + Hash;
    type Op: Copy + Eq + Hash;
    type Value: Copy + Eq + Hash;

    fn functions(&self) -> Vec<Self::Function>;

    fn role(&self, function: Self::Function) -> Role;

    /// Tells what the function's own ops do.
    fn scan(&self, function: Self::Function, visit: impl FnMut(Event<Self>));

    fn definition(&self, value: Self::Value) -> Definition<Self>;

    /// The space in its type, unless that is generic or it is no address.
    fn named_space(&self, value: Self::Value) -> Option<WrittenSpace>;

    /// An argument of a call, or a value that a return gives.
    fn operand(&self, op: Self::Op, position: usize) -> Option<Self::Value>;

    /// Whether several threads may run the op, all on this one value.
    fn is_shared_at(&self, _value: Self::Value, _user: Self::Op) -> bool {
        false
    }

    /// The same, where the user is the definition of another value.
    fn is_shared_by(&self, _value: Self::Value, _derived: Self::Value) -> bool {
        false
    }

    /// Its name and its place, for a message.
    fn describe(&self, op: Self::Op) -> String;

    fn name(&self, function: Self::Function) -> String;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Kernel,
    /// Only the direct calls that we see can reach it.
    Internal,
    /// Another module may call it, or its address is taken.
    Exposed,
}

pub enum Event<P: Program + ?Sized> {
    /// A direct call of a function with a body.
    Calls(P::Op, P::Function),
    Returns(P::Op),
    /// Any other op.
    Does(P::Op, Effects),
}

/// Where an address comes from. Integers and structs are followed too, as they may hold one.
pub enum Definition<P: Program + ?Sized> {
    Root(Origins),
    /// It is one of these, or points into the same memory as one.
    From(Vec<P::Value>),
    Parameter(P::Function, usize, Passing),
    Result(P::Function, usize),
    LoadedFrom(P::Value),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Direct,
    /// It points to the thread's own copy of the argument.
    Copied,
    /// It points to the argument, or to a copy, and nothing writes there.
    ReadOnly,
}
