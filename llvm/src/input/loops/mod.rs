//! Raises the compare-exchange loops of an LLVM module, before its atomics are outlined.
//!
//! LLVM has no update with a body. So until it is in MLIR, an update is spelled as a `freeze poison`
//! that stands for the old value, the body, and an exchange; see `import::loops::RAISED`.

mod steps;

use crate::module::{Editor, LlvmType, LlvmValue, Module, Opcode};
use mlir_atomics_conversions::{
    analysis::Vendors,
    import::loops::{Raised, Term, Verdicts, find},
};
use std::{collections::HashSet, iter::successors};
use steps::Llvm;

/// Gives the exchanges that stand for updates. `warn` is told of each loop that stays, and `moved` of
/// each exchange and the one that replaces it.
pub fn raise(
    module: &mut Module,
    vendors: &Vendors,
    warn: impl Fn(LlvmValue, &str),
    moved: impl Fn(LlvmValue, LlvmValue),
) -> HashSet<LlvmValue> {
    let mut all = HashSet::new();
    for function in module.definitions() {
        if !function.instructions().any(LlvmValue::is_exchange) {
            continue;
        }
        let (graph, instructions) = steps::list(module, vendors, function);
        let Verdicts { raised, kept } = find(&graph);
        for (at, warning) in kept {
            warn(instructions[at], &warning);
        }
        if raised.is_empty() {
            continue;
        }
        let editor = module.editor();
        // One loop may use what another gives, so nothing is replaced until all are built.
        let built = raised.iter().map(|it| build(&editor, &instructions, it));
        let (updates, guesses): (Vec<_>, Vec<_>) = built.unzip();
        let mut erased = HashSet::new();
        for ((raised, &update), &guess) in raised.iter().zip(&updates).zip(&guesses) {
            moved(instructions[raised.exchange], update);
            editor.replace_uses(raised.guess, guess);
            raised.load.inspect(|&at| editor.erase(instructions[at]));
            editor.assume_success(instructions[raised.exchange]);
            erased.extend(raised.load.into_iter().chain([raised.exchange]));
        }
        let steps = raised
            .iter()
            .flat_map(|it| &it.steps)
            .filter(|at| !erased.contains(at));
        // An old value that nothing uses must go too.
        let steps = Vec::from_iter(steps.map(|&at| instructions[at]).chain(guesses));
        all.extend(editor.fold(function, &steps, &updates));
    }
    all
}

/// Gives the update's exchange, and its old value with the type of the guess.
fn build(
    editor: &Editor,
    instructions: &[LlvmValue],
    raised: &Raised<Llvm>,
) -> (LlvmValue, LlvmValue) {
    let (exchange, start) = (instructions[raised.exchange], instructions[raised.start]);
    let poison = exchange.operands()[1].ty().poison();
    let build_term = |old, term: &Term<LlvmValue, LlvmType>, inputs: &[LlvmValue]| match *term {
        Term::Seen(_) => old,
        Term::Bool(truth) => editor.truth(truth),
        Term::Captured(value) => value,
        Term::Bitcast(_, ty) => editor.cast(Opcode::LLVMBitCast, inputs[0], ty),
        Term::Select(..) => editor.select(inputs[0], inputs[1], inputs[2]),
        Term::Result(at, ..) => editor.copy_with(instructions[at], inputs, start),
        Term::Pair(..) => unreachable!("no exchange comes before the first attempt's"),
    };
    editor.move_before(start);
    let mut values = Default::default();
    raised.build(false, &mut values, |term, inputs| {
        build_term(poison, term, inputs)
    });
    let old = editor.freeze(poison);
    raised.build(true, &mut values, |term, inputs| {
        build_term(old, term, inputs)
    });
    let expected = (raised.write).map_or(old, |write| editor.select(values[&write], old, poison));
    let operands = [values[&raised.address[0]], expected, values[&raised.new]];
    let update = editor.copy_with(exchange, &operands, start);
    editor.set_ordering(update, raised.ordering);
    let found = editor.field(update, 0);
    (
        update,
        editor.cast(Opcode::LLVMBitCast, found, raised.guess.ty()),
    )
}

/// The instructions of an update, in order. It is empty if the exchange does not look like one.
pub fn group(exchange: LlvmValue) -> Vec<LlvmValue> {
    const MAX_LENGTH: usize = 1 << 16;
    let mut old = exchange.operands()[1];
    if old.opcode() == Some(Opcode::LLVMSelect) {
        old = old.operands()[1];
    }
    if old.opcode() != Some(Opcode::LLVMFreeze) || !old.operands()[0].is_undefined() {
        return Vec::new();
    }
    let members = successors(Some(exchange), |&it| it.previous().filter(|_| it != old));
    let mut members = Vec::from_iter(members.take(MAX_LENGTH));
    members.reverse();
    members
}

/// A text that two updates share if their bodies differ only in what they capture.
pub fn describe_body(exchange: LlvmValue) -> String {
    let members = indexmap::IndexSet::<_>::from_iter(group(exchange));
    let describe = |member: &LlvmValue| {
        let inputs = member
            .operands()
            .into_iter()
            .map(|it| members.get_index_of(&it));
        let callee = member.called_function().map(LlvmValue::name);
        let what = (member.opcode_name(), member.predicate(), callee);
        format!("{what:?} {} {:?}", member.ty(), Vec::from_iter(inputs))
    };
    members.iter().map(describe).collect()
}
