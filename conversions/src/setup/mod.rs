//! What a pass is given: its settings, and the target of each piece of code.

mod lowering;
mod report;
mod requests;
mod settings;
mod target_op;
mod targets;

pub use lowering::{Family, Lowering, PromiseTag, Registry};
pub use report::{COMBINING_GAIN, combining_advice, leave_combining_advice};
pub use requests::TargetRequest;
pub use settings::Settings;
pub use target_op::{TargetOp, TargetOpKind};
pub use targets::{ResolvedTarget, Targets};
