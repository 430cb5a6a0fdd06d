//! What the tables may say about this target.

use mlir_atomics_dialects::{
    mapping::TargetWords,
    table::{Key, Values},
};

/// The CPU features that decide something, by LLVM's names.
pub const FEATURES: &[&str] = &["sse2", "cx16", "avx"];
pub const HAS: Key = Key::new("has", Values::Words(FEATURES));

pub const WORDS: TargetWords = TargetWords {
    dialect: "x64",
    keys: &[HAS],
    spaces: &["memory"],
    orders: &["monotonic", "acquire", "release", "acq_rel", "seq_cst"],
    scopes: &["singlethread", "system"],
    encodings: &[Key::new("lock", Values::Flag)],
};
