//! What the body of an update may hold.

mod blocks;
mod check;
mod complex_parts;
mod elementwise;
mod traps;

pub use blocks::reverse_postorder;
pub use check::BodyChecker;
pub use elementwise::is_elementwise;
pub use traps::{is_annotation, is_debug_info, never_returns, trapping_blocks};
