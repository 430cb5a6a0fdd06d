//! Bodies that treat each part of a complex number alone, and can so be applied to one part.

use crate::analysis::Symbols;
use mlir_atomics_ir::{Error, Op, Region, Value};
use rustc_hash::FxHashMap;

/// The parts of the old value that a number depends on, as a bit for each.
type Sources = u8;
const REAL: Sources = 1;
const IMAGINARY: Sources = 2;

/// The sources of a value's real and imaginary part. Any other value has the same in both.
type Dependence = [Sources; 2];
const INDEPENDENT: Dependence = [0, 0];

pub fn check(update: Op, symbols: &Symbols) -> Result<(), Error> {
    let mut walk = Walk::new(symbols);
    let (exit, given) = walk.region(update.region(0), &[[REAL, IMAGINARY]])?;
    match given[..] {
        [[real, imaginary], ..] if real & IMAGINARY != 0 || imaginary & REAL != 0 => {
            Err(refuse(exit, "gives one part a value from the other"))
        }
        [_, condition] if condition != INDEPENDENT => Err(refuse(
            exit,
            "has a condition that depends on the old value",
        )),
        _ => Ok(()),
    }
}

fn refuse(op: Op, problem: &str) -> Error {
    op.error(format!(
        "a per_element body must keep the real and the imaginary part apart, and '{}' {problem}; \
         drop per_element to update the whole number at once",
        op.name()
    ))
}

fn join([a, b]: Dependence, [c, d]: Dependence) -> Dependence {
    [a | c, b | d]
}

/// One call of a function, or the body itself.
struct Walk<'a> {
    symbols: &'a Symbols,
    values: FxHashMap<Value, Dependence>,
}

impl<'a> Walk<'a> {
    fn new(symbols: &'a Symbols) -> Self {
        let values = FxHashMap::default();
        Self { symbols, values }
    }

    fn inputs(&self, op: Op) -> Vec<Dependence> {
        let of = |value| self.values.get(value).copied().unwrap_or(INDEPENDENT);
        op.inputs().iter().map(of).collect()
    }

    /// Gives the region's terminator, and what that passes on.
    fn region(
        &mut self,
        region: Region,
        arguments: &[Dependence],
    ) -> Result<(Op, Vec<Dependence>), Error> {
        let block = region.entry().expect("a body has a block");
        let exit = block.last().expect("a block has a terminator");
        if region.blocks().count() > 1 {
            return Err(refuse(exit, "branches, where only selects are followed"));
        }
        (self.values).extend(block.arguments().into_iter().zip(arguments.to_vec()));
        for op in block.ops().filter(|&op| op != exit) {
            let results = self.op(op)?;
            self.values.extend(op.results().into_iter().zip(results));
        }
        Ok((exit, self.inputs(exit)))
    }

    fn op(&mut self, op: Op) -> Result<Vec<Dependence>, Error> {
        let inputs = self.inputs(op);
        let all = inputs.iter().copied().fold(INDEPENDENT, join);
        if all == INDEPENDENT || super::is_annotation(op) {
            return Ok(Vec::new());
        }
        let callee = (self.symbols.callee(op)).and_then(|function| function.regions().next());
        if let Some(body) = callee.filter(|body| body.entry().is_some()) {
            return Ok(Self::new(self.symbols).region(body, &inputs)?.1);
        }
        let result = match (op.name(), &inputs[..]) {
            ("scf.if", [INDEPENDENT, ..]) => return self.branches(op),
            ("complex.re", &[[real, _]]) => [real; 2],
            ("complex.im", &[[_, imaginary]]) => [imaginary; 2],
            ("complex.create", &[[real, _], [imaginary, _]]) => [real, imaginary],
            ("complex.add" | "complex.sub" | "complex.neg" | "complex.conj", _) => all,
            ("arith.select", _) if !op.result(0).ty().is_vector() => all,
            // While one part is updated, the other's work runs on a value that it never held.
            _ if !op.is_speculatable() => return Err(refuse(op, "may trap on a part")),
            _ => [all[0] | all[1]; 2],
        };
        match result.contains(&(REAL | IMAGINARY)) {
            true => Err(refuse(op, "mixes them")),
            false => Ok(vec![result; op.results().len()]),
        }
    }

    fn branches(&mut self, op: Op) -> Result<Vec<Dependence>, Error> {
        let mut results = vec![INDEPENDENT; op.results().len()];
        for branch in op.regions().filter(|branch| branch.entry().is_some()) {
            for (result, given) in results.iter_mut().zip(self.region(branch, &[])?.1) {
                *result = join(*result, given);
            }
        }
        Ok(results)
    }
}
