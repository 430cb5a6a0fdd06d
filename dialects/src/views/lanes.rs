//! The portable operations on a subgroup.

use mlir_atomics_ir::Op;
use strum::EnumString;

/// The `mem` ops on a subgroup, by their mnemonics.
#[derive(Clone, Copy, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum LaneOp {
    LaneId,
    ActiveLanes,
    Ballot,
    Shuffle,
    ShuffleUp,
    SyncLanes,
}

impl LaneOp {
    pub fn of(op: Op) -> Option<Self> {
        op.name().strip_prefix("mem.")?.parse().ok()
    }
}
