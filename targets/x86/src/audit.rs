//! Checks that what must be locked is.

use mlir_atomics_conversions::setup::TargetOpKind;
use mlir_atomics_llvm::output::{AuditFailure, Occurrence, Requirement};

pub fn audit(requirement: &Requirement, code: &Occurrence) -> Result<(), AuditFailure> {
    // Any aligned move is an atomic load or store, and LLVM may fold one into another instruction.
    if requirement.get("lock").is_none() {
        return Ok(());
    }
    // Only a signal can come between a thread's own instructions, so LLVM makes a load of an RMW
    // that changes nothing.
    if requirement.get("scope") == Some("singlethread") {
        return Ok(());
    }
    let is_locked =
        |text: &str| text.starts_with("lock ") || (text.starts_with("xchg") && text.contains('('));
    let is_fence = |text: &str| requirement.kind == TargetOpKind::Fence && text == "mfence";
    if code
        .accesses(|text| is_locked(text) || is_fence(text))
        .is_ok()
    {
        let unlocked =
            code.accesses(|text| text.starts_with("cmpxchg") || text.starts_with("xadd"));
        return unlocked.map_or(Ok(()), |lines| code.require(lines[0], "lock", false));
    }
    let touches_memory = |text: &str| text.contains('(') && !text.starts_with("lea");
    code.require(code.accesses(touches_memory)?[0], "lock", false)
}
