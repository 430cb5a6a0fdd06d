//! Switches on an `index`.

use mlir_atomics_ir::{Attr, Builder, Op, Predicate};
use std::collections::HashSet;

/// Upstream's lowering of `scf.index_switch` compares only the low 32 bits. So each case that needs
/// more gets a spare 32-bit number, and so do all the wide values that are no case.
pub fn narrow_cases(op: Op) {
    let (b, value) = (Builder::before(op), op.operand(0));
    let mut cases = op.attr("cases").map_or(Vec::new(), Attr::ints);
    let taken: HashSet<i64> = cases.iter().copied().collect();
    let mut spare_numbers = (0..).filter(|number| !taken.contains(number));
    let mut spare = || spare_numbers.next().expect("the cases are finite");
    let index = |number: i64| b.constant(value.ty(), number as u128);

    let long = b.cast("arith.index_cast", value, b.context().int_type(64));
    let low = b.trunc(long, b.context().int_type(32));
    let fits = b.compare(Predicate::Eq, b.cast("arith.extsi", low, long.ty()), long);
    let no_case = index(spare());
    let mut narrow = b.select(fits, value, no_case);
    for case in cases.iter_mut().filter(|it| i32::try_from(**it).is_err()) {
        let is_taken = b.compare_to(Predicate::Eq, long, *case as u128);
        *case = spare();
        let looks_alike = b.compare_to(Predicate::Eq, long, *case as u128);
        narrow = b.select(looks_alike, no_case, narrow);
        narrow = b.select(is_taken, index(*case), narrow);
    }
    op.set_operands(&[narrow]);
    op.set_attr("cases", b.context().i64_array_attr(&cases));
}
