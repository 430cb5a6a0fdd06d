//! Chooses where a kernel joins its updates before they reach memory, from `combining.table`.

use super::{
    Outcome, Planner,
    combining_table::{SINKS, SITES, SLOTS, number},
};
use mlir_atomics_dialects::{
    Merging, Operation, Ordering, Promise, Query, RmwKind, Scope, Space,
    table::{Facts, Row},
};
use mlir_atomics_ir::{Float, Scalar, ValueType};

/// Room for the alignment of each array, and for the counters of a last-out flush.
const SPARE_BYTES: u64 = 48;
/// A kernel with a loop of its own has often sized its grid to the GPU, so it keeps at least this many
/// blocks, whatever the row says.
const KEPT_FOR_LOOPS: u32 = 2048;

/// Whether updates under `reduction` are combined on chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combining {
    Off,
    /// Where the combining table knows of a gain.
    Auto,
    On,
}

/// The updates that one kernel makes to one memory, with one operation.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub query: Query,
    /// How many values the memory holds, if that is known. For a pointer it is only a hint.
    pub slots: Option<u32>,
    pub sites: u32,
    pub in_loop: bool,
    /// At every site, a thread keeps to one address.
    pub invariant: bool,
    /// An index is a row and a column.
    pub row: bool,
    /// The address has a part that comes from the thread's id, so neighbouring lanes seldom share it.
    pub own_column: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct KernelShape {
    /// A barrier at its exit could meet one of its own, so the last threads to leave must flush.
    pub last_out: bool,
    pub can_fold: bool,
    /// The workgroup memory that it has already; `None` if only the launch knows.
    pub own_bytes: Option<u64>,
}

/// How one block does the work of several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Folding {
    /// The most blocks that one stands for.
    pub most: u32,
    /// The fewest blocks that must be left working.
    pub keep: u32,
    /// How many blocks' loads are issued before their updates.
    pub batch: u32,
}

/// What holds sums in workgroup memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shared {
    Copy { slots: u32, copies: u32 },
    Cache { entries: u32 },
}

impl Shared {
    fn bytes(self, query: Query) -> u64 {
        let sum = u64::from(sum_type(query).stored_bits() / 8 * query.ty.lanes());
        let arrays = match self {
            Self::Copy { slots, copies } => u64::from(slots) * u64::from(copies) * sum,
            Self::Cache { entries } => u64::from(entries) * (sum + 4),
        };
        arrays + SPARE_BYTES
    }
}

/// The stages that an update goes through, in their order.
#[derive(Clone, Debug)]
pub struct Choice {
    pub row: &'static Row,
    pub register: bool,
    pub runs: bool,
    /// With the update that adds to one element of a sum there.
    pub shared: Option<(Shared, Query)>,
    pub loops_on_chip: bool,
    pub folding: Option<Folding>,
    /// Why the first row that matched could not be followed, if this is another.
    pub passed_over: Option<String>,
}

/// Why an update is not combined.
#[derive(Clone, Debug)]
pub struct Withheld {
    pub why: String,
    /// The row that says so, if one does.
    pub row: Option<&'static Row>,
}

impl From<&str> for Withheld {
    fn from(why: &str) -> Self {
        let why = why.into();
        Self { why, row: None }
    }
}

/// Chooses for the candidates of one kernel in turn. They share its workgroup memory.
pub struct Chooser<'a> {
    pub planner: &'a Planner,
    pub mode: Combining,
    pub merging: Merging,
    pub deny_loops: bool,
    /// Its bytes grow with each choice.
    pub shape: KernelShape,
    /// How many candidates there are.
    pub sinks: usize,
}

