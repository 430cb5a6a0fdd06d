//! `--deny=order-dependent`: refuses each atomic whose result may depend on which thread comes first.
//!
//! `alone` judges an atomic by itself, and `together` those that pass and share a memory.

mod alone;
mod together;

use crate::{
    analysis::{AccessReader, BodyChecker},
    import::{is_unimported_atomic, llvm},
    setup::{Settings, Targets},
};
use mlir_atomics_dialects::{
    Space, internal,
    views::{WrittenSpace, is_mem_atomic},
};
use mlir_atomics_ir::{Error, Location, Op, Reported, report_all};

const AWAITS_IMPORT: &str =
    "this atomic was not imported, so its order cannot be judged; run --import-atomics first";

/// It must run after folding, and before a pass puts atomics of its own in place of the user's.
pub fn deny_order_dependent(root: Op, settings: &Settings) -> Result<(), Reported> {
    if !settings.deny_order_dependent {
        return Ok(());
    }
    let (vendors, mut targets) = (settings.registry.vendors(), Targets::new(settings));
    let mut reader = AccessReader::new(root, settings.registry.vendors());
    let mut checker = BodyChecker::new(settings.registry.vendors());
    let ops = targets.ops(root, |op| {
        is_users_access(op) || is_unimported_atomic(op, &vendors, &checker.symbols)
    })?;
    let verdicts = Vec::from_iter(ops.iter().map(|&op| {
        if op.dialect() == "memref" || llvm::is_atomic(op) {
            return Err(denial(op.location(), AWAITS_IMPORT));
        }
        if !is_users_access(op) {
            return Err(unread_atomic(op.location()));
        }
        match is_private(op, &mut targets, &mut reader)? {
            true => Ok(None),
            false => alone::judge(op, settings, &mut checker),
        }
    }));
    let passed = Vec::from_iter(verdicts.iter().flatten().flatten().cloned());
    let mut clashes = together::clashes(&passed, reader.analysis());
    let all = ops.iter().zip(verdicts);
    report_all(all.map(|(op, verdict)| clashes.remove(op).map_or(verdict, Err))).map(drop)
}

/// The error for something that looks atomic, and that no pass has read.
pub fn unread_atomic(location: Location) -> Error {
    denial(
        location,
        "this looks atomic, but was not imported, so its order cannot be judged; write it as a \
         mem op or an LLVM atomic",
    )
}

fn denial(location: Location, reason: &str) -> Error {
    let message = format!("--deny=order-dependent: {reason}");
    Error { location, message }
}

fn is_users_access(op: Op) -> bool {
    let is_access = op.name() == "atomic.modify" || (is_mem_atomic(op) && op.name() != "mem.fence");
    is_access && !op.has(internal::COMBINED)
}

/// Only a target can tell that of a stack slot, which a CPU's threads may share.
fn is_private(op: Op, targets: &mut Targets, reader: &mut AccessReader) -> Result<bool, Error> {
    let base = op.operand(0);
    if targets.name(op)?.is_none() {
        return Ok(WrittenSpace::of(base.ty()) == Ok(WrittenSpace::Named(Space::Private)));
    }
    let space = reader.space(op, base, &targets.of(op)?.planner);
    Ok(space.map_err(|cause| op.error(cause))? == Space::Private)
}
