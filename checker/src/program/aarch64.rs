//! What only tests in AArch64 have.

use super::{Operand, Word};
use strum::Display;

/// Arm's fences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
pub enum Barrier {
    #[strum(to_string = "dmb ish")]
    Full,
    #[strum(to_string = "dmb ishld")]
    Loads,
    #[strum(to_string = "dmb ishst")]
    Stores,
    #[strum(to_string = "isb")]
    Instructions,
}

/// What Arm's model asks of an access, beside whether it acquires and releases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Form {
    /// One ordinary instruction.
    #[default]
    Single,
    /// `LDAPR`, which may pass an earlier release.
    Rcpc,
    /// An RMW into the zero register. Its read does not acquire, and `DMB LD` does not order it.
    NoReturn,
    /// `LDXR`, or `STXR`, whose result is 1 if it failed.
    Exclusive,
    /// An RMW that stands for the last turn of a loop around those two.
    ExclusiveLoop,
}

/// An address that the thread computes, and its place in the litmus file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    pub address: Operand,
    pub line: usize,
    pub column: usize,
}

/// Far apart and far from small numbers, so that a stray address names no location.
const FIRST_ADDRESS: Word = 1 << 30;
const ADDRESS_STEP: Word = 1 << 20;

impl Pointer {
    pub fn address_of(location: usize) -> Word {
        FIRST_ADDRESS + location as Word * ADDRESS_STEP
    }

    /// The location that it names, if it is one of the first `count`.
    pub fn location(self, registers: &[Word], count: usize) -> Option<usize> {
        let address = self.address.value(registers);
        (0..count).find(|&location| Self::address_of(location) == address)
    }
}
