//! Tells LLVM IR from MLIR.

use std::path::Path;

/// Bare bitcode, and bitcode in Apple's wrapper.
const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];
/// No MLIR file starts with one of these.
const LLVM_OPENINGS: [&str; 9] = [
    ";",
    "@",
    "$",
    "attributes #",
    "declare ",
    "define ",
    "module asm ",
    "source_filename",
    "target ",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Mlir,
    LlvmText,
    LlvmBitcode,
}

impl Language {
    pub fn of(path: &Path, bytes: &[u8]) -> Self {
        if BITCODE_MAGICS.iter().any(|magic| bytes.starts_with(magic)) {
            return Self::LlvmBitcode;
        }
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("ll" | "bc") => Self::LlvmText,
            Some("mlir") => Self::Mlir,
            _ if opens_like_llvm(bytes) => Self::LlvmText,
            _ => Self::Mlir,
        }
    }
}

fn opens_like_llvm(text: &[u8]) -> bool {
    let mut lines = text.trim_ascii_start().split(|&byte| byte == b'\n');
    let line = String::from_utf8_lossy(lines.next().unwrap_or_default());
    LLVM_OPENINGS.iter().any(|start| line.starts_with(start))
        || (line.starts_with('%') && line.contains(" = type "))
        || (line.starts_with('!') && (line.contains("= !{") || line.contains("= distinct !")))
}
