//! Spells out reductions of soft floats, so that their steps are softened like any other op.

use crate::rewrite::SoftFloats;
use mlir_atomics_ir::{Builder, Op};

/// Each kind of `vector.reduction` on floats, and its step.
const STEPS: [(&str, &str); 6] = [
    ("add", "arith.addf"),
    ("mul", "arith.mulf"),
    ("minnumf", "arith.minnumf"),
    ("maxnumf", "arith.maxnumf"),
    ("minimumf", "arith.minimumf"),
    ("maximumf", "arith.maximumf"),
];

impl SoftFloats {
    pub(super) fn unroll_reductions(self, root: Op) {
        let applies = |op: Op| op.name() == "vector.reduction" && self.is_soft(op.result(0).ty());
        for op in root.collect(applies) {
            let Some((_, step)) = STEPS
                .iter()
                .find(|(kind, _)| op.has_keyword("kind", &[kind]))
            else {
                continue;
            };
            let b = Builder::before(op);
            let elements = b.elements(op.operand(0));
            // A scalable vector comes back whole.
            if elements[0].ty().is_vector() {
                continue;
            }
            let accumulator = op.operands().into_iter().skip(1);
            let result = (accumulator.chain(elements)).reduce(|x, y| b.binary(step, x, y));
            op.replace_with(result.as_slice());
        }
    }
}
