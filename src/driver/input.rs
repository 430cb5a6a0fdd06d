//! What is known of the input before a parser sees it.

use super::{language::Language, limits};
use crate::Diagnostic;
use std::path::Path;

const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";
const UTF16_MARKS: [&[u8]; 2] = [b"\xFF\xFE", b"\xFE\xFF"];
const BYTECODE_MAGIC: &[u8] = b"ML\xEFR";

/// MLIR or LLVM IR that is within the limits.
pub struct Input<'a> {
    pub(super) name: &'a [u8],
    pub(super) language: Language,
    bytes: &'a [u8],
}

impl<'a> Input<'a> {
    /// Input of this length is always refused, so a reader may stop there.
    pub const TOO_MANY_BYTES: usize = limits::MAX_BYTES + UTF8_MARK.len() + 1;

    /// `name` is the file in diagnostics.
    pub fn new(name: &'a [u8], bytes: &'a [u8]) -> Result<Self, Diagnostic> {
        let bytes = bytes.strip_prefix(UTF8_MARK).unwrap_or(bytes);
        let language = Language::of(Path::new(&*String::from_utf8_lossy(name)), bytes);
        let input = Self {
            name,
            language,
            bytes,
        };
        input.check()?;
        Ok(input)
    }

    /// All of it but a byte order mark.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Whether it is MLIR, and not bytecode.
    pub fn is_mlir_text(&self) -> bool {
        self.language == Language::Mlir && !self.bytes.starts_with(BYTECODE_MAGIC)
    }

    fn check(&self) -> Result<(), Diagnostic> {
        if self.bytes.len() > limits::MAX_BYTES {
            let limit = limits::MAX_BYTES >> 20;
            let message = format!("the input is over the limit of {limit} MiB; split the module");
            return Err(self.error_at(0, message));
        }
        if UTF16_MARKS.iter().any(|mark| self.bytes.starts_with(mark)) {
            return Err(self.error_at(0, "the input is UTF-16; save it as UTF-8"));
        }
        let checked = match self.language {
            Language::LlvmText => limits::llvm::check(self.bytes),
            _ if self.is_mlir_text() => limits::check(self.bytes),
            _ => Ok(()),
        };
        checked.map_err(|(offset, excess)| self.error_at(offset, excess))
    }

    /// `offset` is within the size limit, so its line and column fit in 32 bits.
    fn error_at(&self, offset: usize, message: impl ToString) -> Diagnostic {
        let lines = || self.bytes[..offset].split(|&byte| byte == b'\n');
        let file = String::from_utf8_lossy(self.name).into();
        let column = lines().next_back().map_or(0, <[u8]>::len) + 1;
        Diagnostic {
            position: Some((file, lines().count() as u32, column as u32)),
            ..Diagnostic::error(message)
        }
    }
}
