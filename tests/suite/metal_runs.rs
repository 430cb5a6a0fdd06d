//! Kernels for Metal with plain references, and the ways to run them. See docs/metal-testing.md.

mod addressing;
mod bundle;
mod case;
mod combined;
mod control;
mod cooperation;
mod examples;
mod lavapipe;
mod math;
mod merged;
mod spellings;
mod updates;

pub use case::{Buffer, Case};

pub fn all_cases() -> Vec<Case> {
    let families = [
        examples::cases,
        updates::cases,
        addressing::cases,
        control::cases,
        cooperation::cases,
        combined::cases,
        merged::cases,
        math::cases,
    ];
    Vec::from_iter(families.into_iter().flat_map(|cases| cases()))
}
