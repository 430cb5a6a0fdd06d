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
        let types = [".i32", ".i64", ".f32"];
        let name = types.iter().fold(name, |it, ty| it.trim_end_matches(ty));
        let axis = || number("xyz".find(&name[name.len() - 1..]).unwrap() as u128);
        let result = match name {
            "workitem.id.x" | "workitem.id.y" | "workitem.id.z" => call(Call::ThreadId, &[axis()]),
            "workgroup.id.x" | "workgroup.id.y" | "workgroup.id.z" => {
                call(Call::BlockId, &[axis()])
            }
            "implicitarg.ptr" => call(Call::HiddenArguments, &[]),
            "s.barrier" => call(Call::Meet(Meeting::Barrier), &[]),
            "wavefrontsize" => call(Call::SubgroupSize, &[]),
            "ballot" if is_true(operands[0]) => call(Call::Meet(Meeting::ActiveLanes), &[]),
            "ballot" => call(Call::Meet(Meeting::Ballot), &operands),
            "wave.barrier" => call(Call::Meet(Meeting::SyncLanes), &[]),
            "wave.shuffle" | "readlane" => call(Call::Meet(Meeting::Shuffle), &operands),
            // A shuffle waits for the whole wave, whose first lane is then 0.
            "readfirstlane" => call(Call::Meet(Meeting::Shuffle), &[operands[0], number(0)]),
            // Three masks of 5 bits say which of its 32 lanes a lane reads.
            "ds.swizzle" => {
                let pattern = operands[1].constant().and_then(|it| it.as_bits()).unwrap();
                assert!(
                    pattern < 0x8000,
                    "the runtime has only the swizzle by masks"
                );
                let [and, or, xor] = [pattern & 31 | 32, pattern >> 5 & 31, pattern >> 10];
                let kept = b.and(call(Call::LaneId, &[]), b.int(64, and));
                let lane = b.xor(b.or(kept, b.int(64, or)), b.int(64, xor));
                call(Call::Meet(Meeting::Shuffle), &[operands[0], lane])
            }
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
