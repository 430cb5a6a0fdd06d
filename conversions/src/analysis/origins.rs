//! The places that an address may point to, as a set.

use mlir_atomics_dialects::{Space, views::WrittenSpace};
use std::ops::BitOr;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Memory whose space some type on the way names.
    Space(WrittenSpace),
    /// The stack of the thread that made the address.
    Stack,
    /// Memory that the host passed, or a variable of the module.
    Host,
    Unknown,
}

/// Higher numbers are no space that has atomics.
const NUMBERED_SPACES: u32 = 32;
const UNNUMBERED: [Origin; 7] = [
    Origin::Unknown,
    Origin::Stack,
    Origin::Host,
    Origin::Space(WrittenSpace::Named(Space::Global)),
    Origin::Space(WrittenSpace::Named(Space::Workgroup)),
    Origin::Space(WrittenSpace::Named(Space::Private)),
    Origin::Space(WrittenSpace::Named(Space::Buffer)),
];

/// It is empty for an address that is null or undefined on every path.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Origins {
    all: u64,
    /// Those that reach the address from outside a parallel region, whose threads all get the same.
    shared: u64,
}

impl From<Origin> for Origins {
    fn from(origin: Origin) -> Self {
        let bit = match origin {
            Origin::Space(WrittenSpace::Number(number)) if number < NUMBERED_SPACES => number,
            _ => {
                NUMBERED_SPACES
                    + UNNUMBERED
                        .iter()
                        .position(|&other| other == origin)
                        .unwrap_or(0) as u32
            }
        };
        Self::from_bits(1 << bit)
    }
}

impl BitOr for Origins {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            all: self.all | other.all,
            shared: self.shared | other.shared,
        }
    }
}

impl Origins {
    /// For the attribute of a helper. LLVM IR has no parallel regions, so nothing is shared.
    pub fn from_bits(all: u64) -> Self {
        Self { all, shared: 0 }
    }

    pub fn bits(self) -> u64 {
        self.all
    }

    pub fn shared_if(self, is_shared: bool) -> Self {
        Self {
            shared: if is_shared { self.all } else { self.shared },
            ..self
        }
    }

    pub fn has_shared(self) -> bool {
        self.shared != 0
    }

    /// Each origin, and whether it is shared.
    pub fn iter(self) -> impl Iterator<Item = (Origin, bool)> {
        let numbered =
            (0..NUMBERED_SPACES).map(|number| Origin::Space(WrittenSpace::Number(number)));
        let members = (0..)
            .zip(numbered.chain(UNNUMBERED))
            .filter(move |(bit, _)| self.all >> bit & 1 == 1);
        members.map(move |(bit, origin)| (origin, self.shared >> bit & 1 == 1))
    }
}
