//! The portable operations on a subgroup.

use mlir_atomics_ir::Op;
use strum::EnumString;

/// The ops of `mem` and `atomic_internal` on a subgroup and its lanes, by their mnemonics.
#[derive(Clone, Copy, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum LaneOp {
    LaneId,
    ActiveLanes,
    Ballot,
    Shuffle,
    ShuffleUp,
    SyncLanes,
    MatchLanes,
    ShuffleUpFrom,
    Clock,
    Sleep,
}

impl LaneOp {
    pub fn of(op: Op) -> Option<Self> {
        match op.name().split_once('.')? {
            ("mem" | "atomic_internal", mnemonic) => mnemonic.parse().ok(),
            _ => None,
        }
    }
}
