//! Adds to an op's query what its operand and its kernel allow.

use super::{constants, extrema, merge};
use crate::{
    analysis::AccessReader,
    plan::{Plan, Planner},
};
use mlir_atomics_dialects::{Merging, Query, internal};
use mlir_atomics_ir::Op;
use std::rc::Rc;

/// One op, to be planned as it is written, and as it would be if advice were followed.
pub struct Site<'a> {
    pub op: Op,
    pub planner: &'a Planner,
    pub reader: &'a mut AccessReader,
    /// An op of its body that may trap.
    pub may_trap: Option<Op>,
    pub may_adapt: bool,
}

pub struct Decision {
    /// What the tables are asked.
    pub query: Query,
    /// The bits of the operand, if a constant made it another kind.
    pub operand: Option<u128>,
    /// Why a float minimum or maximum cannot use integer instructions, where it otherwise would.
    pub ordering_obstacle: Option<String>,
    /// Why lanes cannot merge, where they otherwise would.
    pub merging_obstacle: Option<String>,
}

impl Site<'_> {
    pub fn decide(&mut self, written: Query, merging: Merging) -> Decision {
        let (op, planner) = (self.op, self.planner);
        let simpler = constants::simpler_instruction(op, written, planner);
        let (query, operand) = simpler.map_or((written, None), |(it, bits)| (it, Some(bits)));
        // The option turns off all that spends instructions on contention without a promise.
        let (query, ordering_obstacle) = match merging {
            Merging::Off => (query, None),
            _ => extrema::with_fence_verdict(op, query, planner, self.reader),
        };
        // Combining has merged lanes where that pays.
        let asked = match op.has(internal::COMBINED) {
            true => query,
            false => Query { merging, ..query },
        };
        let merging_obstacle = merge::obstacle(op, asked, self.may_trap, planner, self.reader);
        let query = Query {
            may_adapt: self.may_adapt,
            ..if merging_obstacle.is_none() {
                asked
            } else {
                query
            }
        };
        Decision {
            query,
            operand,
            ordering_obstacle,
            merging_obstacle,
        }
    }

    /// The plan that the op would get if it were written so.
    pub fn plan(&mut self, written: Query, merging: Merging) -> Option<Rc<Plan>> {
        let query = self.decide(written, merging).query;
        self.planner.plan(query).ok()
    }
}
