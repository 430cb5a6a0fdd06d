//! The body of an update: what it may hold, and how to put it somewhere else.

mod blocks;
mod check;
mod effects;
mod elementwise;
mod inline;
mod narrow;

pub use blocks::reverse_postorder;
pub use check::Checker;
pub use effects::{
    doomed_blocks, is_annotation, is_speculatable, never_returns, touches_no_memory,
};
pub use inline::{Step, inline_body};
pub use narrow::narrow;

use mlir_atomics_dialects::ir::{Builder, Op};

/// Gives a body that moved to another op that op's terminator.
pub fn rename_exits(update: Op, from: &str, to: &str) {
    for exit in update.region(0).terminators() {
        if exit.name() == from {
            Builder::before(exit)
                .op(to)
                .operands(&exit.operands())
                .build();
            exit.erase();
        }
    }
}
