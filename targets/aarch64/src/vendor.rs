//! What the import needs to know of AArch64's own atomics. It takes none, but warns of them.

use crate::instruction::{Access, Form};
use mlir_atomics_conversions::analysis::{AtomicReader, Callee, Vendor};
use mlir_atomics_ir::NameSet;
use std::sync::LazyLock;

pub const VENDOR: Vendor = Vendor {
    atomics: AtomicReader {
        looks_atomic,
        ..AtomicReader::NONE
    },
    ..Vendor::NONE
};

fn looks_atomic(callee: &Callee) -> bool {
    static INTRINSICS: LazyLock<NameSet> =
        LazyLock::new(|| NameSet::new("llvm.aarch64.st{x,lx}p llvm.aarch64.st{x,lx}r.*"));
    match callee {
        Callee::Named(name) => INTRINSICS.contains(name) || Access::outlined(name).is_some(),
        Callee::Assembly { text, .. } => text.split(['\n', ';']).any(writes_atomically),
    }
}

fn writes_atomically(statement: &str) -> bool {
    let words = statement.split_whitespace();
    let line = Vec::from_iter(words.skip_while(|word| word.ends_with(':'))).join(" ");
    // An operand such as `$0` may stand for the whole address, brackets and all.
    Access::parse(&(line + " [")).is_some_and(|access| {
        matches!(
            access.form,
            Form::StoreExclusive | Form::Update | Form::CompareAndSwap
        )
    })
}
