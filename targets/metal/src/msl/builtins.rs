//! The calls of AIR's own functions, whose names are mostly MSL's with the types appended.

use super::{
    code::Purity,
    number::{Number, NumberType},
    printer::{Part, Printed, Printer, Refusal},
};
use mlir_atomics_ir::Op;

impl Printer<'_> {
    /// `name` is what follows `air.`.
    pub fn builtin(&mut self, name: &str, op: Op) -> Printed<Vec<Part>> {
        let nothing = |()| Vec::new();
        match name.split('.').collect::<Vec<_>>()[..] {
            ["atomic", "fence"] => self.fence(op).map(nothing),
            ["atomic", "global" | "local", ref words @ ..] => self.atomic_access(words, op),
            ["wg", "barrier"] => self.barrier("threadgroup", op).map(nothing),
            ["simdgroup", "barrier"] => self.barrier("simdgroup", op).map(nothing),
            [function, ref types @ ..] if function.starts_with("simd_") => {
                let result = self.simdgroup_op(function, types.first() == Some(&"s"), op)?;
                Ok(vec![result.into()])
            }
            [function @ ("min" | "max"), sign, _] => {
                self.each_lane(&format!("{sign}{function}"), op)
            }
            ["mul_hi", sign, _] => self.each_lane(&format!("{sign}mulhi"), op),
            ["add_sat", sign, _] => self.each_lane(&format!("{sign}add.sat"), op),
            ["sub_sat", sign, _] => self.each_lane(&format!("{sign}sub.sat"), op),
            ["abs", "s", _] => self.each_lane("abs", op),
            ["clz", _] => self.each_lane("ctlz", op),
            ["ctz", _] => self.each_lane("cttz", op),
            ["popcount", _] => self.each_lane("ctpop", op),
            ["reverse_bits", _] => self.each_lane("bitreverse", op),
            ["any", _] => Ok(vec![self.reduce("or", op)?.into()]),
            ["all", _] => Ok(vec![self.reduce("and", op)?.into()]),
            [function, _] => self.each_lane(function, op),
            _ => Err(Refusal::unknown(&format!("air.{name}"))),
        }
    }

    fn simdgroup_op(&mut self, function: &str, is_signed: bool, op: Op) -> Printed<Number> {
        let unknown = || Refusal::unknown(&format!("air.{function}"));
        let result = op.results().pop().ok_or_else(unknown)?;
        let ty = self.source.layouts.of(result.ty())?.element_type();
        let is_known = (crate::vendor::VENDOR.effects)(&format!("air.{function}")).is_some();
        let ty = ty.filter(|&ty| is_known && ty != NumberType::Bf16);
        let ty = ty.ok_or_else(unknown)?;
        // Only a minimum and a maximum depend on the sign, and a signed sum could overflow.
        let is_signed = is_signed && matches!(function, "simd_min" | "simd_max");
        let mut arguments = Vec::new();
        for operand in op.operands() {
            let operand = self.number(operand)?;
            arguments.push(if is_signed {
                operand.signed()
            } else {
                operand.text
            });
        }
        let call = format!("{function}({})", arguments.join(", "));
        let text = match function {
            "simd_ballot" | "simd_active_threads_mask" => {
                format!("ulong(simd_vote::vote_t({call}))")
            }
            _ if is_signed => ty.wrap(&call),
            _ => call,
        };
        // It must stay where the same lanes run it.
        Ok(self.define(ty, text, Purity::Effect))
    }
}
