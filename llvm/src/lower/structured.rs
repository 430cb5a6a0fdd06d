//! Keeps control flow structured, for a source language that has no `goto`.

use super::{kernel::signature, patterns};
use mlir_atomics_ir::{Attr, Builder, Op, Reported};

/// Turns `scf.forall` and `scf.parallel` into `scf.for`, which upstream does on its way to branches.
pub fn lower_parallel_loops(code: Op) {
    for name in ["scf.forall", "scf.parallel"] {
        patterns::lower_scf_ops(&code.collect(|op| op.name() == name));
    }
}

/// Turns each function's branches into `scf` ops. No block may be unreachable.
pub fn lift(code: Op) -> Result<(), Reported> {
    for function in Vec::from_iter(code.children()) {
        let branches = function.collect(|op| !op.successors().is_empty());
        if branches.is_empty() || !matches!(function.name(), "func.func" | "llvm.func") {
            continue;
        }
        branches.into_iter().for_each(respell_in_cf);
        return_in_place_of_unreachable(function);
        // Upstream's pass takes only a `func.func`.
        let (inputs, results) = signature(function);
        let ty = Attr::of_type(code.context().function_type(&inputs, &results));
        let holder = Builder::before(function).op("func.func").regions(1);
        let holder = holder
            .string("sym_name", "lifted")
            .attr("function_type", ty)
            .build();
        holder.region(0).take_body(function.region(0));
        let outcome = patterns::run_passes(holder, "lift-cf-to-scf");
        function.region(0).take_body(holder.region(0));
        holder.erase();
        outcome?;
    }
    Ok(())
}

fn respell_in_cf(branch: Op) {
    let name = match branch.name() {
        "llvm.br" => "cf.br",
        "llvm.cond_br" => "cf.cond_br",
        "llvm.switch" => "cf.switch",
        _ => return,
    };
    let mut new = Builder::before(branch)
        .op(name)
        .operands(&branch.operands());
    for name in [
        "operandSegmentSizes",
        "case_values",
        "case_operand_segments",
    ] {
        new = new.attr(name, branch.attr(name));
    }
    new.successors(&branch.successors()).build();
    branch.erase();
}

/// Upstream joins only the exits of one kind.
fn return_in_place_of_unreachable(function: Op) {
    let name = match function.name() {
        "llvm.func" => "llvm.return",
        _ => "func.return",
    };
    for end in function.region(0).terminators() {
        if matches!(end.name(), "llvm.unreachable" | "ub.unreachable") {
            let b = Builder::before(end);
            b.op("llvm.intr.trap").build();
            let results = signature(function).1.into_iter();
            let results = Vec::from_iter(results.map(|ty| b.op("ub.poison").value(ty)));
            b.op(name).operands(&results).build();
            end.erase();
        }
    }
}
