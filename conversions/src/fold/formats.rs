//! What a rewrite may assume of a float format.

use mlir_atomics_ir::{Float, Type};

/// Whether it has a sign bit, both zeros, infinities and NaNs. Many smaller formats lack some.
pub fn is_ieee_like(ty: Type) -> bool {
    ty.element().float_width() >= Some(16)
}

/// Whether every number of `narrow` is also one of `wide`. More bits are not enough: `f16` lacks
/// the range of `f8E8M0FNU`. Nor are as many: `bf16` lacks the digits of `f16`.
pub fn holds_all_of(wide: Type, narrow: Type) -> bool {
    let (wide, narrow) = (wide.element(), narrow.element());
    match (wide.float_width(), narrow.float_width()) {
        _ if wide == narrow => true,
        (Some(to @ 32..), Some(from)) => from < to,
        (Some(16), Some(8)) => narrow.float() != Some(Float::E8M0Fnu),
        _ => false,
    }
}

/// Whether MLIR can round any double to it. It cannot where there is no zero, or no NaN.
pub fn takes_any_double(ty: Type) -> bool {
    is_ieee_like(ty) || !matches!(ty.element().float(), None | Some(Float::E8M0Fnu))
}
