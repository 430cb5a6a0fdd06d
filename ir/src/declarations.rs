//! What LLVM's attributes say that a function without a body does.
#![allow(unsafe_code)]

use crate::{Attr, Effects, handle::*};

/// `cpp/Effects.cpp` has its twin.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Declared {
    pub touches_memory: bool,
    /// It may write memory that its arguments do not point to. To LLVM, every fence does.
    pub writes_any_memory: bool,
    pub is_convergent: bool,
    pub is_speculatable: bool,
}

impl Declared {
    /// A function without attributes.
    pub const UNKNOWN: Self = Self {
        touches_memory: true,
        writes_any_memory: true,
        is_convergent: false,
        is_speculatable: false,
    };

    /// What LLVM itself knows of one of its intrinsics.
    pub fn of_intrinsic(name: &str) -> Option<Self> {
        let mut declared = Self::UNKNOWN;
        (name.starts_with("llvm.")
            && unsafe { atomicsDescribeIntrinsic(string_ref(name), &mut declared) })
        .then_some(declared)
    }

    /// Adds what an `#llvm.memory_effects` attribute says. Any other attribute says nothing.
    pub fn restrict_memory(&mut self, effects: Attr) {
        unsafe { atomicsRestrictMemory(effects.0, self) }
    }

    pub fn effects(self) -> Effects {
        if self.writes_any_memory {
            return Effects::ANYTHING;
        }
        let mut effects = Effects::NONE;
        effects.set(Effects::TRAP, !self.is_speculatable);
        effects.set(Effects::MEMORY, self.touches_memory);
        effects.set(Effects::LANES, self.is_convergent);
        effects
    }
}
