//! The terms that tables use for an operation. Each is declared here, beside the test that makes it
//! true. docs/architecture.md explains them.

use crate::{
    Merging, Operation, Ordering, Promise, Query, RmwKind, Scope, Space,
    table::{Facts, Key, Values},
};
use mlir_atomics_ir::{Float, Scalar, Shape, ValueType};
use strum::VariantNames;

pub const ORDER: Key = Key::new("order", Values::Words(Ordering::VARIANTS));
pub const SCOPE: Key = Key::new("scope", Values::Ascending(Scope::VARIANTS));
const BITS: Key = Key::new("bits", Values::Number);
const LANES: Key = Key::new("lanes", Values::Number);
const ELEMENT: Key = Key::new(
    "element",
    Values::Checked {
        accepts: is_type_word,
        description: "a scalar type, ptr or f8",
    },
);
pub const KEYS: [Key; 5] = [ORDER, SCOPE, BITS, LANES, ELEMENT];

type Word = (&'static str, fn(Query) -> bool);

/// The words of fences and accesses alike.
const ORDERING_WORDS: [Word; 2] = [
    ("releases", |q| {
        q.strongest_ordering().releases() && q.operation != Operation::Load
    }),
    ("acquires", |q| {
        q.strongest_ordering().acquires() && q.operation != Operation::Store
    }),
];

const ACCESS_WORDS: [Word; 21] = [
    ("may_skip", |q| {
        q.is_relaxed_and_not_volatile() && q.promises_in_force().has(Promise::SkipUnchanged)
    }),
    ("may_merge", |q| {
        q.is_relaxed_and_not_volatile() && q.merging != Merging::Off
    }),
    ("must_merge", |q| {
        q.is_relaxed_and_not_volatile() && q.merging == Merging::On
    }),
    ("unfenced", |q| {
        q.is_relaxed_and_not_volatile() && q.unfenced
    }),
    ("volatile", |q| q.volatile),
    ("per_element", |q| q.per_element),
    ("vector_mask", |q| q.vector_mask),
    ("unused", |q| q.unused),
    ("f32_math", computes_in_f32),
    ("tested", |q| q.tested),
    ("seed", |q| q.seed),
    ("contiguous", |q| q.contiguous),
    ("misaligned", |q| q.short_alignment.is_some()),
    ("exact_denormals", |q| q.exact_denormals),
    ("llvm_denormals", |q| q.llvm_denormals),
    ("keeps_denormals", |q| q.keeps_denormals),
    ("ragged", |q| !q.ty.lanes().is_power_of_two()),
    ("vector", |q| matches!(q.ty.shape, Shape::Vector(_))),
    ("complex", |q| q.ty.shape == Shape::Complex),
    ("int", |q| q.ty == q.ty.as_int()),
    ("padded", |q| {
        q.ty == ValueType::int(q.ty.element.bits()) && q.ty != q.ty.as_int()
    }),
];

impl Query {
    /// Adds the terms that are true of it.
    pub fn facts(self, facts: Facts) -> Facts {
        let add = |facts: Facts, &(word, holds): &Word| facts.word_if(word, holds(self));
        let facts = (ORDERING_WORDS.iter().fold(facts, add))
            .word(self.operation.name())
            .value(&ORDER, self.strongest_ordering())
            .value(&SCOPE, self.scope);
        if self.operation == Operation::Fence {
            return facts.word_if(Space::Workgroup.name(), self.space == Space::Workgroup);
        }
        let element = type_word(self.ty.element);
        let facts = (ACCESS_WORDS.iter().fold(facts, add))
            .word(self.space.name())
            .value(&BITS, self.ty.stored_bits())
            .value(&LANES, self.ty.lanes())
            .value(&ELEMENT, &element);
        let facts = match self.ty.shape {
            Shape::Scalar => facts.word(element),
            _ => facts,
        };
        let promises = self.promises_in_force().iter().map(Promise::name);
        (promises.chain(self.kind().map(RmwKind::name))).fold(facts, Facts::word)
    }
}

/// Whether `Query::facts` can give this bare word.
pub fn is_word(word: &str) -> bool {
    let names = [
        Operation::NAMES,
        Space::VARIANTS,
        RmwKind::VARIANTS,
        Promise::VARIANTS,
    ];
    let mut tested = ORDERING_WORDS.iter().chain(&ACCESS_WORDS);
    tested.any(|&(name, _)| name == word)
        || names.iter().any(|names| names.contains(&word))
        || is_type_word(word)
}

fn computes_in_f32(query: Query) -> bool {
    let has_range = matches!(query.ty.element, Scalar::Float(Float::F32 | Float::Bf16));
    query.f32_math || (has_range && query.kind().is_some_and(RmwKind::is_float))
}

fn type_word(element: Scalar) -> String {
    match element {
        Scalar::Pointer { .. } => "ptr".into(),
        Scalar::Float(float) if float.bits() == 8 => "f8".into(),
        other => other.to_string(),
    }
}

fn is_type_word(word: &str) -> bool {
    matches!(word, "ptr" | "f8") || word.parse::<ValueType>().is_ok()
}
