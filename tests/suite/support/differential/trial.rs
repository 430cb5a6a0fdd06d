//! One call of a case, and what it must do.

use super::{Case, Compiled, Memory, values::Random};

pub struct Trial<'a> {
    case: &'a Case,
    pub before: Memory,
    pub offset: usize,
    pub old: u128,
    pub operands: [u128; 3],
    /// What must be in memory afterwards.
    written: u128,
}

impl Compiled {
    /// The case's own inputs, each with the reference's answer.
    pub(super) fn trials(&self) -> impl Iterator<Item = Trial<'_>> {
        let (case, mut random) = (&self.case, Random::new(1));
        let (size, offsets) = (case.ty.size(), case.offsets());
        let surroundings = [(); 7].map(|()| Memory::filled_with(|| random.bits()));
        let rows = case.rows().into_iter().enumerate();
        rows.map(move |(turn, [old, a, b, c])| {
            let offset = offsets[turn % offsets.len()];
            let mut before = surroundings[turn % surroundings.len()].copy();
            // Padding bits keep their noise: no expansion may depend on them.
            let stored = before.read(offset, size) & !case.ty.mask() | old;
            before.write(offset, size, stored);
            let is_off = case.is_masked && c == 0;
            Trial {
                case,
                before,
                offset,
                old,
                operands: [a, b, c],
                written: if is_off {
                    old
                } else {
                    self.reference(old, [a, b, c])
                },
            }
        })
    }
}

impl Trial<'_> {
    /// Compares the old value, the new one and all of memory after a call.
    pub(super) fn judge(
        &mut self,
        (old, new): (u128, u128),
        mut memory: Memory,
    ) -> Result<(), String> {
        let (case, offset, written) = (self.case, self.offset, self.written);
        let (x, [a, b, c], size) = (self.old, self.operands, case.ty.size());
        let agree = |got: u128, want: u128| {
            got & case.ty.mask() == want
                || case.computes_floats()
                    && (case.compared_as).same_numbers(got, want, case.may_give_either_zero())
        };
        let is_off = case.is_masked && c == 0;
        let (want_old, want_new) = if is_off { (0, 0) } else { (x, written) };
        let left = memory.read(offset, size);
        memory.write(offset, size, self.before.read(offset, size));
        let kept_neighbours = memory.bytes() == self.before.bytes();
        if old == want_old && agree(new, want_new) && agree(left, written) && kept_neighbours {
            return Ok(());
        }
        Err(format!(
            "at byte {offset}, x={x:#x} a={a:#x} b={b:#x} c={c:#x}: old {old:#x}, new {new:#x} and \
             memory {left:#x}, for {want_old:#x}, {want_new:#x} and {written:#x}; neighbours kept: \
             {kept_neighbours}\n{}",
            case.function("case"),
        ))
    }
}