impl Chooser<'_> {
    /// Follows the first matching row that it can, or says why there is none.
    pub fn choose(&mut self, candidate: &Candidate) -> Result<Choice, Withheld> {
        let table = (self.planner.target.combining()).ok_or("the target has no workgroups")?;
        let facts = self.facts(candidate);
        let limit = (table.get("memory", "bytes", &facts)).and_then(|(text, _)| text.parse().ok());
        let mut passed_over: Option<String> = None;
        for row in table.matching("", &facts) {
            if row.settings.contains_key("none") {
                let (why, row) = (row.reason.clone(), Some(row));
                return Err((passed_over.as_deref()).map_or(Withheld { why, row }, Withheld::from));
            }
            match self.take_memory(row, candidate, limit.unwrap_or(0)) {
                Ok(shared) => return Ok(self.choice(row, candidate, shared, passed_over)),
                Err(why) => _ = passed_over.get_or_insert(why),
            }
        }
        Err(passed_over.as_deref().unwrap_or("no rule is for it").into())
    }

    fn facts(&self, candidate: &Candidate) -> Facts {
        let loops = self
            .sum_update(candidate.query)
            .is_ok_and(|it| self.planner.loops(it));
        let facts = (candidate.query.facts(self.planner.facts()))
            .word_if("forced", self.mode == Combining::On)
            .word_if("in_loop", candidate.in_loop)
            .word_if("invariant", candidate.invariant)
            .word_if("row", candidate.row)
            .word_if("own_column", candidate.own_column)
            .word_if("can_fold", self.shape.can_fold)
            .word_if("repeats", candidate.in_loop || self.shape.can_fold)
            .word_if("last_out", self.shape.last_out)
            .word_if("loops_on_chip", loops)
            .value(&SITES, candidate.sites)
            .value(&SINKS, self.sinks);
        (candidate.slots.into_iter()).fold(facts, |facts, slots| facts.value(&SLOTS, slots))
    }

    fn choice(
        &self,
        row: &'static Row,
        candidate: &Candidate,
        shared: Option<(Shared, Query)>,
        passed_over: Option<String>,
    ) -> Choice {
        let has_lanes = self.planner.subgroup_lanes().is_some();
        let least = if candidate.in_loop { KEPT_FOR_LOOPS } else { 1 };
        let folding = number(row, "fold").map(|most| Folding {
            most,
            keep: number(row, "keep").unwrap_or(1).max(least),
            batch: number(row, "batch").unwrap_or(1),
        });
        Choice {
            row,
            register: row.settings.contains_key("register"),
            runs: row.settings.contains_key("runs") && has_lanes && self.merging != Merging::Off,
            shared,
            loops_on_chip: shared.is_some_and(|(_, update)| self.planner.loops(update)),
            folding,
            passed_over,
        }
    }

    fn take_memory(
        &mut self,
        row: &Row,
        candidate: &Candidate,
        limit: u64,
    ) -> Result<Option<(Shared, Query)>, String> {
        let shared = match (number(row, "copies"), number(row, "entries")) {
            (Some(copies), _) => {
                let slots = candidate.slots.ok_or("the size of its memory is unknown")?;
                let slots = slots.max(1);
                Shared::Copy { slots, copies }
            }
            (_, Some(entries)) => Shared::Cache { entries },
            _ => return Ok(None),
        };
        let update = self.sum_update(candidate.query)?;
        if self.deny_loops && self.planner.loops(update) {
            return Err("--deny=cas-loop forbids the loop that workgroup memory needs".into());
        }
        if self.shape.last_out {
            for query in last_out_accesses() {
                self.planner.plan(query).map_err(|refusal| {
                    format!("the last threads to leave must flush it, and {refusal}")
                })?;
            }
        }
        let taken = (self.shape.own_bytes)
            .ok_or("only the launch knows how much workgroup memory the kernel has")?;
        let (needed, left) = (shared.bytes(candidate.query), limit.saturating_sub(taken));
        if needed > left {
            return Err(format!(
                "it needs {needed} bytes of workgroup memory, and {left} are left"
            ));
        }
        self.shape.own_bytes = Some(taken + needed);
        Ok(Some((shared, update)))
    }

    /// The update of one element of a sum in workgroup memory.
    fn sum_update(&self, query: Query) -> Result<Query, String> {
        let ty = sum_type(query);
        let plain = self.planner.complete(Query {
            reduction_withheld: true,
            unused: true,
            f32_math: query.f32_math,
            ..in_workgroup(sum_operation(query), ty)
        });
        // Nothing reads a sum before the flush, which lets some targets update it in halves.
        let promised = Query {
            reduction_withheld: false,
            ..plain.assuming(Promise::Reduction)
        };
        match self.planner.plan(plain) {
            Ok(_) => Ok(plain),
            Err(_) if self.planner.plan(promised).is_ok() => Ok(promised),
            Err(refusal) => Err(refusal.to_string()),
        }
    }
}

impl Planner {
    /// Whether the operation ends as a compare-exchange loop.
    pub fn loops(&self, query: Query) -> bool {
        (self.plan(query)).is_ok_and(|plan| plan.outcome() == Outcome::Loop)
    }
}

/// How sums are joined. Float minima and maxima are held as integers in the same order.
pub fn sum_operation(query: Query) -> Operation {
    match query.kind() {
        Some(RmwKind::Fmax | RmwKind::Fmaximum) => Operation::Rmw(RmwKind::Max),
        Some(RmwKind::Fmin | RmwKind::Fminimum) => Operation::Rmw(RmwKind::Min),
        _ => query.operation,
    }
}

/// The type of one element of a sum. It fills at least a word.
pub fn sum_type(query: Query) -> ValueType {
    match query.ty.element {
        Scalar::Float(float) if sum_operation(query) == query.operation => {
            Scalar::Float(if float.bits() < 32 { Float::F32 } else { float }).into()
        }
        element => ValueType::int(element.bits().max(32)),
    }
}

/// A relaxed access to workgroup memory.
pub fn in_workgroup(operation: Operation, ty: ValueType) -> Query {
    Query {
        space: Space::Workgroup,
        scope: Scope::Workgroup,
        ..Query::new(operation, ty)
    }
}

/// How a thread counts itself out, and how it sees whether all have.
pub fn last_out_accesses() -> [Query; 2] {
    let access = |operation, ordering| Query {
        ordering,
        ..in_workgroup(operation, ValueType::int(32))
    };
    [
        access(Operation::Rmw(RmwKind::Add), Ordering::Release),
        access(Operation::Load, Ordering::Acquire),
    ]
}
