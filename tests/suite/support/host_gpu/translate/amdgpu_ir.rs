//! The intrinsics of AMDGPU's final LLVM IR, as AMD's manuals describe their instructions.

use super::{
    super::calls::{Access, Call, Meeting},
    Translation, from_word,
};
use mlir_atomics_ir::{Builder, Op, Value};

impl Translation {
    /// `name` is what follows `llvm.amdgcn.`.
    pub(super) fn rewrite_wave_intrinsic(&mut self, b: &Builder, op: Op, name: &str) {
        let (operands, number) = (op.operands(), |value| b.int(32, value));
        let mut call = |call, operands: &[Value]| self.call(b, op, call, operands);
        let is_true = |value: Value| value.constant().and_then(|it| it.as_bits()) == Some(1);
        let result = match name.trim_end_matches(".i32").trim_end_matches(".i64") {
            "workitem.id.x" => call(Call::ThreadId, &[number(0)]),
            "wavefrontsize" => call(Call::SubgroupSize, &[]),
            "ballot" if is_true(operands[0]) => call(Call::Meet(Meeting::ActiveLanes), &[]),
            "ballot" => call(Call::Meet(Meeting::Ballot), &operands),
            "wave.barrier" => call(Call::Meet(Meeting::SyncLanes), &[]),
            "wave.shuffle" => call(Call::Meet(Meeting::Shuffle), &operands),
            "ds.bpermute" => {
                let lane = b.shr(operands[0], number(2));
                call(Call::Meet(Meeting::Shuffle), &[operands[1], lane])
            }
            // It adds the number of the mask's bits that stand for earlier lanes of one half.
            half @ ("mbcnt.lo" | "mbcnt.hi") => {
                let one = b.int(64, 1);
                let earlier = b.sub(b.shl(one, call(Call::LaneId, &[])), one);
                let earlier = b.shr(earlier, b.int(64, if half == "mbcnt.lo" { 0 } else { 32 }));
                let counted = b.and(b.trunc(earlier, operands[0].ty()), operands[0]);
                let sum = b.add(b.unary("llvm.intr.ctpop", counted), operands[1]);
                b.zext(sum, one.ty())
            }
            _ => panic!("the runtime lacks llvm.amdgcn.{name}"),
        };
        let typed = |old: Value| from_word(b, result, old.ty());
        op.replace_with(&Vec::from_iter(op.results().into_iter().map(typed)));
    }

    /// Tells the runtime of one of LLVM's own updates.
    pub(super) fn announce_update(&mut self, b: &Builder, op: Op) {
        let access = match op.name() {
            "llvm.cmpxchg" => Access::CompareExchange,
            _ => Access::Rmw,
        };
        let address = b.cast("llvm.ptrtoint", op.operand(0), b.context().int_type(64));
        self.call(b, op, Call::Access(access), &[address]);
    }
}
