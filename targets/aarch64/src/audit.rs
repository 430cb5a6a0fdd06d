//! Checks that each atomic is one of the sequences of Arm's atomics ABI, or a stronger one.
//!
//! The ABI's sequences all work with each other, so each is accepted on any CPU. The exception is
//! `ldp` and `stp`, which are not atomic without LSE2.

use crate::{
    instruction::{Access, Acquire, Form},
    paths::{Direction, is_private, search},
};
use mlir_atomics_conversions::setup::TargetOpKind;
use mlir_atomics_llvm::output::{AuditFailure, Line, Occurrence, Requirement};

/// Arm promises that a store-exclusive can succeed only within 128 bytes of its load.
const MOST_BETWEEN_EXCLUSIVES: usize = 30;

type Verdict = Result<(), AuditFailure>;

pub fn audit(requirement: &Requirement, code: &Occurrence, has_lse2: bool) -> Verdict {
    let kind = requirement.kind;
    // A thread sees its own accesses in order.
    let is_shared = requirement.get("scope") != Some("singlethread");
    let is_any = |orders: &[&str]| {
        let own = ["order", "failure_order"].map(|key| requirement.get(key));
        is_shared && own.iter().flatten().any(|order| orders.contains(order))
    };
    let atomic = Atomic {
        code,
        kind,
        is_pair: requirement.get("pair").is_some(),
        acquires: is_any(&["acquire", "acq_rel", "seq_cst"]),
        releases: is_any(&["release", "acq_rel", "seq_cst"]) && kind != TargetOpKind::Load,
        is_seq_cst: is_any(&["seq_cst"]),
        has_lse2,
    };
    match kind {
        TargetOpKind::Fence if is_shared => atomic.fence(),
        TargetOpKind::Fence => Ok(()),
        TargetOpKind::Load => atomic.load_or_store(Form::Load),
        TargetOpKind::Store => atomic.load_or_store(Form::Store),
        TargetOpKind::Rmw(_) | TargetOpKind::Cmpxchg => atomic.read_modify_write(),
    }
}

struct Atomic<'a> {
    code: &'a Occurrence<'a>,
    kind: TargetOpKind,
    is_pair: bool,
    /// A `seq_cst` store does too, where its sequence reads.
    acquires: bool,
    releases: bool,
    is_seq_cst: bool,
    has_lse2: bool,
}

fn is_full_barrier(line: &Line) -> bool {
    matches!(line.text.as_str(), "dmb ish" | "dmb sy")
}

fn is_load_barrier(line: &Line) -> bool {
    is_full_barrier(line) || matches!(line.text.as_str(), "dmb ishld" | "dmb ld")
}

fn has_form(line: &Line, form: Form) -> bool {
    Access::parse(&line.text).is_some_and(|access| access.form == form)
}

