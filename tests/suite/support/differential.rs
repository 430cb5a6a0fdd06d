//! Runs every target's expansion of an atomic on this machine, against its body as plain code.

mod case;
mod compile;
mod floats;
mod memory;
mod race;
mod values;

pub use case::Case;
pub use compile::{Compiled, Expansion, TARGETS, compile};
pub use floats::Format;
pub use memory::Memory;
pub use race::race;
pub use values::{Inputs, Type};

use values::Random;

/// Compares the old value, the new one and all of memory, on every target.
pub fn check(cases: Vec<Case>) {
    compile(cases, &TARGETS).iter().for_each(Compiled::check);
}

impl Compiled {
    /// Compares each expansion with the reference, on the case's own inputs.
    pub fn check(&self) {
        let (case, mut random) = (&self.case, Random::new(1));
        let (size, offsets) = (case.ty.size(), case.offsets());
        let (mask, compared_as) = (case.ty.mask(), &case.compared_as);
        let (any_nan, any_zero) = (case.computes_floats(), case.may_give_either_zero());
        let agree = |got: u128, want: u128| {
            got & mask == want || any_nan && compared_as.same_numbers(got, want, any_zero)
        };
        let surroundings = [(); 7].map(|()| Memory::filled_with(|| random.bits()));
        for (turn, [x, a, b, c]) in case.rows().into_iter().enumerate() {
            let is_off = case.is_masked && c == 0;
            let written = if is_off {
                x
            } else {
                self.reference(x, [a, b, c])
            };
            let (want_old, want_new) = if is_off { (0, 0) } else { (x, written) };
            let offset = offsets[turn % offsets.len()];
            let mut before = surroundings[turn % surroundings.len()].copy();
            // Padding bits keep their noise: no expansion may depend on them.
            let stored = before.read(offset, size) & !mask | x;
            before.write(offset, size, stored);
            for expansion in &self.expansions {
                let mut memory = before.copy();
                let (old, new) = expansion.run(&memory, offset, [a, b, c]);
                let left = memory.read(offset, size);
                memory.write(offset, size, stored);
                let kept_neighbours = memory.bytes() == before.bytes();
                assert!(
                    old == want_old
                        && agree(new, want_new)
                        && agree(left, written)
                        && kept_neighbours,
                    "{:?} at byte {offset}, x={x:#x} a={a:#x} b={b:#x} c={c:#x}: old {old:#x}, new \
                     {new:#x} and memory {left:#x}, for {want_old:#x}, {want_new:#x} and \
                     {written:#x}; neighbours kept: {kept_neighbours}\n{}\n{}",
                    expansion.targets,
                    case.function("case"),
                    expansion.text,
                );
            }
        }
    }
}
