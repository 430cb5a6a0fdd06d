//! What the tables may say about this target.

use mlir_atomics_dialects::{
    mapping::TargetWords,
    table::{Key, Values},
};

/// The CPU features that decide something, by LLVM's names.
pub const FEATURES: &[&str] = &["lse", "lse2", "rcpc", "fullfp16", "bf16"];
pub const HAS: Key = Key::new("has", Values::Words(FEATURES));
pub const OS: Key = Key::new("os", Values::Words(&["linux", "macos"]));

pub const WORDS: TargetWords = TargetWords {
    dialect: "a64",
    keys: &[HAS, OS],
    spaces: &["memory"],
    orders: &["monotonic", "acquire", "release", "acq_rel", "seq_cst"],
    scopes: &["singlethread", "system"],
    encodings: &[Key::new("pair", Values::Flag)],
};