impl Atomic<'_> {
    fn line(&self, index: usize) -> &Line {
        &self.code.listing.lines[index]
    }

    /// Its own accesses that `keep` accepts, each with its line.
    fn accesses(&self, keep: impl Fn(Access) -> bool) -> Vec<(usize, Access)> {
        let read = |&index: &usize| Some((index, Access::parse(&self.line(index).text)?));
        let accesses = self.code.lines.iter().filter_map(read);
        accesses.filter(|&(_, access)| keep(access)).collect()
    }

    fn fence(&self) -> Verdict {
        let barriers = self.code.accesses(|text| text.starts_with("dmb "))?;
        let has = |text| barriers.iter().any(|&index| self.line(index).text == text);
        let is_split_release = !self.is_seq_cst && has("dmb ishld") && has("dmb ishst");
        barriers.iter().try_for_each(|&index| match self.releases {
            true => {
                let is_met = is_full_barrier(self.line(index)) || is_split_release;
                self.code.require(index, "dmb ish", is_met)
            }
            false => (self.code).require(index, "dmb ishld", is_load_barrier(self.line(index))),
        })
    }

    fn read_modify_write(&self) -> Verdict {
        let writes = self.accesses(|access| match access.form {
            Form::CompareAndSwap | Form::StoreExclusive => true,
            Form::Update => self.kind != TargetOpKind::Cmpxchg,
            Form::Load | Form::Store | Form::LoadExclusive => false,
        });
        if writes.is_empty() {
            return Err(AuditFailure::NoInstruction);
        }
        writes.into_iter().try_for_each(|(index, access)| {
            self.check_width(index, access)?;
            self.check_release(index, access)?;
            if access.form == Form::StoreExclusive {
                return self.check_exclusive_loads(index);
            }
            // Even a relaxed one must not discard, or a later `dmb ishld` would not order its read.
            self.check_destination(index, access)?;
            self.check_acquire(index, access, Acquire::Fully)
        })
    }

    fn check_exclusive_loads(&self, store: usize) -> Verdict {
        let is_load = |line: &Line| has_form(line, Form::LoadExclusive);
        let disturbs = |line: &Line| {
            Access::parse(&line.text).is_some() || matches!(line.mnemonic(), "clrex" | "prfm")
        };
        let found = search(self.code.listing, store, Direction::Back, is_load, disturbs)
            .filter(|found| found.passed <= MOST_BETWEEN_EXCLUSIVES);
        let required = "a load-exclusive shortly before it, with no access or call between";
        self.code.require(store, required, found.is_some())?;
        for index in found.into_iter().flat_map(|found| found.goals) {
            if let Some(access) = Access::parse(&self.line(index).text) {
                self.check_acquire(index, access, Acquire::Fully)?;
            }
        }
        Ok(())
    }

    fn load_or_store(&self, form: Form) -> Verdict {
        if self.is_pair {
            // Without LSE2, only a write can tell that both halves were read at once.
            match self.read_modify_write() {
                Err(AuditFailure::NoInstruction) => {}
                verdict => return verdict,
            }
        }
        // Spills and other code may carry the atomic's tag too, so take the likeliest lines.
        let mut accesses = self.accesses(|access| access.form == form);
        let likeness = |&(index, access): &(usize, Access)| {
            let is_shared = !is_private(self.line(index));
            (
                access.is_pair == self.is_pair,
                !access.is_plain(),
                is_shared,
            )
        };
        let best = accesses.iter().map(likeness).max();
        accesses.retain(|candidate| Some(likeness(candidate)) == best);
        if accesses.is_empty() {
            return Err(AuditFailure::NoInstruction);
        }
        accesses.into_iter().try_for_each(|(index, access)| {
            self.check_width(index, access)?;
            match (form, self.is_pair) {
                (Form::Load, true) => self.check_pair_load(index, access),
                (Form::Load, false) if self.is_seq_cst => {
                    self.check_acquire(index, access, Acquire::Fully)
                }
                (Form::Load, false) => self.check_acquire(index, access, Acquire::Weakly),
                (_, true) => self.check_pair_store(index, access),
                (_, false) => self.check_release(index, access),
            }
        })
    }

    fn check_pair_load(&self, index: usize, access: Access) -> Verdict {
        self.code.require(index, "LSE2", self.has_lse2)?;
        if self.is_seq_cst {
            // Else it may pass an earlier `stlr`. The ABI has an `ldar` of the same address here.
            let address = |line: &Line| line.text.split_once('[').map(|(_, it)| it.to_owned());
            let waits = |line: &Line| {
                is_full_barrier(line)
                    || line.mnemonic() == "ldar" && address(line) == address(self.line(index))
            };
            self.require_barrier(index, Direction::Back, "dmb ish before it", waits)?;
        }
        if self.acquires && access.acquire == Acquire::No {
            self.require_barrier(
                index,
                Direction::Forward,
                "dmb ishld after it",
                is_load_barrier,
            )?;
        }
        Ok(())
    }

    fn check_pair_store(&self, index: usize, access: Access) -> Verdict {
        self.code.require(index, "LSE2", self.has_lse2)?;
        if self.releases && !access.releases {
            self.require_barrier(index, Direction::Back, "dmb ish before it", is_full_barrier)?;
        }
        if self.is_seq_cst && !access.releases {
            self.require_barrier(
                index,
                Direction::Forward,
                "dmb ish after it",
                is_full_barrier,
            )?;
        }
        Ok(())
    }

    /// On every path, the barrier must come before any access that another thread could notice.
    fn require_barrier(
        &self,
        index: usize,
        direction: Direction,
        required: &str,
        is_barrier: impl Fn(&Line) -> bool,
    ) -> Verdict {
        let is_shared = |line: &Line| Access::parse(&line.text).is_some() && !is_private(line);
        let found = search(self.code.listing, index, direction, is_barrier, is_shared);
        self.code.require(index, required, found.is_some())
    }

    fn check_width(&self, index: usize, access: Access) -> Verdict {
        (self.code).require(
            index,
            "a pair of registers",
            access.is_pair || !self.is_pair,
        )
    }

    fn check_destination(&self, index: usize, access: Access) -> Verdict {
        (self.code).require(index, "a register for what it reads", !access.discards)
    }

    fn check_acquire(&self, index: usize, access: Access, strength: Acquire) -> Verdict {
        if !self.acquires {
            return Ok(());
        }
        (self.code).require(index, "acquire", access.acquire >= strength)?;
        self.check_destination(index, access)
    }

    fn check_release(&self, index: usize, access: Access) -> Verdict {
        (self.code).require(index, "release", access.releases || !self.releases)
    }
}
