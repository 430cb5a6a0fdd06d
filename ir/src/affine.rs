//! Frees affine ops from the function that they were written in.
#![allow(unsafe_code)]

use crate::Op;
use mlir_sys::MlirOperation;

unsafe extern "C" {
    fn atomicsLowerAffine(op: MlirOperation);
}

impl Op {
    /// Turns the affine ops in and under it into `scf` and `arith`, which may erase this one.
    /// A copy needs this, as its operands may be no valid affine symbols in its new place.
    pub fn lower_affine(self) {
        if !self.collect(|op| op.dialect() == "affine").is_empty() {
            unsafe { atomicsLowerAffine(self.live()) }
        }
    }
}
