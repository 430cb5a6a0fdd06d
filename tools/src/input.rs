//! Reads the input file, and cuts it into the pieces that are parsed.

use crate::{Failure, language::Language, limits};
use std::{
    borrow::Cow,
    ffi::OsString,
    fs::File,
    io::{self, Read},
    path::Path,
};

/// The line between the pieces of a split file.
pub const SPLIT_MARKER: &[u8] = b"// -----";

const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";
const UTF16_MARKS: [&[u8]; 2] = [b"\xFF\xFE", b"\xFE\xFF"];
const BYTECODE_MAGIC: &[u8] = b"ML\xEFR";

/// MLIR or LLVM IR that is within the limits.
pub struct Input {
    name: OsString,
    bytes: Vec<u8>,
}

impl Input {
    /// Reads `path`, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let is_stdin = path == Path::new("-");
        let mut input = Self {
            name: if is_stdin {
                "<stdin>".into()
            } else {
                path.into()
            },
            bytes: Vec::new(),
        };
        let read = match is_stdin {
            true => input.fill(io::stdin()),
            false => File::open(path).and_then(|file| input.fill(file)),
        };
        read.map_err(|cause| Failure::Io {
            action: format!("read {}", input.name.display()),
            cause,
        })?;
        input.check()?;
        Ok(input)
    }

    /// The name that diagnostics give it.
    pub fn name(&self) -> &[u8] {
        self.name.as_encoded_bytes()
    }

    pub fn language(&self) -> Language {
        Language::of(Path::new(&self.name), &self.bytes)
    }

    /// The whole input, or with `split` the parts between marker lines. Each part follows enough
    /// blank lines to keep its line numbers.
    pub fn pieces(&self, split: bool) -> impl Iterator<Item = Cow<'_, [u8]>> {
        let mut parts = Vec::new();
        let (mut lines_before, mut start, mut end) = (0, 0, 0);
        if split && self.is_mlir_text() {
            for (index, line) in self
                .bytes
                .split_inclusive(|&byte| byte == b'\n')
                .enumerate()
            {
                if line.trim_ascii() == SPLIT_MARKER {
                    parts.push((lines_before, &self.bytes[start..end]));
                    (lines_before, start) = (index + 1, end + line.len());
                }
                end += line.len();
            }
        }
        parts.push((lines_before, &self.bytes[start..]));
        parts
            .into_iter()
            .map(|(lines_before, part)| match lines_before {
                0 => Cow::Borrowed(part),
                _ => Cow::Owned([&vec![b'\n'; lines_before], part].concat()),
            })
    }

    fn fill(&mut self, reader: impl Read) -> io::Result<()> {
        let just_too_much = (limits::MAX_BYTES + UTF8_MARK.len() + 1) as u64;
        reader.take(just_too_much).read_to_end(&mut self.bytes)?;
        if self.bytes.starts_with(UTF8_MARK) {
            self.bytes.drain(..UTF8_MARK.len());
        }
        Ok(())
    }

    fn is_mlir_text(&self) -> bool {
        self.language() == Language::Mlir && !self.bytes.starts_with(BYTECODE_MAGIC)
    }

    fn check(&self) -> Result<(), Failure> {
        if self.bytes.len() > limits::MAX_BYTES {
            let limit = limits::MAX_BYTES >> 20;
            let message = format!("the input is over the limit of {limit} MiB; split the module");
            return Err(self.error_at(0, message));
        }
        if UTF16_MARKS.iter().any(|mark| self.bytes.starts_with(mark)) {
            return Err(self.error_at(0, "the input is UTF-16; save it as UTF-8".into()));
        }
        let checked = match self.language() {
            Language::LlvmText => limits::llvm::check(&self.bytes),
            _ if self.is_mlir_text() => limits::check(&self.bytes),
            _ => Ok(()),
        };
        checked.map_err(|(offset, excess)| self.error_at(offset, excess.to_string()))
    }

    fn error_at(&self, offset: usize, message: String) -> Failure {
        let lines = || self.bytes[..offset].split(|&byte| byte == b'\n');
        Failure::Input {
            file: self.name.display().to_string(),
            line: lines().count(),
            column: lines().next_back().map_or(0, <[u8]>::len) + 1,
            message,
        }
    }
}
