//! The subgroup operations, as wave intrinsics.

use crate::Amdgpu;
use mlir_atomics_dialects::views::LaneOp;
use mlir_atomics_ir::{Builder, Error, Op, Predicate, Value};
use mlir_atomics_llvm::lower::{
    llvm_fence,
    subgroups::{Direction, Site, Source, Subgroup},
};

pub fn lower(amdgpu: &Amdgpu, b: &Builder, kind: LaneOp, op: Op) -> Option<Vec<Value>> {
    let (wave, operands) = (Wave { amdgpu, b }, op.operands());
    let lanes = b.context().int_type(amdgpu.wave_lanes());
    if !kind.has_lane_type(op, lanes) || (kind.shuffles() && !wave.can_shuffle()) {
        return None;
    }
    let lane_operand = |index: usize| wave.low_word(operands[index]);
    Some(match kind {
        LaneOp::LaneId => vec![b.cast("llvm.zext", wave.lane_id(), lanes)],
        LaneOp::ActiveLanes => vec![wave.active_lanes()],
        LaneOp::Ballot => vec![wave.ballot(operands[0])],
        LaneOp::Shuffle => vec![wave.shuffle(operands[0], lane_operand(1))],
        LaneOp::ShuffleUp => {
            vec![wave.shuffle_up(operands[0], lane_operand(1), wave.number(0))[0]]
        }
        LaneOp::ShuffleUpFrom => {
            (wave.shuffle_up(operands[0], lane_operand(1), lane_operand(2))).into()
        }
        // A wave's lanes run in step, so this is no instruction. It only holds LLVM back.
        LaneOp::SyncLanes => {
            llvm_fence(b, "release", "wavefront");
            b.intrinsic("llvm.amdgcn.wave.barrier", &[], None);
            llvm_fence(b, "acquire", "wavefront");
            Vec::new()
        }
        LaneOp::MatchLanes | LaneOp::Clock | LaneOp::Sleep => return None,
    })
}

/// What the `gpu` dialect's shuffles and reductions are built from.
impl Subgroup for Amdgpu {
    fn lanes(&self) -> u32 {
        self.wave_lanes()
    }

    fn active_lanes(&self, site: &Site) -> Result<Value, Error> {
        let (amdgpu, b) = (self, &site.b);
        Ok(Wave { amdgpu, b }.ballot(b.bool(true)))
    }

    fn read(&self, site: &Site, word: Value, source: Source) -> Result<Value, Error> {
        let (amdgpu, b) = (self, &site.b);
        let wave = Wave { amdgpu, b };
        let lane = match source {
            Source::FirstActive => return Ok(wave.call("readfirstlane", &[word], 32)),
            Source::CommonLane(lane) => return Ok(wave.call("readlane", &[word, lane], 32)),
            // This one stays within each half of the wave, so every chip has it.
            Source::Relative(Direction::Xor, distance @ ..32) => {
                const KEEP_LANE_BITS: u32 = 0x1f;
                let pattern = wave.number(distance << 10 | KEEP_LANE_BITS);
                return Ok(wave.call("ds.swizzle", &[word, pattern], 32));
            }
            Source::Relative(direction, distance) => site.lane_at(direction, site.word(distance)),
            Source::Lane(lane) => lane,
        };
        Ok(match wave.can_shuffle() {
            true => wave.shuffle(word, lane),
            false => wave.shuffle_in_turns(word, lane),
        })
    }
}

struct Wave<'a> {
    amdgpu: &'a Amdgpu,
    b: &'a Builder,
}

impl Wave<'_> {
    fn number(&self, value: u32) -> Value {
        (self.b).llvm_constant(self.b.context().int_type(32), value.into())
    }

    fn low_word(&self, value: Value) -> Value {
        (self.b).cast("llvm.trunc", value, self.b.context().int_type(32))
    }

    fn call(&self, name: &str, arguments: &[Value], bits: u32) -> Value {
        let result = Some(self.b.context().int_type(bits));
        (self.b).intrinsic(&format!("llvm.amdgcn.{name}"), arguments, result)[0]
    }

    fn select(&self, condition: Value, chosen: Value, otherwise: Value) -> Value {
        let select = self.b.op("llvm.select");
        (select.operands(&[condition, chosen, otherwise])).value(chosen.ty())
    }

    fn lane_id(&self) -> Value {
        let all = self.number(u32::MAX);
        let among_low = self.call("mbcnt.lo", &[all, self.number(0)], 32);
        match self.amdgpu.wave_lanes() {
            32 => among_low,
            _ => self.call("mbcnt.hi", &[all, among_low], 32),
        }
    }

    /// LLVM takes a 64-bit ballot on either width, and aborts on one that is too narrow.
    fn ballot(&self, vote: Value) -> Value {
        let votes = self.call("ballot", &[vote], 64);
        match self.amdgpu.wave_lanes() {
            32 => self.low_word(votes),
            _ => votes,
        }
    }

    /// A host may yet compile this code for the other width. No wave then looks whole, so none
    /// merges. LLVM folds the test away.
    fn active_lanes(&self) -> Value {
        let b = self.b;
        let active = self.ballot(b.llvm_constant(b.context().int_type(1), 1));
        if self.amdgpu.wave_lanes() == 64 {
            return active;
        }
        let width = self.call("wavefrontsize", &[], 32);
        let fits = b.comparison("llvm.icmp", Predicate::Eq as i64, width, self.number(32));
        self.select(fits, active, self.number(0))
    }

    /// On gfx10 and gfx11, `ds_bpermute` stays within each half of a wave of 64.
    fn permutes_by_halves(&self) -> bool {
        let chip = self.amdgpu.chip;
        self.amdgpu.wave_lanes() == 64 && (chip.starts_with("gfx10") || chip.starts_with("gfx11"))
    }

    /// Only gfx11 has an instruction that swaps the halves.
    fn can_shuffle(&self) -> bool {
        !self.permutes_by_halves() || self.amdgpu.chip.starts_with("gfx11")
    }

    fn shuffle(&self, word: Value, lane: Value) -> Value {
        let b = self.b;
        let lane = b.binary("llvm.and", lane, self.number(self.amdgpu.wave_lanes() - 1));
        if self.permutes_by_halves() {
            return self.call("wave.shuffle", &[word, lane], 32);
        }
        let bytes = b.binary("llvm.shl", lane, self.number(2));
        self.call("ds.bpermute", &[bytes, word], 32)
    }

    /// Each lane's word is shown to all in turn, and those that want it keep it.
    fn shuffle_in_turns(&self, word: Value, lane: Value) -> Value {
        let state = self.b.repeat(&[self.number(0), word], |b, state| {
            let (wave, turn) = (Wave { b, ..*self }, state[0]);
            let shown = wave.call("readlane", &[word, turn], 32);
            let kept = b.select(b.compare(Predicate::Eq, turn, lane), shown, state[1]);
            let next = b.add(turn, wave.number(1));
            let goes_on = b.compare_to(Predicate::Ult, next, self.amdgpu.wave_lanes().into());
            (goes_on, vec![next, kept])
        });
        state[1]
    }

    /// The word `distance` lanes down if that lane is `first` or later, else its own; and which it is.
    fn shuffle_up(&self, word: Value, distance: Value, first: Value) -> [Value; 2] {
        let (b, lane) = (self.b, self.lane_id());
        let source = b.binary("llvm.sub", lane, distance);
        let counts = b.comparison("llvm.icmp", Predicate::Sge as i64, source, first);
        [
            self.select(counts, self.shuffle(word, source), word),
            counts,
        ]
    }
}
