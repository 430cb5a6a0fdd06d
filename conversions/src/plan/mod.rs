//! A query and a target's facts give a plan. Nothing here sees IR or LLVM.

mod equivalents;
mod explain;
mod loops;
pub mod parts;
mod planner;
mod rules;
mod sequence;
mod target;

pub use equivalents::equivalent_rmw;
pub use explain::explain;
pub use loops::LoopPlan;
pub use planner::{PlanOptions, Planner};
pub use rules::{Action, Outcome, Plan, Refusal, Rule};
pub use sequence::Sequence;
pub use target::{TargetFacts, parse_legality};
