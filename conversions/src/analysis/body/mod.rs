//! What the body of an update may hold.

mod blocks;
mod check;
mod effects;
mod elementwise;

pub use blocks::reverse_postorder;
pub use check::BodyChecker;
pub use effects::{
    is_annotation, is_speculatable, never_returns, touches_no_memory, trapping_blocks,
};
