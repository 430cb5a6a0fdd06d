//! A query and a target's facts give a plan. Nothing here sees IR or LLVM.

mod combining;
mod combining_table;
mod contention;
mod equivalents;
mod explain;
mod explanation;
mod gains;
mod loops;
mod packing;
pub mod parts;
mod planner;
mod rules;
mod sequence;
mod target;

pub use combining::{
    Candidate, Choice, Chooser, Combining, Folding, KernelShape, Shared, Withheld, in_workgroup,
    last_out_accesses, sum_operation, sum_type,
};
pub use combining_table::parse_combining;
pub use contention::BackOff;
pub use equivalents::equivalent_rmw;
pub use explain::explain;
pub use explanation::{Advice, CitedRule, Explanation, short_name};
pub use gains::{Gain, Looping, gains};
pub use loops::LoopPlan;
pub use packing::{packing_row, packing_widths};
pub use planner::{PlanOptions, Planner};
pub use rules::{Action, Outcome, Plan, Refusal, Rule};
pub use sequence::Sequence;
pub use target::{TargetFacts, ThreadBound, parse_legality};
