//! What the import needs to know of x86's own atomics. It takes none, but warns of them.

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
    static INTRINSICS: LazyLock<NameSet> = LazyLock::new(|| {
        NameSet::new("llvm.x86.atomic.* llvm.x86.{aadd,aand,aor,axor,cmpccxadd}{32,64}")
    });
    static MNEMONICS: LazyLock<NameSet> = LazyLock::new(|| NameSet::new("lock xchg{,b,w,l,q}"));
    match callee {
        Callee::Named(name) => INTRINSICS.contains(name),
        Callee::Assembly { text, .. } => text.split(['\n', ';']).any(|statement| {
            let mnemonic = statement.split_whitespace().find(|it| !it.ends_with(':'));
            mnemonic.is_some_and(|it| MNEMONICS.contains(it))
        }),
    }
}
