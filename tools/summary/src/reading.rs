//! What each target must say of how to read its snapshots, and all of them, from the one registry.

use crate::{Syntax, operation::Operation, read::mlir};

/// Each weakening between two versions of a matrix, after its targets and its cases.
type MatrixComparer = fn(old: &str, new: &str) -> Vec<[String; 3]>;

/// How to read the snapshots of one family of targets.
pub struct Reading {
    pub(crate) dialect: &'static str,
    /// A target or a matrix whose name starts so is surely of this family. Others may be too.
    pub(crate) name_prefix: &'static str,
    pub syntax: Syntax,
    /// Adds the marks of an op of the dialect, given the text after its name.
    pub(crate) mark: fn(&mut Operation, text: &str),
    /// Reads an op of the LLVM dialect that is no atomic itself, such as a call. An operand has a
    /// value if it is a constant.
    pub(crate) llvm_op: fn(name: &str, text: &str, operands: &[Option<u32>]) -> Vec<Operation>,
    /// Reads a line of final code.
    pub(crate) instruction: fn(line: &str, previous: &str) -> Option<Operation>,
    /// For its tables in snapshots/matrices, if it has any.
    pub(crate) matrix: Option<MatrixComparer>,
    /// For a family that is also printed as source.
    pub source: Option<SourceReading>,
}

/// How to read a source format, whose snapshot holds the whole text.
#[derive(Clone, Copy)]
pub struct SourceReading {
    /// The value of `--emit`, which is also the name of the level.
    pub format: &'static str,
    /// The name of the function that a line starts.
    pub(crate) function: fn(line: &str) -> Option<&str>,
    pub(crate) statement: fn(line: &str) -> Option<Operation>,
}

// A module that an included file declares lies beside that file, so these are targets/*/reading.
macro_rules! targets {
    ($(#[$help:meta] $pass:ident = $number:literal => $folder:ident, $library:ident, $back_ends:tt;)*) => {
        $(mod $folder { pub mod reading; })*
        const READINGS: &[&Reading] = &[$(&$folder::reading::READING),*];
    };
}
include!("../../../targets/registry.rs");

impl Reading {
    pub fn of_dialect(dialect: &str) -> Option<&'static Self> {
        READINGS.iter().copied().find(|it| it.dialect == dialect)
    }

    pub(crate) fn by_name(name: &str) -> Option<&'static Self> {
        (READINGS.iter().copied()).find(|it| name.starts_with(it.name_prefix))
    }

    /// The family whose dialect some MLIR uses.
    pub(crate) fn by_ops(text: &str) -> Option<&'static Self> {
        mlir::dialects(text).find_map(Self::of_dialect)
    }
}
