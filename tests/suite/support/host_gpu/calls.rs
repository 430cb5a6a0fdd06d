//! What a kernel asks of the runtime.

/// One place where a kernel calls the runtime. It passes up to three integers, and gets one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    /// A scalar's bits, or a buffer's address.
    Argument(usize),
    /// Of a memref argument, in the given dimension.
    Size(usize),
    Stride(usize),
    /// The address of the block's copy of a workgroup allocation.
    Workgroup(usize),
    /// The address of the sizes that AMD's runtime passes after a kernel's arguments.
    HiddenArguments,

    // These take the dimension.
    ThreadId,
    BlockId,
    GlobalId,
    BlockDim,
    GridDim,

    LaneId,
    SubgroupId,
    SubgroupSize,
    SubgroupCount,

    /// Comes before an atomic, and takes its address.
    Access(Access),
    /// Waits for other threads.
    Meet(Meeting),
    /// Whether a `gpu.shuffle` with these operands has a lane to read.
    ShuffleIsValid(ShuffleMode),
    /// The second result of a `shuffle_up_from` with these operands.
    ShuffleCounts,
    Clock,
    Sleep,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Load,
    Store,
    Rmw,
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meeting {
    Barrier,
    /// The end of a loop's body, where lanes that took different branches come together again.
    Reconverge,
    ActiveLanes,
    Ballot,
    Shuffle,
    ShuffleUp,
    ShuffleUpFrom,
    MatchLanes,
    SyncLanes,
    GpuShuffle(ShuffleMode),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShuffleMode {
    Xor,
    Up,
    Down,
    Index,
}

impl ShuffleMode {
    /// The lane that `lane` reads, if it is among the first `width`.
    pub fn source(self, lane: usize, [_, offset, width]: [u64; 3]) -> Option<usize> {
        let offset = offset as usize;
        let source = match self {
            Self::Xor => lane ^ offset,
            Self::Up => lane.checked_sub(offset)?,
            Self::Down => lane + offset,
            Self::Index => offset,
        };
        (source < width as usize).then_some(source)
    }
}
