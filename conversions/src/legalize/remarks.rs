//! What the legalizer says of an op. Advice is given only after planning the op with it.

use super::decision::{Decision, Site};
use crate::{
    plan::{Advice, Explanation, Gain, Looping, Plan, Refusal, explain, gains, short_name},
    setup::{COMBINING_GAIN, combining_advice},
};
use mlir_atomics_dialects::{Merging, Promise, Query, internal};
use mlir_atomics_ir::{Shape, ValueType};

impl Site<'_> {
    /// For `--explain`.
    pub fn remark(
        &mut self,
        written: Query,
        merging: Merging,
        decision: &Decision,
        plan: &Plan,
    ) -> Explanation {
        let mut it = self.describe(written, decision, plan);
        for (promise, gain) in self.gains(written, merging) {
            it.advise(promise.into(), gain.words());
        }
        if merging == Merging::Auto
            && !plan.joins_lanes()
            && (self.plan(written, Merging::On)).is_some_and(|forced| forced.joins_lanes())
        {
            let gain = "merge the lanes that share an address; no gain was measured here";
            it.advise(Advice::new(&[], Some("--merge-lanes=on")), gain);
        }
        if let Some(advice) = combining_advice(self.op) {
            it.advise(advice, COMBINING_GAIN);
        }
        it
    }

    /// For `--deny=cas-loop`. A faster loop is still a loop, so it has only advice that ends it.
    pub fn denial(
        &mut self,
        written: Query,
        merging: Merging,
        decision: &Decision,
        plan: &Plan,
    ) -> Explanation {
        let mut it = self.describe(written, decision, plan);
        it.message.insert_str(0, "--deny=cas-loop: ");
        for (promise, gain) in self.gains(written, merging) {
            if gain == Gain::LoopsLess(Looping::Never) {
                it.advise(promise.into(), gain.words());
            }
        }
        it
    }

    pub fn refusal(&self, query: Query, refusal: &Refusal, is_elementwise: bool) -> Explanation {
        let judged = self.reader.with_reduction_verdict(self.op, query);
        let mut it = self.planner.refuse(refusal, judged, is_elementwise);
        it.notes.extend(self.unkept_promise(query));
        it
    }

    fn describe(&self, written: Query, decision: &Decision, plan: &Plan) -> Explanation {
        let name = short_name(Query {
            ty: self.complex_type(written.ty).unwrap_or(written.ty),
            ..written
        });
        let subject = match self.op.has(internal::COMBINED) {
            true => format!("the combined {name}"),
            false => format!("this {name}"),
        };
        let mut it = explain(self.planner, plan, &subject, written);
        if let Some(kind) = decision.operand.and(decision.query.kind()) {
            it.note(format!("its constant operand lets it use {kind}"));
        }
        if let Some(why) = &decision.merging_obstacle {
            it.note(format!("lanes do not merge, as {why}"));
        }
        if let Some(why) = &decision.ordering_obstacle {
            it.note(format!("it uses no integer atomics, as {why}"));
        }
        it.notes.extend(self.unkept_promise(written));
        it
    }

    /// The memref's element, if folding has made a vector of its parts.
    fn complex_type(&self, accessed: ValueType) -> Option<ValueType> {
        let base = self.op.operands().first()?.ty();
        let element = base
            .is_memref()
            .then(|| base.element().value_type().ok())??;
        (element.shape == Shape::Complex && element.with_lanes(2) == accessed).then_some(element)
    }

    fn gains(&mut self, written: Query, merging: Merging) -> Vec<(Promise, Gain)> {
        let judged = self.reader.with_reduction_verdict(self.op, written);
        gains(judged, |query| self.plan(query, merging))
    }

    /// The note for an update that claims `reduction` in vain.
    fn unkept_promise(&self, query: Query) -> Option<String> {
        let is_claimed = query.is_update() && query.promises.has(Promise::Reduction);
        let why = is_claimed.then(|| self.reader.reduction_obstacle(self.op, query))??;
        Some(format!("the promise reduction is not acted on, as {why}"))
    }
}
