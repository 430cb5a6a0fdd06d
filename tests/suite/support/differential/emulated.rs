//! Runs cases as AArch64 code under qemu, against the same references.

use super::{Case, Compiled, Memory, compile::helpers, trial::Trial};
use crate::support::qemu::Machine;

/// `struct call` of tests/inputs/aarch64/cases.c: four numbers, the memory, and the five slots.
const MEMORY_AT: usize = 32;
const SLOTS_AT: usize = MEMORY_AT + 48;
const CALL_BYTES: usize = SLOTS_AT + 5 * 16;

/// Gives the first wrong result. Cases that no atomic is wide enough for are left out.
pub fn check_emulated(compiled: &[Compiled], machine: Machine) -> Result<(), String> {
    let fits = |it: &&Compiled| it.case.indivisible_size().is_power_of_two();
    let compiled = Vec::from_iter(compiled.iter().filter(fits));
    let cases = Vec::from_iter(compiled.iter().map(|it| &it.case));
    let (mut source, mut list) = (helpers(&cases), "CASES(X)=".to_owned());
    let (mut trials, mut calls) = (Vec::new(), Vec::new());
    for (number, compiled) in compiled.iter().enumerate() {
        let case = &compiled.case;
        source += &case.function(&format!("case_{number}"));
        list += &format!(" X({number})");
        for mut trial in compiled.trials().filter(|it| !may_give_nan(case, it)) {
            let numbers = [number, trial.offset, case.stride(), 0];
            calls.extend(numbers.iter().flat_map(|&it| (it as u64).to_le_bytes()));
            calls.extend(trial.before.bytes());
            let [a, b, c] = trial.operands;
            calls.extend([a, b, c, 0, 0].iter().flat_map(|it| it.to_le_bytes()));
            trials.push((trial, case.ty.mask()));
        }
    }
    let Some(program) = machine.build(&source, "cases.c", &list) else {
        return Ok(());
    };
    let results = program.run(&calls);
    assert_eq!(results.len(), trials.len() * CALL_BYTES);
    for ((mut trial, mask), call) in trials.into_iter().zip(results.chunks(CALL_BYTES)) {
        let slot = |index: usize| {
            let bytes = &call[SLOTS_AT + index * 16..][..16];
            u128::from_le_bytes(bytes.try_into().unwrap()) & mask
        };
        let mut bytes = call[MEMORY_AT..].iter();
        let memory = Memory::filled_with(|| (*bytes.next().unwrap()).into());
        (trial.judge((slot(3), slot(4)), memory))
            .map_err(|fault| format!("{} {fault}", machine.target))?;
    }
    Ok(())
}

/// For a signalling NaN, `maxnumf` and `minnumf` may give a NaN, as Arm's do, or the other operand.
fn may_give_nan(case: &Case, trial: &Trial) -> bool {
    let signals = |&value: &u128| case.ty.has_signalling_nan(value);
    case.may_give_either_zero() && (signals(&trial.old) || trial.operands.iter().any(signals))
}
