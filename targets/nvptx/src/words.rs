//! What the tables may say about this target.

use mlir_atomics_dialects::{
    mapping::TargetWords,
    table::{Key, Values},
};

pub const SM: Key = Key::new("sm", Values::Number);
/// The PTX version: 87 for 8.7.
pub const ISA: Key = Key::new("isa", Values::Number);

pub const WORDS: TargetWords = TargetWords {
    dialect: "ptx",
    keys: &[SM, ISA],
    spaces: &["generic", "global", "shared", "shared_cluster"],
    orders: &["relaxed", "acquire", "release", "acq_rel", "sc"],
    scopes: &["cta", "cluster", "gpu", "sys"],
    encodings: &[
        Key::new("compiler_only", Values::Flag),
        Key::new("no_nan", Values::Flag),
    ],
};
