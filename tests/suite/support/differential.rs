//! Runs every target's expansion of an atomic on this machine, against its body as plain code.

mod case;
mod compile;
mod emulated;
mod floats;
mod memory;
mod race;
mod trial;
mod values;

pub use case::Case;
pub use compile::{Compiled, Expansion, ROUND_TO_BF16, TARGETS, compile};
pub use emulated::check_emulated;
pub use floats::Format;
pub use memory::Memory;
pub use race::race;
pub use values::{Inputs, Type};

use super::qemu;

/// Compares the old value, the new one and all of memory, on every target.
pub fn check(cases: Vec<Case>) {
    let compiled = compile(cases, &TARGETS);
    compiled.iter().for_each(Compiled::check);
    if std::env::var_os("AARCH64_ALL_CASES").is_some() {
        for machine in [qemu::ARMV8_0, qemu::LSE, qemu::LSE2] {
            check_emulated(&compiled, machine).unwrap_or_else(|fault| panic!("{fault}"));
        }
    }
}

impl Compiled {
    /// Compares each expansion with the reference, on the case's own inputs.
    pub fn check(&self) {
        for mut trial in self.trials() {
            for expansion in &self.expansions {
                let memory = trial.before.copy();
                let results = expansion.run(&memory, trial.offset, trial.operands);
                if let Err(fault) = trial.judge(results, memory) {
                    panic!("{:?} {fault}\n{}", expansion.targets, expansion.text);
                }
            }
        }
    }
}
