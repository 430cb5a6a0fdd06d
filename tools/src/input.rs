//! Reads the input file, and cuts it into the pieces that are parsed.

use crate::Failure;
use mlir_atomics::internal::Input;
use std::{
    borrow::Cow,
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, Read},
    path::Path,
};

/// The line between the pieces of a split file.
pub const SPLIT_MARKER: &[u8] = b"// -----";

pub struct InputFile {
    name: OsString,
    bytes: Vec<u8>,
}

impl InputFile {
    /// Reads `path`, or standard input for `-`, which diagnostics then call `stdin_name`.
    pub fn read(path: &Path, stdin_name: &OsStr) -> Result<Self, Failure> {
        let mut bytes = Vec::new();
        let limit = Input::TOO_MANY_BYTES as u64;
        let (name, read): (OsString, _) = match path == Path::new("-") {
            true => (
                stdin_name.into(),
                io::stdin().take(limit).read_to_end(&mut bytes),
            ),
            false => (
                path.into(),
                File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
            ),
        };
        read.map_err(|cause| Failure::Io {
            action: format!("read {}", name.display()),
            cause,
        })?;
        Ok(Self { name, bytes })
    }

    /// Its contents, if they are within the limits.
    pub fn checked(&self) -> Result<Input<'_>, Failure> {
        Input::new(self.name.as_encoded_bytes(), &self.bytes).map_err(Failure::Diagnosed)
    }
}

/// The whole input, or with `split` the parts between marker lines. Each part follows enough
/// blank lines to keep its line numbers.
pub fn pieces<'a>(input: &Input<'a>, split: bool) -> impl Iterator<Item = Cow<'a, [u8]>> {
    let (bytes, mut parts) = (input.bytes(), Vec::new());
    let (mut lines_before, mut start, mut end) = (0, 0, 0);
    if split && input.is_mlir_text() {
        for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
            if line.trim_ascii() == SPLIT_MARKER {
                parts.push((lines_before, &bytes[start..end]));
                (lines_before, start) = (index + 1, end + line.len());
            }
            end += line.len();
        }
    }
    parts.push((lines_before, &bytes[start..]));
    parts
        .into_iter()
        .map(|(lines_before, part)| match lines_before {
            0 => Cow::Borrowed(part),
            _ => Cow::Owned([&vec![b'\n'; lines_before], part].concat()),
        })
}
