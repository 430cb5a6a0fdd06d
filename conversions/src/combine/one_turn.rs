//! Removes the loops that run exactly once, which would hide that a thread makes only one update.

use mlir_atomics_ir::{Builder, Op};

pub fn runs_once(op: Op) -> bool {
    let bound = |position| op.operand(position).constant()?.as_int();
    let check = || {
        let (start, end, step) = (bound(0)?, bound(1)?, bound(2)?);
        Some(0 <= start && start < end && end - start <= step)
    };
    op.name() == "scf.for" && check() == Some(true)
}

/// Puts the body of such a loop in its place.
pub fn flatten(once: Op) {
    let (body, operands) = (
        once.region(0).entry().expect("a loop has a body"),
        once.operands(),
    );
    body.bind_arguments(&[&operands[..1], &operands[3..]].concat());
    let end = body.last().expect("the body ends in a yield");
    let results = end.operands();
    end.erase();
    Builder::before(once).take_ops(body);
    once.replace_with(&results);
}
