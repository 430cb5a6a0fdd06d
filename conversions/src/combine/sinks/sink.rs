//! The way of one memory's updates: a register, then lanes, then workgroup memory, then the memory
//! itself. The table may leave out any stage but the last.

use super::{
    atomics::build_atomic,
    cache::Cache,
    copy::Copies,
    frame::{Array, Frame, Share},
    keys::{EMPTY, Keys},
    register::Register,
    shared_sums::SharedSums,
    sums::Sums,
};
use crate::{
    combine::{Update, update::take_operand},
    plan::{Choice, Planner, Shared},
    rewrite::{Lanes, Runs},
};
use mlir_atomics_dialects::{
    internal,
    views::{Address, MemAccess},
};
use mlir_atomics_ir::{Builder, Location, Op, Value};
use std::cell::Cell;

/// A sum on its way to memory.
pub struct Pending {
    pub key: Value,
    pub sum: Vec<Value>,
    /// The key's address, while it need not be worked out again.
    address: Option<Address>,
}

impl Pending {
    pub fn new(key: Value, sum: Vec<Value>) -> Self {
        let address = None;
        Self { key, sum, address }
    }
}

enum InWorkgroup {
    Copies(Copies),
    Cache(Cache),
}

pub struct Sink {
    /// Which of the frame's anchors is its own.
    group: usize,
    /// That of its first site.
    location: Location,
    sums: Sums,
    keys: Keys,
    /// One for each site, or none.
    registers: Vec<Register>,
    lanes: Option<Lanes>,
    in_workgroup: Option<InWorkgroup>,
    /// Its updates of memory are all alike, so the legalizer explains only the first.
    is_explained: Cell<bool>,
}

impl Sink {
    pub fn new(
        arrays: &mut Vec<Array>,
        planner: &Planner,
        choice: &Choice,
        (group, sites): (usize, u32),
        first: &Update,
    ) -> Self {
        let sums = Sums { query: first.query };
        let mut limit = EMPTY;
        let in_workgroup = choice.shared.map(|(shared, update)| match shared {
            Shared::Copy { slots, copies } => {
                limit = slots;
                let shared = SharedSums::new(arrays, sums, update, slots * copies);
                InWorkgroup::Copies(Copies { shared, copies })
            }
            Shared::Cache { entries } => {
                let shared = SharedSums::new(arrays, sums, update, entries);
                InWorkgroup::Cache(Cache::new(arrays, shared))
            }
        });
        let registers = (0..sites).filter(|_| choice.register);
        let base = first.op.operand(0).ty();
        Self {
            group,
            location: first.op.location(),
            sums,
            keys: Keys::new(base, first.in_view, first.query.ty, limit),
            registers: registers.map(|_| Register::new(arrays, sums)).collect(),
            lanes: choice.runs.then(|| Lanes::of(planner)),
            in_workgroup,
            is_explained: Cell::new(false),
        }
    }

    pub fn uses_workgroup_memory(&self) -> bool {
        self.in_workgroup.is_some()
    }

    pub fn begin(&self, b: &Builder, frame: &Frame) {
        let b = &self.at_own_location(b);
        (self.registers.iter()).for_each(|register| register.begin(b, frame));
        match &self.in_workgroup {
            Some(InWorkgroup::Copies(copies)) => copies.begin(b, frame),
            Some(InWorkgroup::Cache(cache)) => cache.begin(b, frame),
            None => {}
        }
    }

    pub fn put(&self, b: &Builder, frame: &Frame, site: usize, op: Op) {
        let access = MemAccess::of(op).expect("the site was read before");
        let unmasked = |b: &Builder| {
            let (operand, address) = (take_operand(b, op, &access), &access.address);
            let (key, has_key) = self.keys.key(b, frame.anchors[self.group], address);
            let combine = |b: &Builder| {
                let update = Pending {
                    key,
                    sum: self.sums.of_operand(b, operand),
                    address: self.keys.is_slow_to_find(address).then(|| address.clone()),
                };
                let next = |b: &Builder, update: &Pending| self.pass_to_lanes(b, frame, update);
                match self.registers.get(site) {
                    Some(register) => register.put(b, frame, &update, next),
                    None => next(b, &update),
                }
            };
            let bypass = |b: &Builder| self.update_memory(b, address.clone(), operand);
            match has_key {
                Some(has_key) => b.either(has_key, combine, bypass),
                None => combine(b),
            }
        };
        match access.mask {
            Some(mask) => b.when(mask, unmasked),
            None => unmasked(b),
        }
    }

    /// Every thread does this before the workgroup's flush.
    pub fn flush_registers(&self, b: &Builder, frame: &Frame) {
        let b = &self.at_own_location(b);
        for register in &self.registers {
            register.end(b, frame, |b, held| self.pass_to_lanes(b, frame, held));
        }
    }

    pub fn flush_workgroup(&self, b: &Builder, frame: &Frame, share: Share) {
        let b = &self.at_own_location(b);
        let next = |b: &Builder, update: &Pending| self.pass_to_memory(b, frame, update);
        match &self.in_workgroup {
            Some(InWorkgroup::Copies(copies)) => copies.end(b, frame, share, next),
            Some(InWorkgroup::Cache(cache)) => cache.end(b, frame, share, next),
            None => {}
        }
    }

    fn at_own_location(&self, b: &Builder) -> Builder {
        let mut b = *b;
        b.location = self.location;
        b
    }

    /// The last lane of each run goes on with the run's sum.
    fn pass_to_lanes(&self, b: &Builder, frame: &Frame, update: &Pending) {
        let Some(lanes) = self.lanes else {
            return self.pass_to_workgroup(b, frame, update);
        };
        let (runs, sums) = (Runs::find(b, lanes, |_| update.key), self.sums);
        let join = |b: &Builder, left, right| sums.join(b, left, right);
        let merged = Pending {
            key: update.key,
            sum: b.if_else(
                runs.any_merged,
                |b| runs.prefixes(b, &update.sum, sums.scalar(), join),
                |_, _| update.sum.clone(),
            ),
            address: update.address.clone(),
        };
        b.when(runs.is_last(b), |b| {
            self.pass_to_workgroup(b, frame, &merged)
        });
        // Lanes that stayed apart after their retries would not merge the next time.
        b.when(runs.is_whole, |b| lanes.synchronize(b));
    }

    fn pass_to_workgroup(&self, b: &Builder, frame: &Frame, update: &Pending) {
        let next = |b: &Builder, update: &Pending| self.pass_to_memory(b, frame, update);
        match &self.in_workgroup {
            Some(InWorkgroup::Copies(copies)) => copies.put(b, frame, update),
            Some(InWorkgroup::Cache(cache)) => cache.put(b, frame, update, next),
            None => next(b, update),
        }
    }

    fn pass_to_memory(&self, b: &Builder, frame: &Frame, update: &Pending) {
        let find = || self.keys.address(b, frame.anchors[self.group], update.key);
        let address = update.address.clone().unwrap_or_else(find);
        self.update_memory(b, address, self.sums.to_operand(b, &update.sum));
    }

    fn update_memory(&self, b: &Builder, address: Address, operand: Value) {
        let op = build_atomic(b, self.sums.query, address, &[operand]);
        if !self.is_explained.replace(true) {
            op.set_attr(internal::STANDS_FOR_SITE, b.context().unit_attr());
        }
    }
}
