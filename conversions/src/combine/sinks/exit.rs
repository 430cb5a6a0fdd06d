//! Which threads flush workgroup memory, once no thread adds to it any more.

use super::{
    atomics::build_atomic,
    frame::{Array, ArrayId, Frame, Share, word},
};
use crate::plan::{in_workgroup, last_out_accesses};
use mlir_atomics_dialects::{Operation, RmwKind, Space};
use mlir_atomics_ir::{Builder, Predicate::*, Value, ValueType};

/// The positions of the counters: the threads still in the kernel, and the shares handed out.
const INSIDE: u32 = 0;
const TICKETS: u32 = 1;
/// Enough to keep the lanes of the last subgroup busy.
const SHARES: u32 = 32;

pub enum Exit {
    /// All threads wait, and then share the flush.
    Barrier,
    /// Threads count themselves out, and never wait. Each that then finds nobody left, as the last
    /// one must, takes shares of the flush until there are no more.
    LastOut(ArrayId),
}

impl Exit {
    pub fn last_out(arrays: &mut Vec<Array>) -> Self {
        Self::LastOut(ArrayId::declare(
            arrays,
            Space::Workgroup,
            ValueType::int(32),
            2,
        ))
    }

    /// Comes after the sinks have cleared their memory.
    pub fn begin(&self, b: &Builder, frame: &Frame) {
        if let Self::LastOut(counters) = self {
            b.when(b.compare_to(Eq, frame.ids.thread, 0), |b| {
                counters.store(b, frame, word(b, INSIDE), frame.ids.threads);
                counters.store(b, frame, word(b, TICKETS), word(b, 0));
            });
        }
        b.op("gpu.barrier").build();
    }

    pub fn end(&self, b: &Builder, frame: &Frame, flush: impl FnOnce(&Builder, Share)) {
        let Self::LastOut(counters) = self else {
            b.op("gpu.barrier").build();
            return flush(b, frame.ids.share());
        };
        let access = |b: &Builder, query, counter, operands: &[Value]| {
            let address = counters.address(b, frame, word(b, counter));
            build_atomic(b, query, address, operands).result(0)
        };
        let ([leave, look], one) = (last_out_accesses(), word(b, 1));
        access(b, leave, INSIDE, &[word(b, -1i32 as u32)]);
        let take_share = |b: &Builder, _: &[Value]| {
            let add = in_workgroup(Operation::Rmw(RmwKind::Add), ValueType::int(32));
            let (first, step) = (access(b, add, TICKETS, &[one]), word(b, SHARES));
            let is_left = b.compare(Ult, first, step);
            b.when(is_left, |b| flush(b, Share { first, step }));
            (is_left, vec![])
        };
        let is_empty = b.compare_to(Eq, access(b, look, INSIDE, &[]), 0);
        b.when(is_empty, |b| _ = b.repeat(&[], take_share));
    }
}
