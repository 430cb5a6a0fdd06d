//! The portable operations on a subgroup.

use mlir_atomics_ir::{Op, Type};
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

    pub fn shuffles(self) -> bool {
        matches!(self, Self::Shuffle | Self::ShuffleUp | Self::ShuffleUpFrom)
    }

    /// Whether the op's lane numbers and sets of lanes have this type.
    pub fn has_lane_type(self, op: Op, ty: Type) -> bool {
        let values = match self {
            Self::Shuffle | Self::ShuffleUp | Self::ShuffleUpFrom => op.operands().split_off(1),
            Self::LaneId | Self::ActiveLanes | Self::Ballot | Self::MatchLanes => op.results(),
            Self::SyncLanes | Self::Clock | Self::Sleep => Vec::new(),
        };
        values.iter().all(|value| value.ty() == ty)
    }
}
