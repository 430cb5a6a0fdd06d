//! The builders of IR that several passes share.

mod bits;
mod inline;
mod lanes;
mod narrow;
mod pointers;
pub mod rmw;
mod runs;
mod soft_float;
mod vectors;

pub use bits::{from_bits, reinterpret, to_bits, zeros};
pub use inline::{BodyResult, dissolve, inline_body, rename_exits};
pub use lanes::Lanes;
pub use narrow::on_part;
pub use pointers::{Element, Pointers, element_at, pointer_to};
pub use runs::Runs;
pub use soft_float::{Bf16Fault, SoftFloats};
pub use vectors::{adjacent_elements, from_elements, slice};
