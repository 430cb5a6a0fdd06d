//! Math for GPUs, without a vendor's library. docs/math.md gives the measured errors.
//!
//! Upstream's expansions cannot serve: they are wrong for large angles, subnormals and negative bases.

mod calls;
mod error_function;
mod exponential;
mod formulas;
mod logarithm;
mod pair;
mod powers;
mod quarter_turns;
mod real;
mod scalars;
mod trigonometry;

pub(crate) use calls::{FUNCTION_PREFIX, define_function, expand};
pub use formulas::Formula;
pub use scalars::{MAX_ELEMENTS, elements, from_elements, replace_by_element, widened};
